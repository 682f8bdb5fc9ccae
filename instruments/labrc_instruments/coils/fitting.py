"""A coil's calibration from a sweep of its current, out and back, against a field probe."""

from dataclasses import dataclass

import numpy as np

from labrc.arrays import Floats

# A straight line will do if it is nowhere further off than this share of the largest field.
_STRAIGHT = 0.005
_REPEATABLE = 0.1
_SIGNIFICANT = 5.0


@dataclass(frozen=True)
class CoilFit:
    gain_mt_per_a: float
    gain_error_mt_per_a: float
    """The standard error."""
    offset_mt: float
    bend_mt: float
    """The largest distance of `table` from the straight line."""
    repeatability_mt: float
    """The largest distance of a reading from `table`: hysteresis, drift and noise."""
    table: list[tuple[float, float]]
    """The mean field at each current, less any that noise put out of order."""

    @property
    def responds(self) -> bool:
        """Whether the probe followed the current at all."""
        clear = abs(self.gain_mt_per_a) > _SIGNIFICANT * self.gain_error_mt_per_a
        return clear and self._reach_mt > 0

    @property
    def repeats(self) -> bool:
        """Whether a current gives one field, near enough, on the way out and the way back."""
        return self.repeatability_mt <= _REPEATABLE * self._reach_mt

    @property
    def is_straight(self) -> bool:
        return self.bend_mt <= max(_STRAIGHT * self._reach_mt, 2 * self.repeatability_mt)

    @property
    def _reach_mt(self) -> float:
        return abs(self.table[-1][1] - self.table[0][1]) / 2


def fit_coil(currents_a: Floats, fields_mt: Floats) -> CoilFit:
    (gain, offset), covariance = np.polyfit(currents_a, fields_mt, 1, cov=True)
    levels_a, level_of = np.unique(currents_a, return_inverse=True)
    means_mt = np.bincount(level_of, fields_mt) / np.bincount(level_of)
    rising_mt = np.copysign(1, gain) * means_mt
    in_order = np.append(True, rising_mt[1:] > np.maximum.accumulate(rising_mt)[:-1])
    return CoilFit(
        float(gain),
        float(np.sqrt(covariance[0, 0])),
        float(offset),
        float(np.abs(means_mt - (gain * levels_a + offset)).max()),
        float(np.abs(fields_mt - means_mt[level_of]).max()),
        list(zip(levels_a[in_order].tolist(), means_mt[in_order].tolist(), strict=True)),
    )
