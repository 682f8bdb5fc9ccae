"""Playing cells on instruments: one after another, each an ordinary guarded and recorded run."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from labrc.errors import Aborted, LabrcError, one_line
from labrc.running.control import PauseState, Status, control_of
from labrc.running.job import Job
from labrc.running.runner import Options, execute
from labrc.sweeping.cell import Cell, CellOutcome
from labrc.sweeping.course import Course

_POLL_S = 0.1


def cells_folder(sweep_file: Path) -> Path:
    return sweep_file.with_name(f"{sweep_file.stem}-cells")


class Sequence:
    """Any fault ends the sweep: no further cell is played on a bench that may be in trouble."""

    def __init__(self, sweep_file: Path, options: Options, course: Course) -> None:
        self.outputs: dict[str, str] = {}
        """Each output's state after the last run."""
        self._folder, self._options, self._course = cells_folder(sweep_file), options, course

    def play(self, cells: list[Cell]) -> Iterator[CellOutcome]:
        course = self._course
        for cell in cells:
            while course.pause and not course.stopping:
                course.tick(paused=True)
                time.sleep(_POLL_S)
            course.check()
            outcome = cell.play(lambda job: self._run(cell, job))  # noqa: B023 (called at once)
            if outcome.status == "complete":
                file = self._file(cell, cell.job).relative_to(self._folder.parent)
                outcome = replace(outcome, file=file.as_posix())
            yield outcome
            course.tick()

    def _file(self, cell: Cell, job: Job) -> Path:
        return self._folder / f"cell-{cell.number:03d}{'' if job is cell.job else '-screen'}.h5"

    def _run(self, cell: Cell, job: Job) -> Mapping[str, object]:
        course, file = self._course, self._file(cell, job)
        passed_on: PauseState | None = None

        def follow(status: Status) -> None:
            nonlocal passed_on
            pause = course.pause
            if (course.stopping or pause != passed_on) and (control := control_of(file)):
                if course.stopping:
                    control.abort()
                control.pause(pause) if pause else control.resume()
                passed_on = pause
            part = 0.0 if math.isnan(status.fraction) else status.fraction
            course.tick(paused=status.paused, part=(cell.jobs.index(job) + part) / len(cell.jobs))

        # The forecast is the last thing before the rig is opened, and can take a while.
        options = replace(
            self._options, out=file, on_forecast=lambda _: course.check(), on_progress=follow
        )
        outcome = execute(job, options)
        self.outputs = outcome.run.meta.get("outputs", {})
        if error := outcome.error:
            kind = Aborted if isinstance(error, Aborted | KeyboardInterrupt) else LabrcError
            raise kind(f"{one_line(error)} (in {file})") from error
        return outcome.run.results
