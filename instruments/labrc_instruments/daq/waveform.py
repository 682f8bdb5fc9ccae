"""The output voltages of one rotation, sample by sample."""

import math

import numpy as np

from labrc.arrays import Floats
from labrc_instruments.coils.calibration import CoilPair
from labrc_instruments.coils.path import STEPS_PER_TURN, FieldPath

# Both keep the circle smooth. At 5 Hz they give 640 samples a second, which divides NI's timebases.
_LEAST_SAMPLES_PER_STEP = 8
_LEAST_RATE_HZ = 640.0


class Waveform:
    """It rises from no current at the slew, follows the path, and falls to exactly none."""

    def __init__(
        self, path: FieldPath, frequency_hz: float, pair: CoilPair, slew_mt_per_s: float
    ) -> None:
        self._path, self._pair = path, pair
        step_hz = STEPS_PER_TURN * frequency_hz
        self._per_step = max(_LEAST_SAMPLES_PER_STEP, math.ceil(_LEAST_RATE_HZ / step_hz))
        self.rate_hz = step_hz * self._per_step
        ends_a = pair.currents_a(path.fields_mt(np.array([0.0, path.steps])))
        self._rise, self._fall = (
            max(1, math.ceil(pair.distance_mt(np.zeros(2), end_a) / slew_mt_per_s * self.rate_hz))
            for end_a in ends_a.T
        )
        self.length = self._rise + path.steps * self._per_step + self._fall
        self.read_at = self._rise + path.read_at * self._per_step
        """The input sample for each reading. It is taken as the output sample before it ends."""

    def currents_a(self, start: int, stop: int) -> Floats:
        """Samples `start` to `stop`, with the shape (2, samples)."""
        done = np.arange(start, stop) + 1
        steps = np.clip((done - self._rise) / self._per_step, 0, self._path.steps)
        envelope = np.minimum(np.minimum(done / self._rise, (self.length - done) / self._fall), 1)
        currents: Floats = self._pair.currents_a(self._path.fields_mt(steps)) * envelope
        return currents
