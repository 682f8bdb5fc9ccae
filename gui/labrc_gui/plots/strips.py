"""Traces one above the other, on one time axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QPainter, QPen

from labrc_gui.data.envelope import Envelope
from labrc_gui.data.tables import Snapshot, Table, nearest_row
from labrc_gui.kit import theme
from labrc_gui.plots.canvas import LEFT_AXIS_PX, Canvas, Curve, fit, new_view, span_of, to_pixels
from labrc_gui.plots.traces import COERCIVITY, GATE, Trace, title_of

OVERLAY_COLOURS = (theme.ROSE, theme.GREEN, theme.GREY, theme.AMBER)
_COLOURS = (theme.BLUE, theme.TEAL, theme.VIOLET)
_CLICK_PX, _GAP_PX, _TIME_AXIS_PX = 30, 9, 36


class _Marks(pg.GraphicsObject):  # type: ignore[misc]
    """Behind a strip's curves: a band for each pulse, its label, and the chosen moment."""

    def __init__(self, view: Any) -> None:
        super().__init__()
        self.pulses: Table | None = None
        self.named = False
        self.chosen: tuple[float, float] | None = None
        self._view = view
        self.setParentItem(view)
        view.sigResized.connect(self.prepareGeometryChange)

    def boundingRect(self) -> QRectF:
        return QRectF(self._view.rect())

    def paint(self, painter: QPainter, *_: object) -> None:
        if self.pulses:
            self._paint_pulses(painter, self.pulses)
        painter.setPen(QPen(QColor(theme.current().line), 0))
        painter.drawLine(self.boundingRect().bottomLeft(), self.boundingRect().bottomRight())
        if self.chosen:
            x, y = (float(px[0]) for px in to_pixels(self._view, *np.array(self.chosen)[:, None]))
            painter.setPen(QPen(QColor(theme.AMBER), 1))
            painter.drawLine(QLineF(x, 0, x, self._view.height()))
            if np.isfinite(y):
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(QColor(theme.AMBER), 2))
                painter.drawEllipse(QPointF(x, y), 5, 5)

    def _paint_pulses(self, painter: QPainter, pulses: Table) -> None:
        starts_s, view = pulses.by_time["time_s"], self._view
        from_s, to_s = view.viewRange()[0]
        first, stop = max(starts_s.searchsorted(from_s) - 1, 0), starts_s.searchsorted(to_s)
        if stop - first > view.width() / 4:
            return
        last_end_s = 2 * starts_s[-1] - starts_s[-2] if len(starts_s) > 1 else to_s
        edges_s = np.append(starts_s[first : stop + 1], last_end_s)[: stop - first + 1]
        edges_px = to_pixels(view, edges_s, edges_s)[0].clip(0, view.width()).tolist()
        font = QFont()
        font.setPixelSize(10)
        painter.setFont(font)
        painter.setPen(QColor(theme.current().muted))
        shade = QColor(theme.GREY)
        shade.setAlpha(30)
        labels, shapes = pulses.by_time["label"], pulses.by_time.get("shape")
        roomy = np.diff(edges_px).max(initial=0) > 44
        for row, left, right in zip(range(first, stop), edges_px, edges_px[1:], strict=False):
            if labels[row] % 2 == 1:
                painter.fillRect(QRectF(left, 0, right - left, view.height()), shade)
            if self.named and right - left > (40 if roomy else 7):
                text = str(shapes[row]) if roomy and shapes is not None else f"{labels[row]:g}"
                place = QRectF(left, 1, right - left, 13)
                painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)


class _Strip:
    def __init__(self, canvas: Canvas) -> None:
        self.view = new_view()
        self.view.setMouseEnabled(x=True, y=False)
        self.axis = canvas.new_axis("left", self.view)
        canvas.scene().addItem(self.axis)
        canvas.scene().addItem(self.view)
        self.marks = _Marks(self.view)
        self.curves: list[Curve] = []
        """The run's own, and then one for each overlay."""
        self._envelopes: list[Envelope] = []

    def draw(self, trace: Trace, colour: str, runs: Sequence[Snapshot]) -> None:
        while len(self.curves) < len(runs):
            self.curves.append(Curve(self.view))
            self._envelopes.append(Envelope())
        from_s, to_s = self.view.viewRange()[0]
        pixels = max(int(self.view.width()), 50)
        for number, (curve, envelope) in enumerate(zip(self.curves, self._envelopes, strict=True)):
            table = runs[number].table(*trace) if number < len(runs) else None
            curve.colour = overlay_colour(number - 1) if number else colour
            curve.setZValue(1 if number else 2)
            if table:
                curve.set_points(*envelope.points(table, trace.column, from_s, to_s, pixels))
            else:
                curve.clear()
        span = span_of(*(curve.ys for curve in self.curves))
        fit(self.view, 1, span, headroom=0.12 if self.marks.named and self.marks.pulses else 0.0)
        self.axis.entitle(*title_of(trace.column, max(map(abs, span or (0,)))))


def overlay_colour(number: int) -> str:
    return OVERLAY_COLOURS[number % len(OVERLAY_COLOURS)]


class Strips(Canvas):
    """It shows the whole run until it is zoomed or dragged, and again after a double click."""

    picked = Signal(float)
    """The time of the point that was clicked."""

    def __init__(self) -> None:
        self.strips: list[_Strip] = []
        super().__init__()
        self.traces: list[Trace] = []
        self._runs: Sequence[Snapshot] = [Snapshot("")]
        self._following, self._growing = True, False
        self.chosen_s: float | None = None
        self._range_s = (0.0, 1.0)
        self._add_strip()
        self._time_axis = self.new_axis("bottom", self.strips[0].view, grid=False)
        self._time_axis.setHeight(_TIME_AXIS_PX)
        self.scene().addItem(self._time_axis)
        self._lay_out()
        self.scene().sigMouseClicked.connect(self._clicked)

    def show_runs(
        self, runs: Sequence[Snapshot], traces: Sequence[Trace], *, growing: bool = False
    ) -> None:
        """Draw the first run, with the others behind it."""
        self._runs, self._growing = runs, growing
        if list(traces) != self.traces:
            self.traces = list(traces)
            self._lay_out()
        self.redraw()

    def forget_view(self) -> None:
        self._following, self._range_s = True, (0.0, 0.0)

    def zoom(self, from_s: float, to_s: float) -> None:
        self._following, self._range_s = False, (from_s, to_s)
        self.redraw()

    def redraw(self) -> None:
        if self._following:
            self._range_s = self._whole_range()
        from_s, to_s = self._range_s
        length_s = to_s - from_s
        unit, seconds = (
            ("h", 3600) if length_s > 7200 else ("min", 60) if length_s > 300 else ("s", 1)
        )
        self._time_axis.entitle(f"Time ({unit})", 1 / seconds)
        run = self._runs[0]
        named = GATE if GATE in self.traces else next(iter(self.traces), None)
        for number, (strip, trace) in enumerate(zip(self.strips, self.traces, strict=False)):
            if strip.view.viewRange()[0] != [from_s, to_s]:
                strip.view.setXRange(from_s, to_s, padding=0)
            marks = strip.marks
            marks.pulses, marks.named = run.table("pulses", "label"), trace == named
            marks.chosen = None if self.chosen_s is None else (self.chosen_s, np.nan)
            if self.chosen_s is not None and trace == COERCIVITY and (t := run.table(*trace)):
                row = nearest_row(t.by_time["time_s"], self.chosen_s)
                marks.chosen = self.chosen_s, t.by_time[trace.column][row]
            # Among overlays, a colour stands for a run.
            colour = _COLOURS[number % len(_COLOURS) if len(self._runs) == 1 else 0]
            strip.draw(trace, colour, self._runs)

    def mouseDoubleClickEvent(self, event: object) -> None:
        self.forget_view()
        self.redraw()

    def resizeEvent(self, event: object) -> None:
        super().resizeEvent(event)
        if self.strips:
            self._lay_out()
            self.redraw()

    def _whole_range(self) -> tuple[float, float]:
        first_s, last_s = self._span_s(self._runs)
        first_s = min(first_s, 0.0)
        length_s = last_s - first_s or 1.0
        # A live axis grows in strides, so that it can be read and most of its rows stay reduced.
        # A run that has yet to catch up with an overlay has room enough.
        growing = self._growing and self._span_s(self._runs[:1])[1] >= last_s
        if growing and first_s == self._range_s[0] and last_s < self._range_s[1]:
            return self._range_s
        return first_s, first_s + length_s * (1.25 if growing else 1.005)

    def _span_s(self, runs: Sequence[Snapshot]) -> tuple[float, float]:
        tables = (run.table(*trace) for run in runs for trace in self.traces)
        times = [table.by_time["time_s"] for table in tables if table]
        return span_of(*(t[[0, -1]] for t in times if len(t))) or (0.0, 0.0)

    def _add_strip(self) -> None:
        strip = _Strip(self)
        strip.view.sigRangeChangedManually.connect(lambda: self.zoom(*strip.view.viewRange()[0]))
        self.strips.append(strip)

    def _lay_out(self) -> None:
        # Spare strips are hidden and kept: pyqtgraph's items do not take well to being deleted.
        while len(self.strips) < len(self.traces):
            self._add_strip()
        for number, strip in enumerate(self.strips):
            for item in (strip.axis, strip.view):
                item.setVisible(number < len(self.traces))
        self._time_axis.setVisible(bool(self.traces))
        shares = [2.2 if trace == COERCIVITY else 1.0 for trace in self.traces]
        width, top = self.width() - LEFT_AXIS_PX - _GAP_PX, 0.0
        room = self.height() - _TIME_AXIS_PX - _GAP_PX * len(shares)
        for strip, share in zip(self.strips, shares, strict=False):
            top, height = top + _GAP_PX, max(room * share // sum(shares), 1)
            strip.view.setGeometry(QRectF(LEFT_AXIS_PX, top, width, height))
            strip.axis.setGeometry(QRectF(0, top, LEFT_AXIS_PX, height))
            top += height
        self._time_axis.setGeometry(QRectF(LEFT_AXIS_PX, top, width, _TIME_AXIS_PX))

    def _clicked(self, event: Any) -> None:
        for strip, trace in zip(self.strips, self.traces, strict=False):
            table = self._runs[0].table(*trace)
            if table and strip.view.sceneBoundingRect().contains(event.scenePos()):
                click, curve = strip.view.mapFromScene(event.scenePos()), strip.curves[0]
                x, y = to_pixels(strip.view, curve.xs, curve.ys)
                distances = np.nan_to_num(np.hypot(x - click.x(), y - click.y()), nan=np.inf)
                # Away from the curve it is the time that counts, which also finds a flagged loop.
                near = distances.min(initial=np.inf) < _CLICK_PX
                time_s = strip.view.mapSceneToView(event.scenePos()).x()
                self.picked.emit(curve.xs[distances.argmin()] if near else time_s)
