"""Watching a bench's readings for a sample or an instrument in trouble."""

from collections import deque
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from labrc.arrays import Pixels
from labrc.bench.capabilities import GateReading
from labrc.bench.limits import Trips
from labrc.errors import TransientError, TripError

T = TypeVar("T")

_FIELD_POLL_S = 2.0


class Watch:
    """Raises TripError when one of the rig's trips is met."""

    def __init__(
        self, trips: Trips, log: Callable[[str], None], on_trip: Callable[[TripError], None]
    ) -> None:
        self._trips = trips
        self._log, self._on_trip = log, on_trip
        self._bad_gate = self._bad_field = self._saturated = 0
        self._set_points: deque[tuple[float, float]] = deque([(0.0, 0.0)])
        self._field_due_s = 0.0

    def retried(self, role: str, read: Callable[[], T]) -> T:
        """Only readings come this way: a gate level or a pulse is never sent twice."""
        attempt = 0
        while True:
            try:
                return read()
            except TransientError as error:
                attempt += 1
                if attempt > self._trips.retries:
                    raise self._trip(
                        f"the {role} failed {attempt} times in a row: {error}"
                    ) from None
                self._log(f"retrying the {role}: {error}")

    def gate(self, reading: GateReading) -> None:
        most_a = self._trips.gate_current_a
        over = most_a is not None and abs(reading.current_a) > most_a
        self._bad_gate = self._bad_gate + 1 if over or reading.compliance or reading.overflow else 0
        if self._bad_gate >= self._trips.gate_readings:
            what = f"above the trip of {most_a:g} A" if over else "in compliance or overflow"
            raise self._trip(
                f"the gate was {what} for {self._bad_gate} readings in a row"
                f" ({reading.current_a:.3g} A): the oxide may have broken down"
            )

    def field(
        self, now_s: float, set_mt: float, memory_s: float, read: Callable[[], float]
    ) -> None:
        """Note a set point just reached. The read-back may show any of the last `memory_s`."""
        recent = self._set_points
        recent.append((now_s, set_mt))
        while recent[1][0] < now_s - memory_s:
            recent.popleft()
        if now_s < self._field_due_s:
            return
        measured_mt = self.retried("field", read)
        levels = [level for _, level in recent]
        margin = self._trips.field_error_mt
        if min(levels) - margin <= measured_mt <= max(levels) + margin:
            self._bad_field, self._field_due_s = 0, now_s + _FIELD_POLL_S
            return
        self._bad_field += 1
        if self._bad_field >= 2:
            raise self._trip(
                f"the coil gives {measured_mt:.2f} mT for a set point of {set_mt:.2f} mT:"
                " check its wiring and its supply's voltage limit"
            )

    def image(self, pixels: Pixels, full_scale: int) -> None:
        share = np.count_nonzero(pixels >= full_scale) / pixels.size
        self._saturated = self._saturated + 1 if share > self._trips.saturated_fraction else 0
        if self._saturated >= self._trips.saturated_frames:
            raise self._trip(
                f"{self._saturated} frames in a row were saturated ({share:.0%} of the pixels):"
                " shorten the exposure"
            )

    def _trip(self, reason: str) -> TripError:
        """The session hears of it too, so that a protocol cannot catch it and go on."""
        self._on_trip(trip := TripError(reason))
        return trip
