"""A run as users read it: the same whether it is live, killed or finished."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from labrc.analysis.paths import RUN_SUFFIXES
from labrc.arrays import Array
from labrc.errors import InputError, suggestion
from labrc.process import find_process
from labrc.recipes.units import unit_of
from labrc.store.journal_reader import JournalReader, read_journal
from labrc.store.layout import FORMAT_VERSION, FRAME, LOG, journal_folder
from labrc.store.nexus_reader import NexusReader, read_nexus

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

T = TypeVar("T")
Reader = JournalReader | NexusReader

_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, sqlite3.Error)
_META_TYPES = {
    "status": str,
    "duration_s": (int, float),
    "recipe": dict,
    "rig": dict,
    "sample": dict,
}


class Run:
    """Holds no file open. While the run is live, each access gives its latest state."""

    def __init__(self, path: str | Path) -> None:
        path = Path(path).expanduser()
        self.file = path.with_suffix("") if path.suffix == ".journal" else path
        self._final_meta: dict[str, Any] | None = None
        if not self.finished and not journal_folder(self.file).is_dir() and not self.finished:
            raise InputError(f"{self.file}: no such run")
        self.meta  # noqa: B018 (a file that is not a run is refused here and now)

    def __repr__(self) -> str:
        return f"<Run {self.file} {self.status} {self.rows}>"

    @property
    def finished(self) -> bool:
        """Whether the HDF5 file is in place. Until then the run is read from its journal."""
        return self.file.is_file()

    @property
    def meta(self) -> dict[str, Any]:
        """The recipe, rig, sample, seed, instruments, versions, and how the run ended."""
        return self._final_meta or self._use(self._checked_meta)

    @property
    def status(self) -> str:
        """`running`, `complete`, `aborted`, `failed`, or `interrupted` if the process died."""
        return str(self.meta["status"])

    @property
    def duration_s(self) -> float:
        return float(self.meta["duration_s"])

    @property
    def results(self) -> dict[str, Any]:
        return dict(self.meta.get("results", {}))

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.meta["recipe"]["parameters"])

    @property
    def gaps(self) -> list[int]:
        """The pulses or sequences that began straight after a pause or an interruption."""
        return list(self.meta.get("schedule", {}).get("gaps", []))

    @property
    def cut_short(self) -> list[int]:
        """The pulses or sequences that were begun and have not been finished."""
        schedule = self.meta.get("schedule", {})
        unfinished = range(schedule.get("finished", 0), schedule.get("begun", 0))
        return [*schedule.get("cut_short", []), *unfinished[:1]]

    @property
    def rows(self) -> dict[str, int]:
        return {name: n for name, n in self._use(lambda r: r.rows()).items() if name != LOG}

    @property
    def streams(self) -> list[str]:
        return list(self.rows)

    @property
    def log(self) -> list[tuple[float, str]]:
        if LOG not in self._use(lambda reader: reader.rows()):
            return []
        log = self[LOG]
        return list(zip(log["time_s"].tolist(), log["message"], strict=True))

    def summary(self) -> dict[str, Any]:
        """What `labrc show --json` prints."""
        meta = self.meta
        return {
            "status": meta["status"],
            "file": str(self.file),
            "duration_s": meta["duration_s"],
            "rows": self.rows,
            "results": meta.get("results", {}),
        } | {key: meta[key] for key in ("error", "outputs", "lateness") if key in meta}

    def __contains__(self, stream: str) -> bool:
        return stream in self.rows

    def __getitem__(self, stream: str) -> "Stream":
        return self.read(stream)

    def read(self, stream: str, start: int = 0) -> "Stream":
        """The rows from `start` on, which lets a viewer fetch only what is new."""

        def fetch(reader: Reader) -> Stream:
            rows = reader.rows()
            if stream not in rows:
                known = [name for name in rows if name != LOG]
                raise InputError(f"{self.file} has no stream '{stream}'{suggestion(stream, known)}")
            loaded = reader.columns(stream, start) if isinstance(reader, JournalReader) else {}
            return Stream(self, stream, reader.names(stream), range(start, rows[stream]), loaded)

        return self._use(fetch)

    def to_pandas(self, stream: str) -> "pd.DataFrame":
        """A stream without its frames. Units are in `.attrs["units"]`."""
        import pandas as pd

        columns = self[stream]
        table = pd.DataFrame({name: columns[name] for name in columns if name != FRAME})
        table.attrs["units"] = {name: columns.units[name] for name in table.columns}
        return table

    def to_xarray(self, stream: str) -> "xr.Dataset":
        """A stream along `time_s`, frames included. Each variable has `.attrs["units"]`."""
        import xarray as xr

        columns = self[stream]
        variables = {}
        for name in columns:
            values = np.asarray(columns[name])
            inner = ["y", "x"] if values.ndim == 3 else [f"axis_{n}" for n in range(1, values.ndim)]
            variables[name] = (["time_s", *inner], values, {"units": columns.units[name]})
        return xr.Dataset(variables, attrs={"file": str(self.file), "status": self.status})

    def _checked_meta(self, reader: Reader) -> dict[str, Any]:
        version = getattr(reader, "format_version", None) or reader.meta()["format_version"]
        if version > FORMAT_VERSION:
            raise InputError(f"{self.file} has format {version}, and needs a newer labrc")
        meta = reader.meta()
        for key, expected in _META_TYPES.items():
            if not isinstance(meta.get(key), expected):  # type: ignore[arg-type]
                raise ValueError(f"its {key} is missing")
        if isinstance(reader, NexusReader):
            reader.rows()
            self._final_meta = meta
        elif meta["status"] == "running" and not find_process(meta["process"]):
            # It may have ended in good order since the journal was opened.
            if self.finished:
                return self.meta
            meta["status"] = "interrupted"
        return meta

    def _use(self, read: Callable[[Reader], T], *, retry: bool = True) -> T:
        finished = self.finished
        try:
            with (
                read_nexus(self.file)
                if finished
                else read_journal(journal_folder(self.file)) as reader
            ):
                return read(reader)
        except InputError:
            raise
        except _DAMAGE as error:
            # The journal may have been closed, or have become the file, while it was being read.
            if retry and not finished:
                return self._use(read, retry=False)
            raise InputError(f"{self.file} is not a readable labrc run: {error}") from error


class Stream(Mapping[str, Any]):
    """Columns by name, as numpy arrays. The column `frame` is a Frames."""

    def __init__(
        self, run: Run, name: str, names: list[str], rows: range, loaded: dict[str, Array]
    ) -> None:
        self._run, self._name, self._rows = run, name, rows
        self._loaded: dict[str, Any] = dict(loaded)
        self.units = {column: unit_of(column) or "1" for column in names}

    def __iter__(self) -> Iterator[str]:
        return iter(self.units)

    def __len__(self) -> int:
        return len(self.units)

    def __contains__(self, column: object) -> bool:
        return column in self.units

    def __repr__(self) -> str:
        return f"<Stream {self._name}: {len(self._rows)} rows of {', '.join(self)}>"

    def __getitem__(self, column: str) -> Any:
        if column not in self.units:
            raise KeyError(f"no column '{column}'{suggestion(column, list(self))}")
        if column not in self._loaded:
            self._loaded[column] = (
                Frames(self._run, self._name, self._rows)
                if column == FRAME
                else self._run._use(lambda reader: self._column(reader, column))
            )
        return self._loaded[column]

    def _column(self, reader: Reader, column: str) -> Array:
        assert isinstance(reader, NexusReader), "a journal's columns are loaded together"
        return reader.column(self._name, column, self._rows.start)


class Frames:
    """A stream's frames, indexed like an array and read from disk only when asked for."""

    def __init__(self, run: Run, stream: str, rows: range) -> None:
        self._run, self._stream, self._rows = run, stream, rows
        shape, dtype = run._use(lambda reader: reader.frame_type(stream))
        self.shape, self.dtype = (len(rows), *shape), np.dtype(dtype)
        self.ndim = len(self.shape)

    def __len__(self) -> int:
        return len(self._rows)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> Array:
        first, *inner = key if isinstance(key, tuple) else (key,)
        rows = self._rows[first] if isinstance(first, slice | int) else np.array(self._rows)[first]

        def fetch(reader: Reader) -> Array:
            if isinstance(rows, range) and rows.step == 1 and rows and not inner:
                return reader.frames(self._stream, rows.start, rows.stop)
            picked = [
                reader.frames(self._stream, n, n + 1)[0][*inner].copy() for n in np.ravel(rows)
            ]
            if not picked:
                return np.empty((0, *self.shape[1:]), self.dtype)[:, *inner]
            return np.stack(picked) if np.ndim(rows) else np.asarray(picked[0])

        return self._run._use(fetch)


def is_run(path: Path) -> bool:
    """Whether it names a run, finished or not, rather than a table."""
    return path.suffix.lower() in RUN_SUFFIXES or journal_folder(path).is_dir()


def as_run(source: Run | str | Path) -> Run:
    return source if isinstance(source, Run) else Run(source)


def open(path: str | Path) -> Run:
    """Open a run, whether it is finished, live or killed."""
    return Run(path)
