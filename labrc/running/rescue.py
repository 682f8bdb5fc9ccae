"""What is done by hand around a run: checking a rig, making it safe, finishing a killed run."""

import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from labrc.bench.limits import Limits
from labrc.bench.rig_file import load_rig_file
from labrc.bench.setup import Setup
from labrc.errors import InputError
from labrc.process import find_process
from labrc.running.bench import Bench
from labrc.running.control import Slot, live_sessions
from labrc.running.shutdown import connect_and_make_safe, in_threads
from labrc.running.state import hold, resources_of
from labrc.store.nexus_writer import write_run_file
from labrc.store.run import Run, as_run

_SILENCE_S = 5.0
_LONGEST_S = 300.0


def check_rig(setup: Setup) -> dict[str, Mapping[str, object]]:
    """Connect, and return each instrument's identity and settings. Changes no output."""
    bench = Bench(setup)
    resources = resources_of(setup.rig.drivers.values()) if setup.rig.kind == "hardware" else []
    with hold(resources), bench.wiring.on_close:
        bench.connect()
        return bench.snapshot()


def make_rig_safe(rig_file: str | Path) -> dict[str, str]:
    """End any run that holds this rig, then bring each output to zero and off.

    It needs no sample file, so that a fault in one cannot stand in the way.
    """
    rig = load_rig_file(Path(rig_file))
    _end_runs_on(set(resources_of(rig.drivers.values())))
    outputs = {role: driver for role, driver in rig.drivers.items() if role != "camera"}
    jobs = {role: partial(connect_and_make_safe, role, d, Limits()) for role, d in outputs.items()}
    return in_threads(jobs, _LONGEST_S)


def _end_runs_on(resources: set[str]) -> None:
    for control in live_sessions():
        if not resources.intersection(control.resources):
            continue
        control.abort()
        with suppress(FileNotFoundError, psutil.Error), control.slots() as slots:
            beat, heard_s = -1.0, 0.0
            while not slots[Slot.RELEASE] and (runner := find_process(control.process)):
                if slots[Slot.HEARTBEAT] != beat:
                    beat, heard_s = slots[Slot.HEARTBEAT], time.monotonic()
                elif time.monotonic() - heard_s > _SILENCE_S:
                    runner.kill()
                time.sleep(0.02)


def finish(run: Run | str | Path) -> Run:
    """Write the HDF5 file of a run that left only its journal."""
    run = as_run(run)
    if run.status == "running":
        raise InputError(f"{run.file} is still running")
    if not run.finished:
        write_run_file(run.file, {"status": run.status})
    return Run(run.file)
