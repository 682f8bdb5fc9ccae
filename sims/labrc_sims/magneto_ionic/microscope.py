"""The device under a polar Kerr microscope: two overlapping pads, with the overlap in the middle.

Noise, contrast and brightness drift are sized after a real evico stack of 12-bit frames.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, NonNegativeFloat

from labrc.arrays import Floats, Ints, Pixels
from labrc.bench.capabilities import Region
from labrc.recipes.parameters import Parameters
from labrc_sims.devices import EXPOSURE_S
from labrc_sims.magneto_ionic.magnet import CLASSES, Singles, Sweep

T = TypeVar("T")

_VIEW_UM = 120.0
_HALF_OVERLAP_UM = 25.0
_SUBSTRATE, _BOTTOM_PAD, _TOP_PAD, _OVERLAP = 1400.0, 2250.0, 1750.0, 2008.0
_FULL_SCALE = 4095
_DARKENING = 0.08
_FRONT_BLUR_UM = 1.5
_TEXTURE_CELLS, _CELL_UM = 320, 0.6
# The sample drifts in steps this small, so that its picture seldom has to be drawn again.
_DRIFT_STEP_UM = 0.1
_DRIFT_PERIODS_S = (170_000.0, 230_000.0)
_LAMP_RADIANS_PER_S = 2 * math.pi / np.array([[410.0], [2900.0]])
_FLICKER = 2.5e-4
# Two primes: a frame's time picks its place in a pool of noise, and in a pool of signs.
_POOLS = np.array([[262_139], [262_133]])
_STRIDES = np.array([[1_009], [7_919]])
_CHUNK_PX = 1 << 18


class Optics(Parameters):
    contrast: float = Field(default=0.02, ge=-1, le=1)
    """The difference between up and down domains, as a share of the brightness."""
    noise: NonNegativeFloat = 18.0
    """The shot noise of one pixel at half scale, in counts."""
    faraday: float = 0.0002
    """The share by which each mT brightens the image, through Faraday rotation in the lens."""
    lamp_drift: float = Field(default=0.005, ge=0, le=0.4)
    """The amplitude of the lamp's slow wander, as a share of the brightness."""
    drift_um: NonNegativeFloat = 5.0
    """The amplitude of the sample's sideways wander, whose period is about two days."""
    oxide_brightening: NonNegativeFloat = 0.16
    """The share by which a full oxide brightens the overlap."""
    front_onset: float = Field(default=0.00025, gt=0)
    """The store above which the bottom electrode beside the overlap starts to darken."""
    front_um: NonNegativeFloat = 3.5
    """How far that dark front moves for each further `front_onset` in the store."""


Moment = tuple[Sweep, float, float, float, float, float, float]
"""The sweep, its reach in the gated film and in the rest, time, field, oxide and store."""


class _Picture(NamedTuple):
    """A region's pixels, flattened."""

    level: Singles
    noise: Singles
    """In units of the noise at half scale."""
    domain: Ints
    """The pinning class: of the gated film, then of the rest, then one for no film."""
    from_overlap_um: Singles | None
    """The distance within the bottom electrode; infinite off it. None if no pixel is on it."""


class Microscope:
    def __init__(self, optics: Optics, seed: int) -> None:
        self._optics = optics
        rng = np.random.default_rng(seed)
        self._lamp_phases = rng.uniform(0, 2 * math.pi, (2, 1))
        self._drift_phases = rng.uniform(0, 2 * math.pi, 2).tolist()
        self._noise = rng.standard_normal(_POOLS[0, 0], dtype=np.float32)
        self._signs = rng.choice(np.array([-1, 1], dtype=np.float32), _POOLS[1, 0])
        self._windows = lru_cache(maxsize=4)(self._noise_windows)
        self._drift_in_minute = lru_cache(maxsize=4)(self._drift_um)

    def noise(self, time_s: float) -> float:
        """A standard normal number that depends only on the seed and the time."""
        return float(self._noise[round(time_s * 1e6) * _STRIDES[1, 0] % _POOLS[0, 0]])

    def develop(
        self, moments: Sequence[Moment], exposure_s: float, shape: tuple[int, int], region: Region
    ) -> Pixels:
        sweeps, *columns = zip(*moments, strict=True)
        values = np.array(columns)
        gain, places = self._gains(sweeps, values, exposure_s / EXPOSURE_S)
        images = np.empty((len(moments), region.height * region.width), dtype=np.uint16)
        most = max(1, _CHUNK_PX // images.shape[1])
        for drift_um, run in _runs(map(self._drift_in_minute, (values[2] // 60).tolist())):
            picture = _picture(shape, region, drift_um)
            for first in range(run.start, run.stop, most):
                rows = slice(first, min(first + most, run.stop))
                image = _lit(picture, gain[rows], values[5, rows], self._optics)
                image += self._shot_noise(picture, places[:, rows], exposure_s / EXPOSURE_S)
                np.rint(image.clip(0, _FULL_SCALE, out=image), out=images[rows], casting="unsafe")
        return images.reshape(-1, region.height, region.width)

    def _drift_um(self, minute: float) -> tuple[float, float]:
        time_s, steps = 60 * minute, self._optics.drift_um / _DRIFT_STEP_UM
        x, y = (
            round(steps * (math.sin(2 * math.pi * time_s / period_s + phase) - math.sin(phase)))
            for period_s, phase in zip(_DRIFT_PERIODS_S, self._drift_phases, strict=True)
        )
        return x * _DRIFT_STEP_UM, y * _DRIFT_STEP_UM

    def _gains(self, sweeps: Sequence[Sweep], values: Floats, light: float) -> tuple[Singles, Ints]:
        """Each frame's brightness by class of domain, and its places in the two pools."""
        optics, (_, _, time_s, field_mt, oxide, _) = self._optics, values
        places = np.rint(time_s * 1e6).astype(np.int64) * _STRIDES % _POOLS
        wander = np.sin(time_s * _LAMP_RADIANS_PER_S + self._lamp_phases)
        lamp = optics.lamp_drift * (wander[0] + wander[1]) + optics.faraday * field_mt
        lamp += _FLICKER * self._noise[places[1]] + 1
        lamp *= light

        reach = values[:2].T.astype(np.float32)
        gain = np.zeros((len(sweeps), 3, CLASSES), dtype=np.float32)
        for sweep, rows in _runs(sweeps):
            gain[rows, :2] = sweep.magnetisation(reach[rows])
        gain *= optics.contrast / 2
        gain += 1
        lit = np.array([lamp * (1 + optics.oxide_brightening * oxide), lamp, lamp], np.float32)
        gain *= lit.T[:, :, None]
        return gain.reshape(len(sweeps), -1), places

    def _shot_noise(self, picture: _Picture, places: Ints, light: float) -> Singles:
        # The signs keep two frames independent even where their stretches of the pool overlap.
        noises, signs = self._windows(len(picture.noise))
        noise: Singles = noises[places[0]]
        noise *= signs[places[1]]
        noise *= picture.noise * (self._optics.noise * math.sqrt(light))
        return noise

    def _noise_windows(self, pixels: int) -> list[Singles]:
        pools = (self._noise, self._signs)
        return [sliding_window_view(np.resize(p, len(p) + pixels), pixels) for p in pools]


def _runs(values: Iterable[T]) -> Iterator[tuple[T, slice]]:
    """Each stretch of equal values, and where it lies."""
    start = 0
    for value, run in groupby(values):
        stop = start + len(list(run))
        yield value, slice(start, stop)
        start = stop


def _lit(picture: _Picture, gain: Singles, store: Floats, optics: Optics) -> Singles:
    """Frames without noise."""
    image = gain.take(picture.domain, axis=1, mode="wrap")
    image *= picture.level
    if picture.from_overlap_um is not None:
        front_um = optics.front_um * np.maximum(store[:, None] / optics.front_onset - 1, 0)
        behind = (front_um.astype(np.float32) - picture.from_overlap_um) / _FRONT_BLUR_UM
        image *= 1 - _DARKENING * behind.clip(0, 1)
    return image


@lru_cache(maxsize=16)
def _picture(shape: tuple[int, int], region: Region, drift_um: tuple[float, float]) -> _Picture:
    pixel_um = _VIEW_UM / min(shape)
    x_um = (region.x + np.arange(region.width) + 0.5 - shape[1] / 2) * pixel_um - drift_um[0]
    y_um = (region.y + np.arange(region.height) + 0.5 - shape[0] / 2) * pixel_um - drift_um[1]

    def pad(side: int) -> Floats:
        """How much of each pixel a pad covers. The bottom one reaches to the top left."""
        x, y = (((_HALF_OVERLAP_UM - side * u) / pixel_um + 0.5).clip(0, 1) for u in (x_um, y_um))
        return np.outer(y, x)

    bottom, top = pad(1), pad(-1)
    level = (1 - bottom) * (_SUBSTRATE + top * (_TOP_PAD - _SUBSTRATE))
    level += bottom * (_BOTTOM_PAD + top * (_OVERLAP - _BOTTOM_PAD))
    surface, pinning = _texture()
    (column, across), (row, down) = (np.divmod(u / _CELL_UM, 1) for u in (x_um, y_um))
    column, row = column.astype(int) % _TEXTURE_CELLS, row.astype(int) % _TEXTURE_CELLS
    lines = surface[row - 1] + down[:, None] * (surface[row] - surface[row - 1])
    level *= lines[:, column - 1] + across * (lines[:, column] - lines[:, column - 1])

    ungated = (bottom > 0.5) & (top <= 0.5)
    domain = np.where(bottom > 0.5, pinning[np.ix_(row, column)] + CLASSES * ungated, 2 * CLASSES)
    left_um, above_um = (np.maximum(-_HALF_OVERLAP_UM - u, 0) for u in (x_um, y_um))
    distance_um = np.where(ungated, np.hypot(left_um, above_um[:, None]), np.inf)
    return _Picture(
        level.astype(np.float32).ravel(),
        np.sqrt(level / 2048).astype(np.float32).ravel(),
        domain.ravel(),
        distance_um.astype(np.float32).ravel() if ungated.any() else None,
    )


@cache
def _texture() -> tuple[Floats, Ints]:
    """The surface's reflectance and pinning classes: the device's own, whatever the seed."""
    rng = np.random.default_rng(0)
    size = (_TEXTURE_CELLS, _TEXTURE_CELLS)
    per_um = np.hypot(*np.ix_(*(f(size[0], _CELL_UM) for f in (np.fft.fftfreq, np.fft.rfftfreq))))

    def blurred(values: Floats, width_um: float) -> Floats:
        kernel = np.exp(-2 * (math.pi * per_um * width_um) ** 2)
        return np.fft.irfft2(np.fft.rfft2(values) * kernel, size)

    specks = rng.uniform(2, 7, size) * (rng.random(size) < 0.0015)
    surface = 1 + blurred(rng.normal(0, 0.06, size) - specks, 1.0)
    # Without its long waves, the pinning has the same median in any region of a few domains.
    grain = rng.standard_normal(size)
    strength = blurred(grain, 1.5) - blurred(grain, 2.5)
    edges = np.quantile(strength[::3, ::3], np.arange(1, CLASSES) / CLASSES)
    return surface / surface.mean(), np.searchsorted(edges, strength)
