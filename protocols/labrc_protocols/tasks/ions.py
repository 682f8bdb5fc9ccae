"""The magneto-ionic device as a reservoir: inputs set the gate, and each node is one loop."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from labrc.bench.capabilities import Camera, Timeline
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.recipes.parameters import Drives
from labrc.recipes.protocol import Recorder, Schedule
from labrc.reservoir.interface import Inputs, Response, place_in_sequence
from labrc.reservoir.multiplexing import draw_mask
from labrc.reservoir.streams import gate_response, record_plan
from labrc_protocols.mi.gate import constant, each_start, holds, play_gate, release_gate
from labrc_protocols.mi.meter import Loop, LoopMeter, loop_counts
from labrc_protocols.tasks.masking import MOST_NODES, Masking, mask_rng

_MOST_LOOPS = 100_000


class GateDrive(Masking):
    nodes: int = Field(default=8, ge=1, le=MOST_NODES)
    """Virtual nodes: each input becomes this many gate levels, with one loop in each."""
    centre_v: Annotated[float, Drives("gate")] = 0.0
    """The gate is at centre + range × u, where the masked input u runs from -1 to 1."""
    range_v: Annotated[float, Drives("gate")] = Field(default=8.0, gt=0)
    """How far the gate goes to each side of its centre."""
    node_s: float = Field(default=270.0, gt=0, le=86_400)
    """How long each level is held. By default an input lasts 36 min, as the paper's pulses do."""
    washout: int = Field(default=2, ge=0, le=1000)
    """Inputs' worth of rest at centre_v before each sequence, and inputs unused after a pause."""
    loop: Loop = Loop()


@dataclass(frozen=True)
class GateReservoir:
    """A Reservoir that cannot be reset. It rests between sequences, and never replays an input."""

    drive: GateDrive
    timeline: Timeline
    clock: Clock
    recorder: Recorder
    schedule: Schedule
    rng: np.random.Generator
    devices: Mapping[str, Description]
    camera: Camera | None

    @property
    def nodes(self) -> int:
        return self.drive.nodes

    @property
    def washout(self) -> int:
        return self.drive.washout

    def respond(self, inputs: Inputs) -> Response:
        drive, recorder, schedule = self.drive, self.recorder, self.schedule
        drive.check_size(inputs, _MOST_LOOPS)
        meter = LoopMeter(
            drive.loop, self.timeline, self.clock, recorder, self.devices, self.camera
        )
        meter.check_interval(drive.node_s)
        mask = drive.earlier_mask(inputs, "coercivity")
        if mask is None:
            mask = draw_mask(drive.mask, inputs, drive.nodes, mask_rng(self.rng))
            mask = mask.scaled(drive.range_v, drive.centre_v)
        levels_v = mask(inputs.values)
        record_plan(recorder, mask, inputs)

        input_s = drive.nodes * drive.node_s
        rests_s = np.where(place_in_sequence(inputs.sequence) == 0, drive.washout * input_s, 0.0)
        for step, start_s in each_start(schedule, self.clock, (rests_s + input_s).tolist()):
            resting_s = np.arange(rests_s[step] // drive.loop.rest_step_s) * drive.loop.rest_step_s
            play_gate(self.timeline, recorder, constant(drive.centre_v), start_s, resting_s)
            waveform = holds(drive.node_s * np.arange(float(drive.nodes)), levels_v[step])
            meter.play(waveform, input_s, drive.nodes, start_s + rests_s[step], pulse=step)
        release_gate(self.timeline, recorder, self.clock)
        return gate_response(
            recorder.read, gaps=schedule.gaps, cut_short=schedule.cut_short, washout=drive.washout
        )

    def conditions(self) -> dict[str, object]:
        """What every score of this sample should be read beside."""
        return {"washout_inputs": self.washout, **loop_counts(self.recorder)}
