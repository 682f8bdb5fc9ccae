"""The one layer between every protocol and every device. It refuses, and never clamps."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from operator import index
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from labrc.arrays import Floats, Pixels
from labrc.bench.capabilities import GateReading, GateReadings, Pulses, Region, Rotation
from labrc.bench.devices import (
    CameraDevice,
    FieldDevice,
    GateDevice,
    Output,
    ReadoutDevice,
    RotatingFieldDevice,
)
from labrc.bench.limits import LIMIT_OF_ROLE
from labrc.bench.protocol_clock import ProtocolClock
from labrc.bench.setup import Setup
from labrc.bench.trips import Watch
from labrc.errors import LimitError

D = TypeVar("D")
T = TypeVar("T")

_LONGEST_EXPOSURE_S = 10.0


def check_levels(setup: Setup, role: str, name: str, values: ArrayLike) -> float:
    """Return the largest magnitude in `values`, or raise LimitError for the first one refused."""
    levels = np.asarray(values, dtype=float).ravel()
    limit, source = setup.bound(role)
    peak = float(np.abs(levels).max(initial=0.0))
    if peak <= limit:
        return peak
    if limit < 0:
        raise LimitError(f"the {role} cannot be driven: {source}")
    unit = "V" if role == "gate" else "mT"
    first = levels[~(np.abs(levels) <= limit)][0]
    if math.isnan(first):
        raise LimitError(f"{name} is NaN")
    raise LimitError(
        f"{name} = {first:.10g} {unit} is past the limit of {limit:g} {unit} ({source})"
    )


class Guarded(Generic[D]):
    """A device that is switched on at its first use, and whose readings are watched."""

    role: str

    def __init__(
        self,
        device: D,
        setup: Setup,
        clock: ProtocolClock,
        watch: Watch | None,
        switching: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._switching = switching
        # A simulated sample is always wired the right way round.
        self._sign = setup.sample.polarity if setup.rig.kind == "hardware" else 1
        self._device = device
        self._setup = setup
        self._clock = clock
        self._watch = watch
        self.description = setup.descriptions[self.role]
        self._limit = setup.bound(self.role)[0] if self.role in LIMIT_OF_ROLE else 0.0
        self.on = False
        self.level = self.peak = self.peak_slew = 0.0
        self.barred = ""
        """Why it may not leave zero for now."""

    def admit(self, levels: ArrayLike, times_s: Floats | None = None) -> None:
        """Check levels that are about to be sent, and note their peak."""
        if self.barred and np.any(levels):
            raise LimitError(self.barred)
        try:
            self.peak = max(self.peak, check_levels(self._setup, self.role, self.role, levels))
        except LimitError as error:
            time_s = self._clock.now()
            if times_s is not None:
                time_s = times_s[np.argmin(np.abs(levels) <= self._limit)]
            raise LimitError(f"at {time_s:.6g} s, {error}") from None

    def _admit_one(self, level: float) -> None:
        if self.on and self.peak <= abs(level) <= self._limit and not self.barred:
            self.peak = abs(level)
        else:
            self.admit(level)
            self.switch_on()

    def switch_on(self) -> None:
        self._clock.checkpoint()
        if not self.on:
            with self._switching():
                if isinstance(self._device, Output):
                    self._device.switch_on()
            self.on = True

    def _read(self, read: Callable[[], T]) -> T:
        self.switch_on()
        return self._watch.retried(self.role, read) if self._watch else read()


class GuardedGate(Guarded[GateDevice]):
    role = "gate"

    def set_voltage(self, volts: float) -> None:
        self._clock.checkpoint()
        volts = float(volts)
        # Whatever is within the peak so far is within the limit. NaN is within neither.
        if not (self.on and abs(volts) <= self.peak):
            self._admit_one(volts)
        self._device.set_voltage(self._sign * volts)
        self.level = volts

    def read_current(self) -> GateReading:
        reading = self._read(self._device.read_current)
        if self._watch:
            self._watch.gate(reading)
        return reading if self._sign == 1 else reading._replace(current_a=-reading.current_a)

    def play_pulses(self, pulses: Pulses) -> GateReadings:
        levels_v = np.array(pulses.levels_v, dtype=float)
        shortest_s = self.description.shortest_s
        if shortest_s == math.inf:
            raise LimitError("this rig's gate cannot time pulses itself")
        if levels_v.ndim != 1 or not len(levels_v):
            raise LimitError("pulses need a list of at least one level")
        if not 0 < pulses.width_s < pulses.period_s < math.inf or pulses.width_s < shortest_s:
            raise LimitError(
                f"a pulse of {pulses.width_s:g} s every {pulses.period_s:g} s cannot be played:"
                f" it must be shorter than its period, and last {shortest_s:g} s or more"
            )
        self.admit(levels_v, self._clock.now() + pulses.period_s * np.arange(len(levels_v)))
        self.switch_on()
        readings = self._device.play_pulses(replace(pulses, levels_v=self._sign * levels_v))
        self.level = 0.0
        if self._watch:
            for reading in zip(*readings, strict=True):
                self._watch.gate(GateReading(*reading))
        return readings._replace(current_a=self._sign * readings.current_a)

    def disconnect(self) -> None:
        """Leave the gate floating until it is next used."""
        self.switch_on()
        self._device.disconnect()
        self.on = False


class GuardedField(Guarded[FieldDevice]):
    role = "field"

    def set_field(self, field_mt: float) -> None:
        self._clock.checkpoint()
        field_mt = float(field_mt)
        if not (self.on and abs(field_mt) <= self.peak):
            self._admit_one(field_mt)
        self._device.set_field(field_mt)
        self.level = field_mt
        if self._watch:
            memory_s = self.description.lag_s + self.description.settle_s
            self._watch.field(self._clock.now(), field_mt, memory_s, self._device.read_field)

    def read_field(self) -> float:
        return self._read(self._device.read_field)


class GuardedRotatingField(Guarded[RotatingFieldDevice]):
    role = "rotating_field"

    def rotate(self, rotation: Rotation) -> Mapping[str, Floats]:
        amplitudes_mt = np.ascontiguousarray(rotation.amplitudes_mt, dtype=float)
        resets = np.asarray(rotation.resets, dtype=np.int64)
        if amplitudes_mt.ndim not in (1, 2) or not amplitudes_mt.size:
            raise LimitError("a rotation needs a list of at least one amplitude")
        if amplitudes_mt.ndim == 2 and not self.description.zones:
            raise LimitError("this rig cannot drive zones apart: that needs the simulator")
        if (weakest_mt := min(amplitudes_mt.min(), rotation.saturation_mt)) < 0:
            raise LimitError(f"an amplitude of {weakest_mt:g} mT is a phase jump, not a field")
        if not 0 < rotation.frequency_hz < math.inf:
            raise LimitError(f"a rotation at {rotation.frequency_hz:g} Hz cannot be played")
        if 0.25 / rotation.frequency_hz < self.description.shortest_s * (1 - 1e-9):
            fastest_hz = 0.25 / self.description.shortest_s
            raise LimitError(
                f"this rig turns at {fastest_hz:.3g} Hz at most, not {rotation.frequency_hz:g} Hz"
            )
        if index(rotation.quarter_turns) < 1 or rotation.sense not in (1, -1):
            raise LimitError("a rotation needs at least one quarter turn, and a sense of 1 or -1")
        if len(resets):
            if resets[0] < 0 or resets[-1] >= len(amplitudes_mt) or (np.diff(resets) <= 0).any():
                raise LimitError("resets must be indices of inputs, in rising order")
            self.admit(rotation.saturation_mt)
        peak_mt = float(amplitudes_mt.max())
        if not (self.on and peak_mt <= self.peak):
            self.admit(amplitudes_mt)
        rotation = replace(rotation, amplitudes_mt=amplitudes_mt, resets=resets)
        if (slew := rotation.slew_mt_per_s) > self.description.slew_per_s:
            raise LimitError(
                f"this rotation at {rotation.frequency_hz:g} Hz slews at {slew:.4g} mT/s,"
                f" past the rig's {self.description.slew_per_s:g} mT/s"
            )
        self.peak_slew = max(self.peak_slew, slew)
        self.switch_on()
        return self._device.rotate(rotation)


class GuardedCamera(Guarded[CameraDevice]):
    role = "camera"

    def check_region(self, region: Region) -> Region:
        x, y, width, height = map(index, region)
        rows, columns = self.description.shape
        if not (0 <= x < x + width <= columns and 0 <= y < y + height <= rows):
            raise LimitError(
                f"the region {[x, y, width, height]} is not within the {columns} x {rows} frame"
            )
        return Region(x, y, width, height)

    def snap(self, region: Region | None = None) -> Pixels:
        checked = None if region is None else self.check_region(region)
        pixels = self._read(lambda: self._device.snap(checked))
        if self._watch:
            self._watch.image(pixels, self.description.full_scale)
        return pixels

    def set_exposure(self, exposure_s: float) -> None:
        if not 0 < exposure_s <= _LONGEST_EXPOSURE_S:
            raise LimitError(f"an exposure must be above 0 and at most {_LONGEST_EXPOSURE_S:g} s")
        self._device.set_exposure(exposure_s)
        self.description = replace(self.description, exposure_s=exposure_s)


class GuardedReadout(Guarded[ReadoutDevice]):
    role = "readout"

    def read(self) -> Mapping[str, float]:
        return self._read(self._device.read)
