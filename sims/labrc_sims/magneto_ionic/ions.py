"""Where the gate moves the oxygen, and the coercivity that follows. The equations are our own."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, PositiveFloat

from labrc.arrays import Floats
from labrc.recipes.parameters import Parameters

_ROOM_K = 295.0
_BOLTZMANN_EV_PER_K = 8.617333e-5
_FILL_REFERENCE_V = 20.0
# Far past breakdown. It keeps sinh finite for any voltage that a source can give.
STEEPEST = 300.0


class Kinetics(Parameters):
    """Time constants are at 295 K.

    benchmarks/fit_histories.py fits the first ten values to the paper's Fig. 2. The polarisation
    and the traps are sized after its Fig. 4, and the oxide after its Fig. 3.
    """

    peak_mt: PositiveFloat = 9.518
    """The coercivity of a pristine device at its best oxidation, which is one half."""
    peak_width: PositiveFloat = 0.1264
    """The change of oxidation that lowers the coercivity to 1/e of its peak."""
    rest_oxidation: float = Field(default=0.4319, gt=0, lt=1)
    """The oxidation of the cobalt interface in a pristine device."""
    drive_s: PositiveFloat = 82_830.0
    """The time constant with which a gate of 1 V oxidises or reduces the interface."""
    relax_s: PositiveFloat = 34_330.0
    """The time constant with which the interface returns to rest."""
    fill_s: PositiveFloat = 535.9
    """The time constant with which -20 V draws oxygen sideways into the store."""
    fill_v: float = Field(default=2.238, ge=0.1)
    """That inflow grows as sinh(V / fill_v)."""
    drain_s: PositiveFloat = 13_400.0
    """The time constant with which a gate of +1 V empties the store."""
    store_s: PositiveFloat = 30_730.0
    """The time constant with which the store leaks away."""
    store_oxidation: NonNegativeFloat = 0.3981
    """How much a full store raises the oxidation at rest."""
    store_mt: NonNegativeFloat = 40.0
    """How much a full store raises the peak."""
    polarisation: NonNegativeFloat = 0.002
    """The oxidation that each volt adds by shifting ions within the oxide, while it is held."""
    polarisation_s: PositiveFloat = 300.0
    """The time constant with which that shift follows the gate."""
    trap_s: PositiveFloat = 400_000.0
    """The time constant with which a gate of +1 V traps oxygen for good."""
    trap_mt: NonNegativeFloat = 4.0
    """How much full traps raise the peak: the upward creep."""
    oxide_fill_s: PositiveFloat = 900.0
    """The time constant with which -1 V piles oxygen up in the oxide, which brightens it."""
    oxide_s: PositiveFloat = 1600.0
    """The time constant with which that pile spreads out again."""
    temperature_k: float = Field(default=_ROOM_K, ge=50, le=1000)
    """Every rate follows the Arrhenius law."""
    activation_ev: float = Field(default=0.6, ge=0, le=3)
    """The barrier to an oxygen hop."""


class Oxygen(NamedTuple):
    """The first four are fractions of their capacity."""

    interface: float
    store: float = 0.0
    trapped: float = 0.0
    oxide: float = 0.0
    polarised_v: float = 0.0
    """The gate voltage, as far as the ions within the oxide have followed it."""


def _settle(level: float, gain: float, rate: float) -> float:
    """The exact solution of d(level) = gain - rate level, over one tick."""
    return level + (level - gain / rate) * math.expm1(-rate) if rate else level


class Equations:
    """Plain arithmetic, so that a fit can pass arrays of ticks and a `settle` that chains them."""

    def __init__(self, kinetics: Kinetics, settle: Callable[[float, Any, Any], Any] = _settle):
        self._kinetics, self._settle = kinetics, settle
        warmth = 1 / _ROOM_K - 1 / kinetics.temperature_k
        self._pace = math.exp(kinetics.activation_ev / _BOLTZMANN_EV_PER_K * warmth)
        self._reference_inflow = math.sinh(_FILL_REFERENCE_V / kinetics.fill_v)

    def after(
        self, oxygen: Oxygen, positive_vs: Any, negative_vs: Any, inflow_s: Any, tick_s: Any
    ) -> Oxygen:
        """`inflow_s` integrates sinh(-V / fill_v) while the gate is negative."""
        k, pace, settle = self._kinetics, self._pace, self._settle
        up, down, wait = pace * positive_vs, pace * negative_vs, pace * tick_s
        fill = pace * inflow_s / self._reference_inflow / k.fill_s
        store = settle(oxygen.store, fill, fill + up / k.drain_s + wait / k.store_s)
        rest = k.rest_oxidation + k.store_oxidation * store
        rest = (rest + 1 - abs(rest - 1)) / 2  # At most 1.
        relax, trap, shift = wait / k.relax_s, up / k.trap_s, wait / k.polarisation_s
        piling, swing = down / k.oxide_fill_s, up + down
        return Oxygen(
            settle(oxygen.interface, up / k.drive_s + relax * rest, swing / k.drive_s + relax),
            store,
            settle(oxygen.trapped, trap, trap),
            settle(oxygen.oxide, piling, swing / k.oxide_fill_s + wait / k.oxide_s),
            settle(oxygen.polarised_v, (up - down) / k.polarisation_s, shift),
        )

    def coercivity_mt(self, oxygen: Oxygen) -> Any:
        k, (interface, store, trapped, _, polarised_v) = self._kinetics, oxygen
        peak_mt = k.peak_mt + k.store_mt * store + k.trap_mt * trapped
        off_peak = (interface + k.polarisation * polarised_v - 0.5) / k.peak_width
        return peak_mt * math.e ** (-off_peak * off_peak)


class Ions:
    """Integrates on a fixed grid of ticks, so that the result cannot depend on when it is read.

    Between ticks it only adds up the drive, so a pulse counts in full however short it is.
    """

    def __init__(self, kinetics: Kinetics, tick_s: float, start: Oxygen | None = None) -> None:
        self.oxygen = self.previous = start or Oxygen(kinetics.rest_oxidation)
        self.tick_s = self.next_tick_s = tick_s
        self._kinetics = kinetics
        self._equations = Equations(kinetics)
        self._ticks = 1
        self._volts = self._since_s = 0.0
        self._positive_vs = self._negative_vs = self._inflow_s = 0.0

    @property
    def coercivity_mt(self) -> float:
        return float(self._equations.coercivity_mt(self.oxygen))

    def apply(self, time_s: float, volts: float) -> None:
        """Change the gate at a time no later than the next tick."""
        held_s, held_v = time_s - self._since_s, self._volts
        self._volts = volts
        if held_s <= 0:
            return
        self._since_s = time_s
        if held_v >= 0:
            self._positive_vs += held_v * held_s
        else:
            self._negative_vs -= held_v * held_s
            steepness = -held_v / self._kinetics.fill_v
            self._inflow_s += math.sinh(steepness if steepness < STEEPEST else STEEPEST) * held_s

    def tick(self) -> None:
        self.apply(self.next_tick_s, self._volts)
        self.previous = self.oxygen
        self.oxygen = self._equations.after(
            self.oxygen, self._positive_vs, self._negative_vs, self._inflow_s, self.tick_s
        )
        self._positive_vs = self._negative_vs = self._inflow_s = 0.0
        self._ticks += 1
        self.next_tick_s = self._ticks * self.tick_s


def coercivity_course(
    kinetics: Kinetics,
    gate_time_s: ArrayLike,
    gate_v: ArrayLike,
    time_s: ArrayLike,
    *,
    start: Oxygen | None = None,
    tick_s: float = 30.0,
) -> Floats:
    """The coercivity in mT at `time_s`, of a device that is pristine at 0 s or is in `start`.

    Each `gate_v` holds from its time until the next, and the gate is at 0 V before the first.
    """
    ions = Ions(kinetics, tick_s, start)
    at_s, levels_v = np.asarray(gate_time_s, float), np.asarray(gate_v, float)
    wanted_s = np.asarray(time_s, float)
    ticks_s = tick_s * np.arange(math.ceil(wanted_s.max(initial=0.0) / tick_s) + 1)
    changes = np.flatnonzero(np.diff(levels_v, prepend=0.0))
    edges = np.searchsorted(at_s[changes], ticks_s[1:]).tolist()
    events = list(zip(at_s[changes].tolist(), levels_v[changes].tolist(), strict=True))
    course_mt = [ions.coercivity_mt]
    for first, last in zip([0, *edges], edges, strict=False):
        for event in events[first:last]:
            ions.apply(*event)
        ions.tick()
        course_mt.append(ions.coercivity_mt)
    return np.asarray(np.interp(wanted_s, ticks_s, course_mt))
