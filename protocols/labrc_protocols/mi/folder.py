"""Loops that another program saves in a folder, each given once, when it is whole."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from labrc.analysis.loop import LoopResult, analyse_loop
from labrc.analysis.loop_files import LoopData
from labrc.arrays import Floats
from labrc.errors import InputError

# A loop that has switched both ways but is not closed waits this many times as long for its end.
_PATIENCE = 10

Signature = tuple[int, int]
"""A file's size and time of change. Only whether it differs counts: a share has its own clock."""


@dataclass(frozen=True)
class SavedLoop:
    name: str
    saved_s: float
    """When the file was last seen to change."""
    data: LoopData
    result: LoopResult


class LoopFolder:
    """Files that are there at the start are passed over, unless they are written again."""

    def __init__(
        self, path: Path, suffixes: Sequence[str], quiet_s: float, read: Callable[[Path], LoopData]
    ) -> None:
        if not path.is_dir():
            raise InputError(f"folder: {path} is not a folder. Name the one where loops are saved")
        self._path, self._quiet_s, self._read = path, quiet_s, read
        self._patience_s = _PATIENCE * quiet_s
        self._suffixes = tuple(suffix.lower() for suffix in suffixes)
        self._seen = self._scan()
        self._changed_s: dict[Path, float] = {}
        self._given: dict[Path, Floats] = {}
        self.unread: dict[str, str] = {}
        """The new files that have given no loop so far, and why."""

    def pass_over_changes(self) -> None:
        """Forget what was saved since the last poll."""
        scanned = self._scan()
        self._changed_s = {
            path: s for path, s in self._changed_s.items() if scanned.get(path) == self._seen[path]
        }
        self._seen |= scanned

    def poll(self, now_s: float) -> Iterator[SavedLoop]:
        for path, signature in self._scan().items():
            if self._seen.get(path) != signature:
                self._seen[path], self._changed_s[path] = signature, now_s
        for path, saved_s in sorted(self._changed_s.items(), key=lambda item: item[::-1]):
            if now_s - saved_s < self._quiet_s:
                continue
            name = path.relative_to(self._path).as_posix()
            try:
                # Windows lets no one open a file that its writer holds, so it is tried again.
                path.open("rb").close()
            except PermissionError:
                self.unread[name] = "it cannot be opened"
                continue
            except OSError:
                pass
            try:
                loop = self._loop_in(path)
            except InputError as error:
                self.unread[name] = str(error)
            else:
                if loop and not _closes(loop[0].field) and now_s - saved_s < self._patience_s:
                    continue
                self.unread.pop(name, None)
                if loop:
                    # The last number may have been cut short.
                    self._given[path] = loop[0].signal[:-1]
                    yield SavedLoop(name, saved_s, *loop)
            del self._changed_s[path]

    def _loop_in(self, path: Path) -> tuple[LoopData, LoopResult] | None:
        """None if the file has only grown since its loop was given."""
        data = self._read(path)
        given = self._given.get(path)
        if given is not None and np.array_equal(data.signal[: len(given)], given, equal_nan=True):
            return None
        if data.unit != "mT":
            raise InputError("its field has no unit that converts to mT: set field_unit")
        result = analyse_loop(data.field, data.signal)
        # Once the sweep is over, a flag is the loop's own and not a half-written file's.
        if {"no-sweep", "incomplete"} & set(result.flags) or (
            result.flags and not _closes(data.field)
        ):
            raise InputError("it does not hold a whole loop")
        return data, result

    def _scan(self) -> dict[Path, Signature]:
        """A folder that cannot be reached has no files, and the gate plays on."""
        found = {}
        for folder, _, names in os.walk(self._path):
            for name in names:
                if name.lower().endswith(self._suffixes):
                    with suppress(OSError):
                        status = (path := Path(folder, name)).stat()
                        found[path] = status.st_size, status.st_mtime_ns
        return found


def _closes(field_mt: Floats) -> bool:
    """Whether the sweep ends where it began, or at a turn."""
    field_mt = field_mt[np.isfinite(field_mt)]
    ends_mt = np.array([field_mt[0], field_mt.min(), field_mt.max()])
    return bool(np.abs(ends_mt - field_mt[-1]).min() <= 0.05 * np.ptp(field_mt))
