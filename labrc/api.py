"""Running from Python. Everything here is also a command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, overload

from labrc.bench.setup import RigSource, SampleSource, mount
from labrc.errors import Aborted, RunError, one_line
from labrc.recipes.recipe import RecipeSource
from labrc.running.dry_run import Forecast, rehearse
from labrc.running.job import Job, prepare
from labrc.running.rescue import check_rig
from labrc.running.resume import plan_resume, resumed_path
from labrc.running.runner import Options, Outcome, execute
from labrc.store.run import Run


@overload
def run(recipe: RecipeSource, *, dry_run: Literal[True], **options: Any) -> Forecast: ...
@overload
def run(recipe: RecipeSource, *, dry_run: Literal[False] = False, **options: Any) -> Run: ...
def run(  # type: ignore[misc]
    recipe: RecipeSource,
    *,
    rig: RigSource = "sim",
    sample: SampleSource = None,
    set: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    speed: float | None = None,
    dry_run: bool = False,
    operator: str | None = None,
    notes: str = "",
    figure: bool = True,
) -> Run | Forecast:
    """Run a recipe, given as a name, a TOML or Python file, or a protocol function.

    Raises InputError if it is refused. If the run fails, RunError holds it as `.run`. An abort
    raises KeyboardInterrupt, so that a script of many runs stops too. By then the outputs have
    been made safe and the data saved.
    """
    job = prepare(recipe, rig=rig, sample=sample, set=set, seed=seed)
    if dry_run:
        return rehearse(job)
    options = Options(Path(out) if out else None, speed, operator, notes)
    return concluded(execute(job, options), figure, job)


def resume(
    path: str | Path,
    *,
    rig: str | Path | None = None,
    out: str | Path | None = None,
    speed: float | None = None,
    figure: bool = True,
) -> Run:
    """Go on from an aborted, failed or interrupted run, into a new file that holds both parts."""
    if "sweep" in Run(path).meta:
        from labrc.sweeping.api import resume_sweep

        return resume_sweep(path, rig=rig, out=out, figure=figure)
    earlier = plan_resume(Run(path), rig)
    options = Options(
        Path(out) if out else resumed_path(earlier.run.file), speed, *earlier.authorship
    )
    return concluded(execute(earlier.job, options, earlier), figure, earlier.job)


def check(rig: RigSource = "sim", sample: SampleSource = None) -> dict[str, Mapping[str, object]]:
    """Connect, and return each instrument's identity and settings. Changes no output."""
    return check_rig(mount(rig, sample))


def concluded(outcome: Outcome, figure: bool, job: Job | None = None) -> Run:
    error = outcome.error
    if figure and outcome.run.finished:
        from labrc.report.figure import save_figure

        save_figure(outcome.run, job.recipe.procedure.traits.figure if job else None)
    if isinstance(error, Aborted | KeyboardInterrupt):
        raise KeyboardInterrupt(f"{error}; the data are in {outcome.run.file}")
    if error:
        raise RunError(
            f"{one_line(error)}; the data are in {outcome.run.file}", outcome.run
        ) from error
    return outcome.run
