"""A grid of results as colours. Cells that are not done stay empty."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Signal

from labrc.arrays import Bools, Floats
from labrc_gui.plots.canvas import Canvas, Curve, new_view, span_of

_MOST_TICKS = 12


class HeatMap(Canvas):
    pointed = Signal(int, int)
    """The cell under the pointer, along x and along y."""

    def __init__(self) -> None:
        super().__init__()
        self.view, self._bar = new_view(enableMouse=False), new_view(enableMouse=False)
        self._left, self._bottom = (
            self.new_axis(side, self.view, grid=False) for side in ("left", "bottom")
        )
        self._scale = self.new_axis("right", self._bar, grid=False)
        self._scale.setWidth(58)
        self._bar.setFixedWidth(14)
        for column, item in enumerate((self._left, self.view, None, self._bar, self._scale)):
            if item:
                self.ci.addItem(item, 0, column)
        self.ci.layout.setColumnFixedWidth(2, 12)
        self.ci.addItem(self._bottom, 1, 1)
        self.ci.setContentsMargins(0, 10, 0, 0)
        colours = pg.colormap.get("viridis").getLookupTable(nPts=256)
        self.cells, self._ramp = pg.ImageItem(lut=colours), pg.ImageItem(lut=colours)
        self._ramp.setImage(np.arange(256.0)[None], levels=(0, 255))
        self.view.addItem(self.cells)
        self._bar.addItem(self._ramp)
        self.outline = Curve(self.view, "#ff5c7c")
        self.outline.marked = False
        self.outline.setZValue(1)
        self.values: Floats = np.empty((0, 0))
        self.scene().sigMouseMoved.connect(self._point)

    def show_map(
        self,
        values: Floats,
        name: str,
        axes: Sequence[tuple[str, Sequence[str]]],
        outlined: Bools | None,
    ) -> None:
        """`values` is indexed [x, y], and `axes` gives the title and the labels of each."""
        self.values = values
        low, high = span_of(values.ravel()) or (0.0, 1.0)
        low, high = (low, high) if high > low else (low - 0.5, high + 0.5)
        self.cells.setImage(values, levels=(low, high), autoLevels=False)
        self.view.setRange(QRectF(0, 0, *values.shape), padding=0)
        self._ramp.setRect(QRectF(0, low, 1, high - low))
        self._bar.setRange(QRectF(0, low, 1, high - low), padding=0)
        self._scale.entitle(name)
        for axis, (title, labels) in zip((self._bottom, self._left), axes, strict=True):
            step = -(-len(labels) // _MOST_TICKS)
            axis.setTicks([[(n + 0.5, labels[n]) for n in range(0, len(labels), step)]])
            axis.entitle(title)
        self.outline.set_points(*_edges(np.zeros((1, 1), bool) if outlined is None else outlined))

    def _point(self, position: Any) -> None:
        place = self.view.mapSceneToView(position)
        if 0 <= place.x() < self.values.shape[0] and 0 <= place.y() < self.values.shape[1]:
            self.pointed.emit(int(place.x()), int(place.y()))


def _edges(inside: Bools) -> tuple[Floats, Floats]:
    """The sides that part cells inside from those outside, with NaN between them."""
    padded = np.pad(inside, 1)
    pieces = []
    for axis, along in ((0, (0, 1)), (1, (1, 0))):
        starts = np.argwhere(np.diff(padded, axis=axis)) - along
        pieces.append(np.stack([starts, starts + along, starts * np.nan], axis=1).reshape(-1, 2))
    x, y = np.concatenate(pieces).T
    return x, y
