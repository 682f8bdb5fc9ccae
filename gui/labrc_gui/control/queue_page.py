"""The queue as a list that can be reordered."""

from pathlib import Path

from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QAbstractItemView

from labrc_gui.control.queue import RunQueue
from labrc_gui.data.feed import origin_of
from labrc_gui.kit.widgets import Card, Line, Listing, button, row, set_tone, tone_of


class _Orders(Listing):
    def __init__(self, queue: RunQueue) -> None:
        super().__init__("", "Recipe", "Runs as", "Rig", "Seed", "Changed parameters", "Notes")
        self._queue = queue
        self.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)

    def move_selected(self, place: int) -> None:
        for selected in self.selected_rows():
            place = min(max(place, 0), len(self._queue.orders) - 1)
            self._queue.move(self._queue.orders[selected].key, place)
            self.setCurrentIndex(self.model().index(place, 0))

    def dropEvent(self, event: QDropEvent) -> None:
        # The queue does the moving, and the list then shows it.
        event.ignore()
        onto = self.indexAt(event.position().toPoint())
        self.move_selected(onto.row() if onto.isValid() else len(self.rows))


class QueuePage(Card):
    def __init__(self, queue: RunQueue) -> None:
        self._queue = queue
        self.list, self.state = _Orders(queue), Line()
        self.go = button("", lambda: queue.hold() if queue.running else queue.run(), "primary")
        self.up = button("Move up", lambda: self._shift(-1))
        self.down = button("Move down", lambda: self._shift(1))
        self.remove = button("Remove", self._remove)
        super().__init__(row(self.go, self.state, self.up, self.down, self.remove), self.list)
        queue.changed.connect(self._show)
        self.list.itemSelectionChanged.connect(self._allow)
        self._show()

    def _shift(self, step: int) -> None:
        for selected in self.list.selected_rows():
            self.list.move_selected(selected + step)

    def _remove(self) -> None:
        for selected in self.list.selected_rows():
            self._queue.remove(self._queue.orders[selected].key)

    def _show(self) -> None:
        orders, running = self._queue.orders, self._queue.running
        self.list.show_rows(
            [
                (
                    str(number),
                    order.request.name,
                    origin_of(order.kind).word,
                    Path(order.request.rig).name,
                    str(order.request.seed),
                    order.changes,
                    order.notes,
                )
                for number, order in enumerate(orders, 1)
            ]
        )
        hardware = any(order.hardware for order in orders)
        self.go.setText("Hold the queue" if running else "Run the queue" + "…" * hardware)
        self.go.setEnabled(running or bool(orders))
        set_tone(self.go, tone_of(hardware))
        if running:
            self.state.setText("Each run begins when the one before has completed.")
        elif orders:
            self.state.setText("On hold. Drag a run to move it.")
        else:
            self.state.setText("Empty. The Queue button on the left adds the run in the form.")
        self._allow()

    def _allow(self) -> None:
        for each in (self.up, self.down, self.remove):
            each.setEnabled(bool(self.list.selected_rows()))
