"""`labrc show`, `export`, `report` and `finish`: the commands that read a run."""

from pathlib import Path
from typing import Annotated

import typer

from labrc.cli.options import RunFile
from labrc.cli.output import JsonFlag, print_json
from labrc.cli.summary import print_run


def show(file: RunFile, json: JsonFlag = False) -> None:
    """Show a run's status, rows and results."""
    from labrc.store.run import Run

    run = Run(file)
    print_json(run.summary()) if json else print_run(run)


def export(
    file: RunFile,
    out: Annotated[
        Path | None, typer.Option(help="A folder, or a .csv file for one stream.")
    ] = None,
    stream: Annotated[
        list[str] | None, typer.Option(help="Only this stream; by default, all.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Write a run's streams as CSV files."""
    from labrc.store.export import export as write

    for path in write(file, out, stream or ()):
        print_json({"file": path}) if json else print(path)


def report(
    file: RunFile,
    out: Annotated[Path | None, typer.Option(help="The page; by default, beside the run.")] = None,
    json: JsonFlag = False,
) -> None:
    """Write one self-contained HTML page of a run."""
    from labrc.report.page import write_report

    path = write_report(file, out)
    print_json({"file": path}) if json else print(path)


def finish(file: RunFile, json: JsonFlag = False) -> None:
    """Write the HDF5 file of a run that was killed."""
    from labrc.running.rescue import finish as write

    run = write(file)
    print_json(run.summary()) if json else print_run(run)
