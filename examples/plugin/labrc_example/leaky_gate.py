"""A gate that leaks, over a channel whose Hall voltage follows it with a lag."""

import math
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from labrc.bench.limits import Limits
from labrc.bench.physics import SampleModel


class LeakyGate(SampleModel):
    """The fields are the keys of the `[model]` table in a sample file."""

    limits: ClassVar[Limits] = Limits(gate_v=10, gate_current_a=1e-6)

    leak_ohm: PositiveFloat = 1e8
    lag_s: PositiveFloat = 2.0
    gain: float = 1e-3
    """Hall volts for each volt on the gate."""

    def create(self, seed, state=None) -> "Sample":
        return Sample(self, float(state["lagged_v"]) if state else 0.0)


class Sample:
    """A GatedPhysics. It is brought up to date only when something asks."""

    def __init__(self, model: LeakyGate, lagged_v: float) -> None:
        self.model = model
        self.time_s = self.current_a = 0.0
        self.lagged_v = lagged_v

    def set_gate(self, time_s, volts, limit_a) -> None:
        self.advance(time_s)
        self.current_a = float(np.clip((volts or 0.0) / self.model.leak_ohm, -limit_a, limit_a))

    def gate_current_a(self, time_s) -> float:
        return self.current_a

    def set_field(self, time_s, field_mt) -> None:
        """It is not magnetic."""

    def signals(self, time_s):
        return {"hall_v": self.model.gain * self.advance(time_s)}

    def image(self, time_s, exposure_s, shape, region):
        return np.full((region.height, region.width), 2000, dtype=np.uint16)

    def state(self, time_s):
        return {"lagged_v": np.array(self.advance(time_s))}

    def advance(self, time_s: float) -> float:
        gate_v = self.current_a * self.model.leak_ohm
        kept = math.exp((self.time_s - time_s) / self.model.lag_s)
        self.time_s, self.lagged_v = time_s, gate_v + (self.lagged_v - gate_v) * kept
        return self.lagged_v
