"""A BOP 36-12 with a BIT 4886 card and a coil on it. It has no LIST or trigger commands."""

import math
import re
from collections import deque
from collections.abc import Callable
from functools import lru_cache

from labrc.bench.clock import Clock
from labrc_instruments.emulation.wire import Emulator, Work

_IDENTITY = "KEPCO,BIT 4886 36-12 emulated,E000001,4.04-1.82"
_RATINGS = {"VOLT": 36.0, "CURR": 12.0}
_SET_POINT_S = 0.025
_CONVERSIONS, _CONVERSION_S = 16, 0.02
_INPUT_BUFFER = 253
_QUEUE_DEPTH = 15
_ERRORS = {
    0: "No error",
    -109: "Missing parameter",
    -113: "Undefined header",
    -120: "Numeric data error",
    -222: "Data out of range",
    -224: "Illegal parameter value",
    -350: "Queue overflow",
    -363: "Input buffer overrun",
}
_SHORT_FORMS = {
    long.upper(): re.sub("[a-z]", "", long)
    for long in "CURRent VOLTage FUNCtion OUTPut MEASure SYSTem ERRor RANGe REMote".split()  # noqa: SIM905
}
_OPTIONAL = re.compile(r"SOUR(CE)?|LEV(EL)?|IMM(EDIATE)?|AMPL?(ITUDE)?|SCAL(AR)?|STATE?|DC|")
_SWITCH = {"ON": True, "1": True, "OFF": False, "0": False}


class _Refused(Exception):
    """Its argument is the SCPI error code."""


class EmulatedBop(Emulator):
    message_s = 0.002

    def __init__(
        self, clock: Clock, resistance_ohm: float = 2.0, inductance_h: float = 0.01
    ) -> None:
        super().__init__(clock)
        self.update_sample: Callable[[float], object] = lambda time_s: None
        """Called with the time whenever the current is asked for, and before it may change."""
        self.errors: deque[int] = deque()
        self.programmed: dict[str, float] = {}
        self._resistance_ohm = resistance_ohm
        self._lag_s = inductance_h / resistance_ohm
        # From each moment on, the current relaxes from one value towards another.
        self._history = deque([(-math.inf, 0.0, 0.0)], maxlen=4 * _CONVERSIONS)
        self._reset()

    def open_circuit(self) -> None:
        """Fault: the coil's circuit breaks, so the supply sits at its voltage limit."""
        self.advance(self.clock.now())
        self._resistance_ohm = 1e9
        self._drive()

    def current_a(self, time_s: float) -> float:
        """The coil's true current, now or in the recent past."""
        for since_s, start_a, end_a in reversed(self._history):
            if since_s <= time_s:
                return end_a + (start_a - end_a) * math.exp((since_s - time_s) / self._lag_s)
        return self._history[0][1]

    def respond(self, line: str) -> Work:
        replies = []
        try:
            if len(line) > _INPUT_BUFFER:
                raise _Refused(-363)
            for command in filter(str.strip, line.upper().split(";")):
                spelt, _, argument = command.strip().partition(" ")
                header = _short_form(spelt)
                if header.endswith("?"):
                    replies.append(self._answer(header, argument.strip()))
                else:
                    self._obey(header, argument.strip())
                    if header in _RATINGS:
                        yield _SET_POINT_S
        except _Refused as refusal:
            if len(self.errors) < _QUEUE_DEPTH:
                self.errors.append(refusal.args[0])
            else:
                self.errors[-1] = -350
        if replies:
            yield ";".join(replies)

    def _answer(self, header: str, argument: str) -> str:
        if header.endswith("CURR?"):
            self.update_sample(self.time_s)
        match header:
            case "SYST:ERR?":
                code = self.errors.popleft() if self.errors else 0
                return f'{code},"{_ERRORS[code]}"'
            case "MEAS:CURR?":
                return f"{self._mean_current_a():.5E}"
            case "MEAS:VOLT?":
                volts = self._mean_current_a() * self._resistance_ohm
                return f"{min(max(volts, -_RATINGS['VOLT']), _RATINGS['VOLT']):.5E}"
            case "CURR?" | "VOLT?":
                return f"{(_RATINGS if argument == 'MAX' else self.programmed)[header[:-1]]:.5E}"
            case "FUNC:MODE?":
                return str(int(self.mode == "CURR"))
            case "OUTP?":
                return str(int(self.output_on))
            case "*IDN?":
                return _IDENTITY
            case "*OPC?":
                return "1"
        raise _Refused(-113)

    def _obey(self, header: str, argument: str) -> None:
        match header:
            case "CURR" | "VOLT":
                self.programmed[header] = _number(argument, _RATINGS[header])
            case "OUTP" if argument in _SWITCH:
                self.output_on = _SWITCH[argument]
            case "FUNC:MODE" if _short_form(argument) in _RATINGS:
                self.mode, self.autorange = _short_form(argument), True
            case "CURR:RANG" | "VOLT:RANG" if argument in ("1", "4"):
                self.autorange = False
            case "OUTP" | "FUNC:MODE" | "CURR:RANG" | "VOLT:RANG":
                raise _Refused(-224 if argument else -109)
            case "*RST":
                self._reset()
            case "*CLS":
                self.errors.clear()
            case "*WAI" | "SYST:REM":
                pass
            case _:
                raise _Refused(-113)
        self._drive()

    def _reset(self) -> None:
        self.mode = "VOLT"
        self.programmed = {"VOLT": 0.0, "CURR": 0.0}
        self.output_on = False
        self.autorange = True

    def _drive(self) -> None:
        """The mode's own quantity is the set point, and the other is the limit."""
        asked_a, by_voltage_a = (
            self.programmed["CURR"],
            self.programmed["VOLT"] / self._resistance_ohm,
        )
        level_a, limit_a = (
            (asked_a, by_voltage_a) if self.mode == "CURR" else (by_voltage_a, asked_a)
        )
        end_a = math.copysign(min(abs(level_a), abs(limit_a)), level_a) if self.output_on else 0.0
        self.update_sample(self.time_s)
        if end_a != self._history[-1][2]:
            self._history.append((self.time_s, self.current_a(self.time_s), end_a))

    def _mean_current_a(self) -> float:
        latest_s = self.time_s - self.time_s % _CONVERSION_S
        conversions = (self.current_a(latest_s - n * _CONVERSION_S) for n in range(_CONVERSIONS))
        return sum(conversions) / _CONVERSIONS


@lru_cache(maxsize=256)
def _short_form(header: str) -> str:
    words = [word for word in header.removesuffix("?").split(":") if not _OPTIONAL.fullmatch(word)]
    return ":".join(_SHORT_FORMS.get(word, word) for word in words) + "?" * header.endswith("?")


def _number(argument: str, rating: float) -> float:
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(E[-+]?\d+)?", argument):
        raise _Refused(-120 if argument else -109)
    if abs(value := float(argument)) > rating:
        raise _Refused(-222)
    return value
