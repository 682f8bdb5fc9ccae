"""A stream's columns, and how its rows are packed in the journal: as float64, text by number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from labrc.arrays import Array, Floats

FORMAT_VERSION = 1
LOG = "log"
FRAME = "frame"
FRAMES_START = 65_536
"""Frames begin here in their file, which leaves room to make it the run file where it lies."""
RESERVED = {
    LOG,
    "labrc",
    "sample",
    "user",
    "title",
    "program_name",
    "start_time",
    "end_time",
    "duration",
}
"""The members of /entry that are not a protocol's streams."""
OVERHEAD_BYTES = 60_000
"""About what a run file holds besides its rows."""

Kind = Literal["float", "int", "bool", "text"]


@dataclass(frozen=True)
class Layout:
    kinds: dict[str, Kind]
    frame_shape: tuple[int, ...] = ()
    frame_dtype: str = ""
    """Empty if the stream has no frames."""

    @property
    def row_bytes(self) -> int:
        return 8 * len(self.kinds)

    @property
    def frame_bytes(self) -> int:
        size = np.dtype(self.frame_dtype).itemsize if self.frame_dtype else 0
        return size * math.prod(self.frame_shape)

    def table(self, packed: bytes) -> Floats:
        return np.frombuffer(packed, "<f8").reshape(-1, len(self.kinds))

    def unpack(self, packed: bytes, texts: Sequence[str]) -> dict[str, Array]:
        table = self.table(packed)
        return {
            name: _typed(table[:, number], widened(kind, table[:, number]), texts)
            for number, (name, kind) in enumerate(self.kinds.items())
        }


def widened(kind: Kind, values: Floats) -> Kind:
    """A column that began with 0 or False may go on with 0.5 or NaN, and must lose nothing."""
    if kind == "bool" and not ((values == 0) | (values == 1)).all():
        return "float"
    if kind == "int" and not ((values == np.rint(values)) & (np.abs(values) <= 2**53)).all():
        return "float"
    return kind


def _typed(values: Floats, kind: Kind, texts: Sequence[str]) -> Array:
    if kind == "text":
        return np.array(texts, dtype=object)[values.astype(np.int64)]
    return values.astype({"float": np.float64, "int": np.int64, "bool": np.bool_}[kind])


def storable(text: str) -> str:
    """HDF5 can hold neither a NUL nor half of a surrogate pair."""
    return text.replace("\0", "?").encode(errors="replace").decode()


def journal_folder(run_file: Path) -> Path:
    """Where a run lives until its file is written."""
    return run_file.with_name(f"{run_file.name}.journal")


def rows_file(folder: Path) -> Path:
    return folder / "rows.sqlite"


def frames_file(folder: Path, stream: str) -> Path:
    return folder / f"{stream}.frames"
