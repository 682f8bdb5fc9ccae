"""Which colour is which run, once there is more than one."""

import html
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from labrc_gui.kit import theme
from labrc_gui.kit.widgets import styled
from labrc_gui.plots.strips import overlay_colour


class Legend(QLabel):
    def __init__(self) -> None:
        super().__init__()
        styled(self, "help").setTextFormat(Qt.TextFormat.RichText)
        self.setWordWrap(True)

    def show_names(self, names: Sequence[str]) -> None:
        colours = [theme.BLUE, *map(overlay_colour, range(len(names) - 1))]
        entries = (
            f'<span style="color: {colour}">●</span>&nbsp;{html.escape(name)}'
            for name, colour in zip(names, colours, strict=True)
        )
        self.setText(" &nbsp; ".join(entries))
        self.setVisible(len(names) > 1)
