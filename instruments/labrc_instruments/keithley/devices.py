"""A channel of the 2636B as the gate, or as a readout."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from labrc.bench.capabilities import GateReading, GateReadings, Pulses
from labrc.bench.clock import Clock
from labrc.bench.devices import Description, ramp
from labrc.errors import InstrumentError, LimitError
from labrc_instruments.keithley import pulses as pulse_trains
from labrc_instruments.keithley.meter import Smu, assignments
from labrc_instruments.keithley.ratings import COMPLIANCE_STATUS

# Overflow reads as 9.91e37, and the manual does not say that it has no negative form.
_OVERFLOW = 1e37


@dataclass(frozen=True)
class Setup:
    """How a channel is to be run."""

    description: Description
    settings: Mapping[str, float]
    """Written in this order while the output is off."""
    off_settings: Mapping[str, float]
    """What the terminals do while the output is off."""
    measure_s: float
    """Settling and integration."""
    fallback_s: float | None


class Source:
    """What the two roles share: switching on, and being made safe."""

    def __init__(self, smu: Smu, setup: Setup, clock: Clock) -> None:
        self._smu = smu
        self._setup = setup
        self._clock = clock
        self._link = smu.parent.link
        self._fallback = smu.parent.fallback
        self._on = False

    def snapshot(self) -> Mapping[str, object]:
        names = ("source.output", "source.levelv", "source.leveli", *self._setup.settings)
        *values, line_hz = self._smu.force(
            "", *(f"{{ch}}.{name}" for name in names), "localnode.linefreq"
        )
        return {
            "identity": self._link.identity,
            "channel": self._smu.id,
            "line_hz": line_hz,
            **dict(zip(names, values, strict=True)),
        }

    def switch_on(self) -> None:
        setup = self._setup
        # Not by reset(), whose off state would discharge the gate at 1 mA.
        if self._ramp_down():
            self._switch_off()
        self._smu.configure({**setup.settings, **setup.off_settings})
        if setup.fallback_s:
            self._fallback.watch(self._smu.id, setup.fallback_s, setup.description.slew_per_s)
        # A message of its own: the meter would carry on after refusing a limit. Zeroing once, now,
        # keeps every reading the same length.
        self._smu.run(
            "{ch}.source.levelv=0 {ch}.source.leveli=0 {ch}.measure.autozero=1 "
            "{ch}.source.output=1",
            takes_s=2 * setup.measure_s,
        )
        self._on = True

    def make_safe(self) -> None:
        self._link.insist(self._make_safe)

    def _make_safe(self) -> None:
        self._ramp_down()
        self._switch_off()

    def _ramp_down(self) -> bool:
        """End any sweep and bring a voltage to zero. Says whether the output is on."""
        on, sources_volts, volts = self._smu.force(
            "{ch}.abort() errorqueue.clear()",
            *(f"{{ch}}.source.{name}" for name in ("output", "func", "levelv")),
        )
        if on and sources_volts and volts:
            ramp(self._force_level, volts, 0.0, self._setup.description.slew_per_s, self._clock)
        return bool(on)

    def _force_level(self, volts: float) -> None:
        self._smu.force(f"{{ch}}.source.levelv={volts:.10g}")

    def _switch_off(self) -> None:
        self._on = False
        self._fallback.release(self._smu.id)
        settings = {"source.levelv": 0, "source.leveli": 0, **self._setup.off_settings}
        left = self._smu.force(
            f"{assignments(settings)} {{ch}}.source.output=0 errorqueue.clear()",
            *(f"{{ch}}.source.{name}" for name in ("output", "levelv", "leveli")),
        )
        if any(left):
            raise InstrumentError(
                f"{self._link.label} did not switch {self._smu.id} off: press its OUTPUT key"
            )

    def _measure(self, kind: str) -> tuple[float, bool, bool]:
        """A reading, which is NaN on overflow, with its compliance and overflow flags."""
        value, compliance, on = self._smu.fetch(
            f"{{ch}}.measure.{kind}()",
            "{ch}.source.compliance",
            "{ch}.source.output",
            takes_s=self._setup.measure_s,
        )
        if self._on and not on:
            raise InstrumentError(f"{self._link.label}: {self._smu.id} has been switched off")
        overflow = abs(value) > _OVERFLOW
        return math.nan if overflow else value, bool(compliance), overflow


class Gate(Source):
    def set_voltage(self, volts: float) -> None:
        self._check(volts)
        self._smu.set("source.levelv", volts)
        if settle_s := self._setup.description.settle_s:
            self._clock.sleep(settle_s)

    def read_current(self) -> GateReading:
        return GateReading(*self._measure("i"))

    def play_pulses(self, pulses: Pulses) -> GateReadings:
        self._check(float(np.abs(pulses.levels_v).max(initial=0.0)))
        with self._fallback.suspended():
            current_a, statuses = pulse_trains.play(
                self._smu, pulses, self._setup.measure_s, self._clock
            )
        overflow = np.abs(current_a) > _OVERFLOW
        compliance = (statuses & COMPLIANCE_STATUS).astype(bool)
        return GateReadings(np.where(overflow, np.nan, current_a), compliance, overflow)

    def disconnect(self) -> None:
        self._on = False
        # The relay opens first, so that the gate keeps its charge.
        self._smu.run("{ch}.source.output={ch}.OUTPUT_HIGH_Z {ch}.source.levelv=0")
        if self._setup.fallback_s:
            self._fallback.release(self._smu.id)
            self._smu.run("")

    def _check(self, volts: float) -> None:
        maximum = self._setup.description.maximum
        if not abs(volts) <= maximum:
            raise LimitError(
                f"{volts:g} V is outside the {maximum:g} V range of {self._link.label}"
            )


class Readout(Source):
    """Drives a steady current and reads the voltage."""

    def __init__(self, smu: Smu, setup: Setup, clock: Clock, current_a: float) -> None:
        super().__init__(smu, setup, clock)
        self._current_a = current_a

    def switch_on(self) -> None:
        super().switch_on()
        self._smu.set("source.leveli", self._current_a)

    def read(self) -> Mapping[str, float]:
        if not self._on:
            raise InstrumentError(f"{self._link.label}: the readout's current is not switched on")
        volts, compliance, overflow = self._measure("v")
        # In compliance the current is not the one asked for.
        ohm = math.nan if compliance else volts / self._current_a
        values = (volts, ohm, float(compliance), float(overflow))
        return dict(zip(self._setup.description.outputs, values, strict=True))
