"""The set-up view: camera, region, gate and field by hand, and three quick checks."""

import math
import tomllib
from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QPushButton, QStackedWidget, QWidget

from labrc.bench.capabilities import Region
from labrc.running.shutdown import unknown
from labrc_gui.bench import news
from labrc_gui.bench.hands import attend
from labrc_gui.data.feed import origin_of
from labrc_gui.kit import theme
from labrc_gui.kit.background import Worker
from labrc_gui.kit.notices import Notices
from labrc_gui.kit.widgets import (
    STRETCH,
    Card,
    Figure,
    Line,
    button,
    column,
    grows,
    holding,
    label,
    row,
    set_tone,
    show_unit,
    split,
    tone_of,
)
from labrc_gui.planning.panel import PlanPanel
from labrc_gui.plots.canvas import Plane
from labrc_gui.plots.image import ImageCard
from labrc_gui.plots.loop import Loop, LoopCard
from labrc_gui.plots.traces import quantity_text, title_of

_IDLE = "Connecting switches nothing on. Every level is checked against the sample's limits."
# Name, task, the role that it needs, first text, unit, button.
_CONTROLS = (
    ("Gate", "set_gate", "gate", "0", "V", "Set"),
    ("Field", "set_field", "field", "0", "mT", "Set"),
    ("Exposure", "set_exposure", "camera", "", "s", "Set"),
    ("Leakage within ±", "check_leakage", "gate", "1", "V", "Check"),
    ("Degauss from", "degauss", "field", "25", "mT", "Degauss"),
)


class SetupPage(QWidget):
    closed = Signal()

    def __init__(self, plan: PlanPanel, notices: Notices) -> None:
        super().__init__()
        self._plan, self._notices = plan, notices
        self._worker: Worker | None = None
        self.connected: news.Connected | None = None
        self.working = self._closing = False
        self._exposure_s: float | None = None
        self.connect_button = button("", self._connect_or_not, "primary")
        self.badge, self.state = label("", "badge"), Line()
        self.saturation = label("", "muted")
        self.keep_exposure = button("Use exposure", self._keep_exposure, "small", "In the recipe")
        self.image = ImageCard(self.saturation, self.keep_exposure)
        self.image.title.setText("Live camera")
        self.image.region_saved.connect(plan.use_region)
        self.loop_button = button("Measure", self._test_loop)
        self.loop, self.leakage = LoopCard(), Plane()
        self._leakage_card = Card(label("Leakage", "title"), self.leakage)
        self._last_check = grows(QStackedWidget())
        for card in (self.loop, self._leakage_card):
            self._last_check.addWidget(card)
        right = column(self._controls(), self._last_check)
        bar = row(self.connect_button, self.badge, self.state, gap=10)
        self.setLayout(column(bar, split((self.image, 4), (holding(right), 3))))
        plan.rig_changed.connect(self._allow)
        self._say(_IDLE)
        self._allow()

    @property
    def active(self) -> bool:
        return self._worker is not None

    def let_go(self) -> None:
        """The session then makes the outputs safe, and ends."""
        if self._worker:
            self._closing = True
            self._worker.release()
            self._say("Bringing the outputs to zero and off…")
            self._allow()

    def _controls(self) -> Card:
        self.inputs: dict[str, QLineEdit] = {}
        self.buttons: dict[str, QPushButton] = {}
        grid = QGridLayout()
        grid.setSpacing(6)
        grid.setColumnStretch(1, 1)
        for number, (name, task, _, text, unit, verb) in enumerate(_CONTROLS):
            line = self.inputs[task] = QLineEdit(text)
            line.setAccessibleName(name)
            go = self.buttons[task] = button(verb, partial(self._do_as_typed, task))
            line.returnPressed.connect(go.click)
            show_unit(line, unit)
            for place, part in enumerate((label(name), line, go)):
                grid.addWidget(part, number, place)
        source = Line("help")
        source.setText("With the form's loop settings")
        for place, part in enumerate((label("Test loop"), source, self.loop_button)):
            grid.addWidget(part, len(_CONTROLS), place)
        self.gate, self.current, self.field = map(Figure, ("Gate", "Gate current", "Field"))
        self.zero = button("Zero", self._zero, hint="Stop any check, and zero the gate and field")
        self.outcome = label(wrap=True)
        readings = row(grows(self.gate), grows(self.current), grows(self.field), self.zero)
        return Card(readings, grid, self.outcome, STRETCH)

    def _connect_or_not(self) -> None:
        plan = self._plan
        if self._worker:
            self.let_go()
        elif plan.blueprint:
            mounted = plan.rig.source, plan.sample.source or None, plan.blueprint.default_sample
            self._worker = Worker(self)
            self._worker.call(partial(attend, *mounted), self._ended, self._failed, self._hear)
            self._say("Connecting…")
            self._allow()

    def _do_as_typed(self, task: str) -> None:
        self._do(task, self.inputs[task].text())

    def _do(self, task: str, *arguments: object) -> None:
        assert self._worker
        self.working = True
        self._show_outcome("Working…")
        self._worker.send(news.Task(task, arguments))
        self._allow()

    def _zero(self) -> None:
        if self.working and self._worker:
            self._worker.send(news.STOP)
        else:
            self._do("zero")

    def _loop_settings(self) -> dict[str, object] | None:
        """The form's, or None if the form has errors."""
        recipe_toml = self._plan.recipe_toml
        if recipe_toml is None:
            return None
        settings = tomllib.loads(recipe_toml)["parameters"].get("loop")
        return settings if isinstance(settings, dict) else {}

    def _test_loop(self) -> None:
        settings = self._loop_settings()
        if settings is None:
            self._show_outcome("Mend the form first: the loop takes its settings.", refused=True)
            return
        if self.image.frame is not None:
            settings["region"] = list(self.image.region)
        if self._exposure_s:
            settings["exposure_s"] = self._exposure_s
        self._do("test_loop", settings)

    def _keep_exposure(self) -> None:
        keys = [key for key in self._plan.form.rows if key.endswith("exposure_s")]
        if keys:
            self._plan.fill(keys[0], self._exposure_s)
        else:
            self._notices.error("This recipe has no exposure: set it in the rig file.")

    def _hear(self, item: object) -> None:
        match item:
            case news.Connected():
                self._welcome(item)
            case news.Sight():
                self._see(item)
            case news.Exposure(exposure_s):
                self._exposure_s = exposure_s
            case news.Leakage(gate_v, current_a):
                self._last_check.setCurrentWidget(self._leakage_card)
                self.leakage.curve(0).set_points(gate_v, current_a)
                self.leakage.frame()
                self.leakage.bottom.entitle("Gate (V)")
                self.leakage.left.entitle(*title_of("current_a", np.nanmax(abs(current_a))))
            case news.LoopPoints(field_mt, signal, result):
                self.field.value.setText(f"{field_mt[-1]:z.2f} mT")
                self._last_check.setCurrentWidget(self.loop)
                self.loop.show_loops([Loop("Test loop", field_mt, signal, result)], [theme.BLUE])
            case news.Done(message, refused):
                self.working = False
                self._show_outcome(message, refused=refused)
                self._allow()

    def _welcome(self, connected: news.Connected) -> None:
        self.connected = connected
        units = {"gate": "V", "field": "mT"}
        limits = [f"{r} ±{top:g} {units[r]}" for r, top in connected.limits.items() if top >= 0]
        self._say(f"On {connected.where}. Limits: {', '.join(limits) or 'nothing is driven'}.")
        self.image.clear()
        if connected.camera:
            self.image.full_scale = connected.camera.full_scale
            self.inputs["set_exposure"].setText(f"{connected.camera.exposure_s:g}")
        self._allow()

    def _see(self, sight: news.Sight) -> None:
        for figure, level, unit in (
            (self.gate, sight.gate_v, "V"),
            (self.field, sight.field_mt, "mT"),
        ):
            figure.value.setText(f"{level:z.2f} {unit}" if math.isfinite(level) else "off")
        self.current.value.setText(quantity_text(sight.current_a, "A"))
        if sight.frame is not None and (self.isVisible() or self.image.frame is None):
            first = self.image.frame is None
            region = (self._loop_settings() or {}).get("region") if first else None
            self.image.show_frame(
                sight.frame, Region(*region) if isinstance(region, list) else None
            )
            full = self.image.full_scale or math.inf
            share = np.count_nonzero(sight.frame >= full) / sight.frame.size
            self.saturation.setText(f"peak {sight.frame.max() / full:.0%}, saturated {share:.1%}")
            set_tone(self.saturation, "error" if share else "")

    def _ended(self, closed: news.Closed) -> None:
        if closed.reason:
            self._notices.error(f"The set-up session ended: {closed.reason}")
        self._notices.warn_of(closed.outputs)
        confirmed = closed.outputs and not unknown(closed.outputs)
        self._leave(
            f"Disconnected. Confirmed off: {', '.join(closed.outputs)}." if confirmed else _IDLE
        )

    def _failed(self, reason: str) -> None:
        advice = (
            ". Press Outputs off to confirm that the outputs are off." if self.connected else ""
        )
        self._notices.error(f"The set-up session ended: {reason}{advice}")
        self._leave(_IDLE)

    def _leave(self, words: str) -> None:
        assert self._worker
        self._worker.release()
        self._worker = self.connected = self._exposure_s = None
        self.working = self._closing = False
        for figure in (self.gate, self.current, self.field):
            figure.value.setText("–")
        self._show_outcome("")
        self._say(words)
        self._allow()
        self.closed.emit()

    def _say(self, words: str) -> None:
        self.state.setText(words)

    def _show_outcome(self, words: str, *, refused: bool = False) -> None:
        self.outcome.setText(words)
        set_tone(self.outcome, "error" if refused else "")

    def _allow(self) -> None:
        on = None if self._closing else self.connected
        roles = {*on.limits, *["camera"] * bool(on.camera)} if on and not self.working else set()
        for _, task, role, *_ in _CONTROLS:
            self.buttons[task].setEnabled(role in roles)
        self.loop_button.setEnabled("field" in roles)
        self.keep_exposure.setEnabled(self._exposure_s is not None)
        self.zero.setEnabled(bool(on and on.limits))
        self.image.title.setText("Live camera" if on else "Camera")
        hardware = self._plan.hardware
        target = "hardware" if hardware else "the simulation"
        self.connect_button.setText("Disconnect" if self.active else f"Connect to {target}")
        self.connect_button.setEnabled(not self._closing and self._plan.blueprint is not None)
        self.badge.setVisible(on is not None)
        if on:
            origin = origin_of(on.kind)
            hardware = origin.hardware
            self.badge.setText(origin.word)
        for each in (self.connect_button, self.badge):
            set_tone(each, tone_of(hardware))
