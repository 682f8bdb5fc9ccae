"""The coercivity of every pixel, from the square loop that fits it best."""

import math

import numpy as np

from labrc.analysis.background import background_shapes
from labrc.analysis.sweeps import cycles
from labrc.arrays import Array, Floats

_MAX_THRESHOLDS = 400  # fields at which a branch may switch
_COARSE_THRESHOLDS = 16
_CHUNK = 4096  # pixels at a time, which bounds the memory
_MIN_SIGMAS = 7.0  # the best of many steps through pure noise reaches about five
_MIN_CELLS = 16


def finest_map(field: Floats, cube: Array) -> tuple[Floats, int]:
    """The map, and its binning, with the smallest cells that noise hides few switches in."""
    side, cubes, shares = 1, {1: cube}, {1: _switching(field, cube)}
    while min(cubes[side].shape[1:]) >= 2 * _MIN_CELLS and shares[side] < 0.9:
        side *= 2
        cubes[side] = binned(cubes[side // 2], 2)
        shares[side] = _switching(field, cubes[side])
    # Binning also spreads a magnetic area over its border, which is no gain.
    most = max(shares.values())
    side = min(side for side in shares if shares[side] >= max(0.8 * most - 0.05, 0.25 * most))
    return coercivity_map(field, cubes[side]), side


def _switching(field: Floats, cube: Array) -> float:
    """The share of pixels that switch, judged from a grid of them."""
    stride = max(1, math.isqrt(cube[0].size // _CHUNK))
    return float(np.isfinite(coercivity_map(field, cube[:, ::stride, ::stride])).mean())


def binned(images: Array, side: int) -> Array:
    """Means over squares of pixels. A remainder at the bottom and the right is dropped."""
    if side == 1:
        return images
    rows, columns = (size // side * side for size in images.shape[-2:])
    strips = np.asarray(sum(images[..., start:rows:side, :] for start in range(side)))
    return np.asarray(sum(strips[..., start:columns:side] for start in range(side)) / side**2)


def coercivity_map(field: Floats, cube: Array) -> Floats:
    """Map frames (n, rows, columns) over all their cycles. Pixels that do not switch are NaN."""
    result = np.full(cube[0].size, np.nan)
    found = cycles(field)
    if not found:
        return result.reshape(cube.shape[1:])
    points = slice(found[0].points.start, found[-1].points.stop)
    rising = np.zeros(len(field), dtype=bool)
    for cycle in found:
        rising[cycle.points] = cycle.rising
    field, rising, pixels = field[points], rising[points], cube[points].reshape(-1, result.size)

    basis = np.linalg.qr(background_shapes(field / np.abs(field).max()).T)[0]
    fields, steps = [], []
    for branch in (~rising, rising):
        ordered = np.sort(field[branch])
        between = np.unique((ordered[1:] + ordered[:-1]) / 2)
        between = between[:: len(between) // _MAX_THRESHOLDS + 1]
        step = np.sign(field - between[:, None]) * branch
        fields.append(between)
        steps.append(step - step @ basis @ basis.T)
    downs, ups = steps
    norms = (downs**2).sum(axis=1)[:, None] + (ups**2).sum(axis=1) + 2 * downs @ ups.T + 1e-9
    downs, ups, norms = (values.astype(np.float32) for values in (downs, ups, norms))

    for start in range(0, result.size, _CHUNK):
        rest = pixels[:, start : start + _CHUNK].T.astype(float)
        floor = (1e-6 * np.abs(rest).max(axis=1)) ** 2  # the rounding of a noiseless pixel
        rest -= rest @ basis @ basis.T
        scale = np.abs(rest).max(axis=1, keepdims=True) + 1e-300
        single = (rest / scale).astype(np.float32)  # which halves the time of the search
        down, up, explained = _best_steps(single @ downs.T, single @ ups.T, norms)
        explained = explained * scale[:, 0] ** 2
        variance = ((rest**2).sum(axis=1) - explained) / max(1, len(field) - basis.shape[1] - 3)
        half_opening = (fields[1][up] - fields[0][down]) / 2
        switches = explained > _MIN_SIGMAS**2 * np.maximum(variance, floor)
        # A pixel that switches ahead of the field follows a neighbour's edge, or the lamp.
        switches &= half_opening > -np.ptp(field) / len(fields[0])
        result[start : start + _CHUNK] = np.where(switches, np.abs(half_opening), np.nan)
    return result.reshape(cube.shape[1:])


def _best_steps(downs: Array, ups: Array, norms: Array) -> tuple[Array, Array, Array]:
    """For each pixel, the pair of steps that explains most of its variance, and how much.

    `downs` and `ups` hold each pixel's overlap with each step. Trying every pair would take the
    square of their number, so the best of a coarse grid is refined one branch at a time.
    """
    pixels = np.arange(len(downs))
    stride = max(1, ups.shape[1] // _COARSE_THRESHOLDS)
    coarse_ups = ups[:, ::stride].T.copy()
    best = np.zeros_like(coarse_ups)
    for overlaps, row in zip(downs[:, ::stride].T, norms[::stride, ::stride], strict=True):
        np.maximum(best, (coarse_ups + overlaps) ** 2 / row[:, None], out=best)
    up = best.argmax(axis=0) * stride
    for _ in range(2):
        down = ((downs + ups[pixels, up, None]) ** 2 / norms.T[up]).argmax(axis=1)
        explained = (ups + downs[pixels, down, None]) ** 2 / norms[down]
        up = explained.argmax(axis=1)
    return down, up, explained[pixels, up]
