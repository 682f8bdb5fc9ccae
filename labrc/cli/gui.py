"""`labrc gui`."""

from pathlib import Path
from typing import Annotated

import typer

from labrc.cli.options import RigOption, SampleOption


def gui(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Runs, sweeps, loop files or a recipe to open.")
    ] = None,
    rig: RigOption = "sim",
    sample: SampleOption = None,
) -> None:
    """Open the desktop application. Closing it disturbs no run."""
    from labrc import plugins

    raise typer.Exit(plugins.load("tools", "gui")(files or [], rig, sample))
