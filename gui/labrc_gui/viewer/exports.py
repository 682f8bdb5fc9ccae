"""Figures and data as new files. The slow ones are written by a process of their own."""

import csv
import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QObject
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from labrc.analysis.paths import new_file
from labrc.store.run import Run
from labrc_gui.kit.background import Latest, Worker
from labrc_gui.kit.notices import Notices
from labrc_gui.plots.loop import Loop

FIGURES = "Figures (*.png *.svg *.pdf)"


class Exports(QObject):
    def __init__(self, parent: QObject, notices: Notices) -> None:
        super().__init__(parent)
        self._notices = notices
        self._worker, self._encoder = Worker(self), Latest(self, notices.error)

    def picture(self, widget: QWidget, path: Path) -> None:
        self._encoder.run(partial(_write_picture, widget.grab().toImage(), path), self._saved)

    def figure(self, file: Path, path: Path) -> None:
        self._write(partial(_write_figure, file, path))

    def report(self, file: Path, path: Path) -> None:
        self._write(partial(_write_report, file, path))

    def data(self, file: Path, folder: Path) -> None:
        self._write(partial(_write_data, file, folder))

    def loops_figure(self, loops: Sequence[Loop], path: Path) -> None:
        self._write(partial(_write_loops_figure, loops, path))

    def loops_table(self, loops: Sequence[Loop], path: Path) -> None:
        self._write(partial(_write_loops_table, loops, path))

    def shut(self) -> None:
        """A file that is being written is finished first."""
        self._worker.release()

    def _write(self, job: Callable[[], str]) -> None:
        self._notices.tell("Exporting…")
        self._worker.call(job, self._saved, self._notices.error)

    def _saved(self, what: str) -> None:
        self._notices.tell(f"Saved {what}")


def _write_picture(image: QImage, path: Path) -> str:
    encoded = QBuffer()
    image.save(encoded, "PNG")  # type: ignore[call-overload]
    with new_file(path, [".png"]) as file:
        file.write(encoded.data().data())
    return str(path)


def _write_figure(file: Path, path: Path) -> str:
    from labrc.analysis.figures import save_figure
    from labrc.report.figure import run_figure

    save_figure(run_figure(Run(file)), path)
    return str(path)


def _write_report(file: Path, path: Path) -> str:
    from labrc.report.page import write_report

    return str(write_report(Run(file), path))


def _write_data(file: Path, folder: Path) -> str:
    from labrc.store.export import export

    return f"{', '.join(path.name for path in export(Run(file), folder))} in {folder}"


def _write_loops_figure(loops: Sequence[Loop], path: Path) -> str:
    from labrc.analysis.figures import loops_figure, save_figure
    from labrc.analysis.loop_files import LoopData

    drawn = [
        (loop.name, LoopData(loop.field, loop.signal, loop.unit, "field", "signal"), loop.result)
        for loop in loops
        if loop.result
    ]
    save_figure(loops_figure(drawn), path)
    return str(path)


def _write_loops_table(loops: Sequence[Loop], path: Path) -> str:
    from labrc.store.export import as_text

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["file", "coercivity", "uncertainty", "shift", "unit", "remanence", "flags"])
    for loop in loops:
        if found := loop.result:
            fields = found.coercivity, found.uncertainty, found.shift, as_text(loop.unit or "")
            writer.writerow([as_text(loop.name), *fields, found.remanence, " ".join(found.flags)])
    with new_file(path, [".csv"]) as file:
        file.write(text.getvalue().encode())
    return str(path)
