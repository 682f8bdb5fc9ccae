"""`labrc` commands in processes that outlive the window. They write to files, never to pipes."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from labrc.running.state import state_folder
from labrc.store.layout import journal_folder
from labrc_gui.kit.background import detached
from labrc_gui.planning.order import Order

_KEPT_S = 120 * 86_400.0


class Command:
    def __init__(self, arguments: Callable[[Path], list[str]]) -> None:
        """`arguments` is given a folder for any file that the command needs."""
        self._folder = Path(tempfile.mkdtemp(dir=state_folder("commands")))
        with (self._folder / "out").open("wb") as out, (self._folder / "err").open("wb") as err:
            words = ["-m", "labrc", *arguments(self._folder), "--json"]
            self.process = detached(words, stdin=subprocess.DEVNULL, stdout=out, stderr=err)

    @property
    def ended(self) -> bool:
        return self.process.poll() is not None

    def conclude(self) -> tuple[dict[str, Any], str]:
        """What it printed as JSON, if anything, and its last message."""
        printed: dict[str, Any] = {}
        messages = []
        with suppress(OSError, ValueError, IndexError):
            messages = (self._folder / "err").read_text("utf-8", "replace").splitlines()
            printed = json.loads((self._folder / "out").read_bytes().splitlines()[-1])
        shutil.rmtree(self._folder, ignore_errors=True)
        last = messages[-1] if messages else f"it ended with status {self.process.returncode}"
        return printed, last.removeprefix("labrc: ")


def sweep_up() -> None:
    """Delete what commands that outlived their window left, once no run can still be using it."""
    for folder in state_folder("commands").iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEPT_S:
                shutil.rmtree(folder)


class Launch(Command):
    """An order, started as `labrc run`."""

    def __init__(self, order: Order, taken: set[Path]) -> None:
        self.order, self.file = order, _new_file(order, taken)
        self.fit_speed = order.speed is None and not order.hardware
        self.cancelled = self.appeared = False
        super().__init__(self._arguments)

    def _arguments(self, folder: Path) -> list[str]:
        order, request = self.order, self.order.request
        options = {
            "rig": request.rig,
            "sample": request.sample,
            "seed": request.seed,
            "out": self.file,
            "speed": None if order.hardware else order.speed or 1.0,
            "operator": order.operator or None,
            "notes": order.notes,
        }
        given = (f"--{name}={value}" for name, value in options.items() if value is not None)
        return ["run", str(request.write_recipe(folder)), *given]


def _new_file(order: Order, taken: set[Path]) -> Path:
    stem = f"{order.request.name}-{datetime.now():%Y%m%d-%H%M%S}"
    folder = Path(order.folder).resolve()
    paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}.h5" for n in count(1))
    return next(p for p in paths if not (p in taken or p.exists() or journal_folder(p).exists()))
