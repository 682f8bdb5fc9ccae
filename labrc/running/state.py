"""This computer's record of what is running: instrument locks, and a folder for each session."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import platformdirs

from labrc.bench.rig import Driver
from labrc.errors import InputError


def state_folder(name: str) -> Path:
    folder = Path(os.environ.get("LABRC_STATE") or platformdirs.user_state_dir("labrc")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def state_file(folder: str, key: str) -> Path:
    """The file that stands for `key`, which may be any text."""
    return state_folder(folder) / hashlib.sha256(key.encode()).hexdigest()[:24]


def resources_of(drivers: Iterable[Driver]) -> list[str]:
    return sorted({name.casefold() for driver in drivers for name in driver.resources()})


class InUseError(InputError):
    """Another process holds an instrument."""


@contextmanager
def hold(resources: Iterable[str], wait_s: float = 1.5) -> Iterator[None]:
    """Hold instruments. The system lets go of them if this process dies."""
    import filelock

    with ExitStack() as held:
        for name in resources:
            path = state_file("locks", name)
            try:
                held.enter_context(
                    filelock.FileLock(path, thread_local=False).acquire(wait_s, 0.01)
                )
            except filelock.Timeout:
                raise InUseError(
                    f"{name} is in use by another labrc run; end that one with `labrc abort`,"
                    " or with `labrc safe --rig FILE`"
                ) from None
        yield
