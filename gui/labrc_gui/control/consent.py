"""Asking once, with the peaks of a fresh dry run, before anything drives hardware."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from labrc_gui.kit.background import Worker
from labrc_gui.kit.dialogs import HardwareQuestion
from labrc_gui.kit.notices import Notices
from labrc_gui.kit.widgets import STRETCH, Card, Figure, column, holding, label, row, scrolling
from labrc_gui.planning.order import Order
from labrc_gui.planning.preview import figures_of
from labrc_gui.planning.rehearsal import Rehearsal, rehearse_each

_UNSCROLLED_RUNS = 3


class Consent(QObject):
    def __init__(self, window: QWidget, notices: Notices) -> None:
        super().__init__(window)
        self.question: HardwareQuestion | None = None
        self.checking = False
        self._window, self._notices = window, notices
        self._worker = Worker(self)
        self._answer: Callable[[bool], object] | None = None

    def ask(self, orders: Sequence[Order], answer: Callable[[bool], object]) -> None:
        """`answer` is called once. Simulations need no consent."""
        real = [order for order in orders if order.hardware]
        if not real:
            answer(True)
            return
        self.withdraw()
        self._answer, self.checking = answer, True
        job = partial(rehearse_each, [order.request for order in real])
        self._worker.call(job, partial(self._put, real), self._refuse)

    def withdraw(self) -> None:
        self._worker.kill()
        if self.question:
            self.question.reject()
        self._conclude(False)

    def _put(self, orders: Sequence[Order], rehearsals: Sequence[Rehearsal]) -> None:
        self.checking = False
        cards: list[QWidget] = list(map(_card, orders, rehearsals))
        if len(cards) > _UNSCROLLED_RUNS:
            cards = [scrolling(holding(column(*cards)))]
            cards[0].setMinimumSize(720, 400)
        action = "Start on hardware" if len(orders) == 1 else f"Start these {len(orders)} in turn"
        self.question = HardwareQuestion(self._window, action, cards)
        self.question.finished.connect(lambda accepted: self._conclude(bool(accepted)))
        self.question.show()

    def _refuse(self, reason: str) -> None:
        self._notices.error(f"Nothing was started: {reason}")
        self._conclude(False)

    def _conclude(self, agreed: bool) -> None:
        answer, self._answer, self.question, self.checking = self._answer, None, None, False
        if answer:
            answer(agreed)


def _card(order: Order, rehearsal: Rehearsal) -> Card:
    figures = []
    for name, value in figures_of(rehearsal):
        figures.append(Figure(name))
        figures[-1].value.setText(value)
    title = f"{order.request.name} on {rehearsal.rig}, with sample {rehearsal.sample}"
    changes = label(order.changes or "Every parameter has its default.", "muted", wrap=True)
    return Card(label(title, "title"), changes, row(*figures, STRETCH, gap=26))
