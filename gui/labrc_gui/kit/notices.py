"""The strip in which the window says what happened. An error stays until it is dismissed."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame

from labrc.running.shutdown import unknown
from labrc_gui.kit.widgets import button, grows, label, row, set_tone, styled

_SHOWN_MS = 8000
_MOST_ERRORS = 3
_LONGEST = 600


class Notices(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.errors: list[str] = []
        self.news = ""
        self._text = grows(label(wrap=True))
        self._text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout = row(self._text, button("Dismiss", self.dismiss, "small"))
        layout.setContentsMargins(14, 5, 10, 5)
        styled(self, "notice").setLayout(layout)
        self._timer = QTimer(self, singleShot=True, interval=_SHOWN_MS)
        self._timer.timeout.connect(lambda: self.tell(""))
        self.hide()

    def tell(self, news: str) -> None:
        self.news = news
        if news:
            self._timer.start()
        self._show()

    def error(self, message: str) -> None:
        message = message[:_LONGEST]
        self.errors = [*(each for each in self.errors if each != message), message]
        self.tell("")

    def warn_of(self, outputs: Mapping[str, str]) -> bool:
        """Returns whether any output could not be confirmed off."""
        for role in unknown(outputs):
            self.error(f"THE {role.upper()} MAY STILL BE LIVE. Check it by hand ({outputs[role]}).")
        return bool(unknown(outputs))

    def dismiss(self) -> None:
        """The oldest errors come back into view as the newest go, so that none is missed."""
        del self.errors[-_MOST_ERRORS:]
        self.tell("")

    def _show(self) -> None:
        lines = [*self.errors[-_MOST_ERRORS:], *([self.news] if self.news else [])]
        self._text.setText("\n".join(lines))
        set_tone(self, "error" if self.errors else "")
        self.setVisible(bool(lines))
