"""The one way out: every output to zero and off, each in its own thread."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from labrc.bench.clock import RealClock
from labrc.bench.devices import Description, Device, Output
from labrc.bench.limits import Limits
from labrc.bench.rig import Driver, Wiring
from labrc.errors import one_line
from labrc.running.state import hold, resources_of

OFF = "off"
_PATIENCE_S = 15.0


def make_safe(
    devices: Mapping[str, Device], patience_s: float, *, together: bool = True
) -> dict[str, str]:
    """Each output's state: OFF if that was confirmed, and otherwise "unknown: " and the reason."""
    jobs = {role: d.make_safe for role, d in devices.items() if isinstance(d, Output)}
    if together:
        return _attempt_together(jobs, patience_s)
    return {role: _attempt(job) for role, job in jobs.items()}


def patience_s(descriptions: Iterable[Description]) -> float:
    """How long to wait for an instrument before calling its output unknown."""
    ramps_s = [d.maximum / d.slew_per_s for d in descriptions if d.maximum < math.inf]
    return _PATIENCE_S + max(ramps_s, default=0.0)


def connect_and_make_safe(role: str, driver: Driver, limits: Limits) -> str:
    """Make one role safe over a connection of its own."""

    def job() -> None:
        wiring = Wiring(RealClock(), limits, rescue=True)
        # Another role on the same instrument may be having its turn.
        with hold(resources_of([driver]), wait_s=5.0), wiring.on_close:
            device = driver.connect(role, wiring)
            if isinstance(device, Output):
                device.make_safe()

    return _attempt(job)


def unknown(outputs: Mapping[str, str]) -> list[str]:
    return [role for role, state in outputs.items() if state != OFF]


def _attempt(job: Callable[[], None]) -> str:
    try:
        job()
    except Exception as error:
        return f"unknown: {one_line(error)}"
    return OFF


def _attempt_together(jobs: Mapping[str, Callable[[], None]], limit_s: float) -> dict[str, str]:
    return in_threads({role: partial(_attempt, job) for role, job in jobs.items()}, limit_s)


def in_threads(jobs: Mapping[str, Callable[[], str]], limit_s: float) -> dict[str, str]:
    """Run a job per role at once, so that one stuck instrument holds up no other."""
    states = dict.fromkeys(jobs, f"unknown: no answer within {limit_s:.0f} s")

    def work(role: str) -> None:
        states[role] = jobs[role]()

    threads = [threading.Thread(target=work, args=(role,), daemon=True) for role in jobs]
    for thread in threads:
        thread.start()
    deadline_s = time.monotonic() + limit_s
    for thread in threads:
        thread.join(max(0.0, min(deadline_s - time.monotonic(), threading.TIMEOUT_MAX)))
    return dict(states)
