"""Naming a process in a way that outlives it, since process numbers are used again."""

import platform
from typing import TypedDict

import psutil


class ProcessId(TypedDict):
    host: str
    pid: int
    since_boot_s: float


def _since_boot_s(process: psutil.Process) -> float:
    # Unlike its start by the calendar, this does not move when the computer's clock is set.
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0.0)


def this_process() -> ProcessId:
    process = psutil.Process()
    return {"host": platform.node(), "pid": process.pid, "since_boot_s": _since_boot_s(process)}


def find_process(identity: ProcessId) -> psutil.Process | None:
    """The process, if it is still alive on this computer."""
    if identity["host"] != platform.node():
        return None
    try:
        process = psutil.Process(identity["pid"])
        same = abs(_since_boot_s(process) - identity["since_boot_s"]) < 2
        return process if same and process.status() != psutil.STATUS_ZOMBIE else None
    except psutil.NoSuchProcess:
        return None
