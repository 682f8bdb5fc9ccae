"""One column against another: a current against its voltage, or My against the field."""

from collections.abc import Sequence

import numpy as np

from labrc_gui.data.envelope import scatter_rows
from labrc_gui.data.tables import Snapshot
from labrc_gui.kit import theme
from labrc_gui.kit.widgets import Card, Choice, grows, label, row
from labrc_gui.plots.canvas import Plane, span_of
from labrc_gui.plots.strips import overlay_colour
from labrc_gui.plots.traces import Trace, title_of

_MOST_POINTS = 1200


class XyCard(Card):
    def __init__(self) -> None:
        self.y_choice, self.x_choice, self.plot = grows(Choice(4)), grows(Choice(4)), Plane()
        super().__init__(row(self.y_choice, label("against", "muted"), self.x_choice), self.plot)
        self._runs: Sequence[Snapshot] = []
        self._traces: list[Trace] = []
        self._kept: dict[int, tuple[object, int, np.ndarray]] = {}
        self.y_choice.activated.connect(self._offer_x)
        self.x_choice.activated.connect(self._draw)

    def show_runs(self, runs: Sequence[Snapshot], traces: Sequence[Trace]) -> bool:
        """Returns whether any of `traces` has another column to be plotted against."""
        self._runs = runs
        paired = [t for t in traces if (rows := runs[0].table(*t)) and len(rows.numeric) > 1]
        if paired != self._traces:
            self._traces = paired
            self.y_choice.clear()
            self.y_choice.addItems([title_of(trace.column)[0] for trace in paired])
            # What a protocol sets is usually recorded before what it reads.
            own = [n for n, trace in enumerate(paired) if trace.stream == paired[0].stream]
            self.y_choice.setCurrentIndex(own[-1] if own else -1)
            self._offer_x()
        self._draw()
        return bool(paired)

    def _offer_x(self) -> None:
        self.x_choice.clear()
        if self._traces:
            stream, y = self._traces[self.y_choice.currentIndex()]
            for name in self._runs[0].tables[stream].numeric:
                if name != y:
                    self.x_choice.addItem(title_of(name)[0], name)
        self._draw()

    def _draw(self) -> None:
        for curve in self.plot.curves:
            curve.clear()
        if not self._traces:
            return
        (stream, y), x = self._traces[self.y_choice.currentIndex()], self.x_choice.currentData()
        for number, run in enumerate(self._runs):
            if table := run.table(stream, x, y):
                rows = self._rows(number, (table.lineage, y), table.by_time[y])
                curve = self.plot.curve(number, joined=False)
                curve.colour = overlay_colour(number - 1) if number else theme.BLUE
                curve.set_points(table.by_time[x][rows], table.by_time[y][rows])
        self.plot.frame()
        own = self.plot.curve(0, joined=False)
        for axis, name, values in ((self.plot.bottom, x, own.xs), (self.plot.left, y, own.ys)):
            axis.entitle(*title_of(name, max(map(abs, span_of(values) or (0,)))))

    def _rows(self, number: int, key: object, values: np.ndarray) -> np.ndarray:
        """The rows to draw. Those kept from before are thinned again once they have doubled."""
        kept_key, seen, rows = self._kept.get(number, (None, 0, np.arange(0)))
        if kept_key != key or len(values) < seen:
            seen, rows = 0, np.arange(0)
        share = max(2, _MOST_POINTS * (len(values) - seen) // max(len(values), 1))
        if len(values) <= _MOST_POINTS or len(rows) + share > 2 * _MOST_POINTS:
            seen, rows, share = 0, np.arange(0), _MOST_POINTS
        rows = np.concatenate([rows, seen + scatter_rows(values[seen:], share)])
        self._kept[number] = key, len(values), rows
        return rows
