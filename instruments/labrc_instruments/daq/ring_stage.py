"""What is wired to the emulated DAQ device: two amplifiers and coils, a sample and its sensors."""

import math

import numpy as np

from labrc.arrays import Floats, Ints
from labrc.bench.physics import RotatedPhysics
from labrc_instruments.coils.path import polar
from labrc_instruments.coils.rotating import OutputScale

AMPLIFIER_A_PER_V = 2.0
GAIN_MT_PER_A = 5.0
SENSORS = {
    "dwp": OutputScale(raw="amr_v", zero=0.2, one=0.7),
    "mx": OutputScale(raw="gmr_x_v", one=0.5),
    "my": OutputScale(raw="gmr_y_v", one=0.5),
}
"""What is wired to the inputs, from ai0 on."""

_LAG_S = 0.0005
"""The coils' L/R."""
# The model sees a step whole, so the stage looks this many samples ahead for its end.
_LOOK_AHEAD = 256
# Larger than any field, so that alignment outranks amplitude.
_RANK_MT = 1e4


class RingStage:
    """The model knows 16 directions: each stay of the field within one is a step."""

    def __init__(self, physics: RotatedPhysics) -> None:
        self.mt_per_a: Floats = GAIN_MT_PER_A * np.eye(2)
        """The coils' true calibration, with `offset_mt`."""
        self.offset_mt = np.zeros(2)
        self._physics = physics
        self._volts = np.zeros((2, 1))
        """The coils' currents in volts of programming, as far as the model has been taken."""
        self._sensed = self._apply(np.zeros(1), np.zeros(1, np.int64), 1.0)
        self.sensors_v: Floats = self._sensed[:, 0]
        self._sensed = self._sensed[:, :0]

    def fields_mt(self, volts: Floats) -> Floats:
        """The steady field for output voltages of the shape (2, points)."""
        fields: Floats = self.mt_per_a @ volts * AMPLIFIER_A_PER_V + self.offset_mt[:, None]
        return fields

    def hold(self, volts: Floats, duration_s: float) -> None:
        """A steady output, which also ends any waveform."""
        self._volts, self._sensed = volts[:, None], self._sensed[:, :0]
        amplitudes, directions, _ = polar(self.fields_mt(self._volts))
        if duration_s > 0 and amplitudes.any():
            self.sensors_v = self._apply(amplitudes, directions, duration_s)[:, 0]

    def play(self, volts: Floats, count: int, rate_hz: float) -> Floats:
        """Play the first `count` samples of `volts`, and give the sensors' volts after each."""
        ahead = self._sensed.shape[1]
        if ahead < count:
            fresh = self._step(volts[:, ahead : count + _LOOK_AHEAD], count - ahead, rate_hz)
            self._sensed = np.hstack([self._sensed, fresh])
        sensed, self._sensed = self._sensed[:, :count], self._sensed[:, count:]
        self.sensors_v = sensed[:, -1]
        return sensed

    def _step(self, volts: Floats, count: int, rate_hz: float) -> Floats:
        """Apply every step that begins within the first `count` samples."""
        lagged = self._lag(volts, rate_hz)
        amplitudes, directions, astray = polar(self.fields_mt(lagged))
        edges = np.flatnonzero(np.diff(directions, prepend=-1, append=-1))
        edges = edges[: edges.searchsorted(count) + 1]
        starts, lengths = edges[:-1], np.diff(edges)
        self._volts = lagged[:, edges[-1] - 1 : edges[-1]]
        # A step's amplitude is the largest that the field has as it passes that very direction.
        ranked = amplitudes - _RANK_MT * np.rint(8 * astray)
        step_mt = np.maximum.reduceat(ranked[: edges[-1]], starts) % _RANK_MT
        sensed = self._apply(step_mt, directions[starts], float(np.median(lengths)) / rate_hz)
        return np.repeat(sensed, lengths, axis=1)

    def _lag(self, volts: Floats, rate_hz: float) -> Floats:
        kept = math.exp(-1 / (rate_hz * _LAG_S))
        kernel = (1 - kept) * kept ** np.arange(math.ceil(25 * rate_hz * _LAG_S))
        changes = [np.convolve(row, kernel)[: len(row)] for row in volts - self._volts]
        lagged: Floats = self._volts + changes
        return lagged

    def _apply(self, amplitudes_mt: Floats, directions: Ints, dwell_s: float) -> Floats:
        outputs = self._physics.apply(amplitudes_mt, directions, dwell_s)
        return np.array(
            [to.zero + (to.one - to.zero) * outputs[name] for name, to in SENSORS.items()]
        )
