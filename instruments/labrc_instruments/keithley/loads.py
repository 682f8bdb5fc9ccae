"""What can be wired to a channel of the emulated meter.

A current source with a voltage limit is a voltage source with a current limit, seen from the other
side, so a load only ever meets the second.
"""

import math
from typing import Protocol

from labrc.bench.physics import GatedPhysics, Physics


class Load(Protocol):
    def apply(self, time_s: float, volts: float | None, limit_a: float) -> None:
        """None is an open circuit."""

    def measure(self, time_s: float, four_wire: bool) -> tuple[float, float]:
        """The current, which is exactly ±`limit_a` when limited, and the sensed voltage."""


class Resistor:
    """An infinite one is an open circuit."""

    def __init__(self, ohm: float = math.inf) -> None:
        self.ohm = ohm
        self.current_a = 0.0
        self.volts = 0.0

    def apply(self, time_s: float, volts: float | None, limit_a: float) -> None:
        self.volts = volts or 0.0
        self.current_a = self.volts / self.ohm
        if abs(self.current_a) >= limit_a:
            self.current_a = math.copysign(limit_a, self.volts)
            self.volts = self.current_a * self.ohm if limit_a else 0.0

    def measure(self, time_s: float, four_wire: bool) -> tuple[float, float]:
        return self.current_a, self.volts


class HallBar(Resistor):
    """A strip whose sense wires give the sample's `hall_v` when it carries `bias_a`."""

    def __init__(self, physics: Physics, ohm: float = 1000.0, bias_a: float = 1e-4) -> None:
        super().__init__(ohm)
        self.physics = physics
        self.bias_a = bias_a

    def measure(self, time_s: float, four_wire: bool) -> tuple[float, float]:
        if not four_wire:
            return self.current_a, self.volts
        hall_v = self.physics.signals(time_s)["hall_v"]
        return self.current_a, hall_v * self.current_a / self.bias_a


class Gate:
    """A sample's gate. Its model gives no voltage, so the one sensed is the one asked for."""

    def __init__(self, physics: GatedPhysics) -> None:
        self.physics = physics
        self.volts = 0.0

    def apply(self, time_s: float, volts: float | None, limit_a: float) -> None:
        self.volts = volts or 0.0
        self.physics.set_gate(time_s, volts, limit_a)

    def measure(self, time_s: float, four_wire: bool) -> tuple[float, float]:
        return self.physics.gate_current_a(time_s), self.volts
