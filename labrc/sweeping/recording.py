"""Writing a sweep: rows into a run's journal as cells end, and whole maps into its file."""

import shutil
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from labrc.arrays import Floats
from labrc.bench.clock import RealClock
from labrc.bench.protocol_clock import ProtocolClock
from labrc.errors import suggestion
from labrc.plain import to_json
from labrc.recipes.units import unit_of
from labrc.running.provenance import timestamp
from labrc.running.runner import create_journal
from labrc.store.layout import FRAME, journal_folder, storable
from labrc.store.nexus_writer import write_run_file
from labrc.store.recorder import JournalRecorder
from labrc.sweeping.cell import CellOutcome
from labrc.sweeping.plan import Request
from labrc.sweeping.scoring import best_results, column_name, goal_among, numbers_in
from labrc.sweeping.stored import CELLS, OUTCOMES, SCREENING, own_columns

_RESULTS_EVERY_S = 1.0


class Recording:
    def __init__(self, request: Request, path: Path, meta: dict[str, Any], from_s: float) -> None:
        self.counts: Counter[str] = Counter()
        self.problems: list[CellOutcome] = []
        """The cells that failed or were refused."""
        self._request, self._grid, self._path = request, request.grid, path
        self._numeric = {
            key: all(isinstance(value, int | float) for value in values)
            for key, values in self._grid.axes.items()
        }
        self._taken = {*own_columns(self._grid), FRAME}
        self._maps: dict[str, Floats] = {}
        self._passed: list[bool] = []
        self._clock = ProtocolClock(RealClock(), simulated=False)
        self._clock.start_at(from_s)
        self._results_s: float | None = None
        """When the results in the journal are to be brought up to date."""
        self.journal = create_journal(path, meta | {"results": self._results()})
        self._recorder = JournalRecorder(self.journal, self._clock)

    def add(self, outcome: CellOutcome) -> None:
        cell, add = outcome.cell, self._recorder.add
        # This row comes first and says everything, so a resume needs no other.
        texts = {"results": to_json(outcome.results), "metrics": to_json(outcome.metrics)}
        add(
            OUTCOMES,
            cell=cell,
            status=outcome.status,
            note=outcome.note,
            file=outcome.file,
            **texts,
        )
        if outcome.status == "complete":
            add(CELLS, cell=cell, **self._axis_columns(cell), **self._result_columns(outcome))
        elif outcome.status != "skipped":
            self.problems.append(outcome)
        if outcome.metrics:
            self._passed.append(self._request.screening.passes(outcome.metrics))
            add(SCREENING, cell=cell, **outcome.metrics, passes=self._passed[-1])
        self.counts[outcome.status] += 1
        self._results_s = self._results_s or self._clock.now() + _RESULTS_EVERY_S

    def refresh(self) -> None:
        """Keep the results that `labrc show` gives for a live or killed sweep nearly current."""
        if self._results_s and self._clock.now() > self._results_s:
            self._results_s = None
            self.journal.update({"results": self._results()})

    def discard(self) -> None:
        self.journal.close({})
        shutil.rmtree(journal_folder(self._path), ignore_errors=True)

    def close(self, ending: Mapping[str, object]) -> None:
        meta = {"end_time": timestamp(), "duration_s": self._clock.now(), **ending}
        meta["results"] = self._results()
        self.journal.close(meta)
        write_run_file(self._path, meta, self._write_maps)

    def _axis_columns(self, cell: int) -> dict[str, Any]:
        return {
            column_name(key): value if self._numeric[key] else _text(value)
            for key, value in self._grid.values(cell).items()
        }

    def _result_columns(self, outcome: CellOutcome) -> dict[str, float | None]:
        """The first complete cell fixes them. Any others are kept in the stream `outcomes`."""
        numbers = {
            f"result_{name}" if name in self._taken else name: value
            for name, value in numbers_in(outcome.results)
        }
        if not self.counts["complete"]:
            self._maps = {name: np.full(self._grid.shape, np.nan) for name in numbers}
            if (goal := self._request.goal) and goal.result not in numbers:
                hint = suggestion(goal.result, list(numbers))
                warnings.warn(f"no result is called '{goal.result}'{hint}", stacklevel=1)
        columns = {name: numbers.get(name) for name in self._maps}
        for name, value in columns.items():
            self._maps[name].flat[outcome.cell] = np.nan if value is None else value
        return columns

    def _results(self) -> dict[str, Any]:
        counts = {"total": len(self._grid), "complete": 0, **dict(sorted(self.counts.items()))}
        results: dict[str, Any] = {"cells": counts}
        if self._passed:
            results["screening"] = {"passed": sum(self._passed), "measured": len(self._passed)}
        goal = goal_among(self._maps, self._request.goal)
        return results | best_results(self._grid, self._maps, goal)

    def _write_maps(self, entry: h5py.Group) -> None:
        """One NXdata group, so that silx and H5Web open the file on its heat map."""
        if not self._maps:
            return
        group = entry.create_group("maps")
        axes = {
            column_name(key): np.array(values, float)
            if self._numeric[key]
            else np.array([storable(_text(value)) for value in values], h5py.string_dtype())
            for key, values in self._grid.axes.items()
        }
        for name, values in (axes | self._maps).items():
            group.create_dataset(name, data=values).attrs["units"] = unit_of(name) or "1"
        goal = goal_among(self._maps, self._request.goal)
        # Viewers plot only against numbers.
        plotted = [column_name(key) if numeric else "." for key, numeric in self._numeric.items()]
        group.attrs.update(
            NX_class="NXdata",
            signal=goal.result if goal else next(iter(self._maps)),
            axes=np.array(plotted, h5py.string_dtype()),
        )
        for index, name in enumerate(axes):
            group.attrs[f"{name}_indices"] = index
        entry.attrs["default"] = "maps"


def _text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)
