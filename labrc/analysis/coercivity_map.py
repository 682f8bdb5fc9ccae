"""The coercivity of every pixel, from the square loop that fits it best."""

import numpy as np
from skimage.transform import downscale_local_mean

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
    maps = {1: coercivity_map(field, cube)}
    while min(cube.shape[1:]) >= 2 * _MIN_CELLS and np.isfinite(maps[max(maps)]).mean() < 0.9:
        cube = binned(cube, 2)
        maps[2 * max(maps)] = coercivity_map(field, cube)
    shares = {side: float(np.isfinite(cells).mean()) for side, cells in maps.items()}
    # Binning also spreads a magnetic area over its border, which is no gain.
    most = max(shares.values())
    side = min(side for side in maps if shares[side] >= max(0.8 * most - 0.05, 0.25 * most))
    return maps[side], side


def binned(images: Array, side: int) -> Array:
    """Means over squares of pixels. A remainder at the bottom and the right is dropped."""
    if side == 1:
        return images
    rows, columns = (size // side * side for size in images.shape[-2:])
    factors = (1,) * (images.ndim - 2) + (side, side)
    return np.asarray(downscale_local_mean(images[..., :rows, :columns], factors))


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

    for start in range(0, result.size, _CHUNK):
        rest = pixels[:, start : start + _CHUNK].T.astype(float)
        floor = (1e-6 * np.abs(rest).max(axis=1)) ** 2  # the rounding of a noiseless pixel
        rest -= rest @ basis @ basis.T
        down, up, explained = _best_steps(rest @ downs.T, rest @ ups.T, norms)
        variance = ((rest**2).sum(axis=1) - explained) / max(1, len(field) - basis.shape[1] - 3)
        half_opening = (fields[1][up] - fields[0][down]) / 2
        switches = explained > _MIN_SIGMAS**2 * np.maximum(variance, floor)
        # A pixel that switches ahead of the field follows a neighbour's edge, or the lamp.
        switches &= half_opening > -np.ptp(field) / len(fields[0])
        result[start : start + _CHUNK] = np.where(switches, np.abs(half_opening), np.nan)
    return result.reshape(cube.shape[1:])


def _best_steps(downs: Floats, ups: Floats, norms: Floats) -> tuple[Array, Array, Floats]:
    """For each pixel, the pair of steps that explains most of its variance, and how much.

    `downs` and `ups` hold each pixel's overlap with each step. Trying every pair would take the
    square of their number, so the best of a coarse grid is refined one branch at a time.
    """
    pixels = np.arange(len(downs))
    stride = max(1, ups.shape[1] // _COARSE_THRESHOLDS)
    coarse = (downs[:, ::stride, None] + ups[:, None, ::stride]) ** 2 / norms[::stride, ::stride]
    up = coarse.max(axis=1).argmax(axis=1) * stride
    for _ in range(2):
        down = ((downs + ups[pixels, up, None]) ** 2 / norms.T[up]).argmax(axis=1)
        explained = (ups + downs[pixels, down, None]) ** 2 / norms[down]
        up = explained.argmax(axis=1)
    return down, up, explained[pixels, up]
