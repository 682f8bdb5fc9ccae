"""A swept field from one coil on a Kepco BOP supply with the BIT 4886 card."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from labrc.bench.devices import Description, ramp
from labrc.bench.limits import Limits
from labrc.bench.rig import Wiring
from labrc_instruments.coils.calibration import CoilCurve, SweptCoil
from labrc_instruments.kepco.supply import READ_BACK_LAG_S, KepcoSettings, Supply, SupplySettings


class KepcoBop(KepcoSettings, SweptCoil, SupplySettings):
    roles: ClassVar[tuple[str, ...]] = ("field",)

    slew_mt_per_s: PositiveFloat
    """The field's highest speed."""

    @model_validator(mode="after")
    def _check_voltage(self) -> Self:
        self.check_voltage(self.slew_mt_per_s / np.abs(CoilCurve(self).slopes_mt_per_a).min())
        return self

    def describe(self, role: str, limits: Limits) -> Description:
        return Description(
            maximum=CoilCurve(self).maximum_mt,
            slew_per_s=self.slew_mt_per_s,
            write_s=self.write_s,
            settle_s=self.settle_s,
            read_s=self.read_s,
            lag_s=READ_BACK_LAG_S,
        )

    def resources(self) -> tuple[str, ...]:
        return (self.address,)

    def connect(self, role: str, wiring: Wiring) -> "KepcoField":
        return KepcoField(self, wiring)


class KepcoField:
    def __init__(self, settings: KepcoBop, wiring: Wiring) -> None:
        self._supply = Supply(settings, settings, wiring)
        self._curve = CoilCurve(settings)
        self._timing = settings.describe("field", wiring.limits)
        self._ramp_step_s = settings.ramp_step_s
        self._clock = wiring.clock
        self._slew_a_per_s = settings.slew_mt_per_s / np.abs(self._curve.slopes_mt_per_a).max()
        self._field_mt = self._curve.field_mt(0.0)

    def snapshot(self) -> Mapping[str, object]:
        return self._supply.snapshot()

    def switch_on(self) -> None:
        self._supply.switch_on(self._slew_a_per_s)
        self._field_mt = self._curve.field_mt(0.0)

    def make_safe(self) -> None:
        self._supply.make_safe(self._slew_a_per_s)

    def set_field(self, field_mt: float) -> None:
        self._curve.current_a(field_mt)  # Refuse before the ramp, not at its end.
        clock, timing = self._clock, self._timing
        promised_s = clock.now() + timing.move_s(field_mt - self._field_mt)
        ramp(self._send, self._field_mt, field_mt, timing.slew_per_s, clock, self._ramp_step_s)
        clock.wait_until(max(promised_s, clock.now() + timing.settle_s))

    def read_field(self) -> float:
        return self._curve.field_mt(self._supply.measure_current())

    def _send(self, field_mt: float) -> None:
        self._supply.set_current(self._curve.current_a(field_mt))
        self._field_mt = field_mt
