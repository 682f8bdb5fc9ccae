"""Turning a journal into one plain HDF5 file that follows NeXus.

The journal stays whole until that file is in place, so a crash here loses nothing.
"""

import io
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from labrc.errors import StorageError
from labrc.plain import plain
from labrc.recipes.units import unit_of
from labrc.store.journal_reader import JournalReader, read_journal
from labrc.store.layout import (
    FRAME,
    FRAMES_START,
    LOG,
    OVERHEAD_BYTES,
    Layout,
    frames_file,
    journal_folder,
    storable,
    widened,
)

Extend = Callable[[h5py.Group], None]
"""Adds to /entry, once the rest is there."""

_BATCH_BYTES = 4_000_000
_DTYPES = {"float": "f8", "int": "i8", "bool": "?", "text": h5py.string_dtype()}


def write_run_file(
    path: Path, changes: Mapping[str, object], extend: Extend = lambda entry: None
) -> None:
    """Write `path` from its journal, with `changes` to the metadata, and remove the journal."""
    folder = journal_folder(path)
    try:
        with read_journal(folder) as journal:
            draft = _write_draft(journal, journal.meta() | plain(changes), extend)
        if path.exists():
            raise FileExistsError(f"{path} has appeared meanwhile")
        _rename(draft, path)
    except OSError as error:
        raise StorageError(
            f"cannot write {path}: {error}. The data are safe in {folder.name}, and open as they"
            f" are; when that is mended, `labrc finish {path}` writes the file"
        ) from error
    shutil.rmtree(folder, ignore_errors=True)


def _write_draft(journal: JournalReader, meta: Mapping[str, Any], extend: Extend) -> Path:
    rows = journal.rows()
    frame_bytes = {
        name: rows[name] * layout.frame_bytes for name, layout in journal.layouts.items()
    }
    largest = max(frame_bytes, key=frame_bytes.__getitem__, default="")
    in_place = frame_bytes.pop(largest) if frame_bytes.get(largest, 0) >= FRAMES_START else 0
    draft = frames_file(journal.folder, largest) if in_place else journal.folder / "draft.h5"
    needed = 4 * OVERHEAD_BYTES + len(json.dumps(meta)) + sum(frame_bytes.values())
    needed += sum(
        rows[name] * _stored_row_bytes(layout) for name, layout in journal.layouts.items()
    )
    with draft.open("r+b" if in_place else "wb") as raw:
        end = FRAMES_START + in_place if in_place else 0
        # HDF5 can crash when a write fails, so make sure beforehand that none will.
        raw.truncate(end)
        if shutil.disk_usage(draft).free < needed:
            raise OSError(f"the disk has no room for another {needed / 1e6:.1f} MB")
        raw.truncate(end + needed)
        raw.truncate(end)
        if in_place:
            raw.write(_head_for_frames(largest, rows[largest], journal.layouts[largest]))
    with h5py.File(draft, "r+" if in_place else "w", locking=False) as file:
        entry = _write_entry(file, meta)
        for name in journal.layouts:
            _write_stream(entry.require_group(name), journal, name, rows[name])
        streams = [name for name in journal.layouts if name != LOG]
        entry.attrs["streams"] = json.dumps(streams)
        if streams:
            entry.attrs["default"] = "coercivity" if "coercivity" in streams else streams[0]
        extend(entry)
    with draft.open("r+b") as raw:
        os.fsync(raw.fileno())
    return draft


def _stored_row_bytes(layout: Layout) -> int:
    return layout.row_bytes + 100 * list(layout.kinds.values()).count("text")


def _head_for_frames(stream: str, count: int, layout: Layout) -> bytes:
    """The start of an HDF5 file whose one dataset lies just where the frames already are."""
    head = io.BytesIO()
    with h5py.File(
        head, "w", alignment_threshold=FRAMES_START, alignment_interval=FRAMES_START
    ) as file:
        group = file.create_group(f"entry/{stream}")
        # A group's table of names is allocated with its first, and must come before the frames.
        group["first"] = h5py.SoftLink("/")
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        shape = (count, *layout.frame_shape)
        frames = group.create_dataset(
            FRAME, shape, layout.frame_dtype, dcpl=creation, fill_time="never"
        )
        del group["first"]
        offset = frames.id.get_offset()
    if offset != FRAMES_START or len(head.getvalue()) > FRAMES_START:
        raise OSError(f"HDF5 {h5py.version.hdf5_version} lays out its files in an unexpected way")
    return head.getvalue()


def _write_entry(file: h5py.File, meta: Mapping[str, Any]) -> h5py.Group:
    file.attrs.update(default="entry", creator="labrc", format_version=meta["format_version"])
    entry = _group(file, "entry", "NXentry")
    _field(entry, "title", meta["recipe"]["name"])
    _field(entry, "program_name", "labrc")
    _field(entry, "duration", meta["duration_s"], "s")
    for key in ("start_time", "end_time"):
        if key in meta:
            _field(entry, key, meta[key])
    _field(_group(entry, "sample", "NXsample"), "name", meta["sample"]["name"])
    _field(_group(entry, "user", "NXuser"), "name", meta["operator"])
    record = _group(entry, "labrc", "NXcollection")
    for key, value in meta.items():
        _field(record, key, json.dumps(value))
    entry.attrs["status"] = meta["status"]
    return entry


def _write_stream(group: h5py.Group, journal: JournalReader, stream: str, count: int) -> None:
    layout = journal.layouts[stream]
    kinds = dict(layout.kinds)
    if {"int", "bool"} & set(kinds.values()):
        for table in map(layout.table, _batches(journal, stream)):
            kinds = {
                name: widened(kind, table[:, n]) for n, (name, kind) in enumerate(kinds.items())
            }
    datasets = {
        name: group.create_dataset(name, (count,), _DTYPES[kind]) for name, kind in kinds.items()
    }
    texts = journal.texts() if "text" in kinds.values() else []
    start = 0
    for packed in _batches(journal, stream):
        stop = start + len(packed) // layout.row_bytes
        for name, values in Layout(kinds).unpack(packed, texts).items():
            datasets[name][start:stop] = values
        start = stop
    if layout.frame_dtype and FRAME not in group:
        frames = group.create_dataset(FRAME, (count, *layout.frame_shape), layout.frame_dtype)
        step = max(1, _BATCH_BYTES // layout.frame_bytes)
        for start in range(0, count, step):
            frames[start : start + step] = journal.frames(stream, start, min(start + step, count))
    for name, dataset in group.items():
        dataset.attrs["units"] = unit_of(name) or "1"
    group.attrs["columns"] = json.dumps(journal.names(stream))
    group.attrs["NX_class"] = "NXcollection" if stream == LOG else "NXdata"
    if stream != LOG:
        _mark_plot(group, stream, layout)


def _mark_plot(group: h5py.Group, stream: str, layout: Layout) -> None:
    """Tell NeXus viewers what to draw."""
    numbers = [name for name, kind in layout.kinds.items() if kind != "text" and name != "time_s"]
    if layout.frame_dtype:
        signal, axes = FRAME, ["time_s", *["."] * len(layout.frame_shape)]
    elif "signal" in numbers and "field_mt" in numbers:
        signal, axes = "signal", ["field_mt"]
    elif numbers:
        telling = [name for name in numbers if name.startswith(stream) or name == "dwp"]
        signal, axes = (telling or numbers)[0], ["time_s"]
    else:
        signal, axes = "time_s", ["."]
    group.attrs["signal"] = signal
    group.attrs["axes"] = np.array(axes, dtype=h5py.string_dtype())


def _batches(journal: JournalReader, stream: str) -> Iterator[bytes]:
    batch = bytearray()
    for block in journal.blocks(stream):
        batch += block
        if len(batch) >= _BATCH_BYTES:
            yield bytes(batch)
            batch.clear()
    if batch:
        yield bytes(batch)


def _group(parent: h5py.Group, name: str, nx_class: str) -> h5py.Group:
    group = parent.require_group(name)
    group.attrs["NX_class"] = nx_class
    return group


def _field(group: h5py.Group, name: str, value: object, units: str = "1") -> None:
    data = storable(value) if isinstance(value, str) else value
    group.create_dataset(name, data=data).attrs["units"] = units


def _rename(draft: Path, path: Path) -> None:
    # Windows will not rename a file while a viewer is reading a frame from it.
    for _ in range(50):
        try:
            draft.rename(path)
            return
        except PermissionError:
            time.sleep(0.1)
    draft.rename(path)
