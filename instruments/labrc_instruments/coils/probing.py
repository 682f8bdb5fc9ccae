"""The run behind `labrc calibrate`: one coil is swept, and a field probe is read."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, SerializeAsAny

from labrc.arrays import Floats
from labrc.bench.capabilities import Readout, SweptField
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.bench.limits import Limits
from labrc.bench.rig import Driver, Wiring
from labrc.recipes.parameters import Drives, Parameters
from labrc.recipes.protocol import Recorder, protocol
from labrc_instruments.coils.rotating import RotatingCoils, TwoCoils

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from labrc.store.run import Run

# The first step is this share of the others, since nothing is known of the coil yet.
_FIRST_STEP = 0.1


class Probing(Parameters):
    field_mt: Annotated[PositiveFloat, Drives("field")]
    """The largest field to ask for, by the rig's present calibration."""
    limit_mt: PositiveFloat
    """The sweep turns back short of a field that the probe would read as more than this."""
    probe: str
    """Which of the readout's values is the probe's."""
    probe_scale: float
    """The field in mT for a reading of 1."""
    steps: int = Field(10, ge=4, le=1000)
    """From zero to `field_mt`."""
    wait_s: NonNegativeFloat = Field(0.3, le=3600)
    """For the probe to settle."""


def _draw(run: "Run", figure: "Figure") -> None:
    asked_mt, probe_mt = run["probe"]["field_mt"], run["probe"]["probe_mt"]
    curve, residuals = figure.subplots(1, 2)
    curve.plot(asked_mt, probe_mt, ".-")
    if len(set(asked_mt[read := np.isfinite(probe_mt)])) > 1:
        line = np.polyfit(asked_mt[read], probe_mt[read], 1)
        residuals.plot(asked_mt, probe_mt - np.polyval(line, asked_mt), ".-")
    curve.set(xlabel="Field asked for (mT)", ylabel="Probe (mT)")
    residuals.set(xlabel="Field asked for (mT)", ylabel="Probe less a straight line (mT)")


@protocol(figure=_draw)
def calibration(
    settings: Probing, field: SweptField, readout: Readout, clock: Clock, recorder: Recorder
) -> None:
    """Sweep out from zero to both signs and back. The present calibration may be far off."""

    def measure(asked_mt: float) -> float:
        field.set_field(asked_mt)
        clock.sleep(settings.wait_s)
        probe_mt = readout.read()[settings.probe] * settings.probe_scale
        recorder.add("probe", field_mt=asked_mt, probe_mt=probe_mt)
        return probe_mt

    outward_mt = np.append(_FIRST_STEP, np.arange(settings.steps) + 1) / settings.steps
    at_zero_mt = measure(0.0)
    for sign in (1, -1):
        visited_mt, mt_per_asked = [0.0], 0.0
        for asked_mt in (sign * settings.field_mt * outward_mt).tolist():
            # A probe that is out of its range gives NaN, which turns the sweep back as well.
            if not abs(at_zero_mt + mt_per_asked * asked_mt) <= settings.limit_mt:
                break
            mt_per_asked = (measure(asked_mt) - at_zero_mt) / asked_mt
            visited_mt.append(asked_mt)
        for asked_mt in reversed(visited_mt[:-1]):
            at_zero_mt = measure(asked_mt)


class OneCoil(Driver):
    """One coil of a rotating field as a swept field, with no current in the other."""

    roles: ClassVar[tuple[str, ...]] = ("field",)

    coils: SerializeAsAny[RotatingCoils]
    axis: Literal["x", "y"]

    def current_a(self, field_mt: float) -> float:
        return field_mt / (self.coils.x if self.axis == "x" else self.coils.y).gain_mt_per_a

    def describe(self, role: str, limits: Limits) -> Description:
        both = self.coils.describe("rotating_field", limits)
        return Description(both.maximum, both.slew_per_s, both.write_s, lag_s=both.lag_s)

    def resources(self) -> tuple[str, ...]:
        return self.coils.resources()

    def connect(self, role: str, wiring: Wiring) -> "OneCoilField":
        a_per_mt = np.eye(2)["xy".index(self.axis)] * self.current_a(1.0)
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
