"""Where the field points at each moment of a rotation. Time is in steps, 16 to a turn."""

import numpy as np
from numpy.typing import NDArray

from labrc.arrays import Floats, Ints
from labrc.bench.capabilities import Rotation

STEPS_PER_TURN = 16
PLUS_Y = 4
# A reset goes straight to saturation along +y, holds, and falls straight to the next amplitude.
# These steps of its turn keep both moves slower than a saturating field that rotates.
_SATURATED_FROM, _SATURATED_TO = 6, 13


class FieldPath:
    """Any stretch can be had on its own, so a long rotation is never in memory as a whole."""

    def __init__(self, rotation: Rotation, direction: int) -> None:
        """`direction` is where the field stood, in steps anticlockwise from +x."""
        self._rotation = rotation
        self._steps_each = rotation.quarter_turns * STEPS_PER_TURN // 4
        inputs = np.arange(len(rotation.amplitudes_mt))
        self._reset = np.isin(inputs, rotation.resets)
        self.read_at = np.cumsum(self._steps_each + STEPS_PER_TURN * self._reset)
        """The step at which each input ends."""
        since_reset = inputs - np.maximum.accumulate(inputs * self._reset)
        origin = np.where(np.logical_or.accumulate(self._reset), PLUS_Y, direction)
        turned = rotation.sense * self._steps_each * (since_reset + 1)
        # Where the field points before each input and its reset, and after the last.
        self._stood = np.append(direction, (origin + turned) % STEPS_PER_TURN)

    @property
    def steps(self) -> int:
        return int(self.read_at[-1])

    @property
    def final_direction(self) -> int:
        return int(self._stood[-1])

    def fields_mt(self, steps: Floats) -> Floats:
        """The x and y fields, shape (2, points), at any times from 0 to `self.steps`."""
        rotation = self._rotation
        index = self.read_at.searchsorted(steps)
        reset, amplitude = self._reset[index], rotation.amplitudes_mt[index]
        previous = rotation.amplitudes_mt[np.maximum(index - 1, 0)]
        into = steps - (self.read_at[index] - self._steps_each)

        radius = np.where(reset, amplitude, previous + (amplitude - previous) * np.minimum(into, 1))
        direction = np.where(reset, PLUS_Y, self._stood[index]) + rotation.sense * into
        turning = radius * _unit(direction)

        rise = np.interp(into + STEPS_PER_TURN, [0, _SATURATED_FROM], [0, 1])
        fall = np.interp(into + STEPS_PER_TURN, [_SATURATED_TO, STEPS_PER_TURN], [0, 1])
        resetting = (1 - rise) * previous * _unit(self._stood[index]) + 1j * (
            (rise - fall) * rotation.saturation_mt + fall * amplitude
        )
        field = np.where(reset & (into < 0), resetting, turning)
        return np.array([field.real, field.imag])


def polar(fields_mt: Floats) -> tuple[Floats, Ints, Floats]:
    """Each field's amplitude, its nearest direction, and how many steps it is from that."""
    steps = np.arctan2(fields_mt[1], fields_mt[0]) * STEPS_PER_TURN / (2 * np.pi)
    nearest = np.rint(steps)
    return np.hypot(*fields_mt), nearest.astype(np.int64) % STEPS_PER_TURN, np.abs(steps - nearest)


def _unit(direction: Floats) -> NDArray[np.complex128]:
    unit: NDArray[np.complex128] = np.exp(2j * np.pi / STEPS_PER_TURN * direction)
    return unit
