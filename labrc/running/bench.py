"""Connecting a setup: its devices, and the guarded view of them that protocols get."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from labrc.arrays import Array
from labrc.bench.clock import RealClock, VirtualClock
from labrc.bench.devices import Device
from labrc.bench.guard import (
    Guarded,
    GuardedCamera,
    GuardedField,
    GuardedGate,
    GuardedReadout,
    GuardedRotatingField,
)
from labrc.bench.limits import LIMIT_OF_ROLE
from labrc.bench.protocol_clock import ProtocolClock
from labrc.bench.rig import Wiring
from labrc.bench.setup import Setup
from labrc.bench.timeline import GuardedTimeline, Guards
from labrc.bench.trips import Watch
from labrc.errors import TripError

_GUARDS = (GuardedGate, GuardedField, GuardedRotatingField, GuardedCamera, GuardedReadout)
_OPENING_S = 1.0


class Bench:
    """Nothing is opened until `connect`, and `wiring.on_close` closes whatever was."""

    def __init__(
        self, setup: Setup, seed: int = 0, state: Mapping[str, Array] | None = None
    ) -> None:
        self.setup = setup
        hardware = setup.rig.kind == "hardware"
        self.rig_clock = RealClock() if hardware else VirtualClock()
        self.clock = ProtocolClock(self.rig_clock, simulated=setup.rig.kind == "simulated")
        physics = None if hardware else setup.model.create(seed, state)
        self.wiring = Wiring(self.rig_clock, setup.limits, physics)
        self.log: Callable[[str], None] = lambda message: None
        self.on_touch: Callable[[], None] = lambda: None
        """Called before any output is switched on."""
        self.on_trip: Callable[[TripError], None] = lambda trip: None
        self.touched = False
        self.devices: dict[str, Device] = {}
        self.guards = Guards()
        self.timeline = GuardedTimeline(self.guards, self.clock, None)

    def connect(self) -> None:
        rig = self.setup.rig
        self.wiring.log = lambda message: self.log(message)
        watch = Watch(rig.trips, self.wiring.log, self.on_trip) if rig.trips else None
        if watch:
            self.wiring.retried = watch.retried
        if rig.prepare:
            rig.prepare(self.wiring)
        for role, driver in rig.drivers.items():
            self.devices[role] = driver.connect(role, self.wiring)
        devices: Mapping[str, Any] = self.devices
        guards: dict[str, Any] = {
            guard.role: guard(devices[guard.role], self.setup, self.clock, watch, self._switching)
            for guard in _GUARDS
            if guard.role in devices
        }
        self.guards = Guards(**guards)
        player = rig.player(self.wiring, self.devices) if rig.player else None
        self.timeline = GuardedTimeline(self.guards, self.clock, player)

    def snapshot(self) -> dict[str, Mapping[str, object]]:
        return {role: device.snapshot() for role, device in self.devices.items()}

    def sample_state(self) -> Mapping[str, Array] | None:
        physics = self.wiring.physics
        return physics.state(self.rig_clock.now()) if physics else None

    def peaks(self) -> dict[str, float]:
        """The most that has been asked of each output."""
        peaks: dict[str, float] = {}
        for role, key in LIMIT_OF_ROLE.items():
            guard: Guarded[Any] | None = getattr(self.guards, role)
            if guard and (guard.on or guard.peak):
                peaks[key] = guard.peak
                if guard.peak_slew:
                    peaks[f"{role}_slew_mt_per_s"] = float(guard.peak_slew)
        return peaks

    @contextmanager
    def _switching(self) -> Iterator[None]:
        """Around the switching on of a device."""
        self.touched = True
        self.on_touch()
        began_s = self.clock.now()
        yield
        # Before anything has been applied, the run's time can wait, so that no first step is late.
        idle = not any(guard and guard.level for guard in vars(self.guards).values())
        if idle and began_s - self.clock.started_s < _OPENING_S:
            self.clock.stand_still_since(began_s)
