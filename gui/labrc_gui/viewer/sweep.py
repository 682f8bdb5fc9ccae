"""A sweep as a heat map that fills in."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from labrc.arrays import Bools, Floats
from labrc.recipes.units import label_of
from labrc.report.text import value_text
from labrc.sweeping.stored import Sweep
from labrc_gui.data.feed import Feed
from labrc_gui.kit.background import Latest
from labrc_gui.kit.notices import Notices
from labrc_gui.kit.widgets import Card, Choice, Line, label, row
from labrc_gui.plots.heat_map import HeatMap
from labrc_gui.plots.traces import title_of


@dataclass(frozen=True, eq=False)
class _Map:
    axes: dict[str, list[Any]]
    names: list[str]
    name: str
    values: Floats
    passes: Bools | None


def _read(file: Path, wanted: str) -> _Map:
    sweep = Sweep(file)
    names = sweep.names
    name = wanted if wanted in names else next(iter(names), "")
    values = sweep.map(name) if name else np.full(sweep.grid.shape, np.nan)
    return _Map(sweep.axes, names, name, values, sweep.passes())


class SweepView(Card):
    def __init__(self, notices: Notices) -> None:
        self.result, self.count, self.reading = Choice(14), label("", "muted"), Line(right=True)
        self.plot = HeatMap()
        self._slice_row = row()
        heading = row(self.result, self._slice_row, self.count, self.reading, gap=12)
        super().__init__(heading, self.plot)
        self.slices: list[Choice] = []
        """A choice of value for each axis after the second."""
        self._feed: Feed | None = None
        self._map: _Map | None = None
        self._key: object = None
        self._job = Latest(self, notices.error)
        self.result.activated.connect(lambda: self._feed and self.show_run(self._feed))
        self.plot.pointed.connect(self._describe_cell)

    def show_run(self, feed: Feed) -> None:
        self._feed, wanted = feed, self.result.currentText()
        key = feed, wanted, [feed.snapshot.tables.get(name) for name in ("cells", "screening")]
        if key != self._key:
            self._key = key
            self._job.run(partial(_read, feed.file, wanted), self._take)

    def _take(self, found: _Map) -> None:
        before, self._map = self._map, found
        if not before or before.names != found.names:
            self.result.clear()
            self.result.addItems(found.names)
            self.result.setCurrentText(found.name)
        if not before or before.axes != found.axes:
            for old in self.slices:
                old.deleteLater()
            self.slices = []
            for key, values in list(found.axes.items())[2:]:
                choice = Choice(16)
                choice.addItems([f"{key} = {value_text(value)}" for value in values])
                choice.activated.connect(self._draw)
                self.slices.append(choice)
                self._slice_row.addWidget(choice)
        self._draw()

    def _draw(self) -> None:
        found = self._map
        assert found
        plane: tuple[Any, ...] = (..., *(choice.currentIndex() for choice in self.slices))
        axes = [(title_of(k)[0], list(map(value_text, v))) for k, v in found.axes.items()][:2]
        shape = (len(axes[0][1]), -1)
        outlined = None if found.passes is None else found.passes[plane].reshape(shape)
        values = found.values[plane].reshape(shape)
        self.plot.show_map(values, label_of(found.name), [*axes, ("", [""])][:2], outlined)
        done = f"{np.count_nonzero(np.isfinite(found.values))} of {found.values.size} cells"
        screened = outlined is not None and outlined.any()
        self.count.setText(done + ("; the outlined ones pass the screening" if screened else ""))

    def _describe_cell(self, *cell: int) -> None:
        assert self._map
        pairs = zip(self._map.axes.items(), cell, strict=False)
        where = ", ".join(f"{key} = {value_text(values[n])}" for (key, values), n in pairs)
        value = float(self.plot.values[cell])
        self.reading.setText(f"{where}: {value_text(value) if np.isfinite(value) else 'no result'}")
