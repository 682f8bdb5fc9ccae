"""A sample that is simple enough to check a driver against, and that notes all it meets."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from labrc.arrays import Array, Floats, Ints, Pixels
from labrc.bench.capabilities import Region, Rotation
from labrc.bench.limits import Limits
from labrc.bench.physics import SampleModel

LIMIT_A = 1e-6
GATE_OHM = 5e6
"""So that the gate is in compliance above 5 V."""
RING_MT = 100.0
"""Every ring output is the latest amplitude as a share of this."""
_STEPS_PER_TURN = 16


class Probe:
    """Both a GatedPhysics and a RotatedPhysics."""

    def __init__(self) -> None:
        self.gate_v: list[tuple[float, float | None]] = [(0.0, 0.0)]
        """Each change, after its time."""
        self.field_mt: list[tuple[float, float]] = [(0.0, 0.0)]
        self.limit_a = math.inf
        self.turned: list[tuple[float, int]] = []
        """The amplitude and the direction of each step of a rotating field that was not zero."""
        self.hall_v = 0.01
        self.brightness = 1000
        self.exposures_s: list[float] = []
        self._ring = 0.0

    def set_gate(self, time_s: float, volts: float | None, limit_a: float) -> None:
        self.limit_a = limit_a
        if volts != self.gate_v[-1][1]:
            self.gate_v.append((time_s, volts))

    def gate_current_a(self, time_s: float) -> float:
        current_a = (self.gate_v[-1][1] or 0.0) / GATE_OHM
        return math.copysign(min(abs(current_a), self.limit_a), current_a)

    def set_field(self, time_s: float, field_mt: float) -> None:
        self.field_mt.append((time_s, field_mt))

    def rotate(self, rotation: Rotation) -> Mapping[str, Floats]:
        for amplitude_mt in rotation.amplitudes_mt.tolist():
            for _ in range(rotation.quarter_turns * _STEPS_PER_TURN // 4):
                direction = self.turned[-1][1] if self.turned else 0
                self.turned.append((amplitude_mt, (direction + rotation.sense) % _STEPS_PER_TURN))
        return dict.fromkeys(("dwp", "mx", "my"), rotation.amplitudes_mt / RING_MT)

    def apply(
        self, amplitudes_mt: Floats, directions: Ints, dwell_s: float
    ) -> Mapping[str, Floats]:
        outputs = []
        for amplitude_mt, direction in zip(
            amplitudes_mt.tolist(), directions.tolist(), strict=True
        ):
            if amplitude_mt:
                self.turned.append((amplitude_mt, direction))
                self._ring = amplitude_mt / RING_MT
            outputs.append(self._ring)
        return dict.fromkeys(("dwp", "mx", "my"), np.array(outputs))

    def image(
        self, time_s: float, exposure_s: float, shape: tuple[int, int], region: Region
    ) -> Pixels:
        """`brightness`, plus one count for each column and two for each row."""
        self.exposures_s.append(exposure_s)
        x, y, width, height = region
        rows, columns = np.ogrid[y : y + height, x : x + width]
        image: Pixels = (self.brightness + columns + 2 * rows).astype(np.uint16)
        return image

    def signals(self, time_s: float) -> Mapping[str, float]:
        return {"hall_v": self.hall_v}

    def state(self, time_s: float) -> Mapping[str, Array]:
        return {}


class GatedProbe(SampleModel):
    limits: ClassVar[Limits] = Limits(gate_v=10, gate_current_a=LIMIT_A, field_mt=20)

    def create(self, seed: int, state: Mapping[str, Array] | None = None) -> Probe:
        return Probe()


class RotatedProbe(GatedProbe):
    limits: ClassVar[Limits] = Limits(rotating_field_mt=30)
