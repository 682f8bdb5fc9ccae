"""Measure hysteresis loops and their coercivity, with the gate off or at one voltage."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from labrc.bench.capabilities import Camera, Readout, SweptField, Timeline, VoltageSource
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.errors import InputError
from labrc.recipes.parameters import Drives, Parameters
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc_protocols.mi import figures
from labrc_protocols.mi.gate import constant, each_start
from labrc_protocols.mi.meter import Loop, LoopMeter, loop_counts

# Left between loops that follow each other at once, for the analysis.
_BREATH_S = 0.5


class Loops(Parameters):
    loops: int = Field(default=1, ge=1, le=100_000)
    """How many loops to measure."""
    interval_s: float | None = Field(default=None, gt=0, le=86_400)
    """From the start of one loop to the next. By default they follow at once."""
    gate_v: Annotated[float | None, Drives("gate")] = None
    """Hold the gate at this voltage. By default it stays off."""
    every_frame: bool = False
    """Save a full frame at every field step, for `labrc kerr`."""
    loop: Loop = Loop()


@protocol(figure=figures.loops)
def loop(
    p: Loops,
    field: SweptField,
    timeline: Timeline,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
    devices: Mapping[str, Description],
    gate: VoltageSource | None = None,
    camera: Camera | None = None,
    readout: Readout | None = None,
) -> dict[str, object]:
    if p.gate_v is not None and gate is None:
        raise InputError("gate_v needs a rig with a 'gate'")
    meter = LoopMeter(p.loop, timeline, clock, recorder, devices, camera, every_frame=p.every_frame)
    interval_s = p.interval_s or meter.duration_s + _BREATH_S
    meter.check_interval(interval_s, "raise interval_s")
    durations_s = [interval_s] * (p.loops - 1) + [meter.duration_s]
    waveform = None if p.gate_v is None else constant(p.gate_v)
    for number, start_s in each_start(schedule, clock, durations_s):
        meter.play(waveform, durations_s[number], 1, start_s)

    rows = recorder.read("coercivity")
    names = ("coercivity_mt", "uncertainty_mt", "shift_mt", "remanence")
    values = np.array([rows.get(name, ()) for name in names], dtype=float)
    good = values[:, np.isfinite(values[0])]
    means = good.mean(axis=1) if good.size else np.full(len(names), np.nan)
    return {
        **dict(zip(names, means.tolist(), strict=True)),
        "coercivity_std_mt": good[0].std(ddof=1) if good.shape[1] > 1 else None,
        **loop_counts(recorder),
    }
