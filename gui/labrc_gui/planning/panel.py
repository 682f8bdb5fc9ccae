"""The side panel: choose a rig and a recipe, fill in the form, and start."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, QTimer, Signal
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QLineEdit, QMenu

from labrc import plugins
from labrc.bench.capabilities import Region
from labrc_gui.control.speeds import SPEEDS, speed_text
from labrc_gui.kit import dialogs
from labrc_gui.kit.background import Worker
from labrc_gui.kit.notices import Notices
from labrc_gui.kit.widgets import (
    STRETCH,
    Card,
    Choice,
    add_action,
    button,
    column,
    grows,
    holding,
    label,
    row,
    scrolling,
    set_tone,
    tone_of,
)
from labrc_gui.planning.drafts import Blueprint, Verdict, check, describe
from labrc_gui.planning.form import Form, heading, named
from labrc_gui.planning.order import Order

_RIG_NAMES = {"sim": "Simulator", "emulated": "Emulated instruments"}
_FROM_FILE = "<file>"
_TYPING_MS = 250
_RECENT_FILES = 6


class _SourceChoice(Choice):
    """Installed names, files used before, and an entry that asks for a file."""

    chosen = Signal()

    def __init__(self, what: str, names: dict[str, str], settings: QSettings) -> None:
        super().__init__()
        self._what, self._settings = what, settings
        for name, text in names.items():
            self.addItem(text, name)
        for path in map(Path, self._recent()):
            self.addItem(path.name, str(path))
        self.addItem(f"{what.capitalize()} file…", _FROM_FILE)
        self._names = names
        self.source: str = self.currentData()
        self.activated.connect(self._activated)
        grows(self)

    def select(self, source: str | Path) -> None:
        if source not in self._names:
            source = str(Path(source).resolve())
            recent = [source, *(each for each in self._recent() if each != source)]
            self._settings.setValue(f"{self._what}s", recent[:_RECENT_FILES])
        self.source = str(source)
        self.choose(self.source, Path(self.source).name)
        self.chosen.emit()

    def _recent(self) -> list[str]:
        stored = self._settings.value(f"{self._what}s", [], list)
        return [str(each) for each in stored] if isinstance(stored, list) else []

    def _activated(self) -> None:
        if self.currentData() == _FROM_FILE:
            self.setCurrentIndex(self.findData(self.source))
            dialogs.pick_file(self, f"Choose a {self._what} file", dialogs.TOML, self.select)
        else:
            self.select(self.currentData())


class PlanPanel(Card):
    checked = Signal(object)
    """The Order that the form now stands for, or None while it has errors."""
    rig_changed = Signal()
    start_asked = Signal(object)
    queue_asked = Signal(object)

    def __init__(self, notices: Notices, settings: QSettings) -> None:
        rigs = {name: _RIG_NAMES.get(name, name) for name in ("sim", *plugins.installed("rigs"))}
        samples = {"": "Default"} | {name: name for name in plugins.installed("samples")}
        self.rig = _SourceChoice("rig", rigs, settings)
        self.sample = _SourceChoice("sample", samples, settings)
        self.recipe, self.form, self.speed = grows(Choice()), Form(), grows(Choice())
        for name in sorted(plugins.installed("recipes")):
            self.recipe.addItem(name, name)
        self.speed.addItem("About a minute", None)
        for speed in SPEEDS:
            self.speed.addItem(speed_text(speed), speed)
        self.seed, self.operator, self.notes = (grows(QLineEdit()) for _ in range(3))
        self.seed.setPlaceholderText("0")
        self.operator.setPlaceholderText("login name")
        self.folder = grows(QLineEdit("runs"))
        self.summary, self.problem = label("", "help", wrap=True), label(wrap=True)
        set_tone(self.problem, "error")
        self.start = button("", partial(self._order, "start_asked"), "primary")
        self.enqueue = button("Queue", partial(self._order, "queue_asked"), hint="Run it later")
        for each in (self.start, self.enqueue):
            each.setMinimumHeight(34)
        browse = button("…", self._ask_folder, "small")
        run_rows = (
            named("Speed", self.speed),
            named("Seed", self.seed),
            named("Operator", self.operator),
            named("Notes", self.notes),
            named("Folder", self.folder, browse),
        )
        content = column(self.form, heading("Run"), *run_rows, STRETCH, gap=9)
        content.setContentsMargins(0, 0, 6, 0)
        self._scroll = scrolling(holding(content))
        load = button("Load…", self._ask_recipe, "small", "A recipe or a protocol file")
        self.save_button = button("Save…", self._ask_where_to_save, "small")
        super().__init__(
            named("Rig", self.rig, width_px=56),
            named("Sample", self.sample, width_px=56),
            named("Recipe", self.recipe, width_px=56),
            self.summary,
            row(label("Parameters", "title"), STRETCH, load, self.save_button, gap=4),
            self._scroll,
            self.problem,
            row(grows(self.start), self.enqueue),
        )
        self.problem.hide()
        self.blueprint: Blueprint | None = None
        self.order: Order | None = None
        self.recipe_toml: str | None = None
        self._notices, self._source = notices, ""
        self._worker = Worker(self)
        self._checks = self._cancellations = 0
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._check)
        self.form.edited.connect(self._typing.start)
        self.seed.textChanged.connect(lambda: self._typing.start())
        self.recipe.activated.connect(lambda: self.load(self.recipe.currentData()))
        for choice in (self.rig, self.sample):
            choice.chosen.connect(self._remount)
        self._show_rig()

    @property
    def hardware(self) -> bool:
        if self.order and self.order.request.rig == self.rig.source:
            return self.order.hardware
        return self.rig_file is not None

    @property
    def rig_file(self) -> str | None:
        return None if self.rig.source in plugins.installed("rigs") else self.rig.source

    def load(self, source: str | Path) -> None:
        def take(blueprint: Blueprint) -> None:
            self.blueprint, self._source = blueprint, str(source)
            self.recipe.choose(self._source, Path(source).name)
            self.summary.setText(blueprint.summary)
            self.form.show_blueprint(blueprint)
            self._scroll.verticalScrollBar().setValue(0)
            self._check()

        def refuse(reason: str) -> None:
            self.recipe.setCurrentIndex(self.recipe.findData(self._source))
            self._notices.error(reason)

        self._worker.call(partial(describe, str(source)), take, refuse)

    def save(self, path: Path) -> None:
        def write(verdict: Verdict) -> None:
            if verdict.recipe_toml is None:
                self._notices.error("The recipe was not saved: mend the form first.")
                return
            try:
                with path.open("x", encoding="utf-8") as file:
                    file.write(verdict.recipe_toml)
            except FileExistsError:
                self._notices.error(f"{path} exists, and is never overwritten.")
            except OSError as error:
                self._notices.error(f"Cannot write {path}: {error.strerror}.")
            else:
                self._notices.tell(f"Saved {path}")

        self._check(write)

    def use_region(self, region: Region) -> None:
        rows = [each for each in self.form.rows.values() if each.field.kind == "region"]
        menu = QMenu(self)
        for each in rows:
            add_action(menu, each.field.key, partial(self.fill, each.field.key, region))
        if len(rows) > 1:
            menu.popup(QCursor.pos())
        elif rows:
            self.fill(rows[0].field.key, region)
        else:
            self._notices.error("This recipe has no region to set.")

    def fill(self, key: str, value: object) -> None:
        """Put a value from elsewhere into the form, and bring it into view."""
        text = ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
        self.form.rows[key].set_text(text)
        self._scroll.ensureWidgetVisible(self.form.rows[key])
        self._notices.tell(f"{key} is now {text} in the recipe's form.")

    def cancel(self) -> None:
        """Forget a click on Start that is still being checked."""
        self._cancellations += 1

    def shut(self) -> None:
        self._typing.stop()
        self._worker.kill()

    def _order(self, signal: str) -> None:
        """Checked afresh, so that what runs is what the form shows at the click."""
        cancellations = self._cancellations

        def hand_over(verdict: Verdict) -> None:
            if verdict.order and cancellations == self._cancellations:
                order = replace(
                    verdict.order,
                    folder=str(Path(self.folder.text().strip()).expanduser().absolute()),
                    speed=self.speed.currentData(),
                    operator=self.operator.text().strip(),
                    notes=self.notes.text(),
                )
                getattr(self, signal).emit(order)

        self._allow(False)
        self._check(hand_over)

    def _check(self, then: Callable[[Verdict], None] = lambda verdict: None) -> None:
        self._typing.stop()
        if self.blueprint is None:
            return
        self._checks += 1
        number = self._checks

        def take(verdict: Verdict) -> None:
            if number == self._checks:
                self._show_verdict(verdict)
            then(verdict)

        mounted = self.rig.source, self.sample.source or None, self.seed.text()
        job = partial(check, self.blueprint, dict(self.form.edits), *mounted)
        self._worker.call(job, take, lambda reason: take(Verdict({"": reason})))

    def _show_verdict(self, verdict: Verdict) -> None:
        self.order, self.recipe_toml = verdict.order, verdict.recipe_toml
        homeless = self.form.show_errors(verdict.errors)
        if verdict.errors and not homeless:
            homeless = [f"Check {', '.join(list(verdict.errors)[:4])}."]
        self.problem.setText("\n".join(homeless[:3]))
        self.problem.setVisible(bool(homeless))
        self._show_rig()
        self.checked.emit(verdict.order)

    def _remount(self) -> None:
        self.order = None
        self._show_rig()
        self._check()

    def _show_rig(self) -> None:
        self.start.setText("Start on hardware…" if self.hardware else "Start simulation")
        set_tone(self.start, tone_of(self.hardware))
        self.speed.setEnabled(not self.hardware)
        self._allow(self.order is not None)
        self.rig_changed.emit()

    def _allow(self, allowed: bool) -> None:
        self.start.setEnabled(allowed)
        self.enqueue.setEnabled(allowed)

    def _ask_recipe(self) -> None:
        dialogs.pick_file(self, "Load a recipe", "Recipes (*.toml *.py)", self.load)

    def _ask_where_to_save(self) -> None:
        if self.blueprint:
            proposed = Path(f"{self.blueprint.name}.toml")
            dialogs.pick_new_file(self, "Save the recipe", dialogs.TOML, proposed, self.save)

    def _ask_folder(self) -> None:
        dialogs.pick_folder(self, "Keep runs in", lambda path: self.folder.setText(str(path)))
