"""A gated sample inside the coil of an emulated supply."""

from collections.abc import Callable, Mapping

from labrc.arrays import Array, Pixels
from labrc.bench.capabilities import Region
from labrc.bench.physics import GatedPhysics
from labrc_instruments.kepco.emulator import EmulatedBop

GAIN_MT_PER_A = 25.0
# A smaller change of field is not worth the model's time.
_NOTICED_MT = 1e-3


class SweptStage:
    """GatedPhysics for the other emulators. When it is looked at, it has the coil's true field."""

    def __init__(self, physics: GatedPhysics, supply: EmulatedBop) -> None:
        self.mt_of_a: Callable[[float], float] = lambda current_a: GAIN_MT_PER_A * current_a
        """The coil's true calibration."""
        self._physics, self._supply = physics, supply
        self._time_s = self._applied_mt = 0.0
        supply.update_sample = self._follow

    def field_mt(self, time_s: float) -> float:
        return self.mt_of_a(self._supply.current_a(time_s))

    def image(
        self, time_s: float, exposure_s: float, shape: tuple[int, int], region: Region
    ) -> Pixels:
        return self._physics.image(self._follow(time_s), exposure_s, shape, region)

    def signals(self, time_s: float) -> Mapping[str, float]:
        return self._physics.signals(self._follow(time_s))

    def state(self, time_s: float) -> Mapping[str, Array]:
        return self._physics.state(self._follow(time_s))

    def set_gate(self, time_s: float, volts: float | None, limit_a: float) -> None:
        self._physics.set_gate(self._follow(time_s), volts, limit_a)

    def gate_current_a(self, time_s: float) -> float:
        return self._physics.gate_current_a(self._onward(time_s))

    def set_field(self, time_s: float, field_mt: float) -> None:
        self._physics.set_field(self._onward(time_s), field_mt)
        self._applied_mt = field_mt

    def _follow(self, time_s: float) -> float:
        if abs((field_mt := self.field_mt(time_s)) - self._applied_mt) > _NOTICED_MT:
            self.set_field(time_s, field_mt)
        return self._onward(time_s)

    def _onward(self, time_s: float) -> float:
        """Each instrument keeps its own time, and the sample's must never go back."""
        self._time_s = max(self._time_s, time_s)
        return self._time_s
