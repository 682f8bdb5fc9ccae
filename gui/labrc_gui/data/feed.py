"""Following a run's file, live or stored."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from labrc.errors import InputError
from labrc.store.layout import LOG
from labrc.store.run import Run
from labrc_gui.data.tables import GrowingTable, Snapshot, Table
from labrc_gui.kit.background import Latest

_POLL_MS = 100
# Texts that are of no use to a plot, and long.
_UNREAD = ("outcomes",)


class RunReader:
    """Each `read` fetches only the rows that are new."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.run: Run | None = None
        self._growing: dict[str, GrowingTable] = {}
        self._tables: dict[str, Table] = {}

    def read(self) -> Snapshot:
        run = self.run = self.run or Run(self.file)
        # The status first, so that the rows of a run that has ended are all there.
        meta = run.meta
        for name, rows in run.rows.items():
            if name not in _UNREAD and rows > len(self._tables.get(name, ())):
                self._fetch(run, name)
        with suppress(InputError):  # Nothing has been logged yet.
            self._fetch(run, LOG)
        return Snapshot(self.file.name, dict(self._tables), meta)

    def _fetch(self, run: Run, name: str) -> None:
        growing = self._growing.setdefault(name, GrowingTable())
        stream = run.read(name, growing.rows)
        if len(stream["time_s"]):
            self._tables[name] = growing.extend(stream)


@dataclass(frozen=True)
class Origin:
    """Where a run's data come from, in the words that its badges use."""

    hardware: bool
    word: str


def origin_of(kind: str) -> Origin:
    words = {"hardware": "HARDWARE", "emulated": "EMULATION"}
    return Origin(kind == "hardware", words.get(kind, "SIMULATION"))


class Feed(QObject):
    """A run that is read in a thread, again and again until it has ended."""

    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject, file: Path, *, expected: bool) -> None:
        super().__init__(parent)
        self.file = file
        self.snapshot = Snapshot(file.name)
        self.expected = expected
        """Whether its process may still be creating it, so that it is no fault if it is missing."""
        self.reader = RunReader(file)
        self._reading = Latest(self, self._fail)
        self._timer = QTimer(self, singleShot=True, interval=_POLL_MS)
        self._timer.timeout.connect(self.poll)
        self._open = True
        self.poll()

    @property
    def status(self) -> str:
        """The run's, or "" until it has been read."""
        return str(self.snapshot.meta.get("status", ""))

    @property
    def origin(self) -> Origin:
        return origin_of(self.snapshot.meta.get("rig", {}).get("kind", ""))

    def poll(self) -> None:
        self._reading.run(self.reader.read, self._take)

    def stop(self) -> None:
        self._open = False
        self._timer.stop()

    def _take(self, snapshot: Snapshot) -> None:
        if self._open:
            self.snapshot = snapshot
            if self.status == "running":
                self._timer.start()
            self.changed.emit()

    def _fail(self, reason: str) -> None:
        if self._open and self.expected:
            self._timer.start()
        elif self._open:
            self.failed.emit(reason)
