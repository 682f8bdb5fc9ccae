"""The clock that a protocol sees: it stands still in a pause, and it measures lateness."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from labrc.arrays import Floats
from labrc.bench.clock import Clock
from labrc.errors import LabrcError, LimitError

LONGEST_RUN_S = 100 * 86_400.0
# A simulation that falls this far behind its deadlines shows timing that the rig cannot keep.
_MOST_SIMULATED_LATENESS_S = 1.0
_PAUSE_POLL_S = 0.1
_ROUNDING_S = 1e-7


class OutOfTime(LabrcError):
    """An adaptive protocol reached the longest duration that it declared."""


class ProtocolClock(Clock):
    def __init__(self, rig_clock: Clock, *, simulated: bool) -> None:
        self._rig_clock = rig_clock
        self.rig_now = rig_clock.now
        self._simulated = simulated
        self.offset_s = 0.0
        """This clock's time less the rig's."""
        self.started_s = 0.0
        self.paused_s = 0.0
        """The length of all pauses so far, which stored times include."""
        self.longest_s = math.inf
        self.at_wait: Callable[[], None] = lambda: None
        """Where a pause can begin."""
        self.checkpoint: Callable[[], None] = lambda: None
        """Raises once the run has been stopped. The guard calls it too, before it uses a device."""
        self._pauses = [(-math.inf, 0.0)]
        """When each pause was, and `paused_s` after it."""
        self._late_us: Counter[float] = Counter()

    @property
    def speed(self) -> float:  # type: ignore[override]
        return self._rig_clock.speed

    def now(self) -> float:
        return self.rig_now() + self.offset_s

    def wait_until(self, deadline_s: float) -> None:
        if not -math.inf < deadline_s <= LONGEST_RUN_S:
            raise LimitError(f"cannot wait until {deadline_s:g} s: a run lasts 100 days at most")
        self.checkpoint()
        until_s = min(deadline_s, self.longest_s)
        while True:
            self.at_wait()
            rig_s = until_s - self.offset_s
            slice_s = min(rig_s, self._rig_clock.now() + _PAUSE_POLL_S * self._rig_clock.speed)
            self._rig_clock.wait_until(slice_s)
            if slice_s == rig_s:
                break
        late_s = max(0.0, self.now() - deadline_s)
        if deadline_s + late_s > self.longest_s:
            raise OutOfTime(f"the protocol reached its longest duration of {self.longest_s:g} s")
        if self._simulated and late_s > _MOST_SIMULATED_LATENESS_S:
            raise LimitError(
                f"the rig cannot keep this timing: the step due at {deadline_s:.6g} s would"
                f" begin {late_s:.3g} s late"
            )
        # Two digits are enough, and keep the memory flat.
        self._late_us[float(f"{late_s * 1e6:.2g}") if late_s > 1e-6 else 0.0] += 1

    def start_at(self, time_s: float, paused_s: float = 0.0) -> None:
        """Begin at a stored time, of which `paused_s` were pauses."""
        self.stand_still_since(time_s)
        if paused_s:
            self.leave_out(paused_s)
        self.started_s = time_s - paused_s

    def stand_still_since(self, time_s: float) -> None:
        self.offset_s = time_s - self._rig_clock.now()

    def leave_out(self, pause_s: float) -> None:
        self.offset_s -= pause_s
        self.paused_s += pause_s
        self._pauses.append((self.now() - _ROUNDING_S, self.paused_s))

    def with_pauses(self, times_s: Floats) -> Floats:
        """When those times of this clock really were."""
        starts_s, paused_s = np.transpose(self._pauses)
        before_s: Floats = paused_s[starts_s.searchsorted(times_s, "right") - 1]
        return times_s + before_s

    def lateness(self) -> dict[str, float]:
        """How late the waits ended."""
        total, seen = self._late_us.total(), 0
        found: dict[str, float] = {"waits": total}
        for late_us, count in sorted(self._late_us.items()):
            seen += count
            for name, share in (("median_s", 0.5), ("p99_s", 0.99), ("max_s", 1.0)):
                if seen >= share * total:
                    found.setdefault(name, late_us / 1e6)
        return found
