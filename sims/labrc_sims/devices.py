"""Simulated devices. They serve any sample model, and spend their described time on the clock."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TypeVar

import numpy as np

from labrc.arrays import Floats, Pixels
from labrc.bench.capabilities import GateReading, GateReadings, Pulses, Region, Rotation
from labrc.bench.clock import Clock
from labrc.bench.devices import Description, ramp
from labrc.bench.physics import GatedPhysics, Physics, RotatedPhysics

Times = TypeVar("Times", float, Floats)

EXPOSURE_S = 0.02
"""The exposure that sample models light their scene for."""
# Larger images are drawn with fewer pixels and enlarged, which keeps a dry run quick.
_LARGEST_PX, _COARSE_PX = 512, 256


def on_grid(time_s: Times) -> Times:
    """The nearest microsecond, so that the order in which waits were added up cannot matter."""
    return (time_s * 1e6 + 0.5) // 1 / 1e6


class SimulatedDevice:
    def __init__(self, description: Description, clock: Clock) -> None:
        self.description = description
        self._clock = clock

    def snapshot(self) -> Mapping[str, object]:
        default = asdict(Description())
        settings = {k: v for k, v in asdict(self.description).items() if v != default[k]}
        return {"identity": f"labrc {type(self).__name__}", **settings}

    def _after(self, duration_s: float) -> float:
        """Spend this long, and give the time to tell the sample."""
        end_s = self._clock.now() + duration_s
        if duration_s:
            self._clock.wait_until(end_s)
        return on_grid(end_s)


class SimulatedGate(SimulatedDevice):
    def __init__(
        self, description: Description, clock: Clock, physics: GatedPhysics, limit_a: float
    ) -> None:
        super().__init__(description, clock)
        self.limit_a = limit_a
        self.volts: float | None = 0.0
        self._physics = physics

    def _apply(self, time_s: float, volts: float | None) -> None:
        self.volts = volts
        self._physics.set_gate(time_s, volts, self.limit_a)

    def set_voltage(self, volts: float) -> None:
        # Spelt out with one wait, since this call is most of what a simulated point costs.
        clock, described = self._clock, self.description
        applied_s = clock.now() + described.write_s
        clock.wait_until(applied_s + described.settle_s)
        self.volts = volts
        self._physics.set_gate(on_grid(applied_s), volts, self.limit_a)

    def read_current(self) -> GateReading:
        current_a = self._physics.gate_current_a(self._after(self.description.read_s))
        return GateReading(current_a, abs(current_a) >= self.limit_a)

    def readings(self, currents_a: list[float]) -> GateReadings:
        current_a = np.array(currents_a)
        overflow = np.zeros(len(current_a), dtype=bool)
        return GateReadings(current_a, np.abs(current_a) >= self.limit_a, overflow)

    def play_pulses(self, pulses: Pulses) -> GateReadings:
        currents_a = []
        for volts in pulses.levels_v.tolist():
            self._apply(self._after(0), volts)
            end_s = self._after(pulses.width_s)
            currents_a.append(self._physics.gate_current_a(end_s))
            self._apply(end_s, 0.0)
            self._after(pulses.period_s - pulses.width_s)
        return self.readings(currents_a)

    def switch_on(self) -> None:
        self.make_safe()

    def disconnect(self) -> None:
        self._apply(self._after(0), None)

    def make_safe(self) -> None:
        def send(volts: float) -> None:
            self._apply(self._after(0), volts)

        ramp(send, self.volts or 0.0, 0.0, self.description.slew_per_s, self._clock)


class SimulatedField(SimulatedDevice):
    def __init__(self, description: Description, clock: Clock, physics: GatedPhysics) -> None:
        super().__init__(description, clock)
        self.field_mt = 0.0
        self._physics = physics

    def set_field(self, field_mt: float) -> None:
        time_s = self._after(self.description.move_s(field_mt - self.field_mt))
        self.field_mt = field_mt
        self._physics.set_field(time_s, field_mt)

    def read_field(self) -> float:
        self._after(self.description.read_s)
        return self.field_mt

    def switch_on(self) -> None:
        self.make_safe()

    def make_safe(self) -> None:
        if self.field_mt:
            self.set_field(0.0)


class SimulatedRotatingField(SimulatedDevice):
    def __init__(self, description: Description, clock: Clock, physics: RotatedPhysics) -> None:
        super().__init__(description, clock)
        self._physics = physics

    def rotate(self, rotation: Rotation) -> Mapping[str, Floats]:
        # A bench ramps from zero and back to it. A reset starts from zero within its own turn.
        first_mt, last_mt = (float(rotation.amplitudes_mt[end].max()) for end in (0, -1))
        move_s = self.description.move_s
        ramps_s = move_s(0.0 if 0 in rotation.resets[:1] else first_mt) + move_s(last_mt)
        self._after(rotation.duration_s + ramps_s)
        outputs = self._physics.rotate(rotation)
        # A bench's raw readings are unknown to the model, so one of its outputs stands in.
        named = {name: outputs.get(name, outputs["dwp"]) for name in self.description.outputs}
        return {**named, **outputs} if rotation.amplitudes_mt.ndim == 2 else named

    def switch_on(self) -> None:
        """The field is at zero between rotations."""

    def make_safe(self) -> None:
        """The field is at zero between rotations."""


class SimulatedCamera(SimulatedDevice):
    """Its described exposure is taken to be a good one, as a bench's lamp is set to suit it."""

    def __init__(self, description: Description, clock: Clock, physics: Physics) -> None:
        super().__init__(description, clock)
        self.snap_s = description.snap_s
        self.exposure_s = EXPOSURE_S
        """As the sample model is told it."""
        self._physics = physics

    def set_exposure(self, exposure_s: float) -> None:
        described = self.description
        self.snap_s = described.averages * (exposure_s + described.read_s)
        self.exposure_s = EXPOSURE_S * exposure_s / (described.exposure_s or EXPOSURE_S)

    def snap(self, region: Region | None = None) -> Pixels:
        height, width = self.description.shape
        return self.image(self._after(self.snap_s), region or Region(0, 0, width, height))

    def coarseness(self, region: Region) -> int:
        """The side of the blocks in which a region is drawn."""
        side = min(region.width, region.height)
        return 1 if side <= _LARGEST_PX else side // _COARSE_PX

    def image(self, time_s: float, region: Region) -> Pixels:
        height, width = self.description.shape
        block = self.coarseness(region)
        if block == 1:
            return self._physics.image(time_s, self.exposure_s, (height, width), region)
        x, y, wide, high = region
        coarse = Region(x // block, y // block, -(-wide // block), -(-high // block))
        shape = (-(-height // block), -(-width // block))
        image = self._physics.image(time_s, self.exposure_s, shape, coarse)
        return image.repeat(block, axis=1)[:, :wide].repeat(block, axis=0)[:high]


class SimulatedReadout(SimulatedDevice):
    def __init__(self, description: Description, clock: Clock, physics: Physics) -> None:
        super().__init__(description, clock)
        self._physics = physics

    def read(self) -> Mapping[str, float]:
        return self.signals(self._after(self.description.read_s))

    def signals(self, time_s: float) -> Mapping[str, float]:
        """The model's first signal stands in for any output that it does not know."""
        signals = self._physics.signals(time_s)
        first = next(iter(signals.values()))
        return {name: signals.get(name, first) for name in self.description.outputs}
