"""Playing a job with no run file, on simulated devices: the dry run, and the cells of a sweep."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from labrc.bench.protocol_clock import OutOfTime
from labrc.errors import InputError, one_line
from labrc.running.bench import Bench
from labrc.running.job import Job
from labrc.running.schedule import RunSchedule
from labrc.store.journal import Journal
from labrc.store.layout import OVERHEAD_BYTES
from labrc.store.recorder import JournalRecorder


@dataclass(frozen=True)
class Forecast:
    duration_s: float
    row_bytes: int
    frame_bytes: int
    peaks: Mapping[str, float]
    budget: Mapping[str, float]
    """The parts of the tightest step in seconds, and the `interval` that it has."""
    longest_s: float | None = None
    """Set for an adaptive protocol, whose forecast is only an estimate."""
    streams: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)
    """The simulated rows, frames aside, if they were asked for."""

    @property
    def bytes(self) -> int:
        """The size of the run file."""
        return OVERHEAD_BYTES + self.row_bytes + self.frame_bytes

    def summary(self) -> dict[str, object]:
        """What `labrc run --dry-run --json` prints."""
        return {
            "status": "dry-run",
            "duration_s": self.duration_s,
            "bytes": self.bytes,
            "peaks": self.peaks,
            "step_budget_s": self.budget,
            "estimate": self.longest_s is not None,
        } | ({} if self.longest_s is None else {"longest_s": self.longest_s})


def rehearse(
    job: Job, *, keep_rows: bool = False, on_progress: Callable[[float], None] | None = None
) -> Forecast:
    """Play the job with its rig's limits and timing, opening no instrument.

    Raises InputError for the first thing that would stop the real run.
    """
    with _Playground(job, simulated=True, on_progress=on_progress) as ground:
        try:
            with suppress(OutOfTime):
                ground.play()
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the dry run of {job.recipe.name} failed: {one_line(error)}"
            ) from error
        bench, journal = ground.bench, ground.journal
        journal.commit()
        return Forecast(
            bench.clock.now(),
            sum(tail.rows * tail.layout.row_bytes for tail in journal.tails.values()),
            sum(tail.rows * tail.layout.frame_bytes for tail in journal.tails.values()),
            bench.peaks(),
            bench.timeline.budget,
            job.longest_s,
            {name: journal.read(name) for name in journal.tails if keep_rows},
        )


def simulate(job: Job) -> Mapping[str, object]:
    """The results that a run on this simulated or emulated rig would give, with no file."""
    if job.setup.rig.kind == "hardware":
        raise InputError("hardware is driven only by a run that records its data")
    with _Playground(job, simulated=False) as ground:
        return ground.play()


class _Playground:
    def __init__(
        self, job: Job, *, simulated: bool, on_progress: Callable[[float], None] | None = None
    ) -> None:
        self._job = job
        self.bench = Bench(
            job.setup.simulated() if simulated else job.setup, job.seed, job.start_state()
        )
        self.journal = Journal(None, {})
        self._schedule = RunSchedule(self.bench.clock)
        self._schedule.save = self._between_items
        self._on_progress = on_progress

    def _between_items(self) -> None:
        self.journal.commit()
        if self._on_progress:
            self._on_progress(self._schedule.fraction())

    def play(self) -> Mapping[str, object]:
        self.bench.connect()
        self.bench.clock.start_at(0.0)
        recorder = JournalRecorder(self.journal, self.bench.clock)
        return self._job.play(self.bench, recorder, self._schedule)

    def __enter__(self) -> "_Playground":
        return self

    def __exit__(self, *error: object) -> None:
        self.journal.close({})
        self.bench.wiring.on_close.close()
