"""`labrc calibrate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from labrc.cli.options import SampleOption
from labrc.cli.output import JsonFlag, print_json, tell


class Along(StrEnum):
    x = "x"
    y = "y"


def calibrate(
    rig: Annotated[
        str,
        typer.Option(metavar="FILE", help="A rig whose readout is a field probe, or emulated."),
    ],
    sample: SampleOption = None,
    probe_scale: Annotated[
        float | None, typer.Option(metavar="MT", help="The field in mT for a reading of 1.")
    ] = None,
    along: Annotated[
        Along | None, typer.Option(help="For a rotating field: which way the probe lies.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change field_mt, steps, wait_s or probe."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the lines to this new file.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Measure a coil against a field probe, and print its calibration for the rig file."""
    from labrc import plugins
    from labrc.recipes.toml_files import parse_settings

    result = plugins.load("tools", "calibrate")(
        rig,
        sample,
        probe_scale=probe_scale,
        along=along and along.value,
        settings=parse_settings(settings or []),
        out=out,
        on_sweep=tell,
    )
    tell(f"Readings: {', '.join(map(str, result.runs))}")
    print_json(result.summary()) if json else print(result.to_toml(), end="")
