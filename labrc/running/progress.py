"""Publishing a run's progress on its control channel, from a thread of its own."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from labrc.bench.clock import VirtualClock
from labrc.running.control import Slot, Status, status_of
from labrc.running.schedule import RunSchedule
from labrc.running.session import Session

_EVERY_S = 0.1


@contextmanager
def publishing(
    session: Session, schedule: RunSchedule, show: Callable[[Status], None]
) -> Iterator[None]:
    done = threading.Event()
    slots, bench = session.slots, session.bench

    def work() -> None:
        began_s, began_at = time.monotonic(), math.nan
        while not done.wait(_EVERY_S):
            if (
                isinstance(bench.rig_clock, VirtualClock)
                and bench.rig_clock.speed != slots[Slot.SPEED]
            ):
                bench.rig_clock.speed = slots[Slot.SPEED]
                began_at = math.nan
            fraction = schedule.fraction()
            if math.isnan(began_at) or slots[Slot.PAUSED]:
                began_s, began_at = time.monotonic(), fraction
            if schedule.expected_s and bench.clock.speed < math.inf:
                left_s = (1 - fraction) * schedule.expected_s / bench.clock.speed
            elif fraction > began_at:
                left_s = (1 - fraction) * (time.monotonic() - began_s) / (fraction - began_at)
            else:
                left_s = math.nan
            slots[Slot.TIME_S] = bench.clock.now() + bench.clock.paused_s
            slots[Slot.FRACTION], slots[Slot.LEFT_S] = fraction, left_s
            slots[Slot.GATE_V] = bench.guards.gate.level if bench.guards.gate else math.nan
            slots[Slot.FIELD_MT] = bench.guards.field.level if bench.guards.field else math.nan
            with suppress(OSError):  # The terminal may be gone.
                show(status_of(slots))

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        # A terminal frozen by Ctrl-S or a selection must not hold up the shutdown.
        thread.join(0.2)
