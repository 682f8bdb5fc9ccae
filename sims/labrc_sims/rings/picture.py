"""The rings as a Kerr microscope sees them: bright where the magnetisation points along +y."""

import math

import numpy as np

from labrc.arrays import Array, Floats, Pixels
from labrc.bench.capabilities import Region

# In ring pitches. The paper's rings are 4 um across and 0.4 um wide, and touch where they join.
_RADIUS, _HALF_WIDTH = 0.45, 0.06
_POINTS_PER_PITCH = 20
_SUBSTRATE_PER_S, _METAL_PER_S = 8e4, 1e5
"""Counts in one pixel."""
_CONTRAST = 0.7
_ELECTRONS_PER_COUNT = 10
_FULL_SCALE = 4095


def kerr_image(
    head: Array,
    tail: Array,
    chirality: Array,
    exposure_s: float,
    shape: tuple[int, int],
    region: Region,
    rng: np.random.Generator,
) -> Pixels:
    """The array is centred in the frame, as large as fits, with +y upwards."""
    rows, columns = head.shape
    pitch_px = min(shape[0] / rows, shape[1] / columns)
    # Where a wire is thinner than a pixel, the pixel is the mean of several points.
    points = min(math.ceil(_POINTS_PER_PITCH / pitch_px), 4)
    x_px = region.x + (np.arange(region.width * points) + 0.5) / points
    y_px = region.y + (np.arange(region.height * points)[:, None] + 0.5) / points
    x = (x_px - shape[1] / 2) / pitch_px + columns / 2
    y = (shape[0] / 2 - y_px) / pitch_px + rows / 2
    per_s = _brightness_per_s(head, tail, chirality, x, y)
    per_s = per_s.reshape(region.height, points, region.width, points).mean(axis=(1, 3))
    counts = rng.poisson(per_s * exposure_s * _ELECTRONS_PER_COUNT) / _ELECTRONS_PER_COUNT
    pixels: Pixels = np.minimum(counts.round(), _FULL_SCALE).astype(np.uint16)
    return pixels


def _brightness_per_s(head: Array, tail: Array, chirality: Array, x: Floats, y: Floats) -> Floats:
    """At points that are given in ring pitches from the array's corner."""
    rows, columns = head.shape
    row, column = np.clip(y, 0, rows - 1).astype(int), np.clip(x, 0, columns - 1).astype(int)
    x, y = x - column - 0.5, y - row - 0.5
    angle = np.arctan2(y, x)

    # Magnetisation runs from the tail to the head, both ways round the ring.
    past_tail = (angle * 8 / np.pi - tail[row, column]) % 16
    sense = np.where(past_tail < ((head - tail) % 16)[row, column], 1, -1)
    my = np.where(chirality[row, column] == 0, sense, chirality[row, column]) * np.cos(angle)

    metal = np.exp(-(((np.hypot(x, y) - _RADIUS) / _HALF_WIDTH) ** 4))
    per_s: Floats = (1 - metal) * _SUBSTRATE_PER_S + metal * _METAL_PER_S * (1 + _CONTRAST * my)
    return per_s
