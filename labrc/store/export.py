"""Streams as CSV."""

import csv
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

import numpy as np

from labrc.arrays import Array
from labrc.errors import InputError
from labrc.store.layout import FRAME
from labrc.store.run import Run, Stream, as_run

_ROWS_AT_ONCE = 50_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def export(
    run: Run | str | Path, out: str | Path | None = None, streams: Sequence[str] = ()
) -> list[Path]:
    """Write a CSV file per stream, into the folder `out` or beside the run. Frames are left out.

    For a single stream, `out` may be the CSV file itself.
    """
    run, out = as_run(run), Path(out) if out else None
    chosen = {name: run[name] for name in streams or run.streams}
    if out is not None and out.suffix.lower() == ".csv":
        if len(chosen) != 1:
            raise InputError(
                f"{out} can hold one stream: choose among {', '.join(chosen)} with --stream,"
                " or name a folder"
            )
        paths = [out]
    else:
        paths = [(out or run.file.parent) / f"{run.file.stem}-{name}.csv" for name in chosen]
    if taken := [path for path in paths if path.exists()]:
        raise InputError(f"{taken[0]} exists, and is never overwritten")
    # Half a table would pass for a whole one, so a failure leaves none.
    with ExitStack() as undo:
        for path, stream in zip(paths, chosen.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", newline="", encoding="utf-8") as file:
                undo.callback(path.unlink)
                _write(file, stream)
        undo.pop_all()
    return paths


def _write(file: TextIO, stream: Stream) -> None:
    names = [name for name in stream if name != FRAME]
    writer = csv.writer(file)
    writer.writerow(map(as_text, names))
    for start in range(0, len(stream["time_s"]), _ROWS_AT_ONCE):
        columns = (_cells(stream[name][start : start + _ROWS_AT_ONCE]) for name in names)
        writer.writerows(zip(*columns, strict=True))


def _cells(values: Array) -> list[str]:
    if values.dtype.kind == "O":
        return [as_text(text) for text in values]
    # Spelling a number out is the slow part, and set points repeat.
    distinct, places = np.unique(values, return_inverse=True)
    numbers = (distinct.astype(int) if distinct.dtype.kind == "b" else distinct).tolist()
    cells: list[str] = np.array([*map(repr, numbers)], object)[places].tolist()
    return cells


def as_text(text: str) -> str:
    """Keep a spreadsheet from running it as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
