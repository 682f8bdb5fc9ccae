"""Dry runs for the window. Runs in a Worker."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labrc import plugins
from labrc.bench.limits import LIMIT_OF_ROLE
from labrc.errors import InputError
from labrc_gui.data.tables import Snapshot, snapshot_of
from labrc_gui.kit.child import report
from labrc_gui.planning.drafts import job_of
from labrc_gui.planning.order import Request

if TYPE_CHECKING:
    from labrc.running.job import Job

_REPORT_EVERY_S = 0.1


@dataclass(frozen=True)
class Rehearsal:
    rig: str
    sample: str
    duration_s: float
    estimated: bool
    size_bytes: int
    peaks: Mapping[str, float]
    limits: Mapping[str, float]
    """By the keys of `peaks`, where there is one."""
    rows: Snapshot


def rehearse_request(request: Request) -> Rehearsal:
    return _rehearse(job_of(request), keep_rows=True)


def rehearse_each(requests: Sequence[Request]) -> list[Rehearsal]:
    return [_rehearse(job_of(request), keep_rows=False) for request in requests]


def rehearse_stored(name: str, meta: Mapping[str, Any]) -> Snapshot:
    """The dry run of a stored run, on its rig file if that is still there."""
    from labrc.running.job import prepare

    recipe, request = meta["recipe"], meta.get("request", {})
    # Opening a run must never execute a file that it names.
    if recipe["protocol"] not in plugins.installed("recipes"):
        raise InputError("this run has a protocol of its own: load that, and overlay the preview")

    def found(kind: plugins.Kind, source: Any) -> Any:
        if not isinstance(source, str):
            return source
        known = source in plugins.installed(kind) or Path(source).is_file()
        return source if known else None

    job = prepare(
        recipe["protocol"],
        rig=found("rigs", request.get("rig")) or "sim",
        sample=found("samples", request.get("sample")),
        set=recipe["parameters"] | request.get("set", {}),
        seed=meta["seed"],
    )
    return replace(_rehearse(job, keep_rows=True).rows, name=f"dry run of {name}")


def _rehearse(job: "Job", *, keep_rows: bool) -> Rehearsal:
    from labrc.running.dry_run import rehearse

    told_s = 0.0

    def tell(fraction: float) -> None:
        nonlocal told_s
        if time.monotonic() - told_s > _REPORT_EVERY_S:
            told_s = time.monotonic()
            report(fraction)

    forecast, setup = rehearse(job, keep_rows=keep_rows, on_progress=tell), job.setup
    roles = {key: role for role, key in LIMIT_OF_ROLE.items()}
    return Rehearsal(
        setup.rig.name,
        setup.sample.name,
        forecast.duration_s,
        forecast.longest_s is not None,
        forecast.bytes,
        {key: float(peak) for key, peak in forecast.peaks.items()},
        {key: setup.bound(roles[key])[0] for key in forecast.peaks if key in roles},
        snapshot_of(f"dry run of {job.recipe.name}", forecast.streams),
    )
