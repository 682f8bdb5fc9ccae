"""RingSim: interconnected magnetic nanorings, whose domain walls follow a rotating field."""

from collections.abc import Mapping
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from labrc.arrays import Array, Floats
from labrc.bench.limits import Limits
from labrc.bench.physics import RotatedPhysics, SampleModel

_BOLTZMANN_EV_PER_K = 8.617333e-5


class Preset(NamedTuple):
    attempt_s: float
    temperature_k: float
    facing_factor: float
    """Scales the barrier for two walls that face each other across a junction."""


PRESETS = {"fitted": Preset(4e-12, 298.0, 1.0), "printed": Preset(1e-9, 293.0, 0.75)}


class RingSim(SampleModel):
    """The model of Vidamour et al., with the rules that docs/ringsim.md spells out."""

    limits: ClassVar[Limits] = Limits(rotating_field_mt=50.0)

    rows: int = Field(default=25, ge=1, le=1000)
    """Rings along y."""
    columns: int = Field(default=25, ge=1, le=1000)
    """Rings along x."""
    preset: Literal["fitted", "printed"] = "fitted"
    """`fitted` follows the authors' program and figures; `printed` follows their paper's text."""
    h0_mt: float = Field(default=14.25, ge=0.01, le=1e4)
    """The mean field that frees a wall from a junction at 0 K."""
    h0_spread_mt: float = Field(default=1.25, ge=0, le=1e4)
    """The standard deviation of that field between junctions."""
    e0_ev: float = Field(default=1.05, gt=0, le=1e3)
    """A junction's barrier at zero field."""
    alpha: float = Field(default=1.1, gt=0, le=10)
    """The exponent with which the field lowers the barrier."""
    temperature_k: float | None = Field(default=None, ge=1e-3, le=1e4)
    """By default the preset's: 298 K if fitted, 293 K if printed."""

    @property
    def saturating_mt(self) -> float:
        """A field this strong leaves every ring an onion along it, whatever it was before."""
        return self.h0_mt + 3 * self.h0_spread_mt

    def chance_of_leaving(self, drive: Floats, dwell_s: float, facing: bool) -> Floats:
        """That a wall leaves a junction within `dwell_s`. `drive` is H sin(lag) / H0."""
        preset = PRESETS[self.preset]
        barrier_ev = self.e0_ev * np.maximum(1 - drive, 0) ** self.alpha
        if facing:
            barrier_ev *= preset.facing_factor
        thermal_ev = _BOLTZMANN_EV_PER_K * (self.temperature_k or preset.temperature_k)
        return -np.expm1(-dwell_s / preset.attempt_s * np.exp(-barrier_ev / thermal_ev))

    def create(self, seed: int, state: Mapping[str, Array] | None = None) -> RotatedPhysics:
        from labrc_sims.rings.array import RingArray  # numba is slow to import

        return RingArray(self, seed, state)
