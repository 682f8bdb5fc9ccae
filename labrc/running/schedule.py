"""A run's course through its pulses or sequences: progress, pauses, and where to resume."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from labrc.bench.protocol_clock import ProtocolClock
from labrc.errors import InputError


@dataclass
class Place:
    """How far a run has got. It is committed before each item begins, and as each one ends."""

    count: int = 0
    independent: bool = False
    begun: int = 0
    finished: int = 0
    gaps: list[int] = field(default_factory=list)
    cut_short: list[int] = field(default_factory=list)


class RunSchedule:
    def __init__(self, clock: ProtocolClock, place: Place | None = None) -> None:
        self.place = place or Place()
        self.expected_s: float | None = None
        self.save: Callable[[], None] = lambda: None
        self.pause_if_asked: Callable[[], bool] = lambda: False
        self.on_each: Callable[[], None] = lambda: None
        self._clock = clock
        self._called = False
        clock.at_wait = self._at_wait

    @property
    def gaps(self) -> list[int]:
        return list(self.place.gaps)

    @property
    def cut_short(self) -> list[int]:
        return list(self.place.cut_short)

    def expect(self, duration_s: float) -> None:
        self.expected_s = duration_s

    def fraction(self) -> float:
        place = self.place
        if self.expected_s and not place.gaps:
            return min(1.0, self._clock.now() / self.expected_s)
        return place.finished / place.count if place.count else math.nan

    def each(self, count: int, *, independent: bool = False) -> Iterator[int]:
        if self._called:
            raise InputError("a protocol can call schedule.each only once")
        if self.place.begun and self.place.count != count:
            raise InputError(f"the run had {self.place.count} items, and would now have {count}")
        self._called = True
        self.on_each()
        self.place.count, self.place.independent = count, independent
        return self._items()

    def _items(self) -> Iterator[int]:
        place = self.place
        for index in range(place.begun, place.count):
            self._clock.checkpoint()
            if self.pause_if_asked() and index not in place.gaps:
                place.gaps.append(index)
            place.begun = index + 1
            self.save()
            yield index
            place.finished = index + 1
            self.save()

    def _at_wait(self) -> None:
        if not self._called:
            self.pause_if_asked()
