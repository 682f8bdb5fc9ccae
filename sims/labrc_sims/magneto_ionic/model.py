"""A Co/Ni film under GdOx, whose coercivity follows the oxygen that a gate moves."""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from labrc.arrays import Array, Pixels
from labrc.bench.capabilities import Region
from labrc.bench.limits import Limits
from labrc.bench.physics import SampleModel
from labrc.errors import InputError
from labrc_sims.magneto_ionic.ions import Ions, Kinetics, Oxygen
from labrc_sims.magneto_ionic.magnet import CLASSES, Singles, Sweep
from labrc_sims.magneto_ionic.microscope import Microscope, Moment, Optics

_TICK_S = 2.0
_SOFTEST_MT = 1e-6
_ORDINARY_HALL_PER_MT = 0.002


class MagnetoIonic(Optics, Kinetics, SampleModel):
    limits: ClassVar[Limits] = Limits(gate_v=20, gate_current_a=1e-6, field_mt=40)

    leakage_ohm: PositiveFloat = 2e9
    """The resistance of the gate oxide."""
    hall_v: float = 1e-3
    """The anomalous Hall voltage of the gated film at saturation."""
    hall_noise_v: NonNegativeFloat = 1e-5
    """The noise of one Hall reading."""

    def create(self, seed: int, state: Mapping[str, Array] | None = None) -> "MagnetoIonicPhysics":
        if state is None:
            return MagnetoIonicPhysics(self, seed, None, np.ones((2, CLASSES), np.float32))
        if not {"oxygen", "magnetisation"} <= state.keys():
            raise InputError("the run to start from did not simulate a magneto-ionic sample")
        oxygen = Oxygen(*state["oxygen"].tolist())
        return MagnetoIonicPhysics(self, seed, oxygen, state["magnetisation"].astype(np.float32))


class MagnetoIonicPhysics:
    """Its calls are plain arithmetic, as a run makes a million of them. Images come in batches."""

    def __init__(
        self, model: MagnetoIonic, seed: int, oxygen: Oxygen | None, magnetisation: Singles
    ) -> None:
        self._model = model
        self._ions = Ions(model, _TICK_S, oxygen)
        self._microscope = Microscope(model, seed)
        self._ungated_mt = max(Ions(model, _TICK_S).coercivity_mt, _SOFTEST_MT)
        self._gated_mt = max(self._ions.coercivity_mt, _SOFTEST_MT)
        self._current_a = self._field_mt = 0.0
        self._sweep = Sweep(1.0, magnetisation)
        self._gated_reach = self._ungated_reach = 0.0

    def set_gate(self, time_s: float, volts: float | None, limit_a: float) -> None:
        if time_s >= self._ions.next_tick_s:
            self._advance(time_s)
        # A floating gate discharges through its own leakage within a fraction of a second.
        volts = volts or 0.0
        self._current_a = volts / self._model.leakage_ohm
        if abs(self._current_a) >= limit_a:
            self._current_a = math.copysign(limit_a, volts)
            volts = self._current_a * self._model.leakage_ohm
        self._ions.apply(time_s, volts)

    def gate_current_a(self, time_s: float) -> float:
        return self._current_a

    def set_field(self, time_s: float, field_mt: float) -> None:
        if time_s >= self._ions.next_tick_s:
            self._advance(time_s)
        if field_mt * self._sweep.sign < 0:
            self._sweep = Sweep(-self._sweep.sign, self._magnetisation())
            self._gated_reach = self._ungated_reach = 0.0
        self._field_mt = field_mt
        self._push_domains()

    def expose(self, time_s: float) -> Moment:
        ions = self._ions
        if time_s >= ions.next_tick_s:
            self._advance(time_s)
        # The brightness glides from tick to tick, or a loop would show steps.
        oxygen = ions.oxygen
        to_go = (ions.next_tick_s - time_s) / _TICK_S
        oxide = oxygen.oxide + to_go * (ions.previous.oxide - oxygen.oxide)
        gated, ungated = self._gated_reach, self._ungated_reach
        return self._sweep, gated, ungated, time_s, self._field_mt, oxide, oxygen.store

    def develop(
        self, exposed: Sequence[Moment], exposure_s: float, shape: tuple[int, int], region: Region
    ) -> Pixels:
        return self._microscope.develop(exposed, exposure_s, shape, region)

    def image(
        self, time_s: float, exposure_s: float, shape: tuple[int, int], region: Region
    ) -> Pixels:
        image: Pixels = self.develop([self.expose(time_s)], exposure_s, shape, region)[0]
        return image

    def signals(self, time_s: float) -> Mapping[str, float]:
        self._advance(time_s)
        anomalous = float(self._magnetisation()[0].sum()) / CLASSES
        hall_v = self._model.hall_v * (anomalous + _ORDINARY_HALL_PER_MT * self._field_mt)
        return {"hall_v": hall_v + self._model.hall_noise_v * self._microscope.noise(time_s)}

    def state(self, time_s: float) -> Mapping[str, Array]:
        self._advance(time_s)
        return {"oxygen": np.array(self._ions.oxygen), "magnetisation": self._magnetisation()}

    def _advance(self, time_s: float) -> None:
        while time_s >= self._ions.next_tick_s:
            self._ions.tick()
            self._gated_mt = max(self._ions.coercivity_mt, _SOFTEST_MT)
            self._push_domains()

    def _push_domains(self) -> None:
        field_mt = abs(self._field_mt)
        if field_mt > self._gated_reach * self._gated_mt:
            self._gated_reach = field_mt / self._gated_mt
        if field_mt > self._ungated_reach * self._ungated_mt:
            self._ungated_reach = field_mt / self._ungated_mt

    def _magnetisation(self) -> Singles:
        reach = np.array([self._gated_reach, self._ungated_reach], np.float32)
        return self._sweep.magnetisation(reach)
