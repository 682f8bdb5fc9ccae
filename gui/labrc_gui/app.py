"""`labrc gui`: the desktop application."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtWidgets import QApplication

from labrc.errors import InputError, one_line
from labrc.store.layout import journal_folder
from labrc_gui.window import Window

_FIRST_RECIPE = "mi-waveforms"
# How long a reading thread may keep the window's thread waiting, each time that it asks for Python.
_SWITCH_S = 0.0005


def open_window() -> Window:
    """The window, in a process that is tuned never to keep it waiting."""
    QApplication.setStyle("Fusion")
    font = QApplication.font()
    font.setPixelSize(12)
    QApplication.setFont(font)
    sys.setswitchinterval(_SWITCH_S)
    window = Window()
    # Qt's objects must be freed in its own thread, and those of start-up need no looking at.
    window.collector = GarbageCollector()  # type: ignore[attr-defined]
    gc.freeze()
    return window


def main(files: Sequence[Path] = (), rig: str = "sim", sample: str | None = None) -> int:
    for path in files:
        if not (path.exists() or journal_folder(path).exists()):
            raise InputError(f"{path}: no such file")
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise InputError("there is no display to open a window on; over ssh, use `ssh -X`")
    application = QApplication(["labrc"])
    window = open_window()

    def complain(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        traceback.print_exception(error)
        window.notices.error(f"A fault in the window, which no run depends on: {one_line(error)}")

    sys.excepthook = complain
    signal.signal(signal.SIGINT, lambda *_: application.exit(130))
    window.plan.rig.select(rig)
    if sample:
        window.plan.sample.select(sample)
    window.plan.load(_FIRST_RECIPE)
    window.open_files(files)
    window.resize(window.screen().availableSize())
    window.showMaximized()
    status = application.exec()
    window.close()
    return status
