"""The options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

RunFile = Annotated[Path, typer.Argument(metavar="RUN.h5", help="A finished, live or killed run.")]
RigOption = Annotated[
    str,
    typer.Option("--rig", metavar="NAME|FILE", help="sim, emulated, or a rig file for hardware."),
]
SampleOption = Annotated[
    str | None,
    typer.Option("--sample", metavar="NAME|FILE", help="A sample file, or a built-in model."),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a parameter; sample.KEY changes the model."
    ),
]
SeedOption = Annotated[int, typer.Option("--seed", help="Seeds the protocol and any simulation.")]
OutOption = Annotated[
    Path | None, typer.Option("--out", metavar="RUN.h5", help="The new file; by default, in runs/.")
]
SpeedOption = Annotated[
    float | None,
    typer.Option("--speed", metavar="X", help="Pace a simulation at X times real time."),
]
