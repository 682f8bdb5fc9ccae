"""Sweeping from Python."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, overload

from labrc.api import concluded
from labrc.bench.setup import RigSource, SampleSource
from labrc.recipes.recipe import RecipeSource
from labrc.running.dry_run import Forecast
from labrc.sweeping.grid import make_grid
from labrc.sweeping.plan import Report, Request
from labrc.sweeping.runner import SweepOptions, forecast_sweep, go_on, run_sweep
from labrc.sweeping.scoring import stated_goal
from labrc.sweeping.screening import Mode, make_screening
from labrc.sweeping.stored import Sweep

Over = Mapping[str, str | Iterable[Any]]


@overload
def sweep(recipe: RecipeSource, over: Over, *, dry_run: Literal[True], **more: Any) -> Forecast: ...
@overload
def sweep(
    recipe: RecipeSource, over: Over, *, dry_run: Literal[False] = False, **more: Any
) -> Sweep: ...
def sweep(  # type: ignore[misc]
    recipe: RecipeSource,
    over: Over,
    *,
    rig: RigSource = "sim",
    sample: SampleSource = None,
    set: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    screen: Mode | None = None,
    min_rank_gap: float | None = None,
    min_mc: float | None = None,
    maximise: str | None = None,
    minimise: str | None = None,
    skip_refused: bool = False,
    dry_run: bool = False,
    operator: str | None = None,
    notes: str = "",
    figure: bool = True,
    progress: Report = SweepOptions.report,
) -> Sweep | Forecast:
    """Run a recipe at every combination of the values in `over`. It raises as `labrc.run` does.

    Each axis is a list, an array, or text such as "40:70:5 Oe". `scheduler` is a Dask scheduler's
    address or a client. `progress` is called with the fraction done, the seconds left, and words.
    """
    screening, goal = make_screening(screen, min_rank_gap, min_mc), stated_goal(maximise, minimise)
    grid = make_grid(over)
    request = Request(recipe, grid, rig, sample, set or {}, seed, screening, goal, skip_refused)
    if dry_run:
        return forecast_sweep(request, progress)
    path = Path(out) if out else None
    options = SweepOptions(path, workers, scheduler, operator, notes, report=progress)
    return Sweep(concluded(run_sweep(request, options), figure).file)


def resume_sweep(
    path: str | Path,
    *,
    rig: str | Path | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    figure: bool = True,
) -> Sweep:
    """Play the cells that are left, or that failed, into a new file that holds them all."""
    options = SweepOptions(Path(out) if out else None, workers, scheduler)
    return Sweep(concluded(go_on(Sweep(path), rig, options), figure).file)
