"""The Hall voltage at each of some gate voltages."""

from typing import Annotated

import numpy as np
from pydantic import Field

from labrc.recipes.parameters import Drives, Parameters
from labrc.recipes.protocol import protocol


class Curve(Parameters):
    levels_v: Annotated[list[float], Drives("gate")] = Field([-4, -2, 0, 2, 4], min_length=2)
    hold_s: float = Field(20.0, ge=0)
    """How long each level is held before it is read."""


@protocol(sample="leaky-gate")
def transfer_curve(curve: Curve, gate, readout, clock, recorder):
    for volts in curve.levels_v:
        gate.set_voltage(volts)
        clock.sleep(curve.hold_s)
        recorder.add("curve", gate_v=volts, hall_v=readout.read()["hall_v"])
    rows = recorder.read("curve")
    return {"gain": np.polyfit(rows["gate_v"], rows["hall_v"], 1)[0]}
