"""Keithley 2636B source-measure unit: the gate, or a resistance or Hall readout."""

from typing import ClassVar, Literal

from pydantic import Field, field_validator

from labrc.bench.devices import Description, Device
from labrc.bench.limits import Limits
from labrc.bench.rig import Wiring
from labrc.errors import InputError, InstrumentError
from labrc_instruments.keithley.devices import Gate, Readout, Setup
from labrc_instruments.keithley.meter import DIALECT, Meter
from labrc_instruments.keithley.pulses import MARGIN_S
from labrc_instruments.keithley.ratings import (
    CURRENT_RANGES_A,
    HIGH_VOLTAGE_CURRENT_A,
    LOW_VOLTAGE_V,
    VOLTAGE_RANGES_V,
    fitting_range,
    settling_s,
)
from labrc_instruments.link import VisaDriver

_ONLY_FOR = {
    "gate": {"current_range_a", "settle_s"},
    "readout": {"current_a", "limit_v", "voltage_range_v", "signal"},
}
# Whatever another program may have left changed. High-C mode raises small limits, so it is first.
_PLAIN = {
    "source.highc": 0,
    "source.limitp": 0,
    "source.delay": 0,
    "measure.count": 1,
    "measure.delay": -1,
    "measure.delayfactor": 1,
    "measure.analogfilter": 1,
    "measure.filter.enable": 0,
    "measure.rel.enablei": 0,
    "measure.rel.enablev": 0,
}
_OFF_MODES = {"ground": 1, "float": 2}


class Keithley2636B(VisaDriver):
    roles: ClassVar[tuple[str, ...]] = ("gate", "readout")

    channel: Literal["a", "b"] | None = None
    """By default A for the gate and B for the readout."""
    nplc: float = Field(default=1.0, ge=0.001, le=25)
    """How many mains cycles a reading integrates over."""
    line_hz: Literal[50, 60] | None = None
    """The mains frequency, which is checked. If it is left out, timing allows for 50 Hz."""
    four_wire: bool | None = None
    """Sense the voltage on separate wires. By default the readout does and the gate does not."""
    off_mode: Literal["ground", "float"] = "ground"
    """With the output off: hold 0 V within the current limit, or open the relay."""
    ramp_v_per_s: float = Field(default=20.0, ge=0.01, le=1e4)
    """How fast a voltage is brought to zero when the rig is made safe."""
    query_s: float = Field(default=0.003, ge=0, le=1)
    """What one message and its reply take on this link."""
    fallback_s: float | None = Field(default=None, ge=1, le=3600)
    """Have the meter ramp down and switch off by itself after this long without a message."""

    current_range_a: float | None = Field(default=None, gt=0, le=CURRENT_RANGES_A[-1])
    """The largest gate current to be read. By default the current limit."""
    settle_s: float = Field(default=0.0, ge=0, le=3600)
    """Waited after each gate voltage."""

    current_a: float | None = Field(default=None, ge=-1.5, le=1.5)
    """The current that the readout drives."""
    limit_v: float = Field(default=2.0, ge=0.02, le=200)
    """The most voltage that the readout uses to drive it."""
    voltage_range_v: float | None = Field(default=None, gt=0, le=200)
    """The largest voltage to be read. By default `limit_v`."""
    signal: str = Field(default="hall_v", pattern=r"^[a-z][a-z0-9_]{0,30}_v$")
    """The name under which the readout's voltage is recorded."""

    @field_validator("channel", "off_mode", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    def describe(self, role: str, limits: Limits) -> Description:
        return self._setup(role, limits).description

    def connect(self, role: str, wiring: Wiring) -> Device:
        setup = self._setup(role, wiring.limits)
        meter = wiring.shared(f"2636B at {self.address}", lambda: self._open(wiring))
        smu = meter.channels[f"smu{self.channel or ('a' if role == 'gate' else 'b')}"]
        if (other := meter.roles.setdefault(smu.id, role)) != role:
            raise InputError(f"the {other} and the {role} are both on {smu.id}: change a channel")
        if self.line_hz and not wiring.rescue:
            found_hz = smu.force("", "localnode.linefreq")[0]
            if found_hz != self.line_hz:
                raise InstrumentError(
                    f"{meter.link.label} is on {found_hz:g} Hz mains: "
                    "correct line_hz in the rig file"
                )
        if role == "gate":
            return Gate(smu, setup, wiring.clock)
        return Readout(smu, setup, wiring.clock, self.current_a or 0.0)

    def _open(self, wiring: Wiring) -> Meter:
        meter = Meter(self.link(self.address, DIALECT, wiring))
        wiring.on_close.callback(meter.fallback.close)
        return meter

    def _setup(self, role: str, limits: Limits) -> Setup:
        other = "readout" if role == "gate" else "gate"
        if stray := sorted(_ONLY_FOR[other] & self.model_dump(exclude_defaults=True).keys()):
            raise InputError(f"{role}: {stray[0]} is a setting of the 2636B as the {other}")
        gate = role == "gate"
        volts, amps, settings = self._gate_source(limits) if gate else self._readout_source()
        if volts > LOW_VOLTAGE_V and amps > HIGH_VOLTAGE_CURRENT_A:
            raise InputError(f"{role}: above 20 V the 2636B gives at most 100 mA")
        range_a = settings["measure.rangei" if gate else "source.rangei"]
        measure_s = settling_s(range_a) + self.nplc / (self.line_hz or 50)
        message_s = self.query_s * (2 if self.fallback_s else 1)
        description = Description(
            maximum=volts,
            slew_per_s=self.ramp_v_per_s,
            write_s=message_s,
            settle_s=self.settle_s,
            read_s=message_s + measure_s,
            shortest_s=measure_s + 2 * MARGIN_S,
            outputs=() if gate else (self.signal, "resistance_ohm", "compliance", "overflow"),
        )
        four_wire = not gate if self.four_wire is None else self.four_wire
        settings = {**_PLAIN, **settings, "sense": int(four_wire), "measure.nplc": self.nplc}
        # The meter's default off mode would discharge the sample at 1 mA, whatever the limit.
        off_settings = {"source.limiti": amps, "source.offmode": _OFF_MODES[self.off_mode]}
        if gate and limits.gate_current_a is None:
            # Whatever the sample's limit is, the run that drove it left that in the meter.
            del off_settings["source.limiti"]
        return Setup(description, settings, off_settings, measure_s, self.fallback_s)

    def _gate_source(self, limits: Limits) -> tuple[float, float, dict[str, float]]:
        """The most voltage and current, and the settings that give them."""
        if limits.gate_v is not None and limits.gate_current_a is None:
            raise InputError(
                "the sample's limits must state gate_current_a, the 2636B's compliance"
            )
        # With no limits the gate cannot be driven, but it can still be checked and made safe.
        amps = limits.gate_current_a or 1e-6
        if not CURRENT_RANGES_A[0] <= amps <= CURRENT_RANGES_A[-1]:
            raise InputError(f"gate_current_a = {amps:g} A: the 2636B limits from 100 pA to 1.5 A")
        volts = fitting_range(VOLTAGE_RANGES_V, limits.gate_v or 0.0)
        settings = {
            "source.func": 1,
            "source.rangev": volts,
            "source.limiti": amps,
            # Fixed, since each step of autoranging would wait for the range to settle again.
            "measure.rangei": fitting_range(CURRENT_RANGES_A, self.current_range_a or amps),
        }
        return volts, amps, settings

    def _readout_source(self) -> tuple[float, float, dict[str, float]]:
        if not self.current_a:
            raise InputError('readout: state the current to drive, such as current_a = "100 uA"')
        settings = {
            "source.func": 0,
            "source.rangei": fitting_range(CURRENT_RANGES_A[1:], self.current_a),
            "source.limitv": self.limit_v,
            "measure.rangev": fitting_range(VOLTAGE_RANGES_V, self.voltage_range_v or self.limit_v),
        }
        return self.limit_v, max(abs(self.current_a), CURRENT_RANGES_A[0]), settings
