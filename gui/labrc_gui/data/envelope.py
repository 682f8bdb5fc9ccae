"""Cutting a trace down to what its pixels can show, with every spike kept."""

import numpy as np

from labrc.arrays import Floats, Ints
from labrc_gui.data.tables import Table


class Envelope:
    """Each pixel's lowest and highest value. While the view stands, only new rows are looked at."""

    def __init__(self) -> None:
        self._key: object = None
        self._rows = 0
        self._low = self._high = np.empty(0)

    def points(
        self, table: Table, column: str, from_s: float, to_s: float, pixels: int
    ) -> tuple[Floats, Floats]:
        time_s, values = table.by_time["time_s"], table.by_time[column]
        edges = time_s.searchsorted(np.linspace(from_s, to_s, pixels + 1))
        edges[-1] = time_s.searchsorted(to_s, "right")
        # The neighbours outside the view carry the line to its edges.
        before, after = slice(max(edges[0] - 1, 0), edges[0]), slice(edges[-1], edges[-1] + 1)
        if edges[-1] - edges[0] <= 2 * pixels:
            return time_s[before.start : after.stop], values[before.start : after.stop]

        key = (table.lineage, column, from_s, to_s, pixels)
        if key != self._key or len(values) < self._rows:
            self._key, self._rows = key, 0
            self._low, self._high = np.empty(pixels), np.empty(pixels)
        used = np.flatnonzero(np.diff(edges))
        stale = used[edges[used + 1] > self._rows]
        if len(stale):
            self._low[stale] = np.fmin.reduceat(values[: edges[-1]], edges[stale])
            self._high[stale] = np.fmax.reduceat(values[: edges[-1]], edges[stale])
        self._rows = len(values)

        first, last = edges[used], edges[used + 1] - 1
        low, high, falling = self._low[used], self._high[used], values[first] > values[last]
        x = np.column_stack([time_s[first], time_s[last]]).ravel()
        y = np.column_stack([np.where(falling, high, low), np.where(falling, low, high)]).ravel()
        return (
            np.concatenate([time_s[before], x, time_s[after]]),
            np.concatenate([values[before], y, values[after]]),
        )


def extreme_rows(values: Floats, most: int) -> Ints:
    """About `most` rows: the lowest and highest of each stretch, for a plot that is not by time."""
    if len(values) <= most:
        return np.arange(len(values))
    starts = np.linspace(0, len(values), most // 2, endpoint=False).astype(np.int64)
    counts = np.diff(starts, append=len(values))
    picked = []
    for extreme in (np.fmin, np.fmax):
        hits = np.flatnonzero(values == np.repeat(extreme.reduceat(values, starts), counts))
        first_hits = hits.searchsorted(starts)
        picked.append(hits[first_hits[first_hits < len(hits)]])
    return np.unique(np.concatenate(picked))


def scatter_rows(values: Floats, most: int) -> Ints:
    """About `most` rows: the extremes, and a fair sample, since extremes alone leave a hollow."""
    if len(values) <= most:
        return np.arange(len(values))
    # A regular stride could fall in step with the drive.
    sample = np.random.default_rng(len(values)).integers(len(values), size=3 * most // 4)
    return np.union1d(extreme_rows(values, max(most // 4, 2)), sample)
