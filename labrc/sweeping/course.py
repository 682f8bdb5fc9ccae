"""A live sweep's side of the control channel: abort, pause and progress."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from labrc.errors import Aborted
from labrc.running.control import PauseState, Release, Slot, create_control, status_of
from labrc.running.signals import catching_signals
from labrc.running.state import resources_of
from labrc.sweeping.plan import Plan, Report


class Course:
    def __init__(self, slots: "memoryview[float]", total: int, report: Report) -> None:
        self.on_tick: Callable[[], None] = lambda: None
        self._slots, self._total, self._report = slots, total, report
        self._cause: BaseException = Aborted("aborted on request")
        self._done = self._done_before = 0
        self._began_s = self._ticked_s = time.monotonic()
        self._worked_s = 0.0

    def stop(self, cause: BaseException) -> None:
        """Have the next `check` raise `cause`. Any thread may call this."""
        if not self.stopping:
            self._cause = cause
            self._slots[Slot.ABORT] = 1

    @property
    def stopping(self) -> bool:
        return bool(self._slots[Slot.ABORT])

    @property
    def pause(self) -> PauseState | None:
        return status_of(self._slots).pause_requested

    def check(self) -> None:
        if self.stopping:
            raise self._cause

    def count(self, *, played: bool = True) -> None:
        """One more cell has ended. One that took no playing says nothing of the time left."""
        self._done += 1
        self._done_before += not played

    def tick(self, *, paused: bool = False, part: float = 0.0, note: str = "") -> None:
        """Publish the progress. `part` is how much of the present cell is done."""
        now_s, slots = time.monotonic(), self._slots
        self._worked_s += 0.0 if paused else now_s - self._ticked_s
        self._ticked_s = now_s
        done = self._done + part
        played = done - self._done_before
        left_s = (self._total - done) * self._worked_s / played if played else math.nan
        slots[Slot.TIME_S], slots[Slot.PAUSED] = now_s - self._began_s, paused
        slots[Slot.FRACTION], slots[Slot.LEFT_S] = done / self._total, left_s
        self.on_tick()
        words = f"{self._done} of {self._total} cells{' (paused)' if paused else note}"
        with suppress(OSError):  # The terminal may be gone.
            self._report(done / self._total, left_s, words)


@contextmanager
def open_course(plan: Plan, path: Path, report: Report) -> Iterator[Course]:
    rig = plan.first.setup.rig
    # With the rig's instruments named, `labrc safe` stops the sweep even between two cells.
    resources = resources_of(rig.drivers.values()) if rig.kind == "hardware" else []
    control = create_control(path, rig.name, "sweep", resources)
    with ExitStack() as stack:
        stack.callback(control.remove)
        slots = stack.enter_context(control.slots())
        slots[Slot.RELEASE] = Release.SAFE  # Outputs belong to each cell's own session.
        slots[Slot.SPEED] = 1.0 if rig.kind == "hardware" else math.inf
        slots[Slot.GATE_V] = slots[Slot.FIELD_MT] = math.nan
        course = Course(slots, len(plan.request.grid), report)
        stack.enter_context(catching_signals(lambda why: course.stop(Aborted(f"aborted by {why}"))))
        yield course
