"""The form of a recipe's parameters, with each one's unit, help and error beside it."""

from collections.abc import Mapping

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QMenu, QWidget

from labrc.recipes.units import label_of, unit_of
from labrc_gui.kit import dialogs
from labrc_gui.kit.widgets import (
    Choice,
    Part,
    add_action,
    column,
    grows,
    label,
    menu_button,
    row,
    set_tone,
    show_unit,
    tip,
)
from labrc_gui.planning.drafts import Blueprint, FormField

_NAME_PX = 104
_ROWS_AT_ONCE = 6


def named(name: str, *parts: Part, width_px: int = _NAME_PX) -> Part:
    heading = label(name, wrap=True)
    heading.setFixedWidth(width_px)
    return row(heading, *parts, gap=6)


class FormRow(QWidget):
    edited = Signal(str, str)

    def __init__(self, field: FormField) -> None:
        super().__init__()
        self.field = field
        self.editor: QCheckBox | Choice | QLineEdit = self._new_editor()
        self.editor.setToolTip(tip(field.key))
        self.editor.setAccessibleName(label_of(field.key))
        self.note = label(field.help, "help", wrap=True)
        unit = unit_of(field.key)
        name = label_of(field.key.rpartition(".")[2]).removesuffix(f" ({unit})").capitalize()
        parts: list[Part] = [grows(self.editor)]
        if unit and isinstance(self.editor, QLineEdit):
            show_unit(self.editor, unit)
        if field.kind == "path":
            picker = menu_button("", self._offer_pickers)
            picker.setFixedWidth(26)
            picker.setAccessibleName(f"Choose {name}")
            parts.append(picker)
        self.setLayout(column(named(name, *parts), self.note, gap=2))
        if not field.help:
            self.note.hide()

    def set_text(self, text: str) -> None:
        assert isinstance(self.editor, QLineEdit)
        self.editor.setText(text)

    def show_error(self, error: str) -> None:
        # The row says which key it is.
        reason = error.partition(": ")[2] if error.startswith(self.field.key) else ""
        self.note.setText(reason or error or self.field.help)
        self.note.setVisible(bool(self.note.text()))
        for part in (self.note, self.editor):
            set_tone(part, "error" if error else "")

    def _new_editor(self) -> QCheckBox | Choice | QLineEdit:
        field = self.field
        if field.kind == "flag":
            box = QCheckBox()
            box.setChecked(field.text == "true")
            box.toggled.connect(lambda on: self._tell("true" if on else "false"))
            return box
        if field.kind == "choice":
            choice = Choice(4)
            for text in field.choices:
                choice.addItem(text or "default", text)
            choice.choose(field.text, field.text)
            choice.currentIndexChanged.connect(lambda: self._tell(choice.currentData()))
            return choice
        line = QLineEdit(field.text)
        # Qt's own limit would cut a pasted list short without a word.
        line.setMaxLength(2**30)
        line.setPlaceholderText(field.placeholder)
        line.setCursorPosition(0)
        line.textChanged.connect(self._tell)
        return line

    def _tell(self, text: str) -> None:
        self.edited.emit(self.field.key, text)

    def _offer_pickers(self, menu: QMenu) -> None:
        def take(path: object) -> None:
            self.set_text(str(path))

        title = self.field.key
        add_action(menu, "File…", lambda: dialogs.pick_file(self, title, "Files (*)", take))
        add_action(menu, "Folder…", lambda: dialogs.pick_folder(self, title, take))


class Form(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[str, FormRow] = {}
        self.edits: dict[str, str] = {}
        self._column = column(gap=9)
        self.setLayout(self._column)
        self._unbuilt: list[FormField] = []
        self._errors: Mapping[str, str] = {}
        self._group = ""

    def show_blueprint(self, blueprint: Blueprint) -> None:
        while item := self._column.takeAt(0):
            if old := item.widget():
                old.hide()
                old.deleteLater()
        self.rows, self.edits, self._errors, self._group = {}, {}, {}, ""
        # Each group stays together, after the parameters that belong to none. What must be
        # filled in comes first.
        self._unbuilt = sorted(
            blueprint.fields, key=lambda each: (each.key.rpartition(".")[0], not each.required)
        )
        self._build_some()

    def show_errors(self, errors: Mapping[str, str]) -> list[str]:
        """Returns those that belong to no row."""
        keys = [*self.rows, *(field.key for field in self._unbuilt)]
        placed: dict[str, str] = {}
        homeless = []
        for place, error in errors.items():
            if key := next((key for key in keys if f"{place}.".startswith(f"{key}.")), None):
                placed.setdefault(key, error)
            else:
                homeless.append(error)
        self._errors = placed
        for key, each in self.rows.items():
            each.show_error(placed.get(key, ""))
        return homeless

    def _build_some(self) -> None:
        """A few rows at a time, so that a long form does not hold up the window."""
        some, self._unbuilt = self._unbuilt[:_ROWS_AT_ONCE], self._unbuilt[_ROWS_AT_ONCE:]
        for field in some:
            group = field.key.rpartition(".")[0]
            if group != self._group:
                self._group = group
                self._column.addWidget(heading(label_of(group).capitalize()))
            made = self.rows[field.key] = FormRow(field)
            made.edited.connect(self._edit)
            self._column.addWidget(made)
            made.show_error(self._errors.get(field.key, ""))
        if self._unbuilt:
            QTimer.singleShot(1, self, self._build_some)

    def _edit(self, key: str, text: str) -> None:
        self.edits[key] = text
        self.edited.emit()


def heading(text: str) -> QWidget:
    made = label(text, "title")
    made.setContentsMargins(0, 8, 0, 0)
    return made
