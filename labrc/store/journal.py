"""The crash-safe journal: SQLite in WAL mode, committed on a timer, and raw files for frames."""

import json
import os
import sqlite3
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from io import BufferedWriter
from pathlib import Path

from labrc.arrays import Array
from labrc.errors import StorageError
from labrc.plain import to_json
from labrc.store.journal_reader import JournalReader
from labrc.store.layout import (
    FORMAT_VERSION,
    FRAMES_START,
    Layout,
    frames_file,
    rows_file,
    storable,
)

COMMIT_S = 0.01
SYNC_S = 2.0
"""How often the disk itself is brought up to date, which bounds what a power cut takes."""
RESERVE_BYTES = 1_000_000

_SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE streams (name TEXT PRIMARY KEY, layout TEXT NOT NULL);
CREATE TABLE texts (number INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE blocks (stream TEXT NOT NULL, end_row INTEGER NOT NULL, rows BLOB NOT NULL);
CREATE UNIQUE INDEX blocks_in_order ON blocks (stream, end_row);
"""


@dataclass
class Tail:
    """The end of a stream, where rows wait for the next commit."""

    layout: Layout
    waiting: deque[bytes] = field(default_factory=deque)
    rows: int = 0
    """How many are committed."""
    frames: int = 0
    file: BufferedWriter | None = None


class Journal:
    """With no folder it is temporary, and frames are only counted."""

    def __init__(self, folder: Path | None, meta: Mapping[str, object]) -> None:
        self.error: StorageError | None = None
        self.on_error: Callable[[StorageError], None] = lambda error: None
        self.tails: dict[str, Tail] = {}
        self._folder = folder
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._text_numbers: dict[str, int] = {}
        self._statements: deque[tuple[str, tuple[object, ...]]] = deque()
        self._threads: list[threading.Thread] = []
        if folder:
            folder.mkdir(parents=True)
        # SQLite keeps a nameless database in memory until that outgrows its cache.
        self._db = sqlite3.connect(rows_file(folder) if folder else "", check_same_thread=False)
        # A commit survives the process at once. `_sync` waits for the disk, in its own thread.
        self._db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA wal_autocheckpoint=0;"
            f"BEGIN; {_SCHEMA} COMMIT"
        )
        self.update({"format_version": FORMAT_VERSION, **meta})
        if folder:
            (folder / "reserve").write_bytes(os.urandom(RESERVE_BYTES))
            # A protocol that computes flat out must not keep the commits waiting.
            self._switch_s = sys.getswitchinterval()
            sys.setswitchinterval(0.0005)
            self._threads = [
                threading.Thread(target=work, daemon=True) for work in (self._keep_up, self._sync)
            ]
            for thread in self._threads:
                thread.start()

    def open_stream(self, name: str, layout: Layout) -> Tail:
        tail = Tail(layout)
        if layout.frame_dtype and self._folder:
            try:
                tail.file = frames_file(self._folder, name).open("wb")
            except OSError as error:
                raise self._fail(error) from error
        self._statements.append(
            ("INSERT INTO streams VALUES (?, ?)", (name, json.dumps(asdict(layout))))
        )
        self.tails = self.tails | {name: tail}
        return tail

    def text_number(self, text: str) -> int:
        if (number := self._text_numbers.get(text)) is None:
            number = len(self._text_numbers)
            self._statements.append(("REPLACE INTO texts VALUES (?, ?)", (number, storable(text))))
            self._text_numbers[text] = number
        return number

    def write_frame(self, tail: Tail, frame: Array) -> None:
        """Call it before adding the frame's row, so that no row names a frame that is not there."""
        if tail.file:
            try:
                tail.file.seek(FRAMES_START + tail.frames * frame.nbytes)
                tail.file.write(frame.data)
                tail.file.flush()
            except OSError as error:
                raise self._fail(error) from error
        tail.frames += 1

    def update(self, meta: Mapping[str, object]) -> None:
        """Commit these keys now, with every row so far."""
        self._statements.extend(
            ("REPLACE INTO meta VALUES (?, ?)", (key, to_json(value)))
            for key, value in meta.items()
        )
        self.commit()

    def commit(self) -> None:
        with self._lock:
            # Rows are counted first, so that the texts and layouts that they need go with them.
            counts = [(name, tail, len(tail.waiting)) for name, tail in self.tails.items()]
            for name, tail, count in counts:
                if count:
                    block = b"".join([tail.waiting.popleft() for _ in range(count)])
                    tail.rows += len(block) // tail.layout.row_bytes
                    self._statements.append(
                        ("INSERT INTO blocks VALUES (?, ?, ?)", (name, tail.rows, block))
                    )
            if count := len(self._statements):
                try:
                    with self._db:
                        for number in range(count):
                            self._db.execute(*self._statements[number])
                except sqlite3.Error as error:
                    raise self._fail(error) from error
                for _ in range(count):
                    self._statements.popleft()

    def read(self, stream: str) -> dict[str, Array]:
        with self._lock:
            self.commit()
            return JournalReader(self._db, Path()).columns(stream) if stream in self.tails else {}

    def row_counts(self) -> dict[str, int]:
        self.commit()
        return {name: tail.rows for name, tail in self.tails.items()}

    def close(self, meta: Mapping[str, object]) -> None:
        """Commit what can be committed. On a full disk, the reserve makes room for it."""
        self._closing.set()
        for thread in self._threads:
            thread.join()
        if self._folder:
            sys.setswitchinterval(self._switch_s)
            (self._folder / "reserve").unlink(missing_ok=True)
        with suppress(StorageError):
            self.update(meta)
        for file in self._frame_files():
            with suppress(OSError):
                file.close()
        self._db.close()

    def _frame_files(self) -> Iterable[BufferedWriter]:
        return [tail.file for tail in self.tails.values() if tail.file]

    def _fail(self, cause: Exception) -> StorageError:
        error = StorageError(f"cannot write to {self._folder}: {cause}")
        if self.error is None:
            self.error = error
            self.on_error(error)
        return error

    def _keep_up(self) -> None:
        with suppress(StorageError):
            while not self._closing.wait(COMMIT_S):
                self.commit()

    def _sync(self) -> None:
        assert self._folder
        try:
            with closing(sqlite3.connect(rows_file(self._folder))) as db:
                while not self._closing.wait(SYNC_S):
                    for file in self._frame_files():
                        os.fsync(file.fileno())
                    db.execute("PRAGMA wal_checkpoint(PASSIVE)")
        except (OSError, sqlite3.Error) as error:
            self._fail(error)
