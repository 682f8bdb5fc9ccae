"""`labrc loop`: coercivity from loop files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labrc.analysis.paths import FIGURE_SUFFIXES, check_new, table_files
from labrc.cli.output import JsonFlag, print_json, tell
from labrc.errors import InputError

if TYPE_CHECKING:
    from labrc.analysis.loop import LoopResult

FieldColumn = Annotated[
    str | None, typer.Option(metavar="C", help="The field's column, by name or number from 1.")
]
FieldUnit = Annotated[
    str | None,
    typer.Option(metavar="U", help="The field's unit in the file, such as mT, T, Oe or kA/m."),
]
PlotFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Draw what was found in a new .png, .svg or .pdf file."),
]


def loop(
    files: Annotated[list[Path], typer.Argument(help="Loop files, folders or wildcards.")],
    field_column: FieldColumn = None,
    signal_column: Annotated[
        str | None, typer.Option(metavar="C", help="The signal's column, by name or number.")
    ] = None,
    field_unit: FieldUnit = None,
    plot: PlotFile = None,
    json: JsonFlag = False,
) -> None:
    """Find the coercivity, shift and remanence of hysteresis loops in text files."""
    from labrc.analysis.loop import analyse_loop
    from labrc.analysis.loop_files import read_loop

    if plot:
        check_new(plot, FIGURE_SUFFIXES)
    paths, refusals = [], []
    for name in files:
        try:
            paths += table_files(name)
        except InputError as error:
            refusals.append(str(error))

    table = LoopTable("file", [str(path) for path in paths])
    drawn = []
    for path in paths:
        try:
            data = read_loop(path, field_column, signal_column, field_unit)
        except InputError as error:
            refusals.append(str(error))
            continue
        result = analyse_loop(data.field, data.signal)
        if json:
            columns = {"field_column": data.field_column, "signal_column": data.signal_column}
            print_json({"file": path, **result.summary(), "unit": data.unit, **columns})
        else:
            table.print_row(str(path), result, data.unit)
            table.note(f"Read {data.signal_column!r} against {data.field_column!r}.")
        if plot:
            drawn.append((path.name, data, result))
    table.print_notes()

    if plot and drawn:
        from labrc.analysis.figures import loops_figure, save_figure

        save_figure(loops_figure(drawn), plot)
        tell(f"Saved {plot}")
    if refusals:
        raise InputError("\n".join(dict.fromkeys(refusals)))


class LoopTable:
    """Prints each loop as it is found, and at the end each note, such as what a flag means."""

    def __init__(self, heading: str, names: Sequence[str]) -> None:
        self._heading: str | None = heading
        self._width = max(map(len, [heading, *names]))
        self._notes: dict[str, None] = {}

    def print_row(self, name: str, result: LoopResult, unit: str | None) -> None:
        from labrc.analysis.loop import FLAGS

        if self._heading:
            self._print(self._heading, "coercivity", "shift", "remanence")
            self._heading = None
        shift = "" if result.shift is None else f"{result.rounded(result.shift)} {unit or ''}"
        remanence = "" if result.remanence is None else f"{result.remanence:.2f}"
        self._print(name, result.describe(unit), shift, remanence)
        for flag in result.flags:
            self.note(f"{flag}: {FLAGS[flag]}.")
        if unit is None and not result.flags:
            self.note("A number without a unit is in the file's own. Give --field-unit.")

    def note(self, text: str) -> None:
        self._notes[text] = None

    def print_notes(self) -> None:
        if self._notes:
            print("", *sorted(self._notes), sep="\n", flush=True)

    def _print(self, name: str, coercivity: str, shift: str, remanence: str) -> None:
        print(f"{name:{self._width}}  {coercivity:20}  {shift:12}  {remanence}".rstrip())
