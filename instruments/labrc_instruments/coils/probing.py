"""The run behind `labrc calibrate`: one coil is swept, and a field probe is read."""

import math
from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, SerializeAsAny

from labrc.arrays import Floats
from labrc.bench.capabilities import Readout, SweptField
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.bench.limits import Limits
from labrc.bench.rig import Driver, Wiring
from labrc.recipes.parameters import Parameters
from labrc.recipes.protocol import Recorder
from labrc_instruments.coils.rotating import RotatingCoils, TwoCoils


class Probing(Parameters):
    field_mt: PositiveFloat
    """The largest field to ask for, by the rig's present calibration."""
    limit_mt: PositiveFloat
    """The sweep stops short of a field that the probe would read as more than this."""
    probe: str
    """Which of the readout's values is the probe's."""
    mt_per_unit: float
    """The field for a reading of 1."""
    steps: int = Field(10, ge=2, le=1000)
    """From zero to `field_mt`."""
    wait_s: NonNegativeFloat = 0.3
    """For the probe to settle."""


def calibration(
    settings: Probing, field: SweptField, readout: Readout, clock: Clock, recorder: Recorder
) -> dict[str, object]:
    """Sweep out from zero to both signs and back. The present calibration may be far off."""
    out = np.arange(1, settings.steps + 1)
    there_and_back = np.append(out, out[::-1] - 1) / settings.steps
    at_zero_mt, mt_per_asked = 0.0, 0.0
    for asked_mt in settings.field_mt * np.concatenate([[0], there_and_back, -there_and_back]):
        if abs(at_zero_mt + mt_per_asked * asked_mt) > settings.limit_mt:
            return {"stopped": f"asked for {asked_mt:g} mT, the coil would pass the limit"}
        field.set_field(asked_mt)
        clock.sleep(settings.wait_s)
        probe_mt = readout.read()[settings.probe] * settings.mt_per_unit
        recorder.add("probe", field_mt=asked_mt, probe_mt=probe_mt)
        if not math.isfinite(probe_mt):
            return {"stopped": f"asked for {asked_mt:g} mT, the probe was out of its range"}
        if asked_mt:
            mt_per_asked = (probe_mt - at_zero_mt) / asked_mt
        else:
            at_zero_mt = probe_mt
    return {"stopped": ""}


class OneCoil(Driver):
    """One coil of a rotating field as a swept field, with no current in the other."""

    roles: ClassVar[tuple[str, ...]] = ("field",)

    coils: SerializeAsAny[RotatingCoils]
    axis: Literal["x", "y"]

    @property
    def gain_mt_per_a(self) -> float:
        return (self.coils.x if self.axis == "x" else self.coils.y).gain_mt_per_a

    def describe(self, role: str, limits: Limits) -> Description:
        both = self.coils.describe("rotating_field", limits)
        return Description(both.maximum, both.slew_per_s, both.write_s, lag_s=both.lag_s)

    def resources(self) -> tuple[str, ...]:
        return self.coils.resources()

    def connect(self, role: str, wiring: Wiring) -> "OneCoilField":
        a_per_mt = np.eye(2)["xy".index(self.axis)] / self.gain_mt_per_a
        return OneCoilField(self.coils.connect("rotating_field", wiring), a_per_mt)


class OneCoilField:
    def __init__(self, coils: TwoCoils, a_per_mt: Floats) -> None:
        self._coils, self._a_per_mt = coils, a_per_mt

    def snapshot(self) -> Mapping[str, object]:
        return self._coils.snapshot()

    def switch_on(self) -> None:
        self._coils.switch_on()

    def make_safe(self) -> None:
        self._coils.make_safe()

    def set_field(self, field_mt: float) -> None:
        self._coils.move_to(field_mt * self._a_per_mt)

    def read_field(self) -> float:
        a_per_mt = self._a_per_mt
        return float(self._coils.measure_currents() @ a_per_mt / (a_per_mt @ a_per_mt))
