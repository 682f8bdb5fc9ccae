"""The bench by hand, in a session of its own: the same guard, guardian and shutdown as a run.

Runs in a Worker. If the window goes, the session ends, and the outputs are made safe.
"""

import math
import queue
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from labrc.analysis.loop import analyse_loop
from labrc.bench.devices import ramp
from labrc.bench.guard import GuardedField, GuardedGate, check_levels
from labrc.bench.limits import LIMIT_OF_ROLE
from labrc.bench.setup import mount
from labrc.errors import Aborted, InputError, TransientError, one_line
from labrc.recipes.units import magnitude
from labrc.running.control import Slot
from labrc.running.dry_run import rehearse
from labrc.running.job import prepare
from labrc.running.schedule import RunSchedule
from labrc.running.session import Session, open_session
from labrc.store.journal import Journal
from labrc.store.recorder import JournalRecorder
from labrc_gui.bench import news
from labrc_gui.kit import child
from labrc_gui.plots.traces import quantity_text

if TYPE_CHECKING:
    from labrc.bench.setup import Setup

_LOOK_EVERY_S = 0.1
_SIMULATED_TASK_SPEED = 10.0
_LEAKAGE_STEPS = (0, 0.25, 0.5, 0.75, 1, 0.5, 0, -0.25, -0.5, -0.75, -1, -0.5, 0)
_LEAKAGE_DWELL_S = 1.0
_DEGAUSS_RATIO, _DEGAUSS_END, _DEGAUSS_DWELL_S = 0.93, 0.01, 0.1


class _Stopped(BaseException):
    """The user stopped a task."""


def attend(rig: str, sample: str | None, default_sample: str) -> news.Closed:
    setup = mount(rig, sample, default_sample)
    session, reason = None, ""
    try:
        with open_session(setup, speed=None if setup.rig.kind == "hardware" else 1.0) as session:  # noqa: SIM117
            with session.driving():
                _Hands(session).serve()
    except Aborted:
        pass
    except Exception as error:
        reason = one_line(error)
    return news.Closed(session.outputs if session else {}, reason)


class _Hands:
    def __init__(self, session: Session) -> None:
        self._bench = bench = session.bench
        self._setup: Setup = bench.setup
        self._clock, self._slots = bench.clock, session.slots
        self._looked_s = 0.0
        self._working = False
        self._clock.at_wait = self._at_wait

    def serve(self) -> None:
        setup, camera = self._setup, self._bench.guards.camera
        driven = [role for role in ("gate", "field") if role in setup.descriptions]
        child.report(
            news.Connected(
                setup.rig.kind,
                f"rig {setup.rig.name}, sample {setup.sample.name}",
                {role: setup.bound(role)[0] for role in driven},
                camera.description if camera else None,
            )
        )
        while True:
            self._clock.sleep(_LOOK_EVERY_S / 2)
            self._look()
            with suppress(queue.Empty):
                if isinstance(task := child.inbox.get_nowait(), news.Task):
                    self._do(task)

    def _do(self, task: news.Task) -> None:
        work: Callable[..., str] = getattr(self, task.name)
        rig_clock, hardware = self._bench.rig_clock, self._setup.rig.kind == "hardware"
        try:
            self._working = True
            rig_clock.speed = 1.0 if hardware else _SIMULATED_TASK_SPEED
            done = news.Done(work(*task.arguments))
        except InputError as error:
            done = news.Done(str(error), refused=True)
        except _Stopped:
            self._working = False
            done = news.Done(f"Stopped. {self.zero()}")
        finally:
            self._working, rig_clock.speed = False, 1.0
        child.report(done)

    def _at_wait(self) -> None:
        guards = self._bench.guards
        for slot, output in ((Slot.GATE_V, guards.gate), (Slot.FIELD_MT, guards.field)):
            self._slots[slot] = output.level if output and output.on else math.nan
        if child.orphaned.is_set():
            raise Aborted("the window let go")
        # The window sends nothing but Stop while a task is under way.
        if self._working and not child.inbox.empty():
            raise _Stopped

    def _look(self, *, camera: bool = True) -> None:
        """Read what is on. A gate under voltage is thus always under the trips' watch."""
        if time.monotonic() - self._looked_s < _LOOK_EVERY_S:
            return
        self._looked_s = time.monotonic()
        gate, field = self._bench.guards.gate, self._bench.guards.field
        frame = None
        if camera and "camera" in self._bench.devices:
            # Not by way of the saturation trip: a saturated image is what one comes here to mend.
            lens: Any = self._bench.devices["camera"]
            with suppress(TransientError):
                frame = lens.snap(None)
        child.report(
            news.Sight(
                gate.level if gate and gate.on else math.nan,
                gate.read_current().current_a if gate and gate.on else math.nan,
                field.read_field() if field and field.on else math.nan,
                frame,
            )
        )

    # The tasks. Each returns what to tell the user.

    def set_exposure(self, text: str) -> str:
        exposure_s, camera = _number(text, "s"), self._bench.guards.camera
        assert camera
        camera.set_exposure(exposure_s)
        child.report(news.Exposure(exposure_s))
        return (
            f"The exposure is {exposure_s:g} s, here only: a run takes the recipe's or the rig's."
        )

    def set_field(self, text: str) -> str:
        self._field.set_field(field_mt := self._level("field", text, "mT"))
        return f"The field is at {field_mt:g} mT."

    def set_gate(self, text: str) -> str:
        self._ramp_gate(volts := self._level("gate", text, "V"))
        return f"The gate is at {volts:g} V."

    def zero(self) -> str:
        gate, field = self._bench.guards.gate, self._bench.guards.field
        if gate and gate.on:
            self._ramp_gate(0.0)
        if field and field.on:
            field.set_field(0.0)
        return "The gate and the field are at zero."

    def check_leakage(self, text: str) -> str:
        peak_v = abs(self._level("gate", text, "V"))
        if not peak_v:
            raise InputError("A leakage check needs a voltage above zero")
        levels_v, currents_a, limited = [], [], False
        for share in _LEAKAGE_STEPS:
            self._ramp_gate(peak_v * share)
            # The gate is a capacitor, whose charging current must die away first.
            self._clock.sleep(_LEAKAGE_DWELL_S)
            reading = self._gate.read_current()
            levels_v.append(peak_v * share)
            currents_a.append(reading.current_a)
            child.report(news.Leakage(np.array(levels_v), np.array(currents_a)))
            if limited := reading.compliance or reading.overflow:
                break
            self._look()
        self._ramp_gate(0.0)
        if limited:
            raise InputError(f"The gate LEAKS: it reached its current limit at {levels_v[-1]:g} V")
        siemens = np.polyfit(levels_v, currents_a, 1)[0]
        ohms = f"{quantity_text(1 / siemens, 'Ω')}" if siemens > 0 else "too high to measure"
        most = quantity_text(max(map(abs, currents_a)), "A")
        return f"Leakage: at most {most} within ±{peak_v:g} V. The resistance is {ohms}."

    def degauss(self, text: str) -> str:
        peak_mt = abs(self._level("field", text, "mT"))
        swings = math.ceil(math.log(_DEGAUSS_END, _DEGAUSS_RATIO))
        for swing in range(swings):
            self._field.set_field(peak_mt * (-_DEGAUSS_RATIO) ** swing)
            self._clock.sleep(_DEGAUSS_DWELL_S)
            self._look()
        self._field.set_field(0.0)
        return f"Degaussed from {peak_mt:g} mT in {swings} swings."

    def test_loop(self, loop: Mapping[str, Any]) -> str:
        """One loop of the installed recipe, with the gate left where it is."""
        bench, setup, gate = self._bench, self._setup, self._bench.guards.gate
        settings = {"loop": loop, "gate_v": gate.level if gate and gate.on else None}
        job = prepare("loop", rig=setup.rig, sample=setup.sample, set=settings)
        rehearse(job)
        self._field.set_field(0.0)
        journal = Journal(None, {})
        recorder, schedule = _LoopRecorder(journal, self._clock), RunSchedule(self._clock)
        self._clock.at_wait = self._at_wait
        try:
            job.play(bench, recorder, schedule)
            points = recorder.read("loops")
        finally:
            journal.close({})
        result = analyse_loop(points["field_mt"], points["signal"])
        child.report(news.LoopPoints(points["field_mt"], points["signal"], result))
        return f"Test loop: {result.describe('mT')}."

    @property
    def _gate(self) -> GuardedGate:
        assert self._bench.guards.gate
        return self._bench.guards.gate

    @property
    def _field(self) -> GuardedField:
        assert self._bench.guards.field
        return self._bench.guards.field

    def _level(self, role: str, text: str, unit: str) -> float:
        """Checked before anything moves, so that a ramp does not set out for a refused level."""
        level = _number(text, unit)
        check_levels(self._setup, role, LIMIT_OF_ROLE[role], level)
        return level

    def _ramp_gate(self, volts: float) -> None:
        def send(level: float) -> None:
            self._gate.set_voltage(level)
            self._look(camera=False)

        ramp(send, self._gate.level, volts, self._gate.description.slew_per_s, self._clock)


class _LoopRecorder(JournalRecorder):
    """Shows the loop as it is measured."""

    _told_s = 0.0

    def extend(self, stream: str, /, **columns: Any) -> None:
        super().extend(stream, **columns)
        if stream == "loops" and time.monotonic() - self._told_s > _LOOK_EVERY_S:
            self._told_s = time.monotonic()
            points = self.read("loops")
            child.report(news.LoopPoints(points["field_mt"], points["signal"], None))


def _number(text: str, unit: str) -> float:
    try:
        return magnitude(text, unit)
    except ValueError as error:
        raise InputError(f"{text!r:.40}: {error}") from None
