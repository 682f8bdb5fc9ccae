"""`labrc run`, `pause`, `abort` and `resume`."""

import math
import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labrc.cli.options import (
    OutOption,
    RigOption,
    RunFile,
    SampleOption,
    SeedOption,
    SetOption,
    SpeedOption,
)
from labrc.cli.output import JsonFlag, print_json, printing_aside, tell
from labrc.cli.progress import playing
from labrc.cli.summary import forecast_text, print_run
from labrc.errors import Aborted, InputError, one_line
from labrc.report.text import duration_text

if TYPE_CHECKING:
    from labrc.running.control import Control, Status
    from labrc.running.job import Job
    from labrc.running.resume import Earlier
    from labrc.running.runner import Outcome


def run(
    recipe: Annotated[
        str,
        typer.Argument(
            metavar="RECIPE|FILE", help="A name from `labrc list`, or a .toml or .py file."
        ),
    ],
    rig: RigOption = "sim",
    sample: SampleOption = None,
    settings: SetOption = None,
    seed: SeedOption = 0,
    out: OutOption = None,
    speed: SpeedOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only check and forecast; open no instrument.")
    ] = False,
    operator: Annotated[
        str | None, typer.Option(help="Who runs it; by default, the login name.")
    ] = None,
    notes: Annotated[str, typer.Option(help="Kept in the run file.")] = "",
    json: JsonFlag = False,
) -> None:
    """Run a recipe, on the simulator unless a rig is named."""
    from labrc.recipes.toml_files import parse_settings
    from labrc.running.dry_run import rehearse
    from labrc.running.job import prepare

    with printing_aside():
        job = prepare(recipe, rig=rig, sample=sample, set=parse_settings(settings or []), seed=seed)
    if not dry_run:
        _execute(job, None, out, speed, (operator, notes), json)
        return
    with playing() as line:
        forecast = rehearse(job, on_progress=lambda done: line.show(done, math.nan, "dry run"))
    print_json(forecast.summary()) if json else print(forecast_text(forecast))


def resume(
    file: RunFile,
    rig: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="If the rig file has moved.")
    ] = None,
    out: OutOption = None,
    speed: SpeedOption = None,
    json: JsonFlag = False,
) -> None:
    """End a pause, or go on from a run that stopped early."""
    from labrc.running.resume import plan_resume, resumed_path
    from labrc.store.run import Run

    stopped = Run(file)
    if stopped.status == "running":
        _control(file).resume()
        print_json(stopped.summary()) if json else tell(f"{file} goes on")
        return
    if "sweep" in stopped.meta:
        from labrc.cli.sweep import go_on

        go_on(file, rig=rig, out=out, json=json)
        return
    with printing_aside():
        earlier = plan_resume(stopped, rig)
    _execute(
        earlier.job, earlier, out or resumed_path(stopped.file), speed, earlier.authorship, json
    )


class Gate(StrEnum):
    hold = "hold"
    ground = "ground"
    float = "float"


def pause(
    file: RunFile,
    gate: Annotated[
        Gate, typer.Option(help="What the gate does meanwhile. Each is a different experiment.")
    ],
    json: JsonFlag = False,
) -> None:
    """Pause a live run at the end of its present pulse."""
    _control(file).pause(gate.value)
    tell(f"{file} will pause with the gate at '{gate}'; `labrc resume {file}` goes on")
    if json:
        print_json({"file": file, "gate": gate.value})


def abort(file: RunFile, json: JsonFlag = False) -> None:
    """Stop a live run now, make its outputs safe, and keep its data."""
    from labrc.store.run import Run

    control = _control(file)
    control.abort()
    tell("Aborting. If the run does not answer, use `labrc safe --rig FILE`.")
    while Run(file).status == "running":
        time.sleep(0.05)
    print_json(Run(file).summary()) if json else print_run(Run(file))


def _control(file: Path) -> "Control":
    from labrc.running.control import control_of
    from labrc.store.run import Run

    run = Run(file)
    control = control_of(run.file)
    if control is None:
        raise InputError(f"{file} is not running here: it is {run.status}")
    return control


def _execute(
    job: "Job",
    earlier: "Earlier | None",
    out: Path | None,
    speed: float | None,
    authorship: tuple[str | None, str],
    json: bool,
) -> None:
    from labrc.running.runner import Options, execute

    def show(status: "Status") -> None:
        paused = " (paused)" if status.paused else ""
        line.show(status.fraction, status.left_s, f"at {duration_text(status.time_s)}{paused}")

    options = Options(out, speed, *authorship, lambda f: tell(forecast_text(f)), show)
    with playing() as line:
        outcome = execute(job, options, earlier)
    conclude(outcome, json, job)


def conclude(outcome: "Outcome", json: bool, job: "Job | None" = None) -> None:
    """Print how a run or a sweep ended, save its figure, and exit accordingly."""
    from labrc.running.shutdown import unknown

    run, error = outcome.run, outcome.error
    print_json(run.summary()) if json else print_run(run)
    if run.finished:
        from labrc.report.figure import save_figure

        with printing_aside():
            figure = save_figure(run, job.recipe.procedure.traits.figure if job else None)
        if figure:
            tell(f"Figure: {figure}")
    for role in unknown(run.meta.get("outputs", {})):
        tell(
            f"THE {role.upper()} MAY STILL BE LIVE."
            " Check it by hand, or run `labrc safe --rig FILE`."
        )
    if error:
        tell(f"labrc: {one_line(error)}")
        raise typer.Exit(130 if isinstance(error, Aborted | KeyboardInterrupt) else 1)
