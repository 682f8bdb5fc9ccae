"""A rotated sample between the coils of two emulated supplies, with a sensor of its My."""

import numpy as np

from labrc.arrays import Floats
from labrc.bench.physics import RotatedPhysics
from labrc_instruments.coils.path import polar
from labrc_instruments.keithley.loads import Resistor
from labrc_instruments.kepco.emulator import EmulatedBop

GAIN_MT_PER_A = 10.0
SATURATED_V = 0.01
"""What the sensor gives when My is 1."""


class TurningStage(Resistor):
    """It is the load on the meter that reads the sensor."""

    def __init__(self, physics: RotatedPhysics, x: EmulatedBop, y: EmulatedBop) -> None:
        super().__init__(1000.0)
        self.mt_per_a: Floats = GAIN_MT_PER_A * np.eye(2)
        """The coils' true calibration."""
        self._physics, self._supplies = physics, (x, y)
        self._time_s = self._my = 0.0
        x.update_sample = y.update_sample = self._follow

    def field_mt(self, time_s: float) -> Floats:
        field: Floats = self.mt_per_a @ [supply.current_a(time_s) for supply in self._supplies]
        return field

    def measure(self, time_s: float, four_wire: bool) -> tuple[float, float]:
        self._follow(time_s)
        return self.current_a, SATURATED_V * self._my

    def _follow(self, time_s: float) -> None:
        """Give the model the field that has stood since the last change."""
        if (dwell_s := time_s - self._time_s) > 0:
            amplitudes_mt, directions, _ = polar(self.field_mt(time_s).round(6)[:, None])
            self._my = float(self._physics.apply(amplitudes_mt, directions, dwell_s)["my"][0])
            self._time_s = time_s
