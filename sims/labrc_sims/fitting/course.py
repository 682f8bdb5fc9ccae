"""The coercivity under one gate history, worked out for all ticks at once."""

from functools import lru_cache

import numpy as np
from scipy.linalg.blas import dtbsv
from scipy.sparse import csr_array

from labrc.arrays import Floats
from labrc_sims.magneto_ionic.ions import STEEPEST, Equations, Kinetics, Oxygen

_TICK_S = 30.0
# Between two readings. The first follows a quick sample, and the second bounds a long wait's cost.
_FEWEST_TICKS, _MOST_TICKS = 2, 200


class Course:
    """Each `gate_v` holds from its time until the next, and the gate is at 0 V before the first.

    Both kinds of time must not fall.
    """

    def __init__(self, gate_time_s: Floats, gate_v: Floats, time_s: Floats) -> None:
        knots_s = np.unique(np.r_[np.r_[gate_time_s[:1], time_s[0]].min() - 1.0, time_s])
        counts = np.clip(np.ceil(np.diff(knots_s) / _TICK_S), _FEWEST_TICKS, _MOST_TICKS)
        ends = np.r_[0, counts.cumsum()].astype(np.int64)
        edges_s = np.interp(np.arange(ends[-1] + 1), ends, knots_s)
        self._ticks_s = np.diff(edges_s)
        self._read = ends[knots_s.searchsorted(time_s)] - 1

        # How long each tick spends at each voltage, so that a pulse counts however short it is.
        cuts_s = np.union1d(edges_s, gate_time_s[gate_time_s < edges_s[-1]])
        volts = np.r_[0.0, gate_v][gate_time_s.searchsorted(cuts_s[:-1], "right")]
        levels_v, level = np.unique(volts.round(3), return_inverse=True)
        tick = edges_s.searchsorted(cuts_s[:-1], "right") - 1
        self._held_s = csr_array((np.diff(cuts_s), (tick, level)), (ends[-1], len(levels_v)))
        self._negative_v = np.maximum(-levels_v, 0)
        self._positive_vs = self._held_s @ np.maximum(levels_v, 0)
        self._negative_vs = self._held_s @ self._negative_v
        self._inflow_s = lru_cache(maxsize=2)(self._integrate_inflow)

    def coercivity_mt(self, kinetics: Kinetics, start: Oxygen) -> Floats:
        equations, inflow_s = Equations(kinetics, _chain), self._inflow_s(kinetics.fill_v)
        ticks = equations.after(
            start, self._positive_vs, self._negative_vs, inflow_s, self._ticks_s
        )
        read = Oxygen._make(np.take(levels, self._read) for levels in ticks)
        return np.asarray(equations.coercivity_mt(read))

    def _integrate_inflow(self, fill_v: float) -> Floats:
        return np.asarray(self._held_s @ np.sinh(np.minimum(self._negative_v / fill_v, STEEPEST)))


def _chain(level: float, gain: Floats, rate: Floats) -> Floats:
    """The level after each tick of d(level) = gain - rate level: a bidiagonal system."""
    rate = np.maximum(rate, 1e-300)
    lost = -np.expm1(-rate)
    added = gain / rate * lost
    added[0] += level * (1 - lost[0])
    bands = np.empty((2, len(rate)), order="F")
    bands[1, :-1] = lost[1:] - 1
    return np.asarray(dtbsv(1, bands, added, lower=1, diag=1, overwrite_x=1))
