"""mi-waveforms for a microscope that keeps its own software: drive the gate, and read its files."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import Field

from labrc.analysis.loop_files import read_loop
from labrc.arrays import Floats
from labrc.bench.capabilities import Steps, Timeline, VoltageSource
from labrc.bench.clock import Clock
from labrc.recipes.parameters import UserPath
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc_protocols.mi import figures
from labrc_protocols.mi.folder import LoopFolder, SavedLoop
from labrc_protocols.mi.gate import Waveform, constant, each_start, record_gate, step_times
from labrc_protocols.mi.meter import Cell, next_loop_number, record_points, record_result
from labrc_protocols.mi.waveforms import LabelledTrain, record_pulse, score_train

_MOST_LOGGED = 20
# A large or distant folder is looked at less often, so that the gate never falls behind.
_LOOKING_SHARE = 0.25


class Watch(LabelledTrain):
    folder: UserPath
    """Where the microscope saves one file for each loop. Subfolders are watched too."""
    suffixes: list[str] = Field(default=[".txt", ".csv", ".dat"], min_length=1, max_length=100)
    """Only files whose names end in one of these are read."""
    field_column: str | None = None
    """The name or number of the field's column, if it is ambiguous."""
    signal_column: str | None = None
    """The same for the signal."""
    field_unit: str | None = None
    """The field's unit, if the files do not state it."""
    loop_step_s: float = Field(default=0.2, ge=0, le=3600)
    """The microscope's time for each point. A loop is dated back by this from when it is saved."""
    quiet_s: float = Field(default=3.0, ge=0, le=3600)
    """A file is read once it has not changed for this long."""
    step_s: float = Field(default=1.0, ge=0.01, le=3600)
    """The gate is set and read, and the folder looked at, this often."""


@protocol(figure=figures.waveforms)
def watch(
    p: Watch,
    gate: VoltageSource,
    timeline: Timeline,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
    rng: np.random.Generator,
) -> dict[str, object]:
    read = partial(
        read_loop,
        field_column=p.field_column,
        signal_column=p.signal_column,
        field_unit=p.field_unit,
    )
    folder = LoopFolder(p.folder, p.suffixes, p.quiet_s, read)
    labels = p.labels(rng)
    joiner = _Joiner(p, labels, recorder)
    logged: set[str] = set()
    due_s = 0.0

    def look() -> None:
        for loop in folder.poll(clock.now()):
            joiner.record(loop)
        for name in sorted(folder.unread.keys() - logged)[: _MOST_LOGGED - len(logged)]:
            logged.add(name)
            recorder.log(f"No loop yet in {name}: {folder.unread[name]}")

    def play(waveform: Waveform, start_s: float, times_s: Floats) -> None:
        nonlocal due_s
        for played in timeline.play(Steps(start_s + times_s, waveform(times_s))):
            record_gate(recorder, played)
            if (began_s := clock.now()) >= due_s:
                look()
                due_s = began_s + (clock.now() - began_s) / _LOOKING_SHARE

    times_s = step_times(np.linspace(0, p.period_s, 5), p.step_s)
    for pulse, start_s in each_start(schedule, clock, [p.period_s] * p.pulses):
        if pulse in schedule.gaps:
            folder.pass_over_changes()
        joiner.begin(pulse, start_s, afresh=pulse in schedule.gaps)
        record_pulse(recorder, start_s, pulse, labels[pulse])
        before = joiner.count
        play(p.waveform(labels[pulse]), start_s, times_s)
        if joiner.count == before:
            recorder.log(
                f"No loop came from {p.folder} in pulse {pulse}: is the microscope saving?"
            )
    # The last loop is still being swept and saved.
    last_s = p.period_s / p.nodes + p.quiet_s + 2 * p.step_s
    play(constant(0.0), clock.now(), step_times([0, last_s], p.step_s))
    look()
    results = score_train(p, recorder, schedule) | {"unread_files": len(folder.unread)}
    if not results["loops"]:
        unread = next((f"{name}: {why}" for name, why in folder.unread.items()), None)
        results["note"] = unread or (
            f"No loop was saved in {p.folder} during the run. A simulated gate needs --speed 1."
        )
    return results


@dataclass
class _Stretch:
    """Pulses that follow each other without a pause, from `first` to `last`."""

    first: int
    last: int
    start_s: float
    phase_s: float | None = None
    """Where the microscope's own beat falls within a node."""


class _Joiner:
    """Gives each saved loop its time, gate voltage, pulse and node."""

    def __init__(self, p: Watch, labels: list[int], recorder: Recorder) -> None:
        self._p, self._labels, self._recorder = p, labels, recorder
        self._stretches: list[_Stretch] = []
        self.count = next_loop_number(recorder)

    def begin(self, pulse: int, start_s: float, *, afresh: bool) -> None:
        if afresh or not self._stretches:
            self._stretches.append(_Stretch(pulse, pulse, start_s))
        self._stretches[-1].last = pulse

    def record(self, loop: SavedLoop) -> None:
        p, node_s = self._p, self._p.period_s / self._p.nodes
        times_s = loop.saved_s - p.loop_step_s * np.arange(len(loop.data.field), 0, -1)
        middle_s = float(times_s.mean())
        stretch = next((s for s in reversed(self._stretches) if s.start_s <= loop.saved_s), None)
        if stretch is None or (since_s := middle_s - stretch.start_s) < 0:
            return
        # Nodes are centred on the microscope's beat, so that jitter moves no loop to another.
        if stretch.phase_s is None:
            stretch.phase_s = since_s % node_s
        beats = round((since_s - stretch.phase_s) / node_s)
        pulse, node = divmod(stretch.first * p.nodes + beats, p.nodes)
        if not stretch.first <= pulse <= stretch.last:
            return
        playing, within_s = divmod(since_s, p.period_s)
        label = self._labels[min(stretch.first + math.floor(playing), stretch.last)]
        gate_v = p.waveform(label)(np.array([within_s]))[0]
        columns: dict[str, Cell] = {
            "pulse": pulse,
            "label": self._labels[pulse],
            "node": node,
            "file": loop.name,
        }
        record_points(self._recorder, self.count, times_s, loop.data.field, loop.data.signal)
        record_result(self._recorder, self.count, middle_s, gate_v, loop.result, columns)
        self.count += 1
