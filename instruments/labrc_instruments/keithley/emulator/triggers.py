"""The trigger model: events, the timers, and each channel's sweep."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from labrc_instruments.keithley.emulator.buffers import Buffer
from labrc_instruments.keithley.emulator.tsp import Attribute, ErrorQueue, numbers
from labrc_instruments.keithley.ratings import LONGEST_TIMER_S

if TYPE_CHECKING:
    from labrc_instruments.keithley.emulator.channel import Channel

_SHORTEST_TIMER_S = 5e-7
_SOURCE_ACTION_S = 5e-5
_DETECTORS = ("arm", "source", "measure", "endpulse")
_SWEEP_EVENTS = (
    "SWEEPING",
    "ARMED",
    "SOURCE_COMPLETE",
    "MEASURE_COMPLETE",
    "PULSE_COMPLETE",
    "SWEEP_COMPLETE",
    "IDLE",
)


class Events:
    """The instrument's time, what is to happen when, and who hears of it."""

    def __init__(self, time_s: float) -> None:
        self.time_s = time_s
        self.listeners: list[Callable[[int], None]] = []
        self.ids = itertools.count(1)
        self._due: list[tuple[float, int, object, Callable[[], None]]] = []
        self._order = itertools.count()

    @property
    def next_s(self) -> float:
        return self._due[0][0] if self._due else math.inf

    def after(self, delay_s: float, owner: object, action: Callable[[], None]) -> None:
        heapq.heappush(self._due, (self.time_s + delay_s, next(self._order), owner, action))

    def cancel(self, owner: object) -> None:
        self._due = sorted(entry for entry in self._due if entry[2] is not owner)

    def fire(self, event: int) -> None:
        for listener in self.listeners:
            listener(event)

    def run_until(self, time_s: float) -> None:
        while self._due and self._due[0][0] <= time_s:
            self.time_s, _, _, action = heapq.heappop(self._due)
            action()
        self.time_s = time_s


class Timer:
    def __init__(self, events: Events, errors: ErrorQueue) -> None:
        self.events = events
        self.errors = errors
        self.event = next(events.ids)
        events.listeners.append(self._hear)
        self.reset()

    def reset(self) -> None:
        self.events.cancel(self)
        self.settings: dict[str, float] = {"count": 1, "passthrough": False, "stimulus": 0}
        self._set_delays([1e-5])
        self._left = 0.0

    def members(self) -> dict[str, object]:
        return {
            "EVENT_ID": self.event,
            "count": self._setting("count", 0, 1_048_575),
            "passthrough": self._setting("passthrough", False, True),
            "stimulus": self._setting("stimulus", 0, 255),
            "delay": Attribute(lambda: self._delays_s[0], lambda s: self._set_delays([s])),
            "delaylist": Attribute(lambda: None, lambda table: self._set_delays(numbers(table))),
            "reset": self.reset,
            "clear": lambda: None,
        }

    def _setting(self, name: str, low: float, high: float) -> Attribute:
        def change(value: float) -> None:
            if self.errors.accepts(value, low, high):
                self.settings[name] = value

        return Attribute(lambda: self.settings[name], change)

    def _set_delays(self, delays_s: list[float]) -> None:
        if not delays_s:
            raise ValueError("the list is empty")
        if all(self.errors.accepts(s, _SHORTEST_TIMER_S, LONGEST_TIMER_S) for s in delays_s):
            self._delays_s = delays_s
            self._cycle = itertools.cycle(delays_s)

    def _hear(self, event: int) -> None:
        # A timer that is still running ignores its stimulus.
        if event == self.settings["stimulus"] and self._left <= 0:
            self._left = self.settings["count"] or math.inf
            self.events.after(next(self._cycle), self, self._expire)
            if self.settings["passthrough"]:
                self.events.fire(self.event)

    def _expire(self) -> None:
        self._left -= 1
        if self._left > 0:
            self.events.after(next(self._cycle), self, self._expire)
        self.events.fire(self.event)


class Sweep:
    def __init__(self, channel: "Channel") -> None:
        self.channel = channel
        self.events = channel.events
        self.ids = {name: next(self.events.ids) for name in _SWEEP_EVENTS}
        self.levels: list[float] = []
        self.measured: tuple[str, tuple[Buffer, ...]] | None = None
        self._steps: Iterator[float | str] | None = None
        self._detected: set[str] = set()
        self._awaited = ""
        self.events.listeners.append(self._hear)

    @property
    def running(self) -> bool:
        return self._steps is not None

    def members(self) -> dict[str, object]:
        return {
            **{f"{name}_EVENT_ID": event for name, event in self.ids.items()},
            **{f"{name}.set": partial(self._detect, name) for name in _DETECTORS},
            **{f"source.list{kind}": self._set_list for kind in "iv"},
            **{f"source.linear{kind}": self._set_linear for kind in "iv"},
            **{f"measure.{kind}": partial(self._set_measured, kind) for kind in ("i", "v", "iv")},
            "initiate": self._initiate,
        }

    def abort(self) -> None:
        """The output stays on, and at worst where the sweep left it."""
        self.events.cancel(self)
        self._steps, self._awaited = None, ""

    def _set_list(self, table: object) -> None:
        self.levels = numbers(table)

    def _set_linear(self, first: float, last: float, count: int) -> None:
        if self.channel.errors.accepts(count, 2, 1_000_000):
            self.levels = [first + (last - first) * n / (count - 1) for n in range(count)]

    def _set_measured(self, kinds: str, *buffers: Buffer) -> None:
        if len(buffers) != len(kinds) or not all(isinstance(one, Buffer) for one in buffers):
            raise TypeError("reading buffer expected")
        self.measured = kinds, buffers

    def _initiate(self) -> None:
        channel, settings = self.channel, self.channel.settings
        sourcing = settings["trigger.source.action"]
        refusals = {
            channel.refusals.pop("trigger.initiate", 0): True,
            5042: self.running,
            5059: sourcing and not self.levels,
            5060: settings["trigger.measure.action"] and not self.measured,
            5005: sourcing and not channel.in_range(max(map(abs, self.levels), default=0)),
        }
        if code := next((code for code, applies in refusals.items() if code and applies), 0):
            channel.errors.add(code)
            return
        self._detected.clear()
        self._steps = self._play()
        self._go_on()

    def _play(self) -> Iterator[float | str]:
        """Yields seconds to spend, or the name of an event detector to wait at."""
        channel, settings = self.channel, self.channel.settings
        measured = self.measured if settings["trigger.measure.action"] else None
        for buffer in measured[1] if measured else ():
            buffer.begin()
        self._fire("SWEEPING")
        for _ in _times(settings["trigger.arm.count"]):
            yield "arm"
            self._fire("ARMED")
            for index in _times(settings["trigger.count"]):
                yield "source"
                if settings["trigger.source.action"]:
                    channel.drive(self.levels[index % len(self.levels)])
                yield _SOURCE_ACTION_S
                self._fire("SOURCE_COMPLETE")
                yield "measure"
                if measured:
                    yield from channel.take_readings(*measured)
                self._fire("MEASURE_COMPLETE")
                yield "endpulse"
                if not settings["trigger.endpulse.action"]:
                    channel.drive()
                self._fire("PULSE_COMPLETE")
            if not settings["trigger.endsweep.action"]:
                channel.drive()
            self._fire("SWEEP_COMPLETE")
        self._fire("IDLE")

    def _fire(self, name: str) -> None:
        self.events.fire(self.ids[name])

    def _go_on(self) -> None:
        for step in self._steps or ():
            if not isinstance(step, str):
                self.events.after(step, self, self._go_on)
                return
            if self.channel.settings[f"trigger.{step}.stimulus"] and step not in self._detected:
                self._awaited = step
                return
            self._detected.discard(step)
        self._steps = None

    def _hear(self, event: int) -> None:
        for name in _DETECTORS:
            if self.running and self.channel.settings[f"trigger.{name}.stimulus"] == event:
                self._detect(name)

    def _detect(self, name: str) -> None:
        if name == self._awaited:
            self._awaited = ""
            self.events.after(0.0, self, self._go_on)
        else:
            self._detected.add(name)


def _times(count: float) -> Iterator[int]:
    """A count of 0 means for ever."""
    return iter(range(int(count))) if count else itertools.count()
