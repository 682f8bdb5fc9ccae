"""`labrc sweep`."""

from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labrc.cli.options import OutOption, RigOption, SampleOption, SeedOption, SetOption
from labrc.cli.output import JsonFlag, print_json, tell
from labrc.cli.progress import playing
from labrc.cli.summary import forecast_text
from labrc.errors import InputError

if TYPE_CHECKING:
    from labrc.running.dry_run import Forecast
    from labrc.running.runner import Outcome
    from labrc.sweeping.runner import SweepOptions


class Screen(StrEnum):
    overlay = "overlay"
    skip = "skip"


def sweep(
    recipe: Annotated[
        str,
        typer.Argument(
            metavar="RECIPE|FILE",
            help="A name from `labrc list`, a .toml or .py file, or a stopped sweep to go on with.",
        ),
    ],
    over: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUES",
            help="An axis: A,B,C or START:STOP:STEP or START:STOP:xFACTOR, with any unit last."
            " KEY is anything that --set takes, or seed.",
        ),
    ] = None,
    rig: RigOption = "sim",
    sample: SampleOption = None,
    settings: SetOption = None,
    seed: SeedOption = 0,
    out: OutOption = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Local processes; by default, one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Play the cells on this Dask scheduler.")
    ] = None,
    screen: Annotated[
        Screen | None,
        typer.Option(help="Measure KR, GR and MC too, to outline good cells or to skip the rest."),
    ] = None,
    min_rank_gap: Annotated[
        float | None, typer.Option(metavar="X", help="The screening's threshold for KR - GR.")
    ] = None,
    min_mc: Annotated[
        float | None, typer.Option(metavar="X", help="The screening's threshold for MC.")
    ] = None,
    maximise: Annotated[
        str | None, typer.Option(metavar="RESULT", help="The best cell has the most of this.")
    ] = None,
    minimise: Annotated[
        str | None, typer.Option(metavar="RESULT", help="The best cell has the least of this.")
    ] = None,
    skip_refused: Annotated[
        bool, typer.Option("--skip-refused", help="Leave cells that are refused blank.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only check and forecast; open no instrument.")
    ] = False,
    operator: Annotated[
        str | None, typer.Option(help="Who runs it; by default, the login name.")
    ] = None,
    notes: Annotated[str, typer.Option(help="Kept in the sweep's file.")] = "",
    json: JsonFlag = False,
) -> None:
    """Run a recipe over a grid of values, into one file with heat maps."""
    from labrc.recipes.toml_files import parse_settings
    from labrc.sweeping.grid import make_grid, parse_axes
    from labrc.sweeping.plan import Request
    from labrc.sweeping.runner import SweepOptions, forecast_sweep, run_sweep
    from labrc.sweeping.scoring import stated_goal
    from labrc.sweeping.screening import make_screening

    if Path(recipe).suffix.lower() in (".h5", ".journal"):
        changes = (over, sample, settings, seed, screen, min_rank_gap, min_mc, maximise, minimise)
        if any([*changes, skip_refused, dry_run, operator, notes]):
            raise InputError("a sweep goes on with only --rig, --out, --workers and --scheduler")
        moved = None if rig == "sim" else rig
        go_on(Path(recipe), rig=moved, out=out, json=json, workers=workers, scheduler=scheduler)
        return
    request = Request(
        recipe,
        make_grid(parse_axes(over or [])),
        rig,
        sample,
        parse_settings(settings or []),
        seed,
        make_screening(screen and screen.value, min_rank_gap, min_mc),
        stated_goal(maximise, minimise),
        skip_refused,
    )
    if not dry_run:
        options = SweepOptions(out, workers, scheduler, operator, notes)
        _follow(lambda shown: run_sweep(request, shown), options, json)
        return
    with playing() as line:
        forecast = forecast_sweep(request, line.show)
    print_json(forecast.summary()) if json else print(forecast_text(forecast))


def go_on(
    file: Path,
    *,
    rig: str | None,
    out: Path | None,
    json: bool,
    workers: int | None = None,
    scheduler: str | None = None,
) -> None:
    from labrc.sweeping import runner
    from labrc.sweeping.stored import Sweep

    options = runner.SweepOptions(out, workers, scheduler)
    _follow(lambda shown: runner.go_on(Sweep(file), rig, shown), options, json)


def _follow(
    execute: "Callable[[SweepOptions], Outcome]", options: "SweepOptions", json: bool
) -> None:
    from labrc.cli.run import conclude

    def on_forecast(forecast: "Forecast") -> None:
        line.clear()
        tell(forecast_text(forecast))

    with playing() as line:
        outcome = execute(replace(options, on_forecast=on_forecast, report=line.show))
    conclude(outcome, json)
