"""`labrc kerr`: loops by region and a coercivity map from Kerr frames."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labrc.analysis.paths import FIGURE_SUFFIXES, MAP_SUFFIXES, check_new
from labrc.cli.loop import FieldColumn, FieldUnit, LoopTable, PlotFile
from labrc.cli.output import JsonFlag, print_json, tell
from labrc.errors import InputError

if TYPE_CHECKING:
    from labrc.analysis.kerr import Box, KerrResult


def kerr(
    source: Annotated[
        Path, typer.Argument(help="A microscope's folder, the table in it, or a run file.")
    ],
    region: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=X,Y,W,H",
            help="A region with its own loop, in pixels from the top left. May be repeated.",
        ),
    ] = None,
    binning: Annotated[
        int | None,
        typer.Option(
            "--bin", metavar="N", help="Map N x N pixels together. Default: by the noise."
        ),
    ] = None,
    field_column: FieldColumn = None,
    field_unit: FieldUnit = None,
    plot: PlotFile = None,
    map_file: Annotated[
        Path | None,
        typer.Option("--map", metavar="FILE", help="Save the map as a new .csv or .npy file."),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Find the loop, the regions' loops and the coercivity map of a stack of Kerr images."""
    from labrc.analysis.kerr import analyse_stack
    from labrc.analysis.stacks import read_stack

    boxes = _boxes(region or [])
    if plot:
        check_new(plot, FIGURE_SUFFIXES)
    if map_file:
        check_new(map_file, MAP_SUFFIXES)
    result = analyse_stack(read_stack(source, field_column, field_unit), boxes, binning, _progress)
    if json:
        print_json({"file": source, **result.summary()})
    else:
        _print_result(result)
    if map_file:
        result.save_map(map_file)
        tell(f"Saved {map_file}")
    if plot:
        from labrc.analysis.figures import kerr_figure, save_figure

        save_figure(kerr_figure(result), plot)
        tell(f"Saved {plot}")


def _boxes(regions: list[str]) -> dict[str, Box]:
    boxes = {}
    for region in regions:
        parts = re.fullmatch(r"\s*([^=]*[^=\s])\s*=" + ",".join([r"\s*(\d{1,9})\s*"] * 4), region)
        if not parts:
            raise InputError(
                f"--region {region!r} must be a name and four whole numbers of pixels, "
                "NAME=X,Y,WIDTH,HEIGHT, such as pad=10,20,32,32."
            )
        if parts[1] in boxes:
            raise InputError(f"Two regions are called {parts[1]!r}. Give each its own name.")
        boxes[parts[1]] = (int(parts[2]), int(parts[3]), int(parts[4]), int(parts[5]))
    return boxes


def _progress(indices: range, description: str) -> Iterable[int]:
    if not sys.stderr.isatty():
        return indices
    from rich.console import Console
    from rich.progress import track

    return track(indices, description, console=Console(stderr=True), transient=True)


def _print_result(result: KerrResult) -> None:
    regions = [("whole view", result.view), *result.regions.items()]
    table = LoopTable("region", [name for name, _ in regions])
    for name, region in regions:
        table.print_row(name, region.loop, result.unit)
    table.print_notes()

    height, width = result.picture.shape
    print(f"\nFrames: {len(result.field)}, of {width} × {height} pixels without any bar")
    if result.largest_drift_px is None:
        print("Drift:  not corrected, as the frames have no landmarks")
    else:
        print(f"Drift:  up to {result.largest_drift_px:.2f} pixels, corrected")
    cells = f"{result.switching:.0%} of the cells of {result.binning} × {result.binning} pixels"
    spread = ""
    if deciles := result.map_deciles:
        spread = ", median {1:.3g} {unit} (10 to 90 %: {0:.3g} to {2:.3g})"
        spread = spread.format(*deciles, unit=result.unit or "")
    print(f"Map:    {cells} switch{spread}")
