"""Streams in memory. A Table never changes, so any thread can draw it while the next is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from labrc.arrays import Array
from labrc.store.layout import FRAME


@dataclass(frozen=True, eq=False)
class Table:
    columns: Mapping[str, Array]
    """In the order recorded. Numbers are floats, and NaN if they are not finite."""
    by_time: Mapping[str, Array]
    lineage: object
    """Tables that share this differ only by rows added to the end of `by_time`."""
    whole: frozenset[str]
    """The columns of counts and flags."""
    has_frames: bool

    def __len__(self) -> int:
        return len(self.columns["time_s"])

    @property
    def numeric(self) -> list[str]:
        """The columns that can be plotted, measurements before counts."""
        names = [n for n, v in self.columns.items() if n != "time_s" and v.dtype.kind == "f"]
        return sorted(names, key=self.whole.__contains__)


class GrowingTable:
    """Adding rows costs only as much as there are new ones."""

    def __init__(self) -> None:
        self.rows = 0
        self._buffers: dict[str, Array] = {}
        self._fractional: set[str] = set()
        self._in_order = True
        self._lineage = object()

    def extend(self, stream: Mapping[str, Any]) -> Table:
        start, stop = self.rows, self.rows + len(stream["time_s"])
        for name in stream:
            if name != FRAME:
                self._store(name, stream[name][: stop - start], start)
        self.rows = stop
        columns = by_time = {name: buffer[:stop] for name, buffer in self._buffers.items()}
        time_s = columns["time_s"]
        self._in_order &= bool((np.diff(time_s[max(start - 1, 0) :], prepend=-np.inf) >= 0).all())
        if not self._in_order:
            order = np.argsort(time_s, kind="stable")[: np.count_nonzero(np.isfinite(time_s))]
            by_time = {name: values[order] for name, values in columns.items()}
            self._lineage = object()
        whole = frozenset(columns.keys() - self._fractional)
        return Table(columns, by_time, self._lineage, whole, FRAME in stream)

    def _store(self, name: str, values: Array, start: int) -> None:
        stop, numbers = start + len(values), values.dtype.kind in "biuf"
        buffer = self._buffers.get(name, np.empty(0, float if numbers else object))
        if len(buffer) < stop:
            larger = np.empty(stop + stop // 2, buffer.dtype)
            larger[:start] = buffer[:start]
            buffer = larger
        buffer[start:stop] = values
        if values.dtype.kind == "f":
            self._fractional.add(name)
            buffer[start:stop][np.isinf(values)] = np.nan
        self._buffers[name] = buffer


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A run or a dry run, as far as it has been read."""

    name: str
    tables: Mapping[str, Table] = field(default_factory=dict)
    meta: Mapping[str, Any] = field(default_factory=dict)

    def table(self, stream: str, *columns: str) -> Table | None:
        """The stream, if it has rows and these numeric columns. A user's own may share its name."""
        found = self.tables.get(stream)
        return found if found and set(columns) <= set(found.numeric) else None


def snapshot_of(name: str, streams: Mapping[str, Mapping[str, Any]]) -> Snapshot:
    return Snapshot(name, {key: GrowingTable().extend(rows) for key, rows in streams.items()})


def nearest_row(time_s: Array, wanted_s: float) -> int:
    after = min(int(time_s.searchsorted(wanted_s)), len(time_s) - 1)
    before = max(after - 1, 0)
    return before if wanted_s - time_s[before] < time_s[after] - wanted_s else after
