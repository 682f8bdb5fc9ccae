"""The 2636B as a PyMeasure instrument that speaks TSP.

PyMeasure's own Keithley2600 rounds small currents to zero and clamps bad levels, so it is not used.
The meter carries on after most errors, so every message here ends by asking whether there was one.
"""

import math
from collections.abc import Mapping

from pymeasure.instruments import Channel, Instrument

from labrc.bench.clock import Clock
from labrc.errors import InstrumentError, TransientError
from labrc_instruments.keithley.fallback import GONE_QUIET, Fallback
from labrc_instruments.link import Dialect, Link, LinkError

DIALECT = Dialect(
    "Keithley 2636B",
    identity=r"Model 2636B",
    seize="abort",
    # Prompts and unasked errors outlive a reset, and would be taken for replies.
    greeting=(
        "localnode.prompts=0 localnode.showerrors=0 format.data=format.ASCII "
        "format.asciiprecision=10",
    ),
    echo='print("{}")',
)
_TRUTHS = {"true": 1.0, "false": 0.0}
# A timeout causes these two, so they do not explain one.
_BROKEN_QUERY = (-410, -420)
# What sending one value of a buffer is allowed, and the same at 9600 baud.
_VALUE_S, _SERIAL_VALUE_S = 0.001, 0.02
_REMEDIES = {802: "close the interlock, which every range above 20 V needs"}


class MeterError(InstrumentError):
    """The meter reported errors of its own."""

    def __init__(self, label: str, errors: list[tuple[int, str]]) -> None:
        self.codes = [code for code, _ in errors]
        listed = "; ".join(f"{code} {text}" for code, text in errors)
        remedies = [f": {_REMEDIES[code]}" for code in set(self.codes) if code in _REMEDIES]
        super().__init__(f"{label} reports {listed}{''.join(remedies)}")


def assignments(settings: Mapping[str, float]) -> str:
    return " ".join(f"{{ch}}.{name}={value:.10g}" for name, value in settings.items())


class Smu(Channel):  # type: ignore[misc]
    """`smua` or `smub`. In its commands `{ch}` stands for that name."""

    parent: "Meter"
    # PyMeasure's look-up is slow, for the sake of dynamic properties, of which there are none here.
    __getattribute__ = object.__getattribute__

    def run(self, statements: str, *expressions: str, takes_s: float = 0.0) -> list[float]:
        """Run `statements` once, and give the value of each expression. Raises on any error."""
        return self.parent.run(self._message(statements, expressions), takes_s, repeatable=False)

    def fetch(self, *expressions: str, takes_s: float = 0.0) -> list[float]:
        """Like `run`, for readings, which may be asked for again."""
        return self.parent.run(self._message("", expressions), takes_s, repeatable=True)

    def set(self, name: str, value: float) -> None:
        """Write one attribute, once. If only the reply was lost, reading it back shows as much."""
        try:
            self.parent.run(self._message(f"{{ch}}.{name}={value:.10g}", ()), 0.0, repeatable=True)
        except TransientError as error:
            if not math.isclose(self.run("", f"{{ch}}.{name}")[0], value, rel_tol=1e-5):
                raise LinkError(str(error)) from error

    def force(self, statements: str, *expressions: str) -> list[float]:
        """Like `run`, but no error holds it up: the caller judges by the values."""
        message = self._message(statements, expressions)
        return self.parent.numbers(self.parent.exchange(message, regardless=True))[:-1]

    def configure(self, settings: Mapping[str, float]) -> None:
        """Write the settings in order, and read each one back."""
        self.run(assignments(settings))
        values = self.run("", *(f"{{ch}}.{name}" for name in settings))
        for name, found in zip(settings, values, strict=True):
            if not math.isclose(found, settings[name], rel_tol=1e-5):
                raise InstrumentError(
                    f"{self.parent.link.label} holds {self.id}.{name} = {found:g} "
                    f"when asked for {settings[name]:g}"
                )

    def column(self, name: str, count: int, clock: Clock) -> list[float]:
        """The first `count` values of a buffer's column, such as `nvbuffer1.readings`."""
        values: list[float] = []
        value_s = _SERIAL_VALUE_S if self.parent.link.address.startswith("ASRL") else _VALUE_S
        # In parts of half a second, so that an abort or a dropped link is soon noticed.
        size = round(0.5 / value_s)
        for first in range(1, count + 1, size):
            clock.sleep(0.0)
            last = min(first + size - 1, count)
            query = f"printbuffer({first},{last},{self.id}.{name})"
            reply = self.parent.exchange(query, takes_s=0.5)
            values += self.parent.numbers(reply, ",") if reply.strip() else []
        if len(values) != count:
            raise InstrumentError(
                f"{self.parent.link.label} returned {len(values)} of {count} readings"
            )
        return values

    def _message(self, statements: str, expressions: tuple[str, ...]) -> str:
        printed = ",".join((*expressions, "errorqueue.count"))
        return f"{statements} print({printed})".replace("{ch}", self.id)


class Meter(Instrument):  # type: ignore[misc]
    smua = Instrument.ChannelCreator(Smu, "smua")
    smub = Instrument.ChannelCreator(Smu, "smub")
    __getattribute__ = object.__getattribute__

    def __init__(self, link: Link) -> None:
        super().__init__(link, DIALECT.name, includeSCPI=False)
        self.link = link
        self.fallback = Fallback(link)
        self.roles: dict[str, str] = {}
        """The role that each channel in use serves."""

    def exchange(self, message: str, takes_s: float = 0.0, regardless: bool = False) -> str:
        """One message and its reply. Unless `regardless`, it is refused after a fallback."""
        reply = self.fallback.ask(message, takes_s, regardless)
        if reply == GONE_QUIET:
            raise InstrumentError(
                f"{self.link.label} heard nothing for fallback_s, and has switched itself off"
            )
        return reply

    def run(self, message: str, takes_s: float, repeatable: bool) -> list[float]:
        try:
            *values, errors = self.numbers(self.exchange(message, takes_s))
        except LinkError as error:
            # A message that fails in Lua has no reply, but leaves its reason in the queue.
            self.check_errors()
            if repeatable:
                raise TransientError(str(error)) from error
            raise
        if errors:
            self.check_errors()
        return values

    def check_errors(self) -> list[object]:
        """Empty the error queue, and raise what was in it."""
        errors: list[tuple[int, str]] = []
        while True:
            reply = self.exchange("print(errorqueue.next())", regardless=True)
            number, _, rest = reply.partition("\t")
            code = int(self.numbers(number)[0])
            if not code:
                break
            if code not in _BROKEN_QUERY:
                errors.append((code, rest.partition("\t")[0]))
        if errors:
            raise MeterError(self.link.label, errors)
        return []

    def numbers(self, reply: str, separator: str = "\t") -> list[float]:
        try:
            return [_TRUTHS[w] if w in _TRUTHS else float(w) for w in reply.split(separator)]
        except ValueError:
            # Whatever this line answered, the link is out of step.
            self.link.close()
            raise LinkError(f"{self.link.label} sent {reply!r:.80} for a number") from None
