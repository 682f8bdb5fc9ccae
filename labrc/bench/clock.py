"""Time. Every wait is an absolute deadline, so that error never accumulates."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from math import inf

# A long wait wakes this often to look at the control channel.
_POLL_S = 0.02
# The system's sleep overshoots, so the last of a wait is spent watching the counter.
_SPIN_S = 0.001


class Clock(ABC):
    """Seconds since the run began."""

    speed = 1.0
    """How many of its seconds pass in a real one."""

    @abstractmethod
    def now(self) -> float: ...

    @abstractmethod
    def wait_until(self, deadline_s: float) -> None:
        """Return at `deadline_s`, or at once if it has passed. Raises Aborted if the run is."""

    def sleep(self, duration_s: float) -> None:
        self.wait_until(self.now() + duration_s)


class RealClock(Clock):
    """The computer's monotonic clock. `on_wait` is called at every wait, and during long ones."""

    def __init__(self, on_wait: Callable[[], None] = lambda: None) -> None:
        self.on_wait = on_wait
        self._origin_s = time.perf_counter()

    def now(self) -> float:
        return time.perf_counter() - self._origin_s

    def wait_until(self, deadline_s: float) -> None:
        self.on_wait()
        while (left_s := deadline_s - self.now()) > 0:
            if left_s > _SPIN_S:
                time.sleep(min(left_s - _SPIN_S, _POLL_S))
                self.on_wait()


class VirtualClock(Clock):
    """Jumps to each deadline exactly. A finite `speed` paces it at that many times real time."""

    def __init__(self, speed: float = inf, on_wait: Callable[[], None] = lambda: None) -> None:
        self.speed = speed
        self.on_wait = on_wait
        self._now_s = 0.0
        self._due_s = time.perf_counter()

    def now(self) -> float:
        return self._now_s

    def wait_until(self, deadline_s: float) -> None:
        self.on_wait()
        while self._now_s < deadline_s:
            if self.speed == inf:
                self._now_s = deadline_s
                return
            self._pace(min(deadline_s, self._now_s + _POLL_S * self.speed))

    def _pace(self, until_s: float) -> None:
        real_s = time.perf_counter()
        # Time spent computing is made up for, but not so much that the run visibly races.
        self._due_s = max(self._due_s, real_s - 1.0) + (until_s - self._now_s) / self.speed
        self._now_s = until_s
        if self._due_s - real_s > _SPIN_S:
            time.sleep(self._due_s - real_s)
            self.on_wait()
