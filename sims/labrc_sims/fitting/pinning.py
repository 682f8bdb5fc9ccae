"""The three traits of a junction's pinning through which RingSim's four parameters act.

A wall leaves once the barrier falls to kT ln(attempts in a step). An equilibrium curve shows the
field at which that happens, how sharply, and how it varies between junctions, and hardly anything
else. Slopes are taken along these traits, in long steps. Taken along the parameters, their noise
would pass for information about the fourth direction.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.constants import Boltzmann, electron_volt

from labrc.arrays import Floats
from labrc.twin.solver import jacobian
from labrc_sims.rings.model import PRESETS, RingSim

_PARAMETERS = ("h0_mt", "h0_spread_mt", "e0_ev", "alpha")


class Traits(NamedTuple):
    depinning_mt: float
    """The field at which the mean junction lets a wall go within about one step."""
    thermal_width: float
    """The share of that field that makes leaving e times as likely."""
    relative_spread: float
    """The standard deviation of that field between junctions, as a share of it."""


# Of each trait's logarithm: enough to move the curve by several times its noise.
_STEPS = Traits(0.03, 0.4, 0.4)


class Pinning:
    def __init__(self, model: RingSim, frequency_hz: float) -> None:
        preset = PRESETS[model.preset]
        self._log_attempts = max(-math.log(16 * frequency_hz * preset.attempt_s), 1.0)
        kt_ev = Boltzmann / electron_volt * (model.temperature_k or preset.temperature_k)
        self.thermal_ev = kt_ev * self._log_attempts
        """The barrier that heat alone overcomes."""

    def traits(self, model: RingSim) -> Traits:
        by_heat = min((self.thermal_ev / model.e0_ev) ** (1 / model.alpha), 0.99)
        return Traits(
            model.h0_mt * (1 - by_heat),
            by_heat / (1 - by_heat) / model.alpha / self._log_attempts,
            model.h0_spread_mt / model.h0_mt,
        )

    def stretched(self, model: RingSim, scale: float, keep_h0: bool) -> dict[str, float]:
        """Values that move the curve to `scale` times the field."""
        if not keep_h0:
            return {"h0_mt": scale * model.h0_mt, "h0_spread_mt": scale * model.h0_spread_mt}
        by_heat = max(1 - scale * self.traits(model).depinning_mt / model.h0_mt, 0.05)
        return {"e0_ev": self.thermal_ev / by_heat**model.alpha}

    def slopes(self, model: RingSim, simulate: Callable[[RingSim], Floats]) -> dict[str, Floats]:
        """Of what `simulate` gives, by the logarithm of each parameter."""
        traits = np.array(self.traits(model))
        by_trait = []
        for move in np.diag(_STEPS):
            up, down = (self._with(model, Traits(*traits * np.exp(m))) for m in (move, -move))
            by_trait.append((simulate(up) - simulate(down)) / (2 * move.sum()))

        def log_traits(logs: Floats) -> Floats:
            factors = zip(_PARAMETERS, np.exp(logs), strict=True)
            moved = model.model_copy(update={name: getattr(model, name) * f for name, f in factors})
            return np.log(np.maximum(self.traits(moved), 1e-300))

        slopes = jacobian(log_traits, np.zeros(len(_PARAMETERS))).T @ by_trait
        return dict(zip(_PARAMETERS, slopes, strict=True))

    def _with(self, model: RingSim, traits: Traits) -> RingSim:
        """The model with these traits, and the same alpha."""
        odds = traits.thermal_width * model.alpha * self._log_attempts
        h0_mt = traits.depinning_mt * (1 + odds)
        return model.model_copy(
            update={
                "h0_mt": h0_mt,
                "h0_spread_mt": traits.relative_spread * h0_mt,
                "e0_ev": self.thermal_ev * (1 + 1 / odds) ** model.alpha,
            }
        )
