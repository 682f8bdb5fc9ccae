"""From a request to its cells, every one of them checked before any is played."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import chdir
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from labrc.bench.setup import RigSource, SampleSource
from labrc.errors import InputError
from labrc.plain import plain
from labrc.recipes.recipe import Draft, RecipeSource, load_draft
from labrc.running.dry_run import Forecast, rehearse
from labrc.running.job import Job, prepare
from labrc.store.layout import OVERHEAD_BYTES
from labrc.sweeping.cell import Cell, CellOutcome
from labrc.sweeping.grid import SEED, Grid
from labrc.sweeping.scoring import Goal
from labrc.sweeping.screening import METRICS_RECIPE, Screening, shared_settings

Report = Callable[[float, float, str], None]
"""Takes the fraction done, the seconds left (either may be NaN), and a few words."""

_OURS = re.compile(r"\.(h5|png)$|\.journal")


@dataclass(frozen=True)
class Request:
    recipe: RecipeSource
    grid: Grid
    rig: RigSource = "sim"
    sample: SampleSource = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    screening: Screening = field(default_factory=Screening)
    goal: Goal | None = None
    skip_refused: bool = False
    folder: Path = field(default_factory=Path.cwd)
    """Where relative paths start from."""


@dataclass(frozen=True)
class Plan:
    request: Request
    draft: Draft
    cells: list[Cell]
    refused: list[CellOutcome]

    @property
    def first(self) -> Job:
        """The job that stands for the sweep in its file's recipe, rig and sample."""
        return self.cells[0].job

    @property
    def simulated(self) -> bool:
        return self.first.setup.rig.kind == "simulated"

    def record(self) -> dict[str, Any]:
        """The file's `sweep` entry: all that a reader or a resume needs."""
        request = self.request
        record: dict[str, Any] = plain(
            {
                "axes": request.grid.axes,
                "values": self.draft.values,
                "recipe_folder": self.draft.folder,
                "settings": request.settings,
                "seed": request.seed,
                "screening": request.screening.model_dump(),
                "goal": request.goal,
                "skip_refused": request.skip_refused,
                "folder": request.folder,
                "data": self.data_digest,
            }
        )
        return record

    @cached_property
    def data_digest(self) -> str:
        """Of the names and sizes of the files that the parameter `data` names."""
        values = (getattr(cell.job.recipe.parameters, "data", None) for cell in self.cells)
        named = sorted({value for value in values if isinstance(value, Path)})
        # A run or a figure that is saved among the data is no change to them.
        within = [f for path in named for f in sorted(path.rglob("*")) if not _OURS.search(str(f))]
        read = [file for file in named + within if file.is_file()]
        return hashlib.sha256(str([(f.name, f.stat().st_size) for f in read]).encode()).hexdigest()


def recorded_request(meta: Mapping[str, Any], rig: str | Path | None) -> Request:
    """The inverse of `Plan.record`."""
    record, named = meta["sweep"], meta["request"]
    if not (rig or named["rig"]):
        raise InputError("the sweep ran on a rig made in Python: name one with --rig")
    draft = replace(
        load_draft(meta["recipe"]["protocol"]),
        name=meta["recipe"]["name"],
        values=record["values"],
        folder=Path(record["recipe_folder"]),
    )
    return Request(
        draft,
        Grid(record["axes"]),
        Path(rig).resolve() if rig and Path(rig).is_file() else rig or named["rig"],
        named["sample"],
        record["settings"],
        record["seed"],
        Screening(**record["screening"]),
        record["goal"] and Goal(*record["goal"]),
        record["skip_refused"],
        Path(record["folder"]) if Path(record["folder"]).is_dir() else Path.cwd(),
    )


def make_plan(request: Request, report: Report) -> Plan:
    """Check every cell's parameters and limits. Files are read now, and not again."""
    grid = request.grid
    if both := [key for key in grid.axes if key in request.settings]:
        raise InputError(f"{both[0]} is both swept and set")
    cells, refused = [], []
    with chdir(request.folder):
        draft = load_draft(request.recipe)
        screen = _screening_recipe(draft, request.screening)
        for number in range(len(grid)):
            try:
                cells.append(_cell(request, draft, screen, number))
            except InputError as error:
                refused.append(CellOutcome(number, "refused", str(error)))
            report(number / len(grid), float("nan"), "checking")
    plan = _accepted(Plan(request, draft, cells, refused))
    modelled = [key for key in grid.axes if key.startswith("sample.")]
    if modelled and plan.first.setup.rig.kind == "hardware":
        raise InputError(f"{modelled[0]} changes only a simulation, and this rig is hardware")
    return plan


def rehearse_plan(plan: Plan, cells: Iterable[Cell], report: Report) -> tuple[Plan, Forecast]:
    """Dry-run these cells. The forecast is for them all, as if the screening skipped none."""
    listed, forecasts, refused = list(cells), [], {}
    for done, cell in enumerate(listed):
        report(done / len(listed), float("nan"), "dry run")
        try:
            forecasts += [rehearse(job) for job in cell.jobs]
        except InputError as error:
            refused[cell.number] = CellOutcome(cell.number, "refused", str(error))
    kept = [cell for cell in plan.cells if cell.number not in refused]
    plan = _accepted(replace(plan, cells=kept, refused=[*plan.refused, *refused.values()]))
    return plan, _total(forecasts, in_files=not plan.simulated)


def refusal(grid: Grid, refused: list[CellOutcome]) -> str:
    first = refused[0]
    if len(refused) == len(grid):
        return first.note
    return (
        f"{len(refused)} of {len(grid)} cells were refused, which --skip-refused allows."
        f" At {grid.describe(first.cell)}: {first.note}"
    )


def _accepted(plan: Plan) -> Plan:
    if plan.refused and not (plan.cells and plan.request.skip_refused):
        raise InputError(refusal(plan.request.grid, plan.refused))
    return plan


def _screening_recipe(draft: Draft, screening: Screening) -> Draft | None:
    if screening.mode is None or draft.protocol == METRICS_RECIPE:
        return None
    screen = load_draft(METRICS_RECIPE)
    if not {"centre_mt", "mean_mt"} & draft.procedure.model.model_fields.keys():
        raise InputError(
            f"--screen needs a task on the rings, with centre_mt or mean_mt; {draft.name} is not"
        )
    return screen


def _cell(request: Request, draft: Draft, screen: Draft | None, number: int) -> Cell:
    settings = {**request.settings, **request.grid.values(number)}
    seed = request.seed
    if SEED in request.grid.axes and SEED not in draft.procedure.model.model_fields:
        seed = settings.pop(SEED)
        if type(seed) is not int:
            raise InputError(f"a seed must be a whole number, not {seed!r:.60}")
    job = prepare(draft, rig=request.rig, sample=request.sample, set=settings, seed=seed)
    screen_job = None
    if screen:
        shared = shared_settings(job.recipe.parameters, screen.procedure.model) | job.request["set"]
        screen_job = prepare(screen, rig=request.rig, sample=request.sample, set=shared, seed=seed)
    return Cell(number, job, screen_job, request.screening)


def _total(forecasts: list[Forecast], *, in_files: bool) -> Forecast:
    peaks: dict[str, float] = {}
    for forecast in forecasts:
        peaks |= {key: max(peak, peaks.get(key, peak)) for key, peak in forecast.peaks.items()}
    adaptive = any(forecast.longest_s is not None for forecast in forecasts)
    return Forecast(
        sum(forecast.duration_s for forecast in forecasts),
        sum(OVERHEAD_BYTES + forecast.row_bytes for forecast in forecasts) if in_files else 0,
        sum(forecast.frame_bytes for forecast in forecasts) if in_files else 0,
        peaks,
        {},
        sum(f.longest_s or f.duration_s for f in forecasts) if adaptive else None,
    )
