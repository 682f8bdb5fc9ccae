"""The recorder that protocols are given. It checks and packs rows; the journal commits them."""

import math
import re
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labrc.arrays import Array
from labrc.bench.protocol_clock import ProtocolClock
from labrc.errors import InputError
from labrc.recipes.units import unit_of
from labrc.store.journal import Journal, Tail
from labrc.store.layout import FRAME, LOG, RESERVED, Kind, Layout

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,62}")
_KINDS: dict[str, Kind] = {"b": "bool", "i": "int", "u": "int", "U": "text"}


@dataclass(frozen=True)
class _Stream:
    tail: Tail
    quick_names: tuple[str, ...] | None
    """The columns after `time_s`, if they are all numbers: such rows are packed as they come."""
    pack: Callable[..., bytes]


class JournalRecorder:
    def __init__(self, journal: Journal, clock: ProtocolClock) -> None:
        self._journal = journal
        self._clock = clock
        self._streams: dict[str, _Stream] = {}

    def add(self, stream: str, /, **columns: float | str | None) -> None:
        known = self._streams.get(stream)
        if known and tuple(columns) == known.quick_names and not self._journal.error:
            clock = self._clock
            time_s = clock.rig_now() + clock.offset_s + clock.paused_s
            try:
                known.tail.waiting.append(known.pack(time_s, *columns.values()))
                return
            except struct.error:
                pass
        tail, packed = self._pack(stream, columns, None, one_row=True)
        tail.waiting.append(packed)

    def extend(self, stream: str, /, **columns: ArrayLike) -> None:
        tail, packed = self._pack(stream, columns, None, one_row=False)
        if packed:
            tail.waiting.append(packed)

    def add_frame(self, stream: str, frame: Array, /, **columns: float | str | None) -> None:
        frame = np.ascontiguousarray(frame)
        if frame.dtype.kind not in "biuf" or not frame.size:
            raise InputError(f"a frame of stream '{stream}' must be an array of numbers")
        tail, packed = self._pack(stream, columns, frame, one_row=True)
        self._journal.write_frame(tail, frame)
        tail.waiting.append(packed)

    def read(self, stream: str) -> Mapping[str, Array]:
        return self._journal.read(stream)

    def log(self, message: str) -> None:
        # Not refused after a storage error: the journal has room in reserve for the last words.
        if LOG not in self._journal.tails:
            self._journal.open_stream(LOG, Layout({"time_s": "float", "message": "text"}))
        time_s = self._clock.now() + self._clock.paused_s
        row = struct.pack("<2d", time_s, self._journal.text_number(message))
        self._journal.tails[LOG].waiting.append(row)

    def _pack(
        self, stream: str, columns: Mapping[str, Any], frame: Array | None, *, one_row: bool
    ) -> tuple[Tail, bytes]:
        if self._journal.error:
            raise self._journal.error
        arrays = {"time_s": np.asarray(self._clock.now())}
        arrays |= {name: np.asarray(values) for name, values in columns.items()}
        shapes = {values.shape for values in arrays.values()} - {()}
        if len(shapes) > (0 if one_row else 1) or any(len(shape) > 1 for shape in shapes):
            need = "single values" if one_row else "single values or lists of one length"
            raise InputError(f"the columns of stream '{stream}' must be {need}")
        tail = (self._streams.get(stream) or self._open(stream, arrays, frame)).tail
        layout = tail.layout
        if arrays.keys() != layout.kinds.keys():
            raise InputError(
                f"stream '{stream}' has the columns {', '.join(layout.kinds)},"
                f" not {', '.join(arrays)}"
            )
        if _frame_type(frame) != (layout.frame_shape, layout.frame_dtype):
            raise InputError(f"every row of stream '{stream}' needs a frame like its first")
        table = np.empty((shapes.pop()[0] if shapes else 1, len(arrays)), "<f8")
        for number, (name, kind) in enumerate(layout.kinds.items()):
            values = arrays[name]
            if kind == "text":
                texts = ("" if text is None else str(text) for text in values.flat)
                table[:, number] = [self._journal.text_number(text) for text in texts]
            elif values.dtype.kind in "biuf":
                table[:, number] = values
            elif all(value is None or isinstance(value, int | float) for value in values.flat):
                table[:, number] = [math.nan if value is None else value for value in values.flat]
            else:
                raise InputError(f"column '{name}' of stream '{stream}' holds real numbers only")
        if self._clock.paused_s:
            table[:, 0] = self._clock.with_pauses(table[:, 0])
        return tail, table.tobytes()

    def _open(self, stream: str, arrays: Mapping[str, Array], frame: Array | None) -> _Stream:
        for name in (stream, *arrays):
            if not _NAME.fullmatch(name):
                raise InputError(
                    f"'{name:.70}' cannot name a stream or a column: use letters, digits and _"
                )
        if stream in RESERVED or FRAME in arrays:
            raise InputError(f"the name '{FRAME if FRAME in arrays else stream}' is reserved")
        kinds = {name: _kind(name, values) for name, values in arrays.items()}
        tail = self._journal.open_stream(stream, Layout(kinds, *_frame_type(frame)))
        quick = frame is None and "text" not in kinds.values()
        pack = struct.Struct(f"<{len(kinds)}d").pack
        self._streams[stream] = _Stream(tail, tuple(kinds)[1:] if quick else None, pack)
        return self._streams[stream]


def _frame_type(frame: Array | None) -> tuple[tuple[int, ...], str]:
    return ((), "") if frame is None else (frame.shape, frame.dtype.str)


def _kind(name: str, values: Array) -> Kind:
    if unit_of(name):
        return "float"
    if values.dtype.kind == "O" and any(isinstance(value, str) for value in values.flat):
        return "text"
    return _KINDS.get(values.dtype.kind, "float")
