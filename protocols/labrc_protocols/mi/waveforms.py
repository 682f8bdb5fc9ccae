"""Tell sine pulses from square ones by the coercivity, and measure memory (21 hours)."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from labrc.bench.capabilities import Camera, Readout, SweptField, Timeline, VoltageSource
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.recipes.parameters import Drives, Parameters
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc.reservoir.pulses import WASHOUT_PULSES, pulse_states, score_pulses
from labrc_protocols.mi import figures
from labrc_protocols.mi.gate import Waveform, each_start, release_gate, sine, square
from labrc_protocols.mi.meter import Loop, LoopMeter, coercivity_span, loop_counts

_SHAPES = (square, sine)
_CREEP_PULSES = 4
_ALWAYS_GIVEN = ("accuracy", "cv_accuracy", "stm", "pc", "left_out_pulses", "note")


class LabelledTrain(Parameters):
    """Random sine (label 1) and square (label 0) pulses: one period each, positive half first."""

    pulses: int = Field(default=35, ge=1, le=10_000)
    """How many pulses to play."""
    amplitude_v: Annotated[float, Drives("gate")] = 8.0
    """The peak of each pulse."""
    period_s: float = Field(default=2160.0, gt=0, le=86_400)
    """The length of one pulse."""
    nodes: int = Field(default=24, ge=1, le=1000)
    """Loops in each pulse: the reservoir's virtual nodes."""
    washout_pulses: int = Field(default=WASHOUT_PULSES, ge=0, le=10_000)
    """This many pulses after a pause or an interruption are kept out of training."""

    def labels(self, rng: np.random.Generator) -> list[int]:
        labels: list[int] = rng.integers(0, len(_SHAPES), self.pulses).tolist()
        return labels

    def waveform(self, label: int) -> Waveform:
        return _SHAPES[label](self.amplitude_v, self.period_s)


class Waveforms(LabelledTrain):
    loop: Loop = Loop()


@protocol(figure=figures.waveforms)
def waveforms(
    p: Waveforms,
    gate: VoltageSource,
    field: SweptField,
    timeline: Timeline,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
    rng: np.random.Generator,
    devices: Mapping[str, Description],
    camera: Camera | None = None,
    readout: Readout | None = None,
) -> dict[str, object]:
    meter = LoopMeter(p.loop, timeline, clock, recorder, devices, camera)
    meter.check_interval(p.period_s / p.nodes, "raise period_s, lower nodes")
    labels = p.labels(rng)
    for pulse, start_s in each_start(schedule, clock, [p.period_s] * p.pulses):
        label = labels[pulse]
        record_pulse(recorder, start_s, pulse, label)
        meter.play(p.waveform(label), p.period_s, p.nodes, start_s, pulse=pulse, label=label)
    release_gate(timeline, recorder, clock)
    return score_train(p, recorder, schedule)


def record_pulse(recorder: Recorder, start_s: float, pulse: int, label: int) -> None:
    recorder.add("pulses", time_s=start_s, pulse=pulse, label=label, shape=_SHAPES[label].__name__)


def score_train(p: LabelledTrain, recorder: Recorder, schedule: Schedule) -> dict[str, object]:
    """The scores, and the creep: the last four pulses' mean coercivity less the first four's."""
    rows, gaps, cut_short = recorder.read("coercivity"), schedule.gaps, schedule.cut_short
    scores = score_pulses(rows, gaps=gaps, cut_short=cut_short, washout=p.washout_pulses)
    if not scores["test_pulses"]:
        scores = {name: scores[name] for name in _ALWAYS_GIVEN}
    pulses = pulse_states(rows, cut_short=cut_short)
    states = pulses.states[pulses.usable]
    if len(states) >= 2 * _CREEP_PULSES:
        scores["creep_mt"] = states[-_CREEP_PULSES:].mean() - states[:_CREEP_PULSES].mean()
    return scores | coercivity_span(recorder) | loop_counts(recorder)
