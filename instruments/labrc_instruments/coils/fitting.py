"""A coil's calibration from a sweep of its current, out and back, against a field probe."""

from dataclasses import dataclass

import numpy as np

from labrc.arrays import Floats

# A straight line will do if it is nowhere further off than this share of the largest field.
_STRAIGHT = 0.005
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
    """The mean field at each current."""

    @property
    def responds(self) -> bool:
        """Whether the probe followed the current at all."""
        span_mt = np.ptp([field_mt for _, field_mt in self.table])
        clear = abs(self.gain_mt_per_a) > _SIGNIFICANT * self.gain_error_mt_per_a
        return bool(span_mt and clear)

    @property
    def is_straight(self) -> bool:
        peak_mt = max(abs(field_mt) for _, field_mt in self.table)
        return self.bend_mt <= max(_STRAIGHT * peak_mt, 2 * self.repeatability_mt)


def fit_coil(currents_a: Floats, fields_mt: Floats) -> CoilFit:
    (gain, offset), covariance = np.polyfit(currents_a, fields_mt, 1, cov=True)
    levels_a, level_of = np.unique(currents_a, return_inverse=True)
    means_mt = np.bincount(level_of, fields_mt) / np.bincount(level_of)
    return CoilFit(
        float(gain),
        float(np.sqrt(covariance[0, 0])),
        float(offset),
        float(np.abs(means_mt - (gain * levels_a + offset)).max()),
        float(np.abs(fields_mt - means_mt[level_of]).max()),
        list(zip(levels_a.tolist(), means_mt.tolist(), strict=True)),
    )
