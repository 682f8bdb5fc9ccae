"""Hysteresis loops, with the fields at which they cross mid-level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from labrc.analysis.loop import FLAGS, LoopResult
from labrc.arrays import Floats
from labrc_gui.data.envelope import extreme_rows
from labrc_gui.kit import theme
from labrc_gui.kit.widgets import Card, Line, row, set_tone, toggle
from labrc_gui.plots.canvas import Plane

_MOST_POINTS = 1500
_START_POINTS = 10


@dataclass(frozen=True, eq=False)
class Loop:
    name: str
    field: Floats
    signal: Floats
    result: LoopResult | None = None
    """None while it is being measured."""
    unit: str | None = "mT"


def _corrected(loop: Loop, before: Loop) -> Floats:
    """A loop that is not yet whole cannot be corrected, so it takes the one before's correction."""
    if loop.result:
        return loop.result.corrected
    assert before.result
    known = np.isfinite(before.result.corrected)
    terms = _terms(before)[known]
    weights = np.linalg.lstsq(terms, before.result.corrected[known])[0]
    scaled: Floats = _terms(loop) @ weights
    # The lamp has drifted since, but both loops set out from the same saturation.
    start = min(len(scaled), len(terms), _START_POINTS)
    shifts = terms[:start] @ weights - scaled[:start]
    if np.isfinite(shifts).any():
        scaled += np.nanmean(shifts)
    return scaled


def _terms(loop: Loop) -> Floats:
    """What a correction is made of: gain, the optics' response to the field, drift and offset."""
    steps = np.arange(len(loop.field))
    return np.column_stack([loop.signal, loop.field, loop.field**2, steps, np.ones(len(steps))])


class LoopCard(Card):
    def __init__(self) -> None:
        self.title, self.value, self.detail = Line("title"), Line("figure"), Line(right=True)
        self.plot = Plane()
        self.corrected = toggle("Corrected", self._draw, "Without slope and drift, from −1 to 1")
        self.corrected.setChecked(True)
        heading = row(self.title, self.corrected, gap=4)
        figures = row(self.value, self.detail)
        # The value takes what it needs first.
        figures.setStretch(0, 100)
        super().__init__(heading, figures, self.plot)
        pen = pg.mkPen(theme.AMBER, style=Qt.PenStyle.DashLine)
        self.crossings = [pg.InfiniteLine(pen=pen) for _ in range(2)]
        for line in self.crossings:
            self.plot.view.addItem(line)
        self.loops: Sequence[Loop] = []
        self._colours: Sequence[str] = []
        self.show_loops([])

    def show_loops(self, loops: Sequence[Loop], colours: Sequence[str] = theme.TRACES) -> None:
        """The figures and the crossings are those of the first."""
        self.loops, self._colours = loops, colours
        self._draw()

    def _draw(self) -> None:
        first = self.loops[0] if self.loops else Loop("Loop", np.empty(0), np.empty(0))
        corrected = self.corrected.isChecked() and first.result is not None
        for curve in self.plot.curves[len(self.loops) :]:
            curve.clear()
        for number, loop in enumerate(self.loops):
            signal = _corrected(loop, first) if corrected else loop.signal
            curve, rows = self.plot.curve(number), extreme_rows(signal, _MOST_POINTS)
            curve.colour, curve.marked = self._colours[number % len(self._colours)], False
            curve.setZValue(1 + (number == 0 or loop.result is None))
            curve.set_points(loop.field[rows], signal[rows])
        self.plot.frame()
        self.plot.bottom.entitle(f"Field ({first.unit})" if first.unit else "Field")
        self.plot.left.entitle("M / saturation" if corrected else "Signal")
        self.title.setText(first.name)
        self._describe(first.result, first.unit)

    def _describe(self, result: LoopResult | None, unit: str | None) -> None:
        crossings = result.crossings if result else None
        for number, line in enumerate(self.crossings):
            line.setVisible(bool(crossings))
            line.setValue(crossings[number] if crossings else 0)
        self.value.setText(result.describe(unit) if result else "–")
        self.value.ensurePolished()
        self.value.setMaximumWidth(self.value.sizeHint().width() + 4)
        set_tone(self.value, "error" if result and result.flags else "")
        detail = "; ".join(FLAGS[flag] for flag in result.flags) if result else ""
        if result and crossings:
            detail = "crosses at " + ", ".join(map(result.rounded, crossings))
        self.detail.setText(detail)
        self.detail.setToolTip("Where the two branches cross mid-level" if crossings else detail)
