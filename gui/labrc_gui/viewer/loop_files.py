"""Loop files from any instrument: a table of their coercivities, and the chosen ones drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QAbstractItemView, QLineEdit, QWidget

from labrc.errors import InputError
from labrc_gui.kit.background import Worker
from labrc_gui.kit.widgets import Card, Listing, button, column, label, row, set_tone, split
from labrc_gui.plots.loop import Loop, LoopCard

_MOST_DRAWN = 6


@dataclass(eq=False)
class LoopFiles:
    paths: Sequence[Path]
    hints: tuple[str, str, str] = ("", "", "")
    """The field's column, the signal's column and the field's unit, where a file needs them."""
    read: list[tuple[Path, Loop | str]] | None = field(default=None, repr=False)
    """Each file's loop, or why it has none."""

    @property
    def name(self) -> str:
        more = f" and {len(self.paths) - 1} more" if len(self.paths) > 1 else ""
        return self.paths[0].name + more


def read_loops(paths: Sequence[Path], hints: Sequence[str]) -> list[tuple[Path, Loop | str]]:
    """Runs in a Worker."""
    from labrc.analysis.loop import analyse_loop
    from labrc.analysis.loop_files import read_loop
    from labrc.analysis.paths import table_files

    found: list[tuple[Path, Loop | str]] = []
    for path in (file for each in paths for file in table_files(each)):
        try:
            data = read_loop(path, *(hint.strip() or None for hint in hints))
        except InputError as error:
            found.append((path, str(error)))
        else:
            result = analyse_loop(data.field, data.signal)
            found.append((path, Loop(path.name, data.field, data.signal, result, data.unit)))
    return found


class LoopFilesView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.files: LoopFiles | None = None
        self._worker = Worker(self)
        self.table = Listing("File", "Coercivity", "Shift", "Remanence")
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.table.itemSelectionChanged.connect(self._draw)
        self.hints = [QLineEdit() for _ in range(3)]
        for line, name in zip(
            self.hints, ("field column", "signal column", "field unit"), strict=True
        ):
            line.setPlaceholderText(name)
            line.returnPressed.connect(self._read_again)
        self.reason, self.loop = label(wrap=True), LoopCard()
        hints = row(*self.hints, button("Read again", self._read_again), gap=4)
        self.setLayout(column(split((Card(self.table, self.reason, hints), 1), (self.loop, 1))))

    def show_files(self, files: LoopFiles) -> None:
        self.files = files
        for line, hint in zip(self.hints, files.hints, strict=True):
            line.setText(hint)
        self.table.show_rows([_row(*each) for each in files.read or ()], widest_px=220)
        self.table.setCurrentIndex(self.table.model().index(0, 0))
        self._draw()
        if files.read is None:
            job = partial(read_loops, files.paths, files.hints)
            self._worker.call(job, partial(self._take, files), partial(self._refuse, files))

    def shut(self) -> None:
        self._worker.kill()

    def _read_again(self) -> None:
        if self.files:
            field_column, signal_column, unit = (line.text() for line in self.hints)
            self.files.hints, self.files.read = (field_column, signal_column, unit), None
            self.show_files(self.files)

    def _take(self, files: LoopFiles, read: list[tuple[Path, Loop | str]]) -> None:
        files.read = read
        if files is self.files:
            self.show_files(files)

    def _refuse(self, files: LoopFiles, reason: str) -> None:
        self._take(files, [(files.paths[0], reason)])

    def _draw(self) -> None:
        read = self.files.read if self.files else None
        chosen = [read[n][1] for n in self.table.selected_rows() if n < len(read)] if read else []
        loops = [each for each in chosen if isinstance(each, Loop)]
        # One axis has one unit.
        self.loop.show_loops([each for each in loops if each.unit == loops[0].unit][:_MOST_DRAWN])
        reason = next((each for each in chosen if isinstance(each, str)), "")
        self.reason.setText("Reading…" if read is None else reason)
        set_tone(self.reason, "error" if reason else "")


def _row(path: Path, loop: Loop | str) -> tuple[str, ...]:
    if isinstance(loop, str) or loop.result is None:
        return path.name, "not read", "", ""
    result = loop.result
    shift = "" if result.shift is None else result.rounded(result.shift)
    remanence = "" if result.remanence is None else f"{result.remanence:.2f}"
    return path.name, result.describe(loop.unit), shift, remanence
