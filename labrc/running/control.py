"""The one way in to a live session, for Ctrl-C, the GUI, the CLI and the guardian alike.

It is a few numbers in a memory-mapped file: cheap enough to look at in every wait, and still
working when the disk is full.
"""

import json
import math
import mmap
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Literal, get_args

from labrc.errors import InputError
from labrc.process import ProcessId, find_process, this_process
from labrc.running.state import state_folder

PauseState = Literal["hold", "ground", "float"]
PAUSE_STATES: tuple[PauseState, ...] = get_args(PauseState)


class Slot(IntEnum):
    # Written by anyone.
    ABORT = 0
    PAUSE = 1
    """0, or 1 more than an index into PAUSE_STATES."""
    SPEED = 2
    # Written by the session.
    HEARTBEAT = 3
    PAUSED = 4
    TIME_S = 5
    FRACTION = 6
    LEFT_S = 7
    GATE_V = 8
    FIELD_MT = 9
    TOUCHED = 10
    RELEASE = 11
    """A Release."""


class Release(IntEnum):
    """What a session tells its guardian as it ends."""

    NOT_YET = 0
    SAFE = 1
    TAKE_OVER = 2


@dataclass(frozen=True)
class Status:
    time_s: float
    fraction: float
    """How much is done, or NaN if that is not known."""
    left_s: float
    """Real time left, or NaN."""
    paused: bool
    pause_requested: PauseState | None
    speed: float
    gate_v: float
    field_mt: float


@dataclass(frozen=True)
class Control:
    """A handle on a live session. Once that has ended, requests do nothing."""

    folder: Path
    process: ProcessId
    file: str | None
    """The run file, if the session records one."""
    rig: str
    kind: str
    resources: list[str]

    @property
    def alive(self) -> bool:
        return self.folder.is_dir() and find_process(self.process) is not None

    def abort(self) -> None:
        """Stop at once, make the outputs safe, and keep the data."""
        self._request(Slot.ABORT, 1)

    def pause(self, gate: PauseState) -> None:
        """Pause after the present pulse, with the gate held, grounded or floating."""
        self._request(Slot.PAUSE, PAUSE_STATES.index(gate) + 1)

    def resume(self) -> None:
        self._request(Slot.PAUSE, 0)

    def set_speed(self, speed: float) -> None:
        """Pace a simulation at this many times real time; infinity is flat out."""
        self._request(Slot.SPEED, checked_speed(speed))

    def status(self) -> Status | None:
        with suppress(OSError, ValueError), self.slots() as slots:
            return status_of(slots)
        return None

    @contextmanager
    def slots(self) -> Iterator["memoryview[float]"]:
        with (
            (self.folder / "control").open("r+b") as file,
            mmap.mmap(file.fileno(), 0) as memory,
            memoryview(memory).cast("d") as slots,
        ):
            yield slots

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _request(self, slot: Slot, value: float) -> None:
        with suppress(FileNotFoundError), self.slots() as slots:
            slots[slot] = value


def checked_speed(speed: float) -> float:
    if not speed > 0:
        raise InputError(f"the speed must be above 0, not {speed:g}")
    return speed


def status_of(slots: "memoryview[float]") -> Status:
    pause = int(slots[Slot.PAUSE])
    return Status(
        slots[Slot.TIME_S],
        slots[Slot.FRACTION],
        slots[Slot.LEFT_S],
        bool(slots[Slot.PAUSED]),
        PAUSE_STATES[pause - 1] if pause else None,
        slots[Slot.SPEED],
        slots[Slot.GATE_V],
        slots[Slot.FIELD_MT],
    )


def create_control(file: Path | None, rig: str, kind: str, resources: list[str]) -> Control:
    folder = Path(tempfile.mkdtemp(dir=state_folder("sessions")))
    (folder / "control").write_bytes(bytes(8 * len(Slot)))
    name = str(file.resolve()) if file else None
    control = Control(folder, this_process(), name, rig, kind, resources)
    with control.slots() as slots:
        for unknown in Slot.FRACTION, Slot.LEFT_S, Slot.GATE_V, Slot.FIELD_MT:
            slots[unknown] = math.nan
    record = {key: value for key, value in vars(control).items() if key != "folder"}
    (folder / "session.json").write_text(json.dumps(record), encoding="utf-8")
    return control


def read_control(folder: Path) -> Control:
    return Control(folder, **json.loads((folder / "session.json").read_bytes()))


def live_sessions() -> list[Control]:
    """Every session on this computer, whoever started it."""
    found = []
    for folder in state_folder("sessions").iterdir():
        with suppress(OSError, ValueError):
            control = read_control(folder)
            if control.alive:
                found.append(control)
            elif control.kind != "hardware":  # Hardware's is for its guardian to remove.
                control.remove()
    return found


def control_of(run_file: str | Path) -> Control | None:
    """The handle that pauses or aborts a run, if it is live on this computer."""
    wanted = str(Path(run_file).resolve())
    return next((control for control in live_sessions() if control.file == wanted), None)
