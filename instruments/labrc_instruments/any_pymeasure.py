"""Any PyMeasure instrument as the gate, the field or a readout, by naming its properties."""

import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, ClassVar, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from labrc.bench.capabilities import GateReading, GateReadings, Pulses
from labrc.bench.clock import Clock
from labrc.bench.devices import Description, Device, ramp
from labrc.bench.limits import Limits
from labrc.bench.rig import Wiring
from labrc.errors import InputError, InstrumentError, LimitError
from labrc_instruments.link import Dialect, LinkError, VisaDriver
from labrc_instruments.properties import Properties, find_class

Value = bool | int | float | str
_NEEDED = {
    "gate": ("level", "measured", "limit"),
    "field": ("level", "measured", "gain_mt", "slew_mt_per_s"),
    "readout": ("readings",),
}
# SCPI instruments send 9.9e37 for an overflow and 9.91e37 for no number.
_OVERFLOW = 1e37
# An instrument in compliance reads a little either side of its limit.
_AT_LIMIT = 0.98


class AnyPyMeasure(VisaDriver):
    roles: ClassVar[tuple[str, ...]] = tuple(_NEEDED)

    instrument: str
    """A class in PyMeasure, such as "keithley.Keithley2400", or your own as "module:Class"."""
    identity: str
    """Part of its reply to `*IDN?`, or "" if it has no such query."""
    settings: dict[str, Value] = Field(default_factory=dict)
    """Properties to set, in this order, before the instrument is used."""
    error_queue: bool = True
    """Ask for errors after the settings. Turn this off if the instrument ignores the question."""
    write_s: float = Field(default=0.02, ge=0, le=60)
    """What setting a level and reading it back take."""
    settle_s: float = Field(default=0.0, ge=0, le=3600)
    """Waited after each level."""
    read_s: float = Field(default=0.1, ge=0, le=3600)
    """What one property's reading takes."""

    level: str | None = None
    """A source's set point: the gate's volts, or what makes the field."""
    measured: str | None = None
    """The gate's current in amperes, or a field's `level` as measured."""
    limit: str | None = None
    """The gate's current limit in amperes."""
    output: str | None = None
    """Its on-off switch, if it has one. Name it for a readout that drives a current, too."""
    output_on: Value = True
    output_off: Value = False
    floats_when_off: bool = False
    """Whether switching off, with these settings, leaves the gate an open circuit."""
    maximum: float | None = Field(default=None, gt=0)
    """The most that a source can give, in V or mT, so that a dry run can refuse more."""
    resolution: float = Field(default=1e-3, gt=0)
    """How far `level` may read back from what was set, in its own unit."""
    ramp_v_per_s: float = Field(default=20.0, ge=0.01, le=1e4)
    """How fast the gate is brought to zero when the rig is made safe."""
    gain_mt: float | None = None
    """The field for one unit of `level`."""
    slew_mt_per_s: float | None = Field(default=None, gt=0)
    lag_s: float = Field(default=0.5, ge=0, le=3600)
    """How far a field's measured value may trail its set point."""

    readings: dict[Annotated[str, StringConstraints(pattern=r"^[a-z]\w{0,40}$")], str] = Field(
        default_factory=dict
    )
    """A readout's properties, by the names to record them under, such as `{ hall_v = "x" }`."""

    @model_validator(mode="after")
    def _check_output(self) -> Self:
        if self.output in self.settings or self.level in self.settings:
            raise ValueError(
                "labrc sets the level and the output itself: take them out of settings"
            )
        return self

    @field_validator("instrument")
    @classmethod
    def _check_instrument(cls, name: str) -> str:
        find_class(name)
        return name

    def describe(self, role: str, limits: Limits) -> Description:
        if missing := [key for key in _NEEDED[role] if not getattr(self, key)]:
            raise InputError(f"{role}: the pymeasure driver needs {' and '.join(missing)}")
        if role == "readout":
            return Description(read_s=self.read_s * len(self.readings), outputs=(*self.readings,))
        if role == "gate" and limits.gate_v is not None and limits.gate_current_a is None:
            raise InputError("the sample's limits must state gate_current_a, the gate's compliance")
        gate = role == "gate"
        return Description(
            maximum=self.maximum or math.inf,
            slew_per_s=self.ramp_v_per_s if gate else self.slew_mt_per_s or math.inf,
            write_s=self.write_s,
            settle_s=self.settle_s,
            read_s=self.read_s,
            lag_s=0.0 if gate else self.lag_s,
            shortest_s=math.inf,
        )

    def connect(self, role: str, wiring: Wiring) -> Device:
        description = self.describe(role, wiring.limits)
        cls = find_class(self.instrument)
        dialect = Dialect(
            cls.__name__, re.escape(self.identity), identify="*IDN?" if self.identity else ""
        )
        open_link = partial(self.link, self.address, dialect, wiring)
        properties = wiring.shared(
            f"{cls.__name__} at {self.address}", lambda: Properties(cls, self.address, open_link)
        )
        if not wiring.rescue:
            self._check_names(properties)
        if role == "readout":
            return (_DrivingReadout if self.output else _Readout)(self, properties)
        if role == "field":
            return _Field(self, properties, description, wiring.clock, self.gain_mt or 1.0)
        return _Gate(self, properties, description, wiring.clock, wiring.limits.gate_current_a)

    def _check_names(self, properties: Properties) -> None:
        switches = [name for name in (self.level, self.limit, self.output) if name]
        for name in (*switches, *self.settings):
            properties.require(name, settable=True)
        for name in filter(None, (*switches, self.measured, *self.readings.values())):
            properties.require(name, settable=False)
        for name, value in self.settings.items():
            properties.check(name, value)


class _Device:
    def __init__(self, driver: AnyPyMeasure, properties: Properties) -> None:
        self._driver = driver
        self._properties = properties
        self._link = properties.link

    def snapshot(self) -> Mapping[str, object]:
        identity = self._link.identity or self._driver.instrument
        return {"identity": identity, **self._driver.settings}

    def _configure(self, settings: Mapping[str, object]) -> None:
        errors: Callable[[], list[str]] = (
            self._properties.errors if self._driver.error_queue else list
        )
        errors()
        for name, value in settings.items():
            self._properties.set(name, value)
        if found := errors():
            raise InstrumentError(f"{self._link.label} reports {'; '.join(found)}")

    def _switch(self, state: Value) -> None:
        if output := self._driver.output:
            self._properties.set(output, state)
            if (found := self._properties.get(output)) != state:
                raise InstrumentError(
                    f"{self._link.label} holds {output} = {found!r} when asked for {state!r}"
                )

    def _reading(self, name: str) -> float:
        """NaN on overflow."""
        value = self._link.reading(lambda: self._properties.number(name, self._driver.read_s))
        return value if abs(value) < _OVERFLOW else math.nan


class _Readout(_Device):
    _configured = False

    def read(self) -> Mapping[str, float]:
        if self._driver.settings and not self._configured:
            self._configure(self._driver.settings)
            self._configured = True
        return {key: self._reading(name) for key, name in self._driver.readings.items()}


class _DrivingReadout(_Readout):
    def switch_on(self) -> None:
        self.make_safe()
        self._configure(self._driver.settings)
        self._configured = True
        self._switch(self._driver.output_on)

    def make_safe(self) -> None:
        self._link.insist(lambda: self._switch(self._driver.output_off))


class _Source(_Device):
    """`shutdown()` is never relied on: in many drivers it does nothing."""

    def __init__(
        self,
        driver: AnyPyMeasure,
        properties: Properties,
        description: Description,
        clock: Clock,
        gain: float = 1.0,
    ) -> None:
        super().__init__(driver, properties)
        self._description = description
        self._clock = clock
        self._gain = gain
        """The role's unit, V or mT, for one unit of `level`."""
        self._level, self._measured = driver.level or "", driver.measured or ""

    def switch_on(self) -> None:
        self.make_safe()
        self._prepare()
        # A change of mode may have brought an old set point with it.
        self._send(0.0)
        self._switch(self._driver.output_on)

    def make_safe(self) -> None:
        self._link.insist(self._make_safe)

    def _prepare(self) -> None:
        self._configure(self._driver.settings)

    def _make_safe(self) -> None:
        output, off = self._driver.output, self._driver.output_off
        try:
            live = output is None or self._properties.get(output) != off
            start = self._gain * self._properties.number(self._level) if live else 0.0
            ramp(self._send, start, 0.0, self._description.slew_per_s, self._clock)
        except LinkError:
            raise
        except (InstrumentError, LimitError):
            # A step is better than a live output.
            self._switch(off)
            raise
        self._switch(off)

    def _send(self, value: float) -> None:
        """Set the level and read it back, which shows a rounded or ignored value."""
        if not math.isfinite(level := value / self._gain):
            raise LimitError(f"{value} cannot be sent to {self._link.label}")
        with self._link:
            self._properties.set(self._level, level)
            found = self._properties.number(self._level)
        if not math.isclose(found, level, rel_tol=1e-4, abs_tol=self._driver.resolution):
            raise InstrumentError(
                f"{self._link.label} holds {self._level} = {found:g} when asked for {level:g}"
            )


class _Gate(_Source):
    def __init__(
        self,
        driver: AnyPyMeasure,
        properties: Properties,
        description: Description,
        clock: Clock,
        limit_a: float | None,
    ) -> None:
        super().__init__(driver, properties, description, clock)
        # With no limits the gate cannot be driven, but it can still be checked and made safe.
        self._limit_a = limit_a or math.nan
        self._limit = driver.limit or ""

    def switch_on(self) -> None:
        super().switch_on()
        # SCPI's MEASure query configures before it reads, which may undo the limit.
        self._properties.get(self._measured, self._driver.read_s)
        self._check_limit()

    def set_voltage(self, volts: float) -> None:
        self._send(volts)
        self._clock.sleep(self._description.settle_s)

    def read_current(self) -> GateReading:
        amps = self._reading(self._measured)
        return GateReading(amps, abs(amps) >= _AT_LIMIT * self._limit_a, math.isnan(amps))

    def play_pulses(self, pulses: Pulses) -> GateReadings:
        raise LimitError(f"{self._link.label} cannot time pulses through the pymeasure driver")

    def disconnect(self) -> None:
        if not (self._driver.floats_when_off and self._driver.output):
            raise LimitError(f"{self._link.label} cannot float the gate: see floats_when_off")
        self._switch(self._driver.output_off)

    def _prepare(self) -> None:
        self._configure({**self._driver.settings, self._limit: self._limit_a})
        self._check_limit()

    def _check_limit(self) -> None:
        found = abs(self._properties.number(self._limit))
        if not math.isclose(found, self._limit_a, rel_tol=1 - _AT_LIMIT):
            self._switch(self._driver.output_off)
            raise InstrumentError(
                f"{self._link.label} holds a current limit of {found:g} A when asked for "
                f"{self._limit_a:g} A, so its output stays off"
            )


class _Field(_Source):
    _field_mt: float | None = None

    def set_field(self, field_mt: float) -> None:
        self._properties.check(self._level, field_mt / self._gain)
        # Unknown until a move has been seen through.
        start_mt, self._field_mt = self._field_mt, None
        if start_mt is None:
            start_mt = self._gain * self._properties.number(self._level)
        ramp(self._send, start_mt, field_mt, self._description.slew_per_s, self._clock)
        self._field_mt = field_mt
        self._clock.sleep(self._description.settle_s)

    def read_field(self) -> float:
        return self._gain * self._reading(self._measured)

    def make_safe(self) -> None:
        self._field_mt = None
        super().make_safe()
