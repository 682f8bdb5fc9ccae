"""The process that makes hardware safe when its runner is killed, hangs, or loses a link.

It holds no link while the runner lives, since an instrument obeys one controller at a time.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import psutil

from labrc.bench.limits import Limits
from labrc.bench.rig import Driver, Guardianship
from labrc.errors import LabrcError
from labrc.process import find_process
from labrc.running.control import Control, Release, Slot
from labrc.running.shutdown import OFF, connect_and_make_safe, in_threads
from labrc.running.state import state_folder

_POLL_S = 0.02
_RETRY_S = 0.25
_READY = b"ready\n"


@dataclass(frozen=True)
class Orders:
    control: Control
    drivers: Mapping[str, Driver]
    limits: Limits
    terms: Guardianship


def log_file() -> Path:
    return state_folder("logs") / "guardian.log"


@contextmanager
def starting_guardian(orders: Orders) -> Iterator[None]:
    """Start the guardian, let the body run meanwhile, and then wait until it is watching."""
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        flags = 0
    with log_file().open("ab") as log:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            creationflags=flags,
            start_new_session=True,
        )
    assert child.stdin
    assert child.stdout
    with child.stdout:
        with suppress(BrokenPipeError), child.stdin:
            pickle.dump(sys.path, child.stdin)
            pickle.dump(orders, child.stdin)
        yield
        if _READY not in child.stdout:
            raise LabrcError(f"the guardian did not start, so nothing was driven: see {log_file()}")
    if sys.platform != "win32":
        child.wait()


def _main() -> None:
    # No longer the runner's child, so that ending its whole process tree does not end us.
    if sys.platform != "win32" and os.fork():
        os._exit(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.path[:] = pickle.load(sys.stdin.buffer)
    # This imports the drivers now, so that no time is lost when they are needed.
    orders: Orders = pickle.load(sys.stdin.buffer)
    with orders.control.slots() as slots:
        # A logout sends this to us and the runner together. See the runner out first.
        signal.signal(signal.SIGTERM, lambda *_: slots.__setitem__(Slot.ABORT, 1))
        with suppress(OSError):
            os.write(sys.stdout.fileno(), _READY)
        reason = _watch(orders, slots)
        touched = bool(slots[Slot.TOUCHED])
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if reason and touched:
        _log(orders, reason)
        jobs = {role: partial(_keep_trying, orders, role) for role in orders.drivers}
        in_threads(jobs, orders.terms.keep_trying_s + 600)
    orders.control.remove()


def _watch(orders: Orders, slots: "memoryview[float]") -> str | None:
    """Return why the rig needs us, or None once the runner has made it safe itself."""
    beat, silent_s, looked_s = -1.0, 0.0, time.monotonic()
    while True:
        runner = find_process(orders.control.process)
        if slots[Slot.RELEASE] == Release.SAFE:
            return None
        if slots[Slot.RELEASE] == Release.TAKE_OVER:
            return "the runner could not confirm every output"
        if runner is None:
            return "the runner died"
        # A long step here means that the whole computer slept, which is no fault of the runner's.
        step_s = min(time.monotonic() - looked_s, 0.5)
        looked_s = time.monotonic()
        moving = slots[Slot.HEARTBEAT] != beat or not slots[Slot.TOUCHED]
        beat, silent_s = slots[Slot.HEARTBEAT], 0.0 if moving else silent_s + step_s
        if silent_s > orders.terms.hang_s:
            # It still holds the links, and could wake and drive the sample again.
            with suppress(psutil.Error):
                runner.kill()
            return f"the runner hung for {orders.terms.hang_s:g} s, and was ended"
        time.sleep(_POLL_S)


def _keep_trying(orders: Orders, role: str) -> str:
    give_up_s = time.monotonic() + orders.terms.keep_trying_s
    logged = ""
    while True:
        state = connect_and_make_safe(role, orders.drivers[role], orders.limits)
        if state != logged:
            _log(orders, f"{role} is {state}")
            logged = state
        if state == OFF or time.monotonic() > give_up_s or not orders.control.folder.is_dir():
            return state
        time.sleep(_RETRY_S)


def _log(orders: Orders, message: str) -> None:
    with suppress(OSError):
        when = datetime.now().astimezone().isoformat(timespec="seconds")
        os.write(2, f"{when} {orders.control.rig} ({orders.control.file}): {message}\n".encode())


if __name__ == "__main__":
    _main()
