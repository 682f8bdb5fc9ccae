"""Follow the coercivity through gate staircases to ±20 V and the relaxation between them."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import Field

from labrc.bench.capabilities import Camera, Readout, SweptField, Timeline, VoltageSource
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.recipes.parameters import Parameters
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc_protocols.mi import figures
from labrc_protocols.mi.gate import constant, each_start, release_gate
from labrc_protocols.mi.histories import DWELL_S, HISTORIES
from labrc_protocols.mi.meter import Loop, LoopMeter, loop_counts


class Relaxation(Parameters):
    history: Literal["b", "c", "d"] = "b"
    """The panel of the paper's Fig. 2: b takes 800 minutes, c 200 and d 130."""
    nodes: int = Field(default=5, ge=1, le=1000)
    """Loops in each 5-minute step."""
    loop: Loop = Loop()


@protocol(figure=figures.relaxation)
def relaxation(
    p: Relaxation,
    gate: VoltageSource,
    field: SweptField,
    timeline: Timeline,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
    devices: Mapping[str, Description],
    camera: Camera | None = None,
    readout: Readout | None = None,
) -> dict[str, object]:
    levels_v, reported_mt = HISTORIES[p.history]
    meter = LoopMeter(p.loop, timeline, clock, recorder, devices, camera)
    meter.check_interval(DWELL_S / p.nodes, "lower nodes")
    for step, start_s in each_start(schedule, clock, [DWELL_S] * len(levels_v)):
        meter.play(constant(levels_v[step]), DWELL_S, p.nodes, start_s, pulse=step)
    release_gate(timeline, recorder, clock)

    rows = recorder.read("coercivity")
    good = np.isfinite(rows["coercivity_mt"])
    minutes, paper_mt = np.array(list(reported_mt.items())).T
    measured_mt = np.full_like(paper_mt, np.nan)
    # After a pause the sample has had another history than the paper's.
    if good.any() and not schedule.gaps:
        elapsed_s = rows["time_s"][good] - recorder.read("gate")["time_s"][0]
        reach_s = 2 * DWELL_S / p.nodes
        near = np.abs(elapsed_s - 60 * minutes[:, None]).min(axis=1) <= reach_s
        measured_mt[near] = np.interp(60 * minutes[near], elapsed_s, rows["coercivity_mt"][good])
    return {
        "rms_mt": float(np.sqrt(np.mean((measured_mt - paper_mt) ** 2))),
        "minutes": minutes,
        "measured_mt": measured_mt,
        "paper_mt": paper_mt,
        **loop_counts(recorder),
    }
