"""One source-measure channel, `smua` or `smub`."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from labrc_instruments.keithley import ratings
from labrc_instruments.keithley.emulator.buffers import Buffer
from labrc_instruments.keithley.emulator.triggers import Sweep
from labrc_instruments.keithley.emulator.tsp import Attribute, Table, Waits
from labrc_instruments.keithley.loads import Load

if TYPE_CHECKING:
    from labrc_instruments.keithley.emulator.mainframe import Emulated2636B

# The value after a reset, the least and the greatest.
_SETTINGS: dict[str, tuple[float, float, float]] = {
    "sense": (0, 0, 1),
    "source.func": (1, 0, 1),
    "source.levelv": (0, -202, 202),
    "source.leveli": (0, -1.515, 1.515),
    "source.limiti": (0.1, 1e-10, 1.5),
    "source.limitv": (20, 0.02, 200),
    "source.limitp": (0, 0, math.inf),
    "source.rangev": (0.2, -202, 202),
    "source.rangei": (1e-9, -1.515, 1.515),
    "source.autorangev": (1, 0, 1),
    "source.autorangei": (1, 0, 1),
    "source.output": (0, 0, 2),
    "source.offmode": (0, 0, 2),
    "source.offfunc": (1, 0, 1),
    "source.offlimiti": (1e-3, 1e-10, 1.5),
    "source.offlimitv": (40, 0.02, 200),
    "source.highc": (0, 0, 1),
    "source.delay": (0, -1, math.inf),
    "measure.rangev": (0.2, -204, 204),
    "measure.rangei": (0.1, -1.53, 1.53),
    "measure.autorangev": (1, 0, 2),
    "measure.autorangei": (1, 0, 2),
    "measure.lowrangei": (1e-10, 0, 1.5),
    "measure.nplc": (1, 0.001, 25),
    "measure.delay": (-1, -1, math.inf),
    "measure.delayfactor": (1, 0, 1000),
    "measure.autozero": (2, 0, 2),
    "measure.analogfilter": (1, 0, 1),
    "measure.count": (1, 1, 1e6),
    "measure.interval": (0, 0, 1),
    "measure.filter.enable": (0, 0, 1),
    "measure.rel.enablei": (0, 0, 1),
    "measure.rel.enablev": (0, 0, 1),
    "trigger.count": (1, 0, 2**32),
    "trigger.arm.count": (1, 0, 2**32),
    "trigger.arm.stimulus": (0, 0, 255),
    "trigger.source.action": (0, 0, 1),
    "trigger.source.stimulus": (0, 0, 255),
    "trigger.source.limiti": (0, 0, 1.5),
    "trigger.measure.action": (0, 0, 1),
    "trigger.measure.stimulus": (0, 0, 255),
    "trigger.endpulse.action": (1, 0, 1),
    "trigger.endpulse.stimulus": (0, 0, 255),
    "trigger.endsweep.action": (0, 0, 1),
}
_CONSTANTS = {
    -1: "DELAY_AUTO",
    0: "OUTPUT_DCAMPS OUTPUT_OFF OUTPUT_NORMAL AUTORANGE_OFF AUTOZERO_OFF DELAY_OFF DISABLE "
    "FILTER_OFF REL_OFF SENSE_LOCAL SOURCE_IDLE",
    1: "OUTPUT_DCVOLTS OUTPUT_ON OUTPUT_ZERO AUTORANGE_ON AUTOZERO_ONCE ENABLE FILTER_ON REL_ON "
    "SENSE_REMOTE SOURCE_HOLD",
    2: "OUTPUT_HIGH_Z AUTORANGE_FOLLOW_LIMIT AUTOZERO_AUTO",
}
_RANGES = {"v": ratings.VOLTAGE_RANGES_V, "i": ratings.CURRENT_RANGES_A}
_HIGH_C_LEAST_A = 1e-6
# The manual does not say how long the references last.
_AUTOZERO_EVERY_S = 10.0


class Channel:
    def __init__(self, mainframe: "Emulated2636B", load: Load) -> None:
        self.mainframe = mainframe
        self.errors = mainframe.errors
        self.events = mainframe.events
        self.load = load
        self.settings: dict[str, float] = {name: row[0] for name, row in _SETTINGS.items()}
        self.refusals: dict[str, int] = {}
        """Fault: the next use of this setting, or of `trigger.initiate`, gives this error."""
        self.sweep = Sweep(self)
        self.buffers = Buffer(self.errors), Buffer(self.errors)
        self.level = 0.0
        """What is being sourced: the programmed level, or a sweep's."""
        self.volts: float | None = 0.0
        """The voltage that the terminals are driven towards. None if they are open."""
        self.condition = 0
        """Its `status.measurement.instrument` register."""
        self._limit_a = 0.0
        self._relay_open = False
        self._zeroed_s = -math.inf
        self.drive()

    @property
    def on(self) -> bool:
        return self.settings["source.output"] == 1

    @property
    def _sourced(self) -> str:
        return "v" if self.settings["source.func"] else "i"

    def members(self, blocking: Callable[[Callable[..., Waits]], object]) -> Table:
        members: dict[str, object] = {
            name: Attribute(partial(self.settings.__getitem__, name), partial(self._change, name))
            for name in _SETTINGS
        }
        members |= {name: value for value, names in _CONSTANTS.items() for name in names.split()}
        members |= {f"trigger.{name}": member for name, member in self.sweep.members().items()}
        for kinds in ("i", "v", "r", "p", "iv"):
            members[f"measure.{kinds}"] = blocking(partial(self._measure, kinds))
        members |= {
            "source.compliance": Attribute(lambda: self._sample()[2]),
            "nvbuffer1": self.buffers[0],
            "nvbuffer2": self.buffers[1],
            "makebuffer": self.mainframe.make_buffer,
            "abort": self.sweep.abort,
            "reset": self.reset,
        }
        return Table(members)

    def reset(self) -> None:
        self.sweep.abort()
        self.sweep.levels, self.sweep.measured = [], None
        self.settings.update({name: row[0] for name, row in _SETTINGS.items()})
        self._relay_open = False
        self.drive()

    def in_range(self, level: float) -> bool:
        settings, kind = self.settings, self._sourced
        automatic = settings[f"source.autorange{kind}"]
        return abs(level) <= 1.01 * (
            _RANGES[kind][-1] if automatic else settings[f"source.range{kind}"]
        )

    def drive(self, level: float | None = None) -> None:
        """Put a sweep's level on the terminals, or else the programmed one."""
        settings, kind = self.settings, self._sourced
        self.level = settings[f"source.level{kind}"] if level is None else level
        if settings[f"source.autorange{kind}"]:
            ranges = _RANGES[kind][kind == "i" :]
            settings[f"source.range{kind}"] = ratings.fitting_range(ranges, self.level / 1.01)
        if self.on and not self.mainframe.interlock_closed and self._needs_interlock():
            self.errors.add(802)
            settings["source.output"] = 0
            self._relay_open = settings["source.offmode"] == 2
        self.volts, self._limit_a = self._terminals(swept=level is not None)
        self.load.apply(self.events.time_s, self.volts, self._limit_a)

    def _needs_interlock(self) -> bool:
        name = "source.rangev" if self._sourced == "v" else "source.limitv"
        return self.settings[name] > ratings.LOW_VOLTAGE_V

    def _terminals(self, swept: bool) -> tuple[float | None, float]:
        settings = self.settings
        limit_a = (swept and settings["trigger.source.limiti"]) or settings["source.limiti"]
        if self.on and self._sourced == "v":
            return self.level, limit_a
        if self.on:
            return math.copysign(settings["source.limitv"], self.level), abs(self.level)
        if settings["source.offmode"] == 1 and not self._relay_open:
            return 0.0, limit_a
        holds_zero = settings["source.offfunc"] and not self._relay_open
        return 0.0 if holds_zero else None, settings["source.offlimiti"]

    def _change(self, name: str, value: float) -> None:
        _, low, high = _SETTINGS[name]
        if not self.errors.accepts(value, low, high):
            return
        if code := self.refusals.pop(name, 0) or self._objection(name, value):
            self.errors.add(code)
            return
        settings = self.settings
        group, _, leaf = name.rpartition(".")
        if leaf in ("rangev", "rangei"):
            ranges = _RANGES[leaf[-1]][name == "source.rangei" :]
            value = ratings.fitting_range(ranges, value)
            settings[f"{group}.auto{leaf}"] = 0
        elif name == "source.output":
            self._relay_open = value == 2 or (value == 0 and settings["source.offmode"] == 2)
            value %= 2
        elif name == "measure.autozero" and value == 1:
            self.mainframe.spend(2 * self._aperture_s())
            value = 0
        settings[name] = value
        if settings["source.highc"]:
            for raised in ("source.limiti", "measure.rangei", "measure.lowrangei"):
                settings[raised] = max(settings[raised], _HIGH_C_LEAST_A)
        if group == "source":
            self.drive()

    def _objection(self, name: str, value: float) -> int:
        """The error that this change gives, or 0."""
        settings = self.settings
        if self.sweep.running and name != "source.output":
            return 5042
        if name == "measure.autorangei" and settings["source.highc"]:
            return 5069
        level_name = f"source.level{self._sourced}"
        if not (value == 1 if name == "source.output" else self.on and name == level_name):
            return 0
        level = abs(value if name == level_name else settings[level_name])
        if not self.in_range(level):
            return 5005
        if self._sourced == "v":
            volts, amps = level, settings["source.limiti"]
        else:
            volts, amps = settings["source.limitv"], level
        unsafe = volts > 1.01 * ratings.LOW_VOLTAGE_V and amps > ratings.HIGH_VOLTAGE_CURRENT_A
        return 5007 if unsafe else 0

    def _aperture_s(self) -> float:
        return self.settings["measure.nplc"] / self.mainframe.line_hz

    def _sample(self) -> tuple[float, float, bool]:
        """The current, the voltage, and whether the source is at its limit."""
        amps, volts = self.load.measure(self.events.time_s, self.settings["sense"] == 1)
        sources_volts = self.settings["source.func"] == 1
        limited = self.on and (abs(amps) >= self._limit_a) == sources_volts
        self.condition = (2 if sources_volts else 1) if limited else 0
        return amps, volts, limited

    def _measure(self, kinds: str, *buffers: Buffer) -> Waits:
        if not all(isinstance(buffer, Buffer) for buffer in buffers):
            raise TypeError("reading buffer expected")
        if self.sweep.running:
            self.errors.add(5042)
            return (None,)
        for buffer in buffers:
            buffer.begin()
        return (yield from self.take_readings(kinds, buffers))

    def take_readings(self, kinds: str, buffers: tuple[Buffer, ...]) -> Waits:
        """`measure.count` readings of each kind, of which the last are returned."""
        settings = self.settings
        readings: tuple[float, ...] = ()
        for index in range(int(settings["measure.count"])):
            wait_s = self._aperture_s()
            if settings["measure.autozero"] == 2 and self.events.time_s > self._zeroed_s:
                self._zeroed_s = self.events.time_s + _AUTOZERO_EVERY_S
                wait_s *= 3
            yield max(wait_s, settings["measure.interval"]) if index else wait_s + self._delay_s()
            amps, volts, limited = self._sample()
            while kinds != "v" and self._autorange_current(amps):
                yield self._delay_s() + self._aperture_s()
                amps, volts, limited = self._sample()
            readings = tuple(self._reading(kind, amps, volts) for kind in kinds)
            status = ratings.COMPLIANCE_STATUS if limited else 0
            for buffer, reading in zip(buffers, readings, strict=False):
                buffer.add(reading, status, self.events.time_s, self.level)
        return readings

    def _range(self, kind: str) -> float:
        """The sourced quantity is measured on its source range."""
        return self.settings[f"{'source' if kind == self._sourced else 'measure'}.range{kind}"]

    def _delay_s(self) -> float:
        delay_s = self.settings["measure.delay"]
        if delay_s >= 0:
            return delay_s
        return ratings.settling_s(self._range("i")) * self.settings["measure.delayfactor"]

    def _autorange_current(self, amps: float) -> bool:
        """Move to the range that suits this current, and say whether that was a change."""
        settings = self.settings
        if self._sourced == "i" or not settings["measure.autorangei"]:
            return False
        follows = settings["measure.autorangei"] == 2
        size = self._limit_a if follows else max(abs(amps), settings["measure.lowrangei"])
        before, settings["measure.rangei"] = (
            settings["measure.rangei"],
            ratings.fitting_range(ratings.CURRENT_RANGES_A, size),
        )
        return settings["measure.rangei"] != before

    def _reading(self, kind: str, amps: float, volts: float) -> float:
        if kind in "rp":
            return volts * amps if kind == "p" else volts / amps if amps else ratings.OVERFLOW
        if kind == "v" and self.settings["measure.autorangev"]:
            self.settings["measure.rangev"] = ratings.fitting_range(_RANGES["v"], volts)
        value = amps if kind == "i" else volts
        if abs(value) <= 1.02 * self._range(kind):
            return value
        self.condition |= 128
        return ratings.OVERFLOW
