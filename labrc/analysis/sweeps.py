"""A record of field and signal, cleared of spikes and cut into cycles."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from labrc.arrays import Bools, Floats

_TURN = 0.2  # the field has turned once it has retreated by this share of its range
_JITTER = 0.03  # but at the start and the end of a record, by this share
_WHOLE = 0.9  # a sweep that covers this share of the range is a whole branch
_PART = 0.45  # without a whole cycle, a sweep this long may still hold its branch's switch


@dataclass(frozen=True)
class Cycle:
    """Points that take the field once each way. A sweep is a slice, and whether it rises."""

    points: slice
    sweeps: list[tuple[slice, bool]]
    is_whole: bool  # whether each branch runs from end to end in one sweep

    @property
    def rising(self) -> Bools:
        rising = np.empty(self.points.stop - self.points.start, dtype=bool)
        for sweep, rises in self.sweeps:
            rising[sweep] = rises
        return rising


def median(values: Floats) -> float:
    """The upper median, at a tenth of the cost of `np.median` on short arrays."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def noise_level(signal: Floats) -> float:
    """The standard deviation of point-to-point noise, unmoved by slopes and by a few steps."""
    bends = np.abs(signal[2:] - 2 * signal[1:-1] + signal[:-2])
    return median(bends) / (0.6745 * 6**0.5)


def despiked(values: Floats, least: float) -> Floats:
    """Replace spikes of one or two points that exceed the share `least` of the range.

    A running median leaves steps as they are, so the switch stays sharp.
    """
    smooth = running_median(values, 2)
    limit = max(5 * median(np.abs(values[1:] - values[:-1])), least * (smooth.max() - smooth.min()))
    return np.where(np.abs(values - smooth) > limit, smooth, values)


def without_glitches(field: Floats) -> Bools:
    """The points to keep: all but misread fields, which lie far from those around them."""
    kept: Bools = despiked(field, least=0.25) == field
    if not kept.all():
        # Long steps towards saturation are no glitches.
        steps = running_median(np.abs(np.diff(field, prepend=field[1])), 2)
        kept |= np.abs(field - running_median(field, 2)) < 4 * steps
    return kept


def despiked_signal(field: Floats, signal: Floats) -> Floats:
    """Despike with the typical slope set aside: it would hide spikes and make one of each turn."""
    steps, changes = field[1:] - field[:-1], signal[1:] - signal[:-1]
    long = np.abs(steps) >= 0.9 * np.abs(steps).mean()
    trend = median(changes[long] / steps[long]) * field
    cleaned = despiked(signal - trend, least=0.03) + trend
    # Away from saturation, a jump just after the start or before the end may be the switch.
    low, high = float(field.min()), float(field.max())
    for end, points in ((0, slice(2)), (-1, slice(-2, None))):
        if min(field[end] - low, high - field[end]) > _TURN * (high - low):
            cleaned[points] = signal[points]
    return cleaned


def running_median(values: Floats, reach: Literal[1, 2]) -> Floats:
    """The median of each point and `reach` neighbours on either side."""
    # The ends are padded from further in, so that a spike there is not counted twice.
    padded = np.concatenate([values[reach : 2 * reach], values, values[-2 * reach : -reach]])
    if reach == 2:
        # Of four points, the lowest and the highest cannot be the median of five.
        low, high = np.minimum(padded[:-1], padded[1:]), np.maximum(padded[:-1], padded[1:])
        a, b, c = np.maximum(low[:-3], low[3:]), padded[2:-2], np.minimum(high[:-3], high[3:])
    else:
        a, b, c = padded[:-2], padded[1:-1], padded[2:]
    medians: Floats = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return medians


def cycles(field: Floats) -> list[Cycle]:
    """The whole cycles in a record, without a virgin curve before them or a remnant after.

    A record without a whole cycle gives the nearest thing to one.
    """
    span = field.max() - field.min()
    ends = _turning_points(field, span)
    travel = [(field[stop] - field[start]) / span for start, stop in pairwise(ends)]
    # A jump back to the start, between two sweeps in the same direction, is no branch.
    travel = [
        0.0 if points < 3 and abs(share) >= _PART else share
        for share, points in zip(travel, np.diff(ends), strict=True)
    ]

    def cycle(first: int, last: int) -> Cycle:
        start = ends[first]
        sweeps = [
            (slice(ends[i] - start, ends[i + 1] + 1 - start), travel[i] > 0)
            for i in range(first, last + 1)
        ]
        is_whole = min(map(abs, travel[first : last + 1])) >= _WHOLE and len(sweeps) == 2
        return Cycle(slice(start, ends[last + 1] + 1), sweeps, is_whole)

    # A record that starts mid-branch has that branch in two parts, at its start and its end.
    if len(travel) == 3 and max(abs(travel[0]), abs(travel[2])) < 1 - _JITTER:
        return [cycle(0, 2)] if min(abs(travel[1]), abs(travel[0] + travel[2])) >= _WHOLE else []
    found, last = [], len(travel) - 1
    while last > 0:
        whole = min(abs(travel[last - 1]), abs(travel[last])) >= _WHOLE
        if whole:
            found.append(cycle(last - 1, last))
        last -= 2 if whole else 1
    if not found and len(travel) == 2 and min(map(abs, travel)) >= _PART:
        return [cycle(0, 1)]
    return found[::-1]


def _turning_points(field: Floats, span: float) -> list[int]:
    """The first point, the points at which the field turns, and the last point."""
    falls = field[1:] < field[:-1]
    candidates = [0, *(np.flatnonzero(falls[1:] != falls[:-1]) + 1).tolist(), len(field) - 1]
    ends, direction = [0], 0
    low = high = (float(field[0]), 0)
    for point in zip(field[candidates].tolist(), candidates, strict=True):
        low, high = min(low, point), max(high, point)
        if direction <= 0 and point[0] - low[0] > _TURN * span:
            ends += [low[1]] if direction or field[0] - low[0] > _JITTER * span else []
            direction, high = 1, point
        elif direction >= 0 and high[0] - point[0] > _TURN * span:
            ends += [high[1]] if direction or high[0] - field[0] > _JITTER * span else []
            direction, low = -1, point
    extreme = high if direction > 0 else low
    ends += [extreme[1]] if abs(extreme[0] - field[-1]) > _JITTER * span else []
    return [*ends, len(field) - 1]
