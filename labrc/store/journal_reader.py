"""Reading a journal, while its run goes on or after it has died."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from labrc.arrays import Array
from labrc.store.layout import FRAME, FRAMES_START, Layout, frames_file, rows_file


class JournalReader:
    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db = db
        self.folder = folder
        self.layouts = {}
        for name, text in db.execute("SELECT name, layout FROM streams ORDER BY rowid"):
            if not name.isidentifier():
                raise ValueError("a stream has no proper name")
            stored = json.loads(text)
            self.layouts[name] = Layout(
                stored["kinds"], tuple(stored["frame_shape"]), stored["frame_dtype"]
            )

    def meta(self) -> dict[str, Any]:
        meta = {key: json.loads(text) for key, text in self._db.execute("SELECT * FROM meta")}
        if "duration_s" not in meta:
            last = "SELECT rows FROM blocks WHERE stream = ? ORDER BY end_row DESC LIMIT 1"
            times_s = [
                float(layout.table(block)[-1, 0])
                for name, layout in self.layouts.items()
                for (block,) in self._db.execute(last, (name,))
            ]
            meta["duration_s"] = max(times_s, default=0.0)
        return meta

    def rows(self) -> dict[str, int]:
        count = "SELECT coalesce(max(end_row), 0) FROM blocks WHERE stream = ?"
        return {name: self._db.execute(count, (name,)).fetchone()[0] for name in self.layouts}

    def names(self, stream: str) -> list[str]:
        layout = self.layouts[stream]
        return [*layout.kinds, FRAME] if layout.frame_dtype else [*layout.kinds]

    def texts(self) -> list[str]:
        return [text for (text,) in self._db.execute("SELECT text FROM texts ORDER BY number")]

    def blocks(self, stream: str, start: int = 0) -> Iterator[bytes]:
        """The packed rows from `start` on."""
        row_bytes = self.layouts[stream].row_bytes
        query = "SELECT end_row, rows FROM blocks WHERE stream = ? AND end_row > ? ORDER BY end_row"
        for end_row, block in self._db.execute(query, (stream, start)):
            yield block[-(end_row - start) * row_bytes :]

    def columns(self, stream: str, start: int = 0) -> dict[str, Array]:
        layout = self.layouts[stream]
        packed = b"".join(self.blocks(stream, start))
        return layout.unpack(packed, self.texts() if "text" in layout.kinds.values() else [])

    def frame_type(self, stream: str) -> tuple[tuple[int, ...], str]:
        return self.layouts[stream].frame_shape, self.layouts[stream].frame_dtype

    def frames(self, stream: str, start: int, stop: int) -> Array:
        layout, path = self.layouts[stream], frames_file(self.folder, stream)
        if path.stat().st_size < FRAMES_START + stop * layout.frame_bytes:
            raise ValueError(f"{path.name} is cut short")
        shape = (stop - start, *layout.frame_shape)
        offset = FRAMES_START + start * layout.frame_bytes
        return np.fromfile(path, layout.frame_dtype, int(np.prod(shape)), offset=offset).reshape(
            shape
        )


@contextmanager
def read_journal(folder: Path) -> Iterator[JournalReader]:
    """One consistent view of the journal."""
    path = rows_file(folder).absolute()
    # With no log beside it, nothing is writing. It can then be read on a full or read-only disk.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1&mode=ro"
    with closing(sqlite3.connect(f"file:{quote(str(path))}?{mode}", uri=True)) as db:
        db.execute("BEGIN")
        yield JournalReader(db, folder)
