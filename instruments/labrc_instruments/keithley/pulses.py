"""Pulse trains that the 2636B times itself, with its trigger model."""

import numpy as np

from labrc.arrays import Floats, Ints
from labrc.bench.capabilities import Pulses
from labrc.bench.clock import Clock
from labrc.errors import InstrumentError, LimitError
from labrc_instruments.keithley.meter import Smu
from labrc_instruments.keithley.ratings import BUFFER_READINGS, LONGEST_TIMER_S

MARGIN_S = 5e-4
"""Left at each end of a pulse's reading, since measuring would hold up the pulse's end."""
# A timer ignores a start that comes just as it runs out, so a gap shorter than this is none.
_SHORTEST_GAP_S = 1e-4
# Thirty make a line of under 700 characters, and the meter takes 1000.
_LEVELS_PER_LINE = 30
# A dropped link goes unnoticed for this long.
_POLL_S = 0.25
_OVERDUE_S = 1.0


def play(smu: Smu, pulses: Pulses, measure_s: float, clock: Clock) -> tuple[Floats, Ints]:
    """The current at the end of each pulse, and its status bits. Returns after the last period."""
    count, shortest_s = len(pulses.levels_v), measure_s + 2 * MARGIN_S
    if not shortest_s <= pulses.width_s <= pulses.period_s <= LONGEST_TIMER_S:
        raise LimitError(
            f"a pulse must fit its period, of up to {LONGEST_TIMER_S:g} s, and last at least "
            f"{shortest_s:.3g} s for its reading (lower nplc to shorten that)"
        )
    if count > BUFFER_READINGS:
        raise LimitError(f"the 2636B plays at most {BUFFER_READINGS} pulses at once, not {count}")
    if count == 0:
        # To the meter, a count of 0 means for ever.
        smu.run("{ch}.source.levelv=0")
        return np.empty(0), np.empty(0, dtype=np.int64)
    _load(smu, pulses.levels_v.tolist(), clock)
    _arm(smu, pulses, measure_s)
    # Only once all of that was accepted.
    smu.run("{ch}.source.levelv=0 {ch}.trigger.initiate()")
    _wait(smu, clock, clock.now() + count * pulses.period_s)
    current_a = smu.column("nvbuffer1.readings", count, clock)
    statuses = smu.column("nvbuffer1.statuses", count, clock)
    return np.array(current_a), np.array(statuses, dtype=np.int64)


def _load(smu: Smu, levels_v: list[float], clock: Clock) -> None:
    for first in range(0, len(levels_v), _LEVELS_PER_LINE):
        # A long list takes a while, and only a wait notices an abort or tells the guardian we live.
        clock.sleep(0.0)
        listed = ",".join(f"{volts:.10g}" for volts in levels_v[first : first + _LEVELS_PER_LINE])
        smu.run(
            ("" if first else "labrc_levels={} ")
            + f"for _,v in ipairs({{{listed}}}) do table.insert(labrc_levels,v) end"
        )
    smu.run(
        "{ch}.trigger.source.listv(labrc_levels) labrc_levels=nil "
        "local b={ch}.nvbuffer1 b.clear() b.clearcache() b.appendmode=1 b.collecttimestamps=0 "
        f"b.collectsourcevalues=0 {{ch}}.trigger.measure.i(b) {{ch}}.trigger.count={len(levels_v)}"
    )


def _arm(smu: Smu, pulses: Pulses, measure_s: float) -> None:
    """Timer 1 starts each pulse, and from its events timer 2 reads it and timer 3 ends it."""
    gapless = pulses.period_s - pulses.width_s < _SHORTEST_GAP_S
    width_s = pulses.period_s - _SHORTEST_GAP_S if gapless else pulses.width_s
    # One pulse would give a count of 0, which is for ever. The spare event starts no pulse.
    periods = max(len(pulses.levels_v) - 1, 1)
    smu.run(
        "local t,s=trigger.timer,{ch}.trigger t[1].reset() t[2].reset() t[3].reset() "
        f"t[1].delay={pulses.period_s:.10g} t[1].count={periods} t[1].passthrough=true "
        f"t[2].delay={width_s - measure_s - MARGIN_S:.10g} t[3].delay={width_s:.10g} "
        "t[1].stimulus=s.ARMED_EVENT_ID t[2].stimulus=t[1].EVENT_ID t[3].stimulus=t[1].EVENT_ID "
        "s.arm.count=1 s.arm.stimulus=0 s.source.limiti=0 "
        "s.source.stimulus=t[1].EVENT_ID s.source.action={ch}.ENABLE "
        "s.measure.stimulus=t[2].EVENT_ID s.measure.action={ch}.ENABLE "
        "s.endpulse.stimulus=t[3].EVENT_ID s.endsweep.action={ch}.SOURCE_IDLE "
        f"s.endpulse.action={{ch}}.SOURCE_{'HOLD' if gapless else 'IDLE'}"
    )


def _wait(smu: Smu, clock: Clock, end_s: float) -> None:
    """Polls, since waitcomplete() would leave the meter deaf to being made safe."""
    bit = 2 if smu.id == "smua" else 4
    while True:
        left_s = end_s - clock.now()
        clock.wait_until(min(end_s, clock.now() + _POLL_S))
        ended = clock.now() >= end_s
        # Not by `fetch`: a TransientError would invite the caller to play the pulses again.
        (sweeping,) = smu.run("", "status.operation.sweeping.condition")
        if ended and not int(sweeping) & bit:
            return
        if left_s < -_OVERDUE_S:
            raise InstrumentError(f"{smu.parent.link.label} did not finish its pulses in time")
