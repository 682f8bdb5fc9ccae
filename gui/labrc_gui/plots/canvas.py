"""pyqtgraph's parts, themed. PlotItem is left out: it builds a settings form for every plot."""

import html
import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen, QPolygonF, QTextOption
from PySide6.QtWidgets import QFrame, QSizePolicy

from labrc.arrays import Floats
from labrc_gui.kit import theme
from labrc_gui.kit.widgets import grows

LEFT_AXIS_PX = 62
_MARKED_POINTS = 260
_PX_PER_MARK = 6
_SMOOTH_LENGTH_PX = 12_000


class Canvas(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    def __init__(self) -> None:
        self.axes: list[Axis] = []
        self._theme = theme.current()
        super().__init__()
        self.ci.setContentsMargins(0, 2, 6, 0)
        self.ci.setSpacing(0)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumSize(120, 70)
        self.setBackground(self._theme.card)
        grows(self)

    def new_axis(self, side: str, view: Any, *, grid: bool = True) -> "Axis":
        axis = Axis(side, grid)
        axis.linkToView(view)
        self.axes.append(axis)
        return axis

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if self._theme != theme.current():
            self._theme = theme.current()
            self.setBackground(self._theme.card)
            for axis in self.axes:
                axis.restyle()


class Axis(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str, grid: bool) -> None:
        self._title: tuple[str, float] | None = None
        super().__init__(side)
        font = QFont()
        font.setPixelSize(11)
        self.setStyle(tickFont=font, maxTickLevel=0, maxTextLevel=0, tickTextOffset=5)
        self.setStyle(hideOverlappingLabels=False, tickLength=0)
        self.setTickDensity(1.5)
        self.label.setFont(font)
        self.enableAutoSIPrefix(False)
        self.setGrid(140 if grid else False)
        self.setZValue(-1000)
        if side == "left":
            self.setWidth(LEFT_AXIS_PX)
        self.label.document().setDefaultTextOption(QTextOption(Qt.AlignmentFlag.AlignHCenter))
        self.restyle()

    def restyle(self) -> None:
        now = theme.current()
        self.setPen(now.line)
        self.setTickPen(now.line)
        self.setTextPen(now.muted)

    def entitle(self, text: str, scale: float = 1.0) -> None:
        if (text, scale) != self._title:
            self._title = text, scale
            self.setLabel(html.escape(text))
            self.setScale(scale)
            self.resizeEvent()

    def resizeEvent(self, event: object = None) -> None:
        if self.orientation == "left":
            # A title that is longer than its axis wraps, and keeps clear of its neighbours'.
            self.label.setTextWidth(
                self.size().height() + 2 * self.label.document().documentMargin()
            )
        super().resizeEvent(event)

    def boundingRect(self) -> QRectF:
        # pyqtgraph leaves out a value that would stick out of this.
        return QRectF(super().boundingRect()).adjusted(-8, -4, 8, 4)

    def setVisible(self, visible: bool) -> None:
        # pyqtgraph gives a hidden axis no room, and only its own show() gives the room back.
        self.show() if visible else self.hide()


def new_view(**options: Any) -> Any:
    view = pg.ViewBox(enableMenu=False, **options)
    view.disableAutoRange()
    return view


class Curve(pg.GraphicsObject):  # type: ignore[misc]
    """A line, with a dot on each point while they are few. NaN breaks it."""

    def __init__(self, view: Any, colour: str = theme.BLUE, *, joined: bool = True) -> None:
        super().__init__()
        self.colour, self.marked = colour, True
        self.xs = self.ys = np.empty(0)
        self._view, self._joined = view, joined
        self._segments = pg.Qt.internals.PrimitiveArray(pg.QtCore.QLineF, 4)
        # It paints in the view's own pixels, where Qt's lines are fastest and cannot overflow.
        self.setParentItem(view)
        view.sigResized.connect(self.prepareGeometryChange)

    def set_points(self, x: Floats, y: Floats) -> None:
        self.xs, self.ys = x, y
        self.update()

    def clear(self) -> None:
        self.set_points(np.empty(0), np.empty(0))

    def boundingRect(self) -> QRectF:
        return QRectF(self._view.rect())

    def paint(self, painter: QPainter, *_: object) -> None:
        x, y = to_pixels(self._view, self.xs, self.ys)
        good = np.isfinite(x + y)
        alone = good
        if self._joined:
            linked = good[:-1] & good[1:]
            self._paint_line(painter, np.column_stack([x[:-1], y[:-1], x[1:], y[1:]])[linked])
            if len(x) * _PX_PER_MARK > self._view.width() or not self.marked:
                alone = good & ~np.append(linked, False) & ~np.append(False, linked)
        if count := np.count_nonzero(alone):
            few = count <= _MARKED_POINTS
            pen = QPen(QColor(self.colour), 4.5 if few else 2.5)
            pen.setCapStyle(Qt.PenCapStyle.RoundCap if few else Qt.PenCapStyle.SquareCap)
            painter.setPen(pen)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, bool(few))
            painter.drawPoints(QPolygonF(list(map(QPointF, x[alone].tolist(), y[alone].tolist()))))

    def _paint_line(self, painter: QPainter, segments: Floats) -> None:
        if not len(segments):
            return
        # A wide, smooth line costs by its length, and noise is long.
        smooth = bool(np.abs(segments[:, 1] - segments[:, 3]).sum() < _SMOOTH_LENGTH_PX)
        painter.setPen(QPen(QColor(self.colour), 1.5) if smooth else QPen(_paler(self.colour), 0))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, smooth)
        self._segments.resize(len(segments))
        self._segments.ndarray()[:] = segments
        painter.drawLines(*self._segments.drawargs())


def _paler(colour: str) -> QColor:
    """For a line so dense that it is an area. It is opaque, which Qt draws fastest."""
    ink, paper = (np.array(QColor(each).getRgb()) for each in (colour, theme.current().card))
    return QColor(*(0.7 * ink + 0.3 * paper).astype(int).tolist())


def to_pixels(view: Any, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    (left, right), (bottom, top) = view.viewRange()
    return (
        (x - left) * (view.width() / (right - left)),
        (top - y) * (view.height() / (top - bottom)),
    )


def span_of(*values: Floats) -> tuple[float, float] | None:
    """The lowest and highest finite value, if there is one."""
    joined = np.concatenate([np.empty(0), *values])
    finite = joined[np.isfinite(joined)]
    return (float(finite.min()), float(finite.max())) if len(finite) else None


def fit(view: Any, axis: int, span: tuple[float, float] | None, headroom: float = 0.0) -> None:
    """Bring `span` into view. A range that still suits it stays, so that axes do not jitter."""
    if span is None:
        return
    low, high = span
    size = high - low if not math.isclose(low, high, rel_tol=1e-9) else abs(low) or 1.0
    high += headroom * size
    shown_low, shown_high = view.viewRange()[axis]
    inside = shown_low <= low - 0.02 * size and high + 0.02 * size <= shown_high
    if not inside or shown_high - shown_low > 1.5 * (1 + headroom) * size:
        margin = 0.1 * size if high > low else 0.5 * size
        (view.setYRange if axis else view.setXRange)(low - margin, high + margin, padding=0)


class Plane(Canvas):
    """One pair of axes. It follows its data until it is zoomed, and again after a double click."""

    def __init__(self) -> None:
        super().__init__()
        self.view = new_view()
        self.left, self.bottom = (self.new_axis(side, self.view) for side in ("left", "bottom"))
        self.ci.addItem(self.left, 0, 0)
        self.ci.addItem(self.view, 0, 1)
        self.ci.addItem(self.bottom, 1, 1)
        self.curves: list[Curve] = []
        self._following = True
        self.view.sigRangeChangedManually.connect(self._let_go)

    def curve(self, number: int, *, joined: bool = True) -> Curve:
        while len(self.curves) <= number:
            self.curves.append(Curve(self.view, joined=joined))
        return self.curves[number]

    def frame(self) -> None:
        drawn = any(len(curve.xs) for curve in self.curves)
        for axis in self.axes:
            if axis.style["showValues"] != drawn:
                axis.setStyle(showValues=drawn)
        if self._following:
            fit(self.view, 0, span_of(*(curve.xs for curve in self.curves)))
            fit(self.view, 1, span_of(*(curve.ys for curve in self.curves)))

    def mouseDoubleClickEvent(self, event: object) -> None:
        self._following = True
        self.frame()

    def _let_go(self) -> None:
        self._following = False
