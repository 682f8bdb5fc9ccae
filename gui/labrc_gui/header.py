"""The bar across the top. It turns amber whenever hardware is chosen or live."""

from collections.abc import Callable

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QLabel

from labrc_gui.kit import theme
from labrc_gui.kit.widgets import STRETCH, Tabs, button, label, row, set_tone, styled, tone_of

PAGES = ("Preview", "Set-up", "Runs", "Queue")


class Header(QFrame):
    def __init__(self, outputs_off: Callable[[], None], switch_theme: Callable[[], None]) -> None:
        super().__init__()
        logo = QLabel()
        logo.setPixmap(QIcon(str(theme.ICONS / "labrc.svg")).pixmap(24, 24))
        self._brand, self.mode, self.tabs = (
            label("labrc", "brand"),
            label("", "badge"),
            Tabs(*PAGES),
        )
        self.theme_button = button("", switch_theme, "tab")
        hint = "Stop every run on this computer, and bring every output to zero and off"
        self.outputs_off = button("Outputs off", outputs_off, "danger", hint)
        name = row(logo, self._brand, gap=6)
        layout = row(name, self.tabs, STRETCH, self.mode, STRETCH, gap=18)
        layout.addLayout(row(self.theme_button, self.outputs_off))
        layout.setContentsMargins(12, 6, 12, 8)
        styled(self, "header").setLayout(layout)

    def show_mode(self, words: str, hardware: bool) -> None:
        self.mode.setText(words)
        for each in (self, self._brand, self.mode, self.theme_button, *self.tabs.buttons):
            set_tone(each, tone_of(hardware))
