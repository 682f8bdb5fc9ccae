"""Pausing. The samples have memory, so what the gate does meanwhile is chosen and recorded."""

import math
import time
from collections.abc import Callable

from labrc.running.control import PAUSE_STATES, PauseState, Slot
from labrc.running.session import Session

_POLL_S = 0.02
_READ_EVERY_S = 1.0


def pause_if_asked(session: Session, record: Callable[[float, PauseState, float], None]) -> bool:
    """Wait out a pause, if one was asked for. `record` gets its start, state and length."""
    slots, bench = session.slots, session.bench
    if not slots[Slot.PAUSE]:
        return False
    gate = bench.guards.gate if bench.guards.gate and bench.guards.gate.on else None
    held_v = gate.level if gate else 0.0
    while request := slots[Slot.PAUSE]:
        state = PAUSE_STATES[int(request) - 1]
        began_s = bench.clock.now()
        bench.log(f"paused, with the gate at '{state}'")
        try:
            if gate and state == "float":
                gate.disconnect()
            elif gate:
                gate.set_voltage(held_v if state == "hold" else 0.0)
            slots[Slot.PAUSED] = 1
            due_s = time.monotonic()
            while slots[Slot.PAUSE] == request:
                _let_time_pass(session)
                # A gate under voltage can still break down, so the trips stay on watch.
                if gate and state == "hold" and bench.setup.rig.trips and time.monotonic() > due_s:
                    gate.read_current()
                    due_s = time.monotonic() + _READ_EVERY_S
        finally:
            slots[Slot.PAUSED] = 0
            length_s = bench.clock.now() - began_s
            record(began_s, state, length_s)
            bench.clock.leave_out(length_s)
    if gate:
        gate.set_voltage(held_v)
    bench.log("resumed")
    return True


def _let_time_pass(session: Session) -> None:
    clock = session.bench.rig_clock
    speed = clock.speed
    if speed == math.inf:
        time.sleep(_POLL_S)
        speed = 1.0
    clock.sleep(_POLL_S * speed)
