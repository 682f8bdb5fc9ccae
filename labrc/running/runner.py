"""A run from start to finish: check, connect, play, make safe, and write the file."""

import shutil
import sqlite3
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from labrc.errors import Aborted, InputError, InstrumentError, LabrcError, StorageError, one_line
from labrc.running.control import PauseState, Status
from labrc.running.dry_run import Forecast, rehearse
from labrc.running.job import Job
from labrc.running.pause import pause_if_asked
from labrc.running.progress import publishing
from labrc.running.provenance import describe_run, timestamp
from labrc.running.resume import Earlier
from labrc.running.schedule import RunSchedule
from labrc.running.session import Session, open_session
from labrc.running.shutdown import unknown
from labrc.store.journal import RESERVE_BYTES, Journal
from labrc.store.layout import journal_folder
from labrc.store.nexus_writer import write_run_file
from labrc.store.recorder import JournalRecorder
from labrc.store.run import Run
from labrc.store.sample_state import packed_state

# A refused simulation leaves no file, unless it was paced and has gone on for this long.
_WORTH_KEEPING_S = 10.0


@dataclass(frozen=True)
class Options:
    out: Path | None = None
    """The run file. By default, a new one in the folder `runs`."""
    speed: float | None = None
    operator: str | None = None
    notes: str = ""
    on_forecast: Callable[[Forecast], None] = lambda forecast: None
    on_progress: Callable[[Status], None] = lambda status: None


@dataclass(frozen=True)
class Outcome:
    run: Run
    error: BaseException | None
    """Why the run is not complete, or its file not written."""


def execute(job: Job, options: Options, earlier: Earlier | None = None) -> Outcome:
    """Raises, and leaves no file, if the job is refused or the rig cannot be connected."""
    named = (options.out or new_path(job.recipe.name)).expanduser()
    check_unused(named)
    # A protocol may change the working folder.
    path = named.absolute()
    # A simulation is its own dry run.
    forecast = None
    if job.setup.rig.kind != "simulated":
        forecast = rehearse(job)
        options.on_forecast(forecast)
    _check_space(path, forecast)
    state = earlier.sample_state if earlier else job.start_state()
    recording = None
    try:
        with open_session(
            job.setup, seed=job.seed, speed=options.speed, file=path, state=state
        ) as session:
            recording = _Recording(job, session, path, options)
            recording.play(forecast, earlier)
    except BaseException as error:
        if recording is None:
            raise
        recording.error = recording.error or error
    assert recording
    error_at_end = recording.close()
    return Outcome(Run(named if named.absolute() == path else path), error_at_end)


class _Recording:
    def __init__(self, job: Job, session: Session, path: Path, options: Options) -> None:
        self.error: BaseException | None = None
        self._job, self._session, self._path, self._options = job, session, path, options
        self._meta: dict[str, Any] = {}
        self._keep_from_s = time.monotonic() + _WORTH_KEEPING_S
        meta = describe_run(job, session.bench.snapshot(), options.operator, options.notes)
        self._journal = create_journal(path, meta)
        self._journal.on_error = session.stop
        self._recorder = JournalRecorder(self._journal, session.bench.clock)
        self._schedule = RunSchedule(session.bench.clock)

    def play(self, forecast: Forecast | None, earlier: Earlier | None) -> None:
        session, bench, schedule = self._session, self._session.bench, self._schedule
        bench.log = self._recorder.log
        schedule.save = self._save_place
        schedule.pause_if_asked = partial(pause_if_asked, session, self._record_pause)
        schedule.expected_s = self._job.longest_s or (forecast.duration_s if forecast else None)
        with publishing(session, schedule, self._options.on_progress):
            try:
                with session.driving():
                    bench.clock.start_at(0.0)
                    if earlier:
                        self._go_on_from(earlier)
                    bench.log(f"started {self._job.recipe.name} on {bench.setup.rig.name}")
                    self._meta["results"] = self._job.play(bench, self._recorder, schedule)
            except BaseException as error:
                self.error = error
            self._meta["duration_s"] = bench.clock.now() + bench.clock.paused_s
            session.make_safe()
        self._meta |= self._sample_state()

    def close(self) -> BaseException | None:
        """Write the file, and return why the run is not complete, if it is not."""
        bench, error = self._session.bench, self.error or self._journal.error
        watched = self._options.speed is not None and time.monotonic() > self._keep_from_s
        harmless = not bench.touched or (bench.setup.rig.kind == "simulated" and not watched)
        if isinstance(error, InputError) and harmless:
            self._journal.close({})
            shutil.rmtree(journal_folder(self._path), ignore_errors=True)
            raise error
        outputs = self._session.outputs
        if not error and (unsure := unknown(outputs)):
            error = InstrumentError(f"the {unsure[0]} could not be confirmed off")
        stopped = isinstance(error, Aborted | KeyboardInterrupt)
        status = "complete" if not error else "aborted" if stopped else "failed"
        if error:
            self._meta["error"] = one_line(error)
            expected = stopped or isinstance(error, LabrcError)
            bench.log(one_line(error) if expected else "".join(traceback.format_exception(error)))
        bench.log("; ".join([status, *(f"{role} {state}" for role, state in outputs.items())]))
        self._meta |= {"status": status, "end_time": timestamp(), "outputs": outputs}
        self._meta |= {"peaks": bench.peaks(), "lateness": bench.clock.lateness()}
        self._journal.close(self._meta)
        try:
            write_run_file(self._path, self._meta)
        except StorageError as failure:
            error = failure if not error else StorageError(f"{one_line(error)}; {failure}")
        return error

    def _go_on_from(self, earlier: Earlier) -> None:
        bench, schedule = self._session.bench, self._schedule
        earlier.carry_over(self._path, self._journal, self._recorder, bench.clock, schedule)
        # The protocol starts again from its first line, and the sample has had those pulses.
        if (gate := bench.guards.gate) and not schedule.place.independent:
            gate.barred = (
                "resuming would repeat what the protocol sends to the gate before schedule.each:"
                " put that under `if not schedule.gaps:`, or within the items"
            )
            schedule.on_each = partial(setattr, gate, "barred", "")

    def _save_place(self) -> None:
        """Committed before an item begins, so that even a killed run knows what was played."""
        place = self._schedule.place
        meta: dict[str, object] = {"schedule": asdict(place)}
        if place.finished == place.begun or place.begun == 1:
            meta["rows_of_finished"] = self._journal.row_counts()
        self._journal.update(meta if place.independent else meta | self._sample_state())

    def _record_pause(self, began_s: float, gate: PauseState, length_s: float) -> None:
        with suppress(StorageError):
            self._recorder.add("pauses", time_s=began_s, gate=gate, length_s=length_s)

    def _sample_state(self) -> dict[str, object]:
        state = self._session.bench.sample_state()
        model = type(self._job.setup.model).__name__
        return {"sample_state": packed_state(model, state)} if state else {}


def create_journal(path: Path, meta: dict[str, Any]) -> Journal:
    try:
        return Journal(journal_folder(path), meta)
    except (OSError, StorageError, sqlite3.Error) as error:
        raise InputError(f"cannot write beside {path}: {error}") from error


def new_path(name: str) -> Path:
    # With milliseconds, since runs that a script starts together choose before any has a file.
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]
    paths = (Path("runs") / f"{stem}{f'-{n}' if n > 1 else ''}.h5" for n in count(1))
    return next(path for path in paths if not path.exists() and not journal_folder(path).exists())


def check_unused(path: Path) -> None:
    if path.suffix.lower() in (".journal", ".png"):
        raise InputError(f"{path}: that ending is for what lies beside a run; use .h5")
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists, and is never overwritten: choose another --out")
    if journal_folder(path).exists():
        raise InputError(f"{path} belongs to a live or interrupted run: see `labrc show {path}`")


def _check_space(path: Path, forecast: Forecast | None) -> None:
    needed = 2.0 * RESERVE_BYTES
    if forecast:
        stretch = (forecast.longest_s or 0.0) / max(forecast.duration_s, 1e-9)
        # Rows stand in the journal and in the file together for a moment; frames do not.
        needed += (forecast.bytes + 3 * forecast.row_bytes) * max(1.0, stretch)
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise InputError(
            f"the run needs {needed / 1e6:.0f} MB, and {folder} has {free / 1e6:.0f} MB free"
        )
