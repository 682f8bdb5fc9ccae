"""Loops by region and a coercivity map from a stack of Kerr frames, with the drift taken out."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from labrc.analysis.coercivity_map import binned, coercivity_map, finest_map
from labrc.analysis.drift import DriftTracker
from labrc.analysis.loop import LoopResult, analyse_loop
from labrc.analysis.paths import MAP_SUFFIXES, new_file
from labrc.analysis.stacks import Stack, picture_rows
from labrc.analysis.sweeps import despiked
from labrc.arrays import Array, Bools, Floats
from labrc.errors import InputError

_MIN_FRAMES = 12
_MAX_FRAMES = 100_000
_MAX_CUBE = 50_000_000  # values held for the map; a larger stack is binned as it is read
_KEPT_BYTES = 250_000_000  # a stack up to this size is decoded once, and a larger one twice

Box = tuple[int, int, int, int]  # x, y, width and height, in pixels of the first frame
Progress = Callable[[range, str], Iterable[int]]


@dataclass(frozen=True)
class Region:
    """The pixels of a region that stay in view, their mean in each frame, and its loop."""

    pixels: Bools
    signal: Floats
    loop: LoopResult


@dataclass(frozen=True)
class KerrResult:
    """What a stack shows. Positions are those in `picture`, the first frame without its bar.

    `picture` starts at row `top` of the frame. `drift_px` is (down, right) for each frame, or
    None if the frames have no landmarks. A cell of `coercivity_map` is `binning` pixels a side.
    """

    field: Floats
    unit: str | None
    picture: Array
    top: int
    view: Region
    regions: dict[str, Region]
    drift_px: Floats | None
    coercivity_map: Floats
    binning: int

    @property
    def largest_drift_px(self) -> float | None:
        return None if self.drift_px is None else float(np.hypot(*self.drift_px.T).max())

    @property
    def switching(self) -> float:
        """The share of the map's cells that switch."""
        return float(np.isfinite(self.coercivity_map).mean())

    @property
    def map_deciles(self) -> list[float]:
        """The map's coercivity at 10, 50 and 90 %, or nothing if no cell switches."""
        if not self.switching:
            return []
        return [float(value) for value in np.nanpercentile(self.coercivity_map, [10, 50, 90])]

    def summary(self) -> dict[str, object]:
        drift = None
        if self.drift_px is not None:
            down, right = self.drift_px[-1]
            drift = {"x": right, "y": down, "largest": self.largest_drift_px}
        return {
            **self.view.loop.summary(),
            "unit": self.unit,
            "frames": len(self.field),
            "rows": [self.top, self.top + len(self.picture)],
            "regions": {name: region.loop.summary() for name, region in self.regions.items()},
            "drift_px": drift,
            "map": {
                "shape": self.coercivity_map.shape,
                "binning": self.binning,
                "switching": self.switching,
                **dict(zip_longest(("p10", "median", "p90"), self.map_deciles)),
            },
        }

    def save_map(self, path: str | Path) -> None:
        """Write the map as a new .csv or .npy file, a row for each row of cells."""
        path = Path(path)
        with new_file(path, MAP_SUFFIXES) as file:
            if path.suffix.lower() == ".npy":
                np.save(file, self.coercivity_map)
            else:
                np.savetxt(file, self.coercivity_map, fmt="%.6g", delimiter=",")


def analyse_stack(
    stack: Stack,
    regions: Mapping[str, Box] | None = None,
    binning: int | None = None,
    progress: Progress = lambda indices, _: indices,
) -> KerrResult:
    """Register the frames on the first, and find the loops of the view, regions and pixels.

    Frames are read one at a time. Without `binning`, the map bins as few pixels as noise allows.
    """
    with threadpool_limits(1):  # the products are small, and idle BLAS threads spin
        return _analyse(stack, regions or {}, binning, progress)


def _analyse(
    stack: Stack, regions: Mapping[str, Box], binning: int | None, progress: Progress
) -> KerrResult:
    count = len(stack.field)
    if not _MIN_FRAMES <= count <= _MAX_FRAMES:
        raise InputError(
            f"A stack needs from {_MIN_FRAMES} to {_MAX_FRAMES:,} frames, and this has {count:,}."
        )
    opening, rows = stack.frame(0), picture_rows(stack)
    shape = opening.shape
    read = lru_cache(count if count * opening.nbytes <= _KEPT_BYTES else 1)(stack.frame)

    def picture(index: int) -> Array:
        frame = read(index)
        if frame.shape != shape:
            raise InputError(f"Frame {index} has shape {frame.shape}, and the first {shape}.")
        if frame.dtype.kind == "f" and not np.isfinite(frame).all():
            raise InputError(f"Frame {index} has pixels that are not numbers.")
        return np.asarray(frame[rows], dtype=np.float32)

    first = picture(0)
    masks = {name: _box_mask(name, box, shape)[rows] for name, box in regions.items()}
    if stack.mask is not None and stack.mask.shape[1] == shape[1]:
        own = stack.mask if len(stack.mask) == len(first) else stack.mask[rows]
        if own.shape == first.shape and own.any():
            masks.setdefault("mask", own)
    side = _first_binning(binning, count, first.shape)

    tracker = DriftTracker(first)
    drift = _steady([tracker.shift(picture(i)) for i in progress(range(count), "Finding drift")])
    view = _always_in_view(first.shape, drift)
    for name, mask in masks.items():
        masks[name] = mask & view
        if not masks[name].any():
            raise InputError(f"Region {name!r} lies in the information bar or drifts out of view.")

    pixels = [np.flatnonzero(mask) for mask in (view, *masks.values())]
    signals = np.empty((len(pixels), count))
    cube = np.empty((count, *binned(first, side).shape), dtype=np.float32)
    for index in progress(range(count), "Reading regions"):
        image = picture(index) if drift is None else _moved_back(picture(index), *drift[index])
        signals[:, index] = [image.take(region).mean(dtype=float) for region in pixels]
        cube[index] = binned(image, side)

    # A frame that the camera dropped would outweigh every pixel's switch.
    lit = despiked(signals[0], least=3.0) == signals[0]
    field, cube = (stack.field, cube) if lit.all() else (stack.field[lit], cube[lit])
    cells, more = (coercivity_map(field, cube), 1) if binning else finest_map(field, cube)
    cells[binned(view.astype(float), side * more) < 1] = np.nan
    whole, *parts = (
        Region(mask, signal, analyse_loop(stack.field, signal))
        for mask, signal in zip((view, *masks.values()), signals, strict=True)
    )
    named = dict(zip(masks, parts, strict=True))
    return KerrResult(
        stack.field, stack.unit, first, rows.start, whole, named, drift, cells, side * more
    )


def _moved_back(image: Array, down: float, right: float) -> Array:
    """The image without its drift. What has left the view is black."""
    move = (1, 0, right, 0, 1, down)
    size = image.shape[1], image.shape[0]
    return np.asarray(
        Image.fromarray(image).transform(
            size, Image.Transform.AFFINE, move, Image.Resampling.BILINEAR
        )
    )


def _box_mask(name: str, box: Box, shape: tuple[int, ...]) -> Bools:
    x, y, width, height = box
    if not (0 <= x < x + width <= shape[1] and 0 <= y < y + height <= shape[0]):
        raise InputError(
            f"Region {name!r} (x={x}, y={y}, {width} wide, {height} high) must lie within the "
            f"frame, which is {shape[1]} wide and {shape[0]} high."
        )
    mask = np.zeros(shape, dtype=bool)
    mask[y : y + height, x : x + width] = True
    return mask


def _first_binning(binning: int | None, count: int, shape: tuple[int, ...]) -> int:
    least = min(math.ceil(math.sqrt(count * math.prod(shape) / _MAX_CUBE)), *shape)
    if binning is not None and not least <= binning <= min(shape):
        raise InputError(f"--bin must be from {least} to {min(shape)} for a stack of this size.")
    return binning or least


def _steady(shifts: list[tuple[float, float] | None]) -> Floats | None:
    """The drift of every frame, bridging those that were lost or that a passing domain misled."""
    known = [index for index, shift in enumerate(shifts) if shift is not None]
    if 2 * len(known) < len(shifts):
        return None
    found = np.array([shifts[index] for index in known])
    frames = np.arange(len(shifts))
    return np.column_stack([np.interp(frames, known, despiked(axis, 0.2)) for axis in found.T])


def _always_in_view(shape: tuple[int, ...], drift: Floats | None) -> Bools:
    if drift is None:
        return np.ones(shape, dtype=bool)
    view = np.zeros(shape, dtype=bool)
    top, left = np.ceil(-drift.min(axis=0) - 0.25).clip(0).astype(int)
    bottom, right = shape - np.ceil(drift.max(axis=0) - 0.25).clip(0).astype(int)
    view[top:bottom, left:right] = True
    if not view.any():
        raise InputError("The sample drifts so far that no part of it stays in view.")
    return view
