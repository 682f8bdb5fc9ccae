"""One cell of a sweep: its screening, its run, and how it ended."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from labrc.plain import plain
from labrc.running.job import Job
from labrc.sweeping.screening import Screening, metrics_in

CellStatus = Literal["complete", "skipped", "refused", "failed"]


@dataclass(frozen=True)
class CellOutcome:
    cell: int
    status: CellStatus
    note: str = ""
    """Why it is not complete."""
    results: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    """KR, GR and MC, if they were measured."""
    file: str = ""
    """Its own run file, if it has one, from the sweep's folder."""


@dataclass(frozen=True)
class Cell:
    number: int
    job: Job
    screen_job: Job | None
    screening: Screening

    @property
    def jobs(self) -> list[Job]:
        return [self.screen_job, self.job] if self.screen_job else [self.job]

    def play(self, run: Callable[[Job], Mapping[str, object]]) -> CellOutcome:
        metrics = metrics_in(plain(run(self.screen_job))) if self.screen_job else {}
        if metrics and self.screening.mode == "skip" and not self.screening.passes(metrics):
            return CellOutcome(self.number, "skipped", "it did not pass the screening", {}, metrics)
        results = plain(run(self.job))
        return CellOutcome(self.number, "complete", "", results, metrics or metrics_in(results))
