"""A slowly rotating field from two Kepco BOP supplies, read by any readout driver."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Self, cast

import numpy as np
from pydantic import SerializeAsAny, field_validator, model_validator

from labrc.arrays import Floats
from labrc.bench.devices import Description, Output, ReadoutDevice
from labrc.bench.limits import Limits
from labrc.bench.rig import Driver, Wiring
from labrc.bench.rig_file import load_driver
from labrc.errors import InstrumentError, TripError
from labrc_instruments.coils.calibration import Axis, CoilPair
from labrc_instruments.coils.path import STEPS_PER_TURN, FieldPath
from labrc_instruments.coils.rotating import RotatingCoils, TwoCoils
from labrc_instruments.kepco.supply import READ_BACK_LAG_S, KepcoSettings, Supply, SupplySettings

# A coil is at fault if its current is this share of its largest away from every recent set point,
# twice in a row.
_ERROR_SHARE = 0.02


class KepcoAxis(Axis, SupplySettings):
    pass


class KepcoPair(KepcoSettings, RotatingCoils):
    x: KepcoAxis
    y: KepcoAxis
    readout: SerializeAsAny[Driver] | None = None
    """A table like the `readout` role's. It is read at the end of each input."""

    @field_validator("readout", mode="before")
    @classmethod
    def _load_readout(cls, table: object) -> object:
        return load_driver("readout", table, "its table") if isinstance(table, dict) else table

    @model_validator(mode="after")
    def _check_supplies(self) -> Self:
        if self.x.address == self.y.address:
            raise ValueError("x and y need a supply each, and have the same address")
        slews_a_per_s = self.slew_mt_per_s * CoilPair(self.x, self.y).peak_a_per_mt
        for axis, slew_a_per_s in zip((self.x, self.y), slews_a_per_s, strict=True):
            axis.check_voltage(slew_a_per_s)
        return self

    def reading(self, limits: Limits) -> Description:
        return self.readout.describe("readout", limits) if self.readout else Description()

    def tick_s(self, limits: Limits) -> float:
        """The least time between two fields: enough to send, settle and read."""
        return 2 * (self.write_s + self.read_s) + self.settle_s + self.reading(limits).read_s

    def describe(self, role: str, limits: Limits) -> Description:
        tick_s = self.tick_s(limits)
        # The last reading and the sending of both ramps come on top of the rotation itself.
        write_s = tick_s / 2 + 2 * self.write_s
        raw, shortest_s = self.reading(limits).outputs, tick_s * STEPS_PER_TURN / 4
        return replace(self._description(raw, write_s, shortest_s), lag_s=READ_BACK_LAG_S)

    def resources(self) -> tuple[str, ...]:
        return (self.x.address, self.y.address, *(self.readout.resources() if self.readout else ()))

    def connect(self, role: str, wiring: Wiring) -> TwoCoils:
        return KepcoCoils(self, wiring)


class KepcoCoils(TwoCoils):
    def __init__(self, settings: KepcoPair, wiring: Wiring) -> None:
        super().__init__(settings, wiring)
        self._settings = settings
        self._supplies = [Supply(axis, settings, wiring) for axis in (settings.x, settings.y)]
        self._wiring = wiring
        self._readout = None if wiring.rescue else self._connect_readout()
        self._raw = settings.reading(wiring.limits).outputs
        self._tick_s = settings.tick_s(wiring.limits)
        # Both coils may ramp at once, each on its own, and the field must still keep to its slew.
        mt_per_a = np.linalg.norm(self.pair.mt_per_a, ord=2) * math.sqrt(2)
        self._slew_a_per_s = float(settings.slew_mt_per_s / mt_per_a)
        self._currents_a: Floats = np.zeros(2)
        # The set points that the read-back may still show, each after the time that it ended.
        self._replaced_a: deque[tuple[float, Floats]] = deque()
        self._was_astray = np.zeros(2, dtype=bool)

    def snapshot(self) -> Mapping[str, object]:
        x, y = (supply.snapshot() for supply in self._supplies)
        readout = self._readout and self._readout.snapshot()
        return {"identity": f"{x['identity']}; {y['identity']}", "x": x, "y": y, "readout": readout}

    def switch_on(self) -> None:
        for supply in self._supplies:
            supply.switch_on(self._slew_a_per_s)
        self._currents_a = np.zeros(2)
        if isinstance(self._readout, Output):
            self._readout.switch_on()

    def make_safe(self) -> None:
        """All at once, so that a supply that does not answer holds up nothing else."""
        actions: list[Callable[[], None]] = [
            partial(supply.make_safe, self._slew_a_per_s) for supply in self._supplies
        ]
        actions.append(self._make_readout_safe)
        with ThreadPoolExecutor() as pool:
            failures = [job.exception() for job in [pool.submit(action) for action in actions]]
        if any(failures):
            raise InstrumentError("; ".join(str(failure) for failure in failures if failure))

    def move_to(self, currents_a: Floats) -> None:
        self.pair.check(currents_a[:, None])
        self._ramp(self._send, self._currents_a, currents_a, 2 * self._settings.ramp_step_s)

    def measure_currents(self) -> Floats:
        return np.array([supply.measure_current() for supply in self._supplies])

    def _connect_readout(self) -> ReadoutDevice | None:
        driver = self._settings.readout
        return cast(ReadoutDevice, driver.connect("readout", self._wiring)) if driver else None

    def _make_readout_safe(self) -> None:
        if isinstance(readout := self._readout or self._connect_readout(), Output):
            readout.make_safe()

    def _play(self, path: FieldPath, frequency_hz: float) -> Mapping[str, Floats]:
        step_s = 1 / (STEPS_PER_TURN * frequency_hz)
        ticks_per_step = max(1, int(step_s / self._tick_s))
        readings = {name: np.empty(len(path.read_at)) for name in self._raw}

        def currents_a(steps: float) -> Floats:
            return self.pair.currents_a(path.fields_mt(np.array([steps])))[:, 0]

        self.move_to(currents_a(0.0))
        began_s, tick = self._clock.now(), 0
        for index, end in enumerate(path.read_at):
            while tick < end * ticks_per_step:
                tick += 1
                self._clock.wait_until(began_s + step_s * tick / ticks_per_step)
                self._send(currents_a(tick / ticks_per_step))
                self._check_currents()
            self._clock.sleep(self._settings.settle_s)
            if self._readout:
                for name, value in self._wiring.retried("readout", self._readout.read).items():
                    readings[name][index] = value
        self.move_to(np.zeros(2))
        return readings

    def _send(self, currents_a: Floats) -> None:
        for supply, current_a in zip(self._supplies, currents_a, strict=True):
            supply.set_current(current_a)
        now_s = self._clock.now()
        self._replaced_a.append((now_s + self._settings.settle_s, self._currents_a))
        self._currents_a = currents_a
        while self._replaced_a[0][0] < now_s - READ_BACK_LAG_S:
            self._replaced_a.popleft()

    def _check_currents(self) -> None:
        """The read-back is too late to be recorded as the field, but it does show a dead coil."""
        recent_a = np.array([self._currents_a, *(amps for _, amps in self._replaced_a)])
        got_a = self._wiring.retried("rotating_field", self.measure_currents)
        beyond_a = np.maximum(recent_a.min(axis=0) - got_a, got_a - recent_a.max(axis=0))
        astray = beyond_a > _ERROR_SHARE * self.pair.limits_a
        for axis in np.flatnonzero(astray & self._was_astray):
            raise TripError(
                f"the {'xy'[axis]} coil carries {got_a[axis]:.3g} A for a set point of "
                f"{self._currents_a[axis]:.3g} A: check its wiring and max_voltage_v"
            )
        self._was_astray = astray
