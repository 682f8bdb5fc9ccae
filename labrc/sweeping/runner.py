"""A sweep from start to finish: check every cell, play them, and write the file."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from labrc.errors import Aborted, InputError, LabrcError, StorageError, one_line
from labrc.running.dry_run import Forecast
from labrc.running.provenance import describe_run
from labrc.running.resume import check_not_resumed, resumed_path
from labrc.running.runner import Options, Outcome, check_unused, new_path
from labrc.sweeping.cell import CellOutcome
from labrc.sweeping.course import Course, open_course
from labrc.sweeping.in_parallel import play_in_parallel
from labrc.sweeping.in_sequence import Sequence, cells_folder
from labrc.sweeping.plan import (
    Plan,
    Report,
    Request,
    make_plan,
    recorded_request,
    refusal,
    rehearse_plan,
)
from labrc.sweeping.pools import open_pool
from labrc.sweeping.recording import Recording
from labrc.sweeping.stored import Sweep

MOST_WORKERS = 1024


@dataclass(frozen=True)
class SweepOptions:
    out: Path | None = None
    workers: int | None = None
    scheduler: Any = None
    """A Dask scheduler's address, or a client."""
    operator: str | None = None
    notes: str = ""
    on_forecast: Callable[[Forecast], None] = lambda forecast: None
    report: Report = lambda fraction, left_s, words: None


def forecast_sweep(request: Request, report: Report) -> Forecast:
    plan = make_plan(request, report)
    return rehearse_plan(plan, plan.cells, report)[1]


def run_sweep(request: Request, options: SweepOptions) -> Outcome:
    """Raises, and leaves no file, if the sweep is refused."""
    plan = make_plan(request, options.report)
    path = (options.out or new_path(f"{plan.draft.name}-sweep")).expanduser()
    meta = describe_run(plan.first, {}, options.operator, options.notes)
    return _execute(plan, path, meta, options, None)


def go_on(earlier: Sweep, rig: str | Path | None, options: SweepOptions) -> Outcome:
    """Play the cells that are left, or that failed, into a new file that holds them all."""
    before = earlier.meta
    if before["status"] in ("running", "complete"):
        raise InputError(f"{earlier.file} is {before['status']}, so there is nothing to resume")
    check_not_resumed(earlier)
    plan = make_plan(recorded_request(before, rig), options.report)
    meta = describe_run(plan.first, {}, before["operator"], before["notes"])
    for what, same in {
        "recipe": meta["recipe"] == before["recipe"],
        "sample's model": meta["sample"].get("simulated_as")
        == before["sample"].get("simulated_as"),
        "data": plan.data_digest == before["sweep"]["data"],
        "kind of rig": meta["rig"]["kind"] == before["rig"]["kind"],
    }.items():
        if not same:
            raise InputError(f"the {what} has changed, so new cells would not fit {earlier.file}")
    meta |= {"start_time": before["start_time"], "resumed_from": earlier.file.name}
    return _execute(plan, options.out or resumed_path(earlier.file), meta, options, earlier)


def _execute(
    plan: Plan, path: Path, meta: dict[str, Any], options: SweepOptions, earlier: Sweep | None
) -> Outcome:
    _check_options(plan, path, options)
    kept = _finished_cells(earlier, path) if earlier else {}
    if not plan.simulated:
        left = (cell for cell in plan.cells if cell.number not in kept)
        plan, forecast = rehearse_plan(plan, left, options.report)
        _check_space(path, forecast)
        options.on_forecast(forecast)
    known = {outcome.cell: outcome for outcome in plan.refused} | kept
    cells = [cell for cell in plan.cells if cell.number not in known]
    with ExitStack() as stack:
        if plan.simulated:
            pool = open_pool(len(cells), options.workers, options.scheduler)
            stack.enter_context(closing(pool))
        course = stack.enter_context(open_course(plan, path, options.report))
        sequence = Sequence(path, Options(operator=meta["operator"], notes=meta["notes"]), course)
        played = (
            play_in_parallel(plan.draft, cells, pool, course)
            if plan.simulated
            else sequence.play(cells)
        )
        from_s = earlier.duration_s if earlier else 0.0
        recording = Recording(plan.request, path, meta | {"sweep": plan.record()}, from_s)
        error = _record(recording, course, list(known.values()), played)
        untouched = not kept and not cells_folder(path).exists()
        if error is None:
            error = _shortfall(plan, recording)
        if untouched and not recording.counts["complete"] and _before_any_work(error, plan):
            recording.discard()
            assert error
            raise error
        error = _close(recording, error, sequence.outputs)
    return Outcome(Sweep(path), error)


def _finished_cells(earlier: Sweep, path: Path) -> dict[int, CellOutcome]:
    folder = earlier.file.resolve().parent
    moved = folder != path.resolve().parent
    return {
        o.cell: replace(o, file=str(folder / o.file)) if moved and o.file else o
        for o in earlier.outcomes()
        if o.status in ("complete", "skipped")
    }


def _record(
    recording: Recording, course: Course, known: list[CellOutcome], played: Iterator[CellOutcome]
) -> BaseException | None:
    recording.journal.on_error = course.stop
    course.on_tick = recording.refresh
    try:
        for outcome in known:
            recording.add(outcome)
            course.count(played=False)
        for outcome in played:
            recording.add(outcome)
            course.count()
    except BaseException as error:
        return error
    return None


def _shortfall(plan: Plan, recording: Recording) -> LabrcError | None:
    """Why a sweep that reached its end is not complete."""
    grid = plan.request.grid
    problems = sorted(recording.problems, key=lambda outcome: outcome.cell)
    if failed := [outcome for outcome in problems if outcome.status == "failed"]:
        where = grid.describe(failed[0].cell)
        return LabrcError(
            f"{len(failed)} of {len(grid)} cells failed. At {where}: {failed[0].note}"
        )
    if len(problems) == len(grid):
        return InputError(refusal(grid, problems))
    if problems and not plan.request.skip_refused:
        return LabrcError(refusal(grid, problems))
    return None


def _before_any_work(error: BaseException | None, plan: Plan) -> bool:
    """Like a single run, a sweep that is refused or cannot connect to its rig leaves no file."""
    return isinstance(error, InputError) or (error is not None and not plan.simulated)


def _close(
    recording: Recording, error: BaseException | None, outputs: dict[str, str]
) -> BaseException | None:
    stopped = isinstance(error, Aborted | KeyboardInterrupt)
    status = "complete" if not error else "aborted" if stopped else "failed"
    ending: dict[str, object] = {"status": status} | ({"outputs": outputs} if outputs else {})
    if error:
        ending["error"] = one_line(error)
    try:
        recording.close(ending)
    except StorageError as failure:
        return failure if not error else StorageError(f"{one_line(error)}; {failure}")
    return error


def _check_options(plan: Plan, path: Path, options: SweepOptions) -> None:
    check_unused(path)
    workers, scheduler = options.workers, options.scheduler
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"--workers must be from 1 to {MOST_WORKERS}, not {workers}")
    if workers and scheduler is not None:
        raise InputError("a Dask cluster has its own workers: give --workers or --scheduler")
    if not plan.simulated:
        if scheduler is not None or (workers or 1) > 1:
            raise InputError("instruments play one cell at a time: drop --workers and --scheduler")
        if cells_folder(path).exists():
            raise InputError(f"{cells_folder(path)} exists, and is never overwritten")


def _check_space(path: Path, forecast: Forecast) -> None:
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if (free := shutil.disk_usage(folder).free) < forecast.bytes:
        needed = f"{forecast.bytes / 1e6:.0f} MB"
        raise InputError(f"the sweep needs {needed}, and {folder} has {free / 1e6:.0f} MB free")
