"""A sweep as users read it: a run whose streams can also be read as maps."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from labrc.arrays import Bools, Floats
from labrc.errors import InputError, suggestion
from labrc.store.run import Run
from labrc.sweeping.cell import CellOutcome
from labrc.sweeping.grid import Grid
from labrc.sweeping.scoring import Goal, column_name, goal_among
from labrc.sweeping.screening import METRICS, Screening

CELLS, SCREENING, OUTCOMES = "cells", "screening", "outcomes"


def own_columns(grid: Grid) -> list[str]:
    """The columns of the stream `cells` that are not results."""
    return ["time_s", "cell", *map(column_name, grid.axes)]


class Sweep(Run):
    """A finished, live or killed sweep. A map has one dimension for each axis, in their order."""

    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        if "sweep" not in self.meta:
            raise InputError(f"{self.file} is a single run, not a sweep")
        try:
            record = self.meta["sweep"]
            self.grid = Grid({key: list(values) for key, values in record["axes"].items()})
            self.screening = Screening(**record["screening"])
            self._stated: Goal | None = record["goal"] and Goal(*record["goal"])
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise InputError(f"{self.file} is not a readable sweep: {error}") from error

    @property
    def axes(self) -> dict[str, list[Any]]:
        return dict(self.grid.axes)

    @property
    def goal(self) -> Goal | None:
        """The result by which the best cell is chosen."""
        return goal_among(self._result_columns(), self._stated)

    @property
    def names(self) -> list[str]:
        """The results that are single numbers, with the goal first."""
        names = self._result_columns()
        goal = goal_among(names, self._stated)
        return sorted(names, key=lambda name: goal is None or name != goal.result)

    def map(self, name: str) -> Floats:
        """A result in every cell, or NaN. A result that is a list adds its own dimensions."""
        if column_name(name) in self._result_columns():
            return self._gridded(CELLS, [column_name(name)])[0]
        outcomes = self.outcomes()
        found = {o.cell: o.results[name] for o in outcomes if o.results.get(name) is not None}
        if not found:
            known = sorted({*self.names, *(key for o in outcomes for key in o.results)})
            raise InputError(f"{self.file} has no result '{name}'{suggestion(name, known)}")
        try:
            rows = np.array(list(found.values()), float)
        except (TypeError, ValueError):
            raise InputError(f"'{name}' is not numbers of one shape: use .outcomes()") from None
        values = np.full((len(self.grid), *rows.shape[1:]), np.nan)
        values[list(found)] = rows
        return values.reshape(*self.grid.shape, *rows.shape[1:])

    def metrics(self) -> dict[str, Floats]:
        """The maps `kr`, `gr` and `mc` that the screening goes by. Empty if there are none."""
        if SCREENING not in self:
            return {}
        return dict(zip(METRICS, self._gridded(SCREENING, list(METRICS)), strict=True))

    def passes(self) -> Bools | None:
        """Which cells pass the screening, if the metrics were measured."""
        metrics = self.metrics()
        return np.logical_and(*self.screening.verdicts(metrics)) if metrics else None

    def outcomes(self) -> list[CellOutcome]:
        """How each cell ended, with all its results, in the order of the cells."""
        if OUTCOMES not in self:
            return []
        stream = self[OUTCOMES]
        columns = [
            stream[name] for name in ("cell", "status", "note", "results", "metrics", "file")
        ]
        outcomes = [
            CellOutcome(int(cell), status, note, json.loads(results), json.loads(metrics), file)
            for cell, status, note, results, metrics, file in zip(*columns, strict=True)
        ]
        return sorted(outcomes, key=lambda outcome: outcome.cell)

    def _result_columns(self) -> list[str]:
        if not (rows := self.rows.get(CELLS)):
            return []
        own = own_columns(self.grid)
        return [name for name in self.read(CELLS, rows) if name not in own]

    def _gridded(self, stream: str, names: list[str]) -> list[Floats]:
        columns = self[stream]
        values = np.full((len(names), len(self.grid)), np.nan)
        values[:, columns["cell"]] = [columns[name] for name in names]
        return list(values.reshape(len(names), *self.grid.shape))
