"""What runs in a worker, be it a local process or one of a Dask cluster.

It imports little at first, so that a new process stops minding Ctrl-C at once.
"""

import os
import pickle
import signal
import sys
import threading
import time
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from labrc.errors import InputError, one_line
from labrc.process import ProcessId, find_process

if TYPE_CHECKING:
    from labrc.sweeping.cell import Cell, CellOutcome

Script = tuple[str, bytes]
"""The path and the text of a user's protocol file."""

_loading = threading.Lock()


def start(parent: ProcessId) -> None:
    """Leave stopping and standard output to the sweep, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: ProcessId) -> None:
    while find_process(parent):
        time.sleep(0.5)
    os._exit(1)


def play(script: Script | None, pickled: bytes) -> "CellOutcome":
    """The cell comes pickled, since its protocol's file has to be loaded before it can be."""
    from labrc.running.dry_run import simulate
    from labrc.sweeping.cell import CellOutcome

    with _loading:
        if script:
            module = _module(script)
            sys.modules[module.__name__] = module
        cell: Cell = pickle.loads(pickled)
    try:
        return cell.play(simulate)
    except InputError as error:
        return CellOutcome(cell.number, "refused", str(error))
    except (Exception, SystemExit) as error:
        return CellOutcome(cell.number, "failed", one_line(error))


@lru_cache(maxsize=8)
def _module(script: Script) -> ModuleType:
    from labrc.recipes.recipe import import_file

    return import_file(Path(script[0]), script[1])
