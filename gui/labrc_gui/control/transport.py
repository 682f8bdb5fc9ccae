"""The bar at the foot of the window: a live run's progress, state and controls."""

import math
from functools import partial

from PySide6.QtWidgets import QFrame, QMenu, QProgressBar

from labrc.report.text import duration_text
from labrc.running.control import Control, PauseState, Status
from labrc.store.layout import LOG
from labrc_gui.control.runs import Runs
from labrc_gui.control.speeds import SPEEDS, speed_text
from labrc_gui.data.feed import Feed, Origin, origin_of
from labrc_gui.kit.widgets import (
    Choice,
    Figure,
    Line,
    add_action,
    button,
    column,
    grows,
    holding,
    label,
    menu_button,
    row,
    set_tone,
    styled,
    tone_of,
)
from labrc_gui.plots.traces import CURRENT, quantity_text

_PAUSES: dict[PauseState, str] = {
    "hold": "Hold the gate at its voltage",
    "ground": "Ground the gate",
    "float": "Leave the gate floating",
}
_UNGATED_PAUSES: dict[PauseState, str] = {"hold": "After the present item"}


class Transport(QFrame):
    def __init__(self, runs: Runs) -> None:
        super().__init__()
        self._runs = runs
        self.feed: Feed | None = None
        self._control: Control | None = None
        self.badge, self.name, self.times = label("", "badge"), Line("title"), Line(right=True)
        self.progress, self.last_words = QProgressBar(textVisible=False, maximum=1000), Line("help")
        self.gate, self.current, self.field = (
            Figure(name, "title") for name in ("Gate", "Gate current", "Field")
        )
        for each in (self.gate, self.current, self.field):
            each.setFixedWidth(78)
        self.speed = Choice(7)
        self.speed.setToolTip("How fast the simulation runs")
        for speed in SPEEDS:
            self.speed.addItem(speed_text(speed), speed)
        self.speed.activated.connect(self._set_speed)
        self.pause = menu_button("Pause", self._offer_pauses)
        self.resume = button("Resume", self._resume)
        self.abort = button("Abort", self._abort, hint="Stop now, zero the outputs, keep the data")
        course = column(row(self.name, self.times), self.progress, self.last_words, gap=3)
        readings = row(self.gate, self.current, self.field)
        buttons = row(self.speed, self.pause, self.resume, self.abort, gap=6)
        layout = row(self.badge, grows(holding(course)), readings, buttons, gap=16)
        layout.setContentsMargins(12, 6, 12, 6)
        styled(self, "footer").setLayout(layout)
        self.show_state(None, checking=False)

    def show_state(self, shown: Feed | None, *, checking: bool) -> None:
        """It serves the run on screen if that is live, and otherwise any other live run."""
        runs = self._runs
        live = [feed for feed in runs.feeds.values() if feed.status and runs.is_live(feed)]
        live.sort(key=lambda feed: (feed is shown, feed.origin.hardware))
        waiting = bool(runs.starting or checking)
        # Such as the set-up view's, whose outputs must stay in sight from every page.
        unrecorded = [each for each in runs.sessions if each.file is None and not waiting]
        unrecorded.sort(key=lambda control: control.kind == "hardware")
        self.feed = live[-1] if live else None if waiting or unrecorded else shown
        if self.feed:
            self._control = runs.control_of(self.feed)
        else:
            self._control = unrecorded[-1] if unrecorded else None
        status = self._control.status() if self._control else None
        self._show_controls(status)
        self._show_readings(status)
        if self.feed:
            self._show_run(self.feed, status)
        elif runs.starting:
            order = runs.starting[-1].order
            self._show_course(origin_of(order.kind), f"{order.request.name}: starting…", None)
        elif checking:
            self._show_course(origin_of("hardware"), "Checking by a dry run…", None)
        elif control := self._control:
            name = f"Connected to {control.rig}, with no run recorded"
            self._show_course(origin_of(control.kind), name, 0.0)
        else:
            self._show_course(None, "Nothing is running", 0.0)

    def _show_run(self, feed: Feed, status: Status | None) -> None:
        meta, log = feed.snapshot.meta, feed.snapshot.tables.get(LOG)
        state, fraction = feed.status, float(feed.status == "complete")
        times = duration_text(meta["duration_s"])
        if status:
            pausing = "pausing after this pulse" if status.pause_requested else "running"
            state = "paused" if status.paused else pausing
            fraction, times = status.fraction, f"{duration_text(round(status.time_s))} in"
            if math.isfinite(status.left_s) and not status.paused:
                times += f"  ·  {duration_text(round(status.left_s))} left"
        elif state == "running":
            state, fraction = "finishing", math.nan
        last_words = str(log.columns["message"][-1]).strip().rpartition("\n")[2] if log else ""
        name = f"{meta['recipe'].get('name', feed.file.stem)}: {state}"
        self._show_course(feed.origin, name, fraction, times, last_words)

    def _show_course(
        self,
        origin: Origin | None,
        name: str,
        fraction: float | None,
        times: str = "",
        last_words: str = "",
    ) -> None:
        self.badge.setText(origin.word if origin else "IDLE")
        for each in (self.badge, self.progress):
            set_tone(each, tone_of(origin.hardware) if origin else "")
        self.name.setText(name)
        self.times.setText(times)
        self.last_words.setText(last_words)
        known = fraction is not None and math.isfinite(fraction)
        self.progress.setMaximum(1000 if known else 0)
        self.progress.setValue(round(1000 * (fraction or 0)) if known else 0)

    def _show_readings(self, status: Status | None) -> None:
        gate = self.feed.snapshot.table(*CURRENT) if self.feed and status else None
        self.current.setVisible(gate is not None)
        if gate:
            self.current.value.setText(quantity_text(gate.columns[CURRENT.column][-1], "A"))
        levels = (status.gate_v, status.field_mt) if status else (math.nan, math.nan)
        for figure, level, unit in zip((self.gate, self.field), levels, ("V", "mT"), strict=True):
            figure.setVisible(math.isfinite(level))
            figure.value.setText(f"{level:z.2f} {unit}")

    def _show_controls(self, status: Status | None) -> None:
        control, pausing = self._control, bool(status and status.pause_requested)
        self.pause.setVisible(not pausing)
        self.resume.setVisible(pausing)
        self.pause.setEnabled(status is not None and self.feed is not None)
        self.abort.setEnabled(status is not None or (bool(self._runs.starting) and not self.feed))
        paced = bool(self.feed and control and status and control.kind in ("simulated", "emulated"))
        self.speed.setVisible(paced)
        if paced and status and status.speed > 0 and not self.speed.view().isVisible():
            self.speed.choose(status.speed, speed_text(status.speed))

    def _offer_pauses(self, menu: QMenu) -> None:
        """The sample has memory, so each is a different experiment, and none is the default."""
        if self._control and self.feed:
            gated = "gate" in self.feed.snapshot.meta["rig"].get("drivers", {})
            for state, text in (_PAUSES if gated else _UNGATED_PAUSES).items():
                add_action(menu, text, partial(self._control.pause, state))

    def _resume(self) -> None:
        if self._control:
            self._control.resume()

    def _set_speed(self) -> None:
        if self._control:
            self._control.set_speed(self.speed.currentData())

    def _abort(self) -> None:
        if self._control:
            self._control.abort()
        else:
            for launch in self._runs.starting:
                self._runs.abort(launch)
