"""One device on a probe, and the ways in which a test can rough it up."""

import itertools
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from copy import copy
from dataclasses import replace
from typing import Any

from labrc.bench.clock import VirtualClock
from labrc.bench.limits import Limits
from labrc.bench.rig import Rig, Wiring
from labrc.errors import Aborted
from labrc.testing.probe import GatedProbe, Probe

# In real time. The clock is virtual, so only a deadlock takes this long.
_STUCK_S = 60.0


class Bench:
    """One role of a rig, connected to a Probe on a virtual clock, with no guard in between."""

    def __init__(self, rig: Rig, role: str, model: GatedProbe, closing: ExitStack) -> None:
        self.rig = rig
        self.role = role
        self.clock = VirtualClock()
        self.sample: Probe = model.create(seed=0)
        self.description = rig.drivers[role].describe(role, model.limits)
        self._prepared = Wiring(self.clock, model.limits, self.sample, closing)
        if rig.prepare:
            rig.prepare(self._prepared)
        self._links = closing.enter_context(ExitStack())
        self.device: Any = None
        self.reconnect()

    def reconnect(self, *, rescue: bool = False) -> None:
        """Let go as a killed process would, and connect anew. A rescuer knows no limits."""
        self._links.close()
        prepared = self._prepared
        wiring = replace(
            prepared,
            limits=Limits() if rescue else prepared.limits,
            rescue=rescue,
            on_close=self._links,
            _shared=copy(prepared._shared),
        )
        self.device = self.rig.drivers[self.role].connect(self.role, wiring)

    def timed(self, action: Callable[[], object]) -> float:
        began_s = self.clock.now()
        action()
        return self.clock.now() - began_s

    def cut_short(self, action: Callable[[], object], waits: int) -> bool:
        """Abort `action` at one of its waits. False if it had fewer than that."""
        count = itertools.count()

        def abort() -> None:
            if next(count) == waits:
                raise Aborted

        self.clock.on_wait = abort
        try:
            action()
        except Aborted:
            return True
        finally:
            self.clock.on_wait = lambda: None
        return False

    def interrupt(self, action: Callable[[], object], point: int) -> int:
        """Abort `action` as Ctrl-C would, at one of the calls and returns where that can land.

        Gives how many such points were reached. With a negative `point` none is used.
        """
        reached = 0

        def abort(frame: object, event: str, argument: object) -> None:
            nonlocal reached
            if event in ("call", "c_return"):
                reached += 1
                if reached == point + 1:
                    raise Aborted

        before = sys.getprofile()
        try:
            sys.setprofile(abort)
            action()
        except Aborted:
            pass
        finally:
            sys.setprofile(before)
        return reached

    def make_safe(self) -> float:
        """Do it from another thread, as a run does, and give the time that it took."""
        taken_s: Future[float] = Future()

        def work() -> None:
            try:
                taken_s.set_result(self.timed(self.device.make_safe))
            except BaseException as error:
                taken_s.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return taken_s.result(_STUCK_S)
