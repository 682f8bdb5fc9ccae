"""Reading a finished run file, which may have come from anywhere."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from labrc.arrays import Array
from labrc.store.layout import FRAME, LOG

# A repacked file may be compressed, but a dataset far larger than its file is not real data.
_MOST_COMPRESSION = 100


class NexusReader:
    def __init__(self, file: h5py.File) -> None:
        self._file_bytes = file.id.get_filesize()
        self.format_version = int(file.attrs["format_version"])
        self._entry = self._member(file, "entry")

    def meta(self) -> dict[str, Any]:
        record = self._member(self._entry, "labrc")
        return {key: json.loads(self._member(record, key)[()]) for key in record}

    def rows(self) -> dict[str, int]:
        streams = json.loads(self._entry.attrs["streams"]) + [LOG] * (LOG in self._entry)
        return {name: len(self._dataset(name, "time_s")) for name in streams}

    def names(self, stream: str) -> list[str]:
        return [
            str(name) for name in json.loads(self._member(self._entry, stream).attrs["columns"])
        ]

    def column(self, stream: str, name: str, start: int) -> Array:
        dataset = self._dataset(stream, name)
        if dataset.shape != self._dataset(stream, "time_s").shape or dataset.ndim != 1:
            raise ValueError(f"the columns of '{stream}' differ in length")
        values: Array = (dataset.asstr() if dataset.dtype.kind == "O" else dataset)[start:]
        return values

    def frame_type(self, stream: str) -> tuple[tuple[int, ...], str]:
        dataset = self._dataset(stream, FRAME)
        return dataset.shape[1:], dataset.dtype.str

    def frames(self, stream: str, start: int, stop: int) -> Array:
        frames: Array = self._dataset(stream, FRAME)[start:stop]
        return frames

    def _dataset(self, stream: str, name: str) -> h5py.Dataset:
        return self._member(self._member(self._entry, stream), name)

    def _member(self, group: h5py.Group, name: str) -> Any:
        if "/" in name or not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise ValueError(f"'{name}' is missing from {group.name}")
        member = group[name]
        if isinstance(member, h5py.Dataset):
            if member.external or member.is_virtual:
                raise ValueError(f"{member.name} points outside the file")
            if member.nbytes > _MOST_COMPRESSION * self._file_bytes:
                raise ValueError(f"{member.name} claims far more data than the file holds")
        return member


@contextmanager
def read_nexus(path: Path) -> Iterator[NexusReader]:
    # Through a file object, so that it shares no lock or handle with a viewer or a notebook.
    with path.open("rb") as raw, h5py.File(raw) as file:
        if file.attrs.get("creator") != "labrc":
            raise ValueError("labrc did not write it")
        yield NexusReader(file)
