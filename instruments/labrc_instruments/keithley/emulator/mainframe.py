"""The instrument as a whole: its interfaces, its replies, and all that the channels share."""

import re
import struct
from typing import Any
from weakref import WeakSet

from labrc.bench.clock import Clock
from labrc_instruments.emulation.wire import Connection, Emulator, Work
from labrc_instruments.keithley.emulator.buffers import Buffer, Column
from labrc_instruments.keithley.emulator.channel import Channel
from labrc_instruments.keithley.emulator.triggers import Events, Timer
from labrc_instruments.keithley.emulator.tsp import Attribute, ErrorQueue, Processor, Table, Waits
from labrc_instruments.keithley.loads import Load, Resistor

IDENTITY = "Keithley Instruments Inc., Model 2636B, emulated, 3.2.2"
_LONGEST_LINE = 1000
_SHORTEST_WAIT_S = 1e-4
_SHORT_CIRCUIT_OHM = 0.1
_LOAD_SCRIPT = re.compile(r"\s*load(andrun)?script(?:\s+(\w+))?\s*")
# The value at power-up, the least and the greatest. A reset restores only the `format` ones.
_SETTINGS = {
    "format.asciiprecision": (6, 1, 16),
    "format.data": (1, 1, 3),
    "format.byteorder": (1, 0, 1),
    "localnode.prompts": (0, 0, 1),
    "localnode.showerrors": (0, 0, 1),
}
_WORDS: dict[object, str] = {None: "nil", True: "true", False: "false"}
_PRECISIONS = {digits: f".{digits - 1}e" for digits in range(1, 17)}
_FORMATS = {"ASCII": 1, "REAL32": 2, "REAL64": 3, "BIGENDIAN": 0, "LITTLEENDIAN": 1}


class Emulated2636B(Emulator):
    """A channel with no load is an open circuit."""

    def __init__(
        self, clock: Clock, a: Load | None = None, b: Load | None = None, line_hz: float = 50
    ) -> None:
        super().__init__(clock)
        self.line_hz = line_hz
        self.interlock_closed = True
        self.errors = ErrorQueue()
        self.events = Events(self.time_s)
        self.settings = {name: row[0] for name, row in _SETTINGS.items()}
        self.made_buffers: WeakSet[Buffer] = WeakSet()
        self.channels = {"a": Channel(self, a or Resistor()), "b": Channel(self, b or Resistor())}
        self.timers = [Timer(self.events, self.errors) for _ in range(8)]
        self.processor = Processor(self.errors)
        self._bus_event = next(self.events.ids)
        self._controller: Connection | None = None
        self._loading: tuple[re.Match[str], list[str]] | None = None
        self._owed_s = 0.0
        for name, member in Table(self._members()).members.items():
            self.processor.globals[name] = member

    def short_circuit(self, channel: str = "a") -> None:
        """Fault: the load on this channel becomes a short."""
        self.advance(self.clock.now())
        shorted = self.channels[channel]
        shorted.load.apply(self.time_s, 0.0, 1.0)
        shorted.load = Resistor(_SHORT_CIRCUIT_OHM)
        shorted.drive(shorted.level)

    def open_interlock(self) -> None:
        """Fault: the fixture's lid is lifted."""
        self.advance(self.clock.now())
        self.interlock_closed = False
        for channel in self.channels.values():
            channel.drive(channel.level)

    def admits(self, connection: Connection, line: str) -> bool:
        """One connection has control until it closes, or until another sends `abort`."""
        holder = self._controller
        rival = holder if holder and holder.open and holder is not connection else None
        if line.strip() == "abort":
            if rival:
                self.disconnect(rival)
            self.abandon()
            self._loading = None
        elif rival:
            return False
        self._controller = connection
        return True

    def catch_up(self, time_s: float) -> None:
        self.events.run_until(time_s)

    def respond(self, line: str) -> Work:
        if len(line) >= _LONGEST_LINE:
            self.errors.add(-363)
        elif self._loading:
            yield from self._load(line, *self._loading)
        elif line.startswith("*"):
            yield from self._common(line.strip().upper())
        elif header := _LOAD_SCRIPT.fullmatch(line):
            self._loading = header, []
        elif line.strip() != "abort" and (chunk := self.processor.compile(line)):
            yield from self._run(chunk)
        while self.settings["localnode.showerrors"] and self.errors.entries:
            yield "{}, {}".format(*self.errors.entries.popleft())
        if self.settings["localnode.prompts"]:
            yield ">>>>" if self._loading else "TSP?" if self.errors.entries else "TSP>"

    def spend(self, duration_s: float) -> None:
        """For an attribute that is slow to set: Lua cannot wait there, so the next reply does."""
        self._owed_s += duration_s

    def make_buffer(self, size: int) -> Buffer | None:
        if not self.errors.accepts(size, 1, 1_000_000):
            return None
        buffer = Buffer(self.errors, int(size))
        self.made_buffers.add(buffer)
        return buffer

    def _run(self, chunk: object) -> Work:
        for item in self.processor.run(chunk):
            if self._owed_s:
                owed_s, self._owed_s = self._owed_s, 0.0
                yield owed_s
            yield item

    def _load(self, line: str, header: re.Match[str], lines: list[str]) -> Work:
        if line.strip() != "endscript":
            lines.append(line)
            return
        self._loading = None
        chunk = self.processor.compile("\n".join(lines))
        if chunk and header[2]:
            self.processor.globals[header[2]] = chunk
        if chunk and header[1]:
            yield from self._run(chunk)

    def _common(self, command: str) -> Work:
        match command:
            case "*IDN?":
                yield IDENTITY
            case "*RST":
                self._reset()
            case "*CLS":
                self.errors.entries.clear()
            case "*TRG":
                self.events.fire(self._bus_event)
            case "*WAI":
                yield from self._wait_complete()
            case "*OPC?":
                yield from self._wait_complete()
                yield "1"
            case "*STB?":
                yield "4" if self.errors.entries else "0"
            case _:
                self.errors.add(-285, "line:1: unexpected symbol near '*'")

    def _members(self) -> dict[str, object]:
        blocking = self.processor.blocking
        members: dict[str, object] = {
            **{name: self._setting(name) for name in _SETTINGS},
            **{f"format.{name}": value for name, value in _FORMATS.items()},
            "print": self._print,
            "printnumber": lambda *values: self._print_numbers(list(values)),
            "printbuffer": blocking(self._print_buffer),
            "delay": blocking(self._delay),
            "waitcomplete": blocking(self._wait_complete),
            "reset": self._reset,
            "errorqueue.count": Attribute(lambda: len(self.errors.entries)),
            "errorqueue.next": self.errors.next,
            "errorqueue.clear": self.errors.entries.clear,
            "localnode.model": "2636B",
            "localnode.linefreq": Attribute(lambda: self.line_hz),
            "status.operation.sweeping.condition": Attribute(self._sweeping),
            "trigger.EVENT_ID": self._bus_event,
            "display.clear": lambda: None,
            "display.settext": lambda text: None,
        }
        for name, channel in self.channels.items():
            members[f"smu{name}"] = channel.members(blocking)
            members[f"status.measurement.instrument.smu{name}.condition"] = _condition(channel)
        for number, timer in enumerate(self.timers, 1):
            members[f"trigger.timer.{number}"] = Table(timer.members())
        return members

    def _setting(self, name: str) -> Attribute:
        def change(value: int) -> None:
            if self.errors.accepts(value, *_SETTINGS[name][1:]):
                self.settings[name] = int(value)

        return Attribute(lambda: self.settings[name], change)

    def _reset(self) -> None:
        self.settings |= {name: row[0] for name, row in _SETTINGS.items() if "format" in name}
        for channel in self.channels.values():
            channel.reset()
        for timer in self.timers:
            timer.reset()

    def _sweeping(self) -> int:
        return 2 * self.channels["a"].sweep.running + 4 * self.channels["b"].sweep.running

    def _delay(self, duration_s: float) -> Waits:
        if self.errors.accepts(duration_s, 0, 100_000):
            yield max(duration_s, _SHORTEST_WAIT_S)
        return ()

    def _until_next_event(self) -> float:
        return max(self.events.next_s - self.time_s, _SHORTEST_WAIT_S)

    def _wait_complete(self, group: int = 0) -> Waits:
        while self._sweeping():
            yield self._until_next_event()
        return ()

    def _text(self, value: object) -> str:
        if type(value) in (float, int):
            return format(value, _PRECISIONS[self.settings["format.asciiprecision"]])
        return value if isinstance(value, str) else _WORDS.get(value, "table")

    def _print(self, *values: object) -> None:
        self.processor.printed.append("\t".join(map(self._text, values)))

    def _print_numbers(self, values: list[float]) -> None:
        if self.settings["format.data"] == 1:
            self.processor.printed.append(", ".join(map(self._text, values)))
            return
        order, size = "><"[self.settings["format.byteorder"]], "  fd"[self.settings["format.data"]]
        packed = struct.pack(f"{order}{len(values)}{size}", *values)
        self.processor.printed.append(f"#0{packed.decode('latin-1')}")

    def _print_buffer(self, first: int, last: int, *tables: Any) -> Waits:
        columns = [table.readings if isinstance(table, Buffer) else table for table in tables]
        if not columns or not all(isinstance(column, Column) for column in columns):
            raise TypeError("reading buffer expected")
        while self._sweeping() and len(columns[0].values) < last:
            yield self._until_next_event()
        parts = [column.values[max(first, 1) - 1 : max(last, 0)] for column in columns]
        self._print_numbers([value for row in zip(*parts, strict=False) for value in row])
        return ()


def _condition(channel: Channel) -> Attribute:
    """Its limit bits refresh only on a measurement, or when `source.compliance` is read."""
    return Attribute(
        lambda: channel.condition | 256 * any(buffer.readings.values for buffer in channel.buffers)
    )
