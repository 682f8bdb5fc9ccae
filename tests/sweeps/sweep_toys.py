"""Quick protocols whose results are known, and that block, fail or die when told to."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import labrc

FILE = __file__


class Hill(labrc.Parameters):
    x_mt: float = 0.0
    y: int = 0
    label: str = "a"
    marks: labrc.UserPath | None = None
    """Each cell notes its process here, and obeys any file `wait-Y`, `fail-Y` or `die-Y`."""


def hill(p: Hill, rng):
    print("a protocol may chatter")
    if p.marks:
        with (p.marks / f"played-{p.y}").open("a") as file:
            file.write(f"{os.getpid()}\n")
        while (p.marks / f"wait-{p.y}").exists():
            time.sleep(0.02)
        if (p.marks / f"fail-{p.y}").exists():
            raise ZeroDivisionError("a slip")
        if (p.marks / f"die-{p.y}").exists():
            os._exit(1)
    if p.x_mt < 0:
        raise labrc.InputError("the field is negative")
    return {
        "accuracy": 1 - ((p.x_mt - 2) ** 2 + (p.y - 1) ** 2) / 100,
        "control_accuracy": 0.1 * p.y,
        "noise": rng.random(),
        "parts": {"sum": p.x_mt + p.y},
        "curve": [p.x_mt, p.y, 7],
        "y": -p.y,
        "label": p.label,
    }


class Hold(labrc.Parameters):
    level_v: float = 1.0
    hold_s: float = 0.2


def hold(p: Hold, gate, clock, recorder):
    gate.set_voltage(p.level_v)
    recorder.add("gate", current_a=gate.read_current().current_a)
    clock.sleep(p.hold_s)
    return {"asked_v": p.level_v}


def marks(*orders):
    Path("marks").mkdir(exist_ok=True)
    for order in orders:
        Path("marks", order).touch()
    return {"marks": "marks"}


def players(y):
    path = Path("marks", f"played-{y}")
    return [int(line) for line in path.read_text().split()] if path.exists() else []


def until(condition):
    deadline_s = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.05)


def rows(path):
    try:
        return labrc.open(path).rows.get("cells", 0)
    except labrc.InputError:
        return 0


@contextmanager
def started(*arguments):
    command = [sys.executable, "-m", "labrc", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def command(*arguments):
    with started(*arguments) as process:
        out, err = process.communicate(timeout=300)
    return process.returncode, out, err
