"""A session holds a rig from connecting to safe: locks, guardian, control channel and shutdown."""

import math
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from labrc.arrays import Array
from labrc.bench.clock import VirtualClock
from labrc.bench.setup import Setup
from labrc.errors import Aborted, InputError, TripError
from labrc.running.bench import Bench
from labrc.running.control import Control, Release, Slot, checked_speed, create_control
from labrc.running.guardian import Orders, starting_guardian
from labrc.running.shutdown import make_safe, patience_s, unknown
from labrc.running.signals import catching_signals
from labrc.running.state import hold, resources_of

_ABORT, _HEARTBEAT = int(Slot.ABORT), int(Slot.HEARTBEAT)


class Session:
    """Use the devices in `bench.guards` inside `with session.driving():`."""

    def __init__(self, bench: Bench, control: Control, slots: "memoryview[float]") -> None:
        self.bench = bench
        self.control = control
        self.slots = slots
        self.outputs: dict[str, str] = {}
        """Each output's state once it has been made safe."""
        self._cause: BaseException = Aborted("aborted on request")
        self._driver_thread: int | None = None
        self._beats = bench.setup.rig.kind == "hardware"
        self._told = False
        """Whether the protocol has had the cause raised at it."""

    def stop(self, cause: BaseException) -> None:
        """Have the next wait raise `cause`. Any thread may call this."""
        if not self.slots[_ABORT]:
            self._cause = cause
            self.slots[_ABORT] = 1

    def on_trip(self, trip: TripError) -> None:
        self.stop(trip)
        self._told = True

    def check(self) -> None:
        """What every wait does: beat for the guardian, and stop if that was asked for."""
        if self._beats:
            self.slots[_HEARTBEAT] += 1
        if self.slots[_ABORT] and self._driver_thread is not None:
            self._told = True
            raise self._cause

    def checkpoint(self) -> None:
        """What comes first whenever a protocol calls a device or the clock."""
        if (driver := self._driver_thread) is None:
            raise Aborted("the run is over")
        if not self._told:
            self.check()
            return
        # It caught the stop and went on. With no more beats, the guardian will end it if need be.
        if not self.outputs and driver == threading.get_ident():
            self.make_safe()
            self._driver_thread = driver
        raise self._cause

    @contextmanager
    def driving(self) -> Iterator[None]:
        """The only span in which an abort raises, so that none can land in the shutdown."""
        self._driver_thread = threading.get_ident()
        try:
            self.check()
            yield
            self.check()
        finally:
            self._driver_thread = None

    def on_signal(self, reason: str) -> None:
        first = not self.slots[_ABORT]
        self.stop(Aborted(f"aborted by {reason}"))
        # Raising here and now also stops a protocol that is blocked outside the clock.
        if first and self._driver_thread == threading.get_ident():
            self._told = True
            raise self._cause

    def make_safe(self) -> None:
        self._driver_thread = None
        bench = self.bench
        if isinstance(bench.rig_clock, VirtualClock):
            bench.rig_clock.speed = math.inf
        if bench.touched:
            patience = patience_s(bench.setup.descriptions.values())
            # Threads would make a virtual clock's course depend on chance.
            hardware = bench.setup.rig.kind == "hardware"
            self.outputs = make_safe(bench.devices, patience, together=hardware)


@contextmanager
def open_session(
    setup: Setup,
    *,
    seed: int = 0,
    speed: float | None = None,
    file: Path | None = None,
    state: Mapping[str, Array] | None = None,
) -> Iterator[Session]:
    """Connect the rig. However the block ends, outputs that were used are then made safe."""
    rig = setup.rig
    hardware = rig.kind == "hardware"
    resources = resources_of(rig.drivers.values()) if hardware else []
    bench = Bench(setup, seed, state)
    if speed is not None:
        if hardware:
            raise InputError("--speed paces a simulation; hardware runs in real time")
        bench.rig_clock.speed = checked_speed(speed)
    with ExitStack() as stack:
        control = create_control(file, rig.name, rig.kind, resources)
        tidy = stack.enter_context(ExitStack())
        tidy.callback(control.remove)
        slots = stack.enter_context(control.slots())
        session = Session(bench, control, slots)
        slots[Slot.SPEED] = bench.rig_clock.speed
        bench.rig_clock.on_wait = session.check
        bench.clock.checkpoint, bench.on_trip = session.checkpoint, session.on_trip
        bench.on_touch = lambda: slots.__setitem__(Slot.TOUCHED, 1)
        stack.enter_context(catching_signals(session.on_signal))
        # This comes after the links and locks are let go, since the guardian may need them.
        stack.callback(_release, session)
        stack.enter_context(hold(resources))
        stack.callback(_close_links, bench)
        stack.callback(session.make_safe)
        guarded = hardware and rig.guardian is not None and rig.guardian.enabled
        outputs = {role: driver for role, driver in rig.drivers.items() if role != "camera"}
        with (
            starting_guardian(Orders(control, outputs, setup.limits, rig.guardian))
            if guarded and rig.guardian
            else nullcontext()
        ):
            if hardware:
                stack.enter_context(_keeping_awake())
            with session.driving():
                bench.connect()
        if guarded:
            tidy.pop_all()  # The guardian removes the folder when it is done.
        yield session


def _release(session: Session) -> None:
    confirmed = not session.bench.touched or (session.outputs and not unknown(session.outputs))
    session.slots[Slot.RELEASE] = Release.SAFE if confirmed else Release.TAKE_OVER


def _close_links(bench: Bench) -> None:
    # A link that is already dead must not hide how the run ended.
    with suppress(Exception):
        bench.wiring.on_close.close()


@contextmanager
def _keeping_awake() -> Iterator[None]:
    from wakepy import keep

    with keep.running(on_fail="pass") as mode:
        if not mode.active:
            warnings.warn("this computer could not be kept awake: turn its sleep off", stacklevel=1)
        yield
