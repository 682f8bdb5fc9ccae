"""Dialogs that block nothing: plots go on, and Outputs off stays within reach."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from labrc_gui.kit import theme
from labrc_gui.kit.widgets import STRETCH, button, column, label, row, set_tone

TOML = "TOML files (*.toml)"


def pick_file(parent: QWidget, title: str, kinds: str, then: Callable[[Path], object]) -> None:
    pick_files(parent, title, kinds, lambda paths: then(paths[0]), several=False)


def pick_files(
    parent: QWidget,
    title: str,
    kinds: str,
    then: Callable[[list[Path]], object],
    *,
    several: bool = True,
) -> None:
    dialog = QFileDialog(parent, title, "", f"{kinds};;All files (*)")
    modes = QFileDialog.FileMode
    dialog.setFileMode(modes.ExistingFiles if several else modes.ExistingFile)
    _show(dialog, then)


def pick_folder(parent: QWidget, title: str, then: Callable[[Path], object]) -> None:
    dialog = QFileDialog(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    _show(dialog, lambda paths: then(paths[0]))


def pick_new_file(
    parent: QWidget, title: str, kinds: str, proposed: Path, then: Callable[[Path], object]
) -> None:
    """It does not offer to overwrite, since `then` will refuse to."""
    dialog = QFileDialog(parent, title, str(proposed), kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
    dialog.setDefaultSuffix(proposed.suffix)
    _show(dialog, lambda paths: then(paths[0]))


def _show(dialog: QFileDialog, then: Callable[[list[Path]], object]) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.accepted.connect(lambda: then([Path(name) for name in dialog.selectedFiles()]))
    dialog.show()


class HardwareQuestion(QDialog):
    """Enter and Escape both say no."""

    def __init__(self, parent: QWidget, action: str, parts: Sequence[QWidget]) -> None:
        super().__init__(parent)
        theme.dress(self)
        self.setWindowTitle("Drive the real sample?")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        badge = label("HARDWARE", "badge")
        self.yes, no = button(action, self.accept, "primary"), button("Cancel", self.reject)
        for each in (badge, self.yes):
            set_tone(each, "hardware")
        self.yes.setAutoDefault(False)
        no.setDefault(True)
        heading = row(badge, label("This will drive the real sample", "brand"), STRETCH, gap=12)
        self.setLayout(column(heading, *parts, row(STRETCH, no, self.yes), gap=14, margin=18))
        no.setFocus()
