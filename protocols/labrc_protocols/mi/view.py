"""Regions of the camera's view that stay on the same spot of a drifting sample."""

import math
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from labrc.analysis.drift import DriftTracker
from labrc.arrays import Array, Floats, Pixels
from labrc.bench.capabilities import Camera, Region
from labrc.bench.devices import Description
from labrc.errors import InputError

Box = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=4, max_length=4)]
"""A Region as users write it: [x, y, width, height]."""

_TRACKED_PX = 128
# More than half a pixel, so that noise does not rock a region to and fro.
_SLACK_PX = 0.75
# Finding a shift costs more than analysing a loop, so a sample that stands still is spared some.
_STILL_PX = 0.25
_SPARED_FRAMES = 3


def exposed(camera: Camera, described: Description, exposure_s: float | None) -> Description:
    """Set the exposure, if one is given, and describe the camera as it now is."""
    if exposure_s is None:
        return described
    camera.set_exposure(exposure_s)
    return replace(described, exposure_s=exposure_s)


def centred(shape: tuple[int, int], side_px: int) -> Region:
    height, width = (min(side, side_px) for side in shape)
    return Region((shape[1] - width) // 2, (shape[0] - height) // 2, width, height)


def checked(name: str, region: Region, shape: tuple[int, int]) -> Region:
    x, y, width, height = region
    if not (0 <= x < x + width <= shape[1] and 0 <= y < y + height <= shape[0]):
        raise InputError(
            f"{name} = {list(region)} is not inside the camera's {shape[1]} x {shape[0]} pixels: "
            "give [x, y, width, height]"
        )
    return region


def columns(region: Region) -> dict[str, int]:
    """The region in use, for a row of the `frames` stream."""
    return {f"{name}_px": pixels for name, pixels in region._asdict().items()}


def crop(images: Pixels, region: Region) -> Pixels:
    return images[..., region.y : region.y + region.height, region.x : region.x + region.width]


def brightness(images: Pixels) -> Floats:
    """The mean of each image."""
    pixels = images.shape[-2] * images.shape[-1]
    sums = images.sum(axis=(-2, -1), dtype=np.uint32 if pixels <= 2**16 else np.uint64)
    return np.asarray(sums / pixels)


class Follower:
    """How far the sample has moved since the first frame that it was shown."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._shape = shape
        self._binning = max(1, min(shape) // _TRACKED_PX)
        self._tracker: DriftTracker | None = None
        self._down = self._right = self._to_spare = 0
        self._shift = (0.0, 0.0)

    def see(self, frame: Pixels) -> None:
        if self._tracker is None:
            self._tracker = DriftTracker(self._binned(frame))
        elif self._to_spare:
            self._to_spare -= 1
        elif shift := self._tracker.shift(self._binned(frame)):
            self._to_spare = _SPARED_FRAMES if math.dist(shift, self._shift) < _STILL_PX else 0
            self._shift = shift
            down, right = (self._binning * pixels for pixels in shift)
            self._down = round(down) if abs(down - self._down) > _SLACK_PX else self._down
            self._right = round(right) if abs(right - self._right) > _SLACK_PX else self._right

    def moved(self, region: Region) -> Region:
        """Where a region of the first frame is now. It stops at the edge of the view."""
        return region._replace(
            x=min(max(region.x + self._right, 0), self._shape[1] - region.width),
            y=min(max(region.y + self._down, 0), self._shape[0] - region.height),
        )

    def _binned(self, frame: Pixels) -> Array:
        side = self._binning
        if side == 1:
            return frame
        height, width = (pixels // side for pixels in self._shape)
        rows = frame[: height * side].reshape(height, side, -1).sum(axis=1, dtype=np.uint32)
        binned: Array = rows[:, : width * side].reshape(height, width, side).sum(axis=2)
        return binned
