"""One BOP in current mode. Commands are those of the BIT 4886 Operator Manual."""

import itertools
import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat

from labrc.bench.clock import Clock
from labrc.bench.devices import ramp
from labrc.bench.rig import Wiring
from labrc.errors import InstrumentError
from labrc.recipes.parameters import Parameters
from labrc_instruments.link import Dialect, Link, LinkError, VisaSettings, canonical

# The read-back is the mean of the last 16 conversions.
READ_BACK_LAG_S = 0.32
_DIALECT = Dialect("Kepco BOP with a BIT 4886 card", identity=r"KEPCO,\s*BIT 4886")
_ERROR_ENTRY = re.compile(r"[-+]?\d+,")
# A current under this share of the coil's largest counts as zero.
_ZERO_SHARE = 0.01
_ZERO_POLL_S = 0.05
_ZERO_TIMEOUT_S = 1.0


class SupplySettings(Parameters):
    """One supply and the coil on it."""

    address: Annotated[str, AfterValidator(canonical)]
    """The supply's VISA address."""
    max_current_a: PositiveFloat
    """The largest current that the coil and its supply can carry for a whole run."""
    max_voltage_v: PositiveFloat
    """The supply's voltage limit. Past it the current falls short of its set point."""
    resistance_ohm: NonNegativeFloat = 0.0
    """The coil's, when warm. With `inductance_h`, it is checked against the voltage limit."""
    inductance_h: NonNegativeFloat = 0.0

    def check_voltage(self, slew_a_per_s: float) -> None:
        needed_v = self.resistance_ohm * self.max_current_a + self.inductance_h * slew_a_per_s
        if needed_v > self.max_voltage_v:
            raise ValueError(
                f"the coil takes {needed_v:.3g} V at max_current_a and slew_mt_per_s, and "
                f"max_voltage_v is {self.max_voltage_v:g}: lower the current or the slew"
            )


class KepcoSettings(VisaSettings):
    """The link and the timing of one or more supplies."""

    write_s: float = Field(0.03, ge=0.025)
    """How long a set point takes. The card takes 25 ms at the least."""
    settle_s: NonNegativeFloat = 0.03
    """Waited after each set point. Allow five times the coil's L/R."""
    read_s: NonNegativeFloat = 0.005
    """How long a reading of the current takes."""

    @property
    def ramp_step_s(self) -> float:
        """`ramp` may halve this, and a step must still leave time to send it."""
        return 2 * self.write_s


class _Refused(InstrumentError):
    """The supply reported an error."""


class Supply:
    def __init__(self, coil: SupplySettings, visa: KepcoSettings, wiring: Wiring) -> None:
        self._coil, self._visa, self._wiring = coil, visa, wiring
        self._clock: Clock = wiring.clock
        self._opened: Link | None = None
        # In a rescue, nothing may stand in the way of making this supply or another one safe.
        if not wiring.rescue:
            self._check_rating()

    @property
    def _link(self) -> Link:
        if self._opened is None:
            serial = self._coil.address.startswith("ASRL")
            dialect = replace(_DIALECT, greeting=("SYST:REM",)) if serial else _DIALECT
            self._opened = self._visa.link(self._coil.address, dialect, self._wiring)
        return self._opened

    def snapshot(self) -> dict[str, object]:
        return self._link.insist(
            lambda: {
                "identity": self._link.identity,
                "output_on": self._is_on(),
                "mode": self._mode(),
                "current_a": self._number("CURR?"),
                "voltage_v": self._number("VOLT?"),
            }
        )

    def switch_on(self, slew_a_per_s: float) -> None:
        self._switch_off(slew_a_per_s)
        # A change of mode brings back autoranging, which spikes at a quarter of full scale.
        # It also turns the old current limit into a set point, which OUTP ON would restore.
        self._command("FUNC:MODE CURR", "CURR:RANG 1", "CURR 0")
        self._command(f"VOLT {self._coil.max_voltage_v:.6E}")
        self._command("OUTP ON")

    def make_safe(self, slew_a_per_s: float) -> None:
        self._switch_off(slew_a_per_s)
        if self._link.insist(self._is_on):
            raise InstrumentError(f"{self._link.label} is still on after OUTP OFF")
        deadline_s = self._clock.now() + _ZERO_TIMEOUT_S
        limit_a = _ZERO_SHARE * self._coil.max_current_a
        while abs(left_a := self._link.insist(lambda: self._number("MEAS:CURR?"))) > limit_a:
            if self._clock.now() > deadline_s:
                raise InstrumentError(f"{self._link.label} is off but measures {left_a:g} A")
            self._clock.sleep(_ZERO_POLL_S)

    def set_current(self, current_a: float) -> None:
        self._command(f"CURR {current_a:.6E}")

    def measure_current(self) -> float:
        return self._link.reading(lambda: self._number("MEAS:CURR?"))

    def _switch_off(self, slew_a_per_s: float) -> None:
        """Ramp down whichever quantity was being sourced: OUTP OFF alone is a step to zero."""
        # A supply that refuses the ramp is still switched off: a step beats a field left on.
        with suppress(_Refused):
            self._link.insist(lambda: self._ramp_down(slew_a_per_s))
        self._command("OUTP OFF")

    def _ramp_down(self, slew_a_per_s: float) -> None:
        with self._link:
            # Errors left by someone else must not stop the ramp.
            self._link.write("*CLS")
            mode, is_on = self._mode(), self._is_on()
            level = self._number(f"{mode}?") if is_on else 0.0
            current_a = self._number("MEAS:CURR?") if mode == "VOLT" and level else level

        def send(left_a: float) -> None:
            self._command(f"{mode} {level * left_a / current_a if left_a else 0.0:.6E}")

        ramp(send, current_a, 0.0, slew_a_per_s, self._clock, self._visa.ramp_step_s)

    def _command(self, *lines: str) -> None:
        """Send settings, which are harmless to repeat, and raise if any was refused."""
        attempts = itertools.count()

        def send() -> str:
            if next(attempts):
                self._wiring.log(f"retrying {'; '.join(lines)}: {self._link.label} did not answer")
            with self._link:
                for line in lines:
                    self._link.write(line)
                reply = self._link.ask("SYST:ERR?").strip()
                if not _ERROR_ENTRY.match(reply):
                    raise LinkError(f"{self._link.label} answered SYST:ERR? with {reply!r:.60}")
                return reply

        reply = self._link.insist(send)
        if int(reply.partition(",")[0]):
            raise _Refused(f"{self._link.label} refused {'; '.join(lines)}: {reply}")

    def _mode(self) -> str:
        return "CURR" if self._number("FUNC:MODE?") else "VOLT"

    def _is_on(self) -> bool:
        return bool(self._number("OUTP?"))

    def _number(self, query: str) -> float:
        with self._link:
            reply = self._link.ask(query)
            with suppress(ValueError):
                if math.isfinite(number := float(reply)):
                    return number
            raise LinkError(f"{self._link.label} answered {query} with {reply!r:.60}")

    def _check_rating(self) -> None:
        """The identity names the model, as in "BIT 4886 36-12" for ±36 V and ±12 A."""
        rating = re.search(r"4886\s+(\d+)-(\d+(?:\.\d+)?)", self._link.identity)
        if rating is None:
            return
        volts, amps = map(float, rating.groups())
        if self._coil.max_voltage_v > volts or self._coil.max_current_a > amps:
            raise InstrumentError(
                f"{self._link.label} is rated for {volts:g} V and {amps:g} A: "
                "lower max_voltage_v and max_current_a to fit"
            )
