"""Timing a command or a Python statement in a process of its own. Needs Linux."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SHARED = HERE.parents[1] / "shared"
OVERHEAD = HERE.parent / "examples" / "overhead.py"

# A process inherits its parent's peak memory, so the parent must be a small one.
_LAUNCHER = """
import os, sys, time
began_s = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
cost = [time.perf_counter() - began_s, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3]
print(cost, file=sys.stderr)
sys.exit(bool(status))
"""
_STATEMENT = """
import json, time, labrc
{warm_up}
wall_s, cpu_s = time.perf_counter(), time.process_time()
{statement}
print(json.dumps([time.perf_counter() - wall_s, time.process_time() - cpu_s]))
"""


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float
    """Of its largest process."""
    output: str

    @property
    def last_json(self) -> Any:
        return json.loads(self.output.splitlines()[-1])


def python(*arguments: object) -> Cost:
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *command], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(command):.300} failed:\n{done.stderr}")
    return Cost(*json.loads(done.stderr.splitlines()[-1]), done.stdout)


def labrc(*arguments: object) -> Cost:
    return python("-m", "labrc", *arguments)


def statement(text: str, warm_up: str) -> Cost:
    """As in a notebook, where `warm_up` has already paid for the imports."""
    whole = python("-c", _STATEMENT.format(statement=text, warm_up=warm_up))
    return Cost(*whole.last_json, whole.peak_mb, whole.output)


def table_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table_head(*titles: str) -> None:
    print()
    table_row(*titles)
    print("|" + "---|" * len(titles))
