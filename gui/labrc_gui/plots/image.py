"""A camera frame, less its background if that is asked for, with a region to drag."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QPainter

from labrc.arrays import Array
from labrc.bench.capabilities import Region
from labrc_gui.kit import theme
from labrc_gui.kit.widgets import Card, Line, Part, button, row, toggle
from labrc_gui.plots.canvas import Canvas, new_view

_SHOWN_PX = 1024
_SAMPLED_PX = 96
_DEFAULT_REGION_PX = 16
_GREYS = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 3, axis=1)
_SATURATED = (229, 57, 53)


class ImageCard(Card):
    region_saved = Signal(object)

    def __init__(self, *below: Part) -> None:
        self.title, self.reading = Line("title"), Line()
        hint = "Take this frame as the background, and show the others less it"
        self.subtract = toggle("Subtract", self._take_background, hint)
        self.save = button(
            "Use region",
            lambda: self.region_saved.emit(self.region),
            "small",
            "Put the region into the recipe's form",
        )
        self.canvas = Canvas()
        heading = row(self.title, self.subtract, self.save, gap=4)
        super().__init__(heading, self.canvas, row(self.reading, *below))
        self.view = new_view(lockAspect=True, invertY=True)
        self.canvas.ci.addItem(self.view)
        self.picture = pg.ImageItem(axisOrder="row-major")
        self.box = pg.ROI(
            (0, 0),
            pen=pg.mkPen(theme.AMBER, width=2),
            handlePen=pg.mkPen(theme.AMBER, width=2),
            scaleSnap=True,
            translateSnap=True,
            rotatable=False,
        )
        self.box.addScaleHandle((1, 1), (0, 0))
        self.view.addItem(self.picture)
        self.view.addItem(self.box)
        self.box.sigRegionChanged.connect(self._measure)
        self.box.sigRegionChangeStarted.connect(self._grabbed)
        self.view.sigResized.connect(self._fill_view)
        self.full_scale = 0
        """If it is known, pixels that reach it are drawn red."""
        self.frame: Array | None = None
        self._background: Array | None = None
        self._dragged = False
        self.clear()

    @property
    def region(self) -> Region:
        """Within the frame, and at least one pixel."""
        assert self.frame is not None
        rows, columns = self.frame.shape
        (x, y), (width, height) = self.box.pos(), self.box.size()
        x, y = min(max(round(x), 0), columns - 1), min(max(round(y), 0), rows - 1)
        return Region(
            x, y, min(max(round(width), 1), columns - x), min(max(round(height), 1), rows - y)
        )

    def clear(self) -> None:
        self.frame = self._background = None
        self._dragged = False
        self.picture.clear()
        self.box.hide()
        self.reading.clear()
        self.subtract.setChecked(False)
        for each in (self.subtract, self.save):
            each.setEnabled(False)

    def show_frame(self, frame: Array, region: Region | None = None) -> None:
        """The box goes to `region` until the user has dragged it."""
        frame = frame.reshape(len(frame) if frame.ndim > 1 else 1, -1)
        resized = self.frame is None or self.frame.shape != frame.shape
        if resized:
            self.clear()
        self.frame = frame
        rows, columns = frame.shape
        if resized:
            width, height = min(columns, _DEFAULT_REGION_PX), min(rows, _DEFAULT_REGION_PX)
            region = region or Region((columns - width) // 2, (rows - height) // 2, width, height)
            self.box.maxBounds = QRectF(0, 0, columns, rows)
            self.box.show()
            self.view.setAspectLocked(rows > 1)
            self._fill_view()
            for each in (self.subtract, self.save):
                each.setEnabled(True)
        if region and not self._dragged and (resized or region != self.region):
            self.box.setPos(region[:2], update=False)
            self.box.setSize(region[2:])
        self._draw()

    def _fill_view(self) -> None:
        if self.frame is not None:
            self.view.setRange(QRectF(0, 0, *self.frame.shape[::-1]), padding=0)

    def _grabbed(self) -> None:
        self._dragged = True

    def _take_background(self) -> None:
        self._background = self.frame if self.subtract.isChecked() else None
        self._draw()

    def _draw(self) -> None:
        assert self.frame is not None
        stride = -(-max(self.frame.shape) // _SHOWN_PX)
        raw = self.frame[::stride, ::stride]
        shown = raw.astype(np.float32)
        if self._background is not None:
            shown -= self._background[::stride, ::stride]
        np.nan_to_num(shown, copy=False, posinf=0, neginf=0)
        step = max(1, min(shown.shape) // _SAMPLED_PX)
        low, high = np.percentile(shown[::step, ::step], (0.5, 99.5))
        if self._background is not None:
            # Mid-grey is then no change.
            high = max(abs(low), abs(high)) or 1.0
            low = -high
        shown -= np.float32(low)
        shown *= np.float32(254 / ((high - low) or 1.0))
        levels = shown.clip(0, 254, out=shown).astype(np.uint8)
        if self.full_scale:
            levels[raw >= self.full_scale] = 255
        colours = _GREYS.copy()
        colours[255] = _SATURATED
        # Shrunk without smoothing, a ring array shows a moiré. Enlarged, pixels stay pixels.
        shrunk = len(levels) > self.view.height() or levels.shape[1] > self.view.width()
        # Averaging would hide the mark of saturation.
        self.picture.setAutoDownsample(shrunk and not self.full_scale)
        self.canvas.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, shrunk)
        self.picture.setImage(levels, levels=(0, 255), lut=colours, autoLevels=False)
        self.picture.setRect(QRectF(0, 0, *self.frame.shape[::-1]))
        self._measure()

    def _measure(self) -> None:
        if self.frame is None:
            return
        x, y, width, height = self.region
        inside = slice(y, y + height), slice(x, x + width)
        mean = float(self.frame[inside].mean())
        if self._background is None:
            text = f"mean {mean:.5g}"
        else:
            text = f"change {mean - float(self._background[inside].mean()):+.4g}"
        self.reading.setText(f"{width} × {height} at {x}, {y}: {text}")
