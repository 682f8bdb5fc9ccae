"""Play a gate waveform, a list of pulses or a CSV of your own, with or without loops."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from labrc.arrays import Array, Floats
from labrc.bench.capabilities import (
    Camera,
    GateReadings,
    Pulses,
    Readout,
    SweptField,
    Timeline,
    VoltageSource,
)
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.errors import InputError
from labrc.recipes.parameters import Drives, Parameters, UserPath
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc_protocols.mi import figures
from labrc_protocols.mi.gate import (
    Waveform,
    each_start,
    gate_step_s,
    holds,
    play_gate,
    release_gate,
    sine,
    square,
    step_times,
    triangle,
)
from labrc_protocols.mi.gate_files import MOST_LEVELS, read_levels
from labrc_protocols.mi.meter import Loop, LoopMeter, coercivity_span, loop_counts

_SHAPE_PULSES = 3
# The steps in a sine or a triangle: the most of these that the gate can keep up with.
_STEPS_PER_CURVE = (100, 40, 20)
_MOST_STEPS = 20_000_000
# The computer is not trusted with a pulse or a gap shorter than this.
_SHORTEST_HOSTED_S = 0.1
# A longer list than this is played in blocks of about 10 s, between which a run can pause.
_MOST_SINGLE_PULSES, _BLOCK_S = 1000, 10.0
_BURST_PULSES = 10_000
# Allowed for sending pulses to the instrument and fetching its readings.
_HANDOVER_S = 1.0


class _OptionalLoop(Loop):
    # Not marked as driving the field, whose limit must not stop a train that has no loops.
    field_mt: float = Field(default=Loop().field_mt, gt=0)
    """The field goes from this to its negative and back. It must saturate the sample."""


class PulseTrain(Parameters):
    shape: Literal["sine", "square", "triangle", "staircase"] = "sine"
    """Each pulse is one period, positive half first. `levels_v`, `file` or `width_s` replace it."""
    amplitude_v: Annotated[float, Drives("gate")] = 8.0
    """The peak of a shape, or the level of pulses that have a `width_s`."""
    stairs: int = Field(default=10, ge=1, le=10_000)
    """A staircase climbs to `amplitude_v` in this many equal steps."""
    levels_v: Annotated[list[float] | None, Drives("gate")] = Field(
        default=None, min_length=1, max_length=MOST_LEVELS
    )
    """One level for each pulse."""
    file: UserPath | None = None
    """A table with one level for each pulse: gate_v, and optionally duration_s or time_s."""
    pulses: int | None = Field(default=None, ge=1, le=MOST_LEVELS)
    """By default three of a shape, or each level once. Levels start again when they run out."""
    period_s: float = Field(default=2160.0, gt=0, le=864_000)
    """The length of a pulse, unless the file gives it."""
    width_s: float | None = Field(default=None, gt=0)
    """Hold each level only this long, then 0 V. Under 0.1 s, the instrument does the timing."""
    step_s: float = Field(default=1.0, ge=0.001, le=3600)
    """Without loops, the gate is set and read this often, and 20 times or more in a sine."""
    loop_interval_s: float | None = Field(default=None, gt=0, le=864_000)
    """Measure a loop about this often, evenly within each pulse. By default there are none."""
    loop: _OptionalLoop = _OptionalLoop()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.levels_v is not None and self.file is not None:
            raise ValueError("give levels_v or file, not both")
        return self


class _Block(NamedTuple):
    """What is played between two chances to pause: one pulse, or several short ones."""

    first_pulse: int
    waveform: Waveform
    edges_s: Floats
    """From 0 to its end: the times at which the gate must be set, whatever the step."""


@protocol(figure=figures.pulse_train)
def pulse_train(
    p: PulseTrain,
    gate: VoltageSource,
    timeline: Timeline,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
    devices: Mapping[str, Description],
    field: SweptField | None = None,
    camera: Camera | None = None,
    readout: Readout | None = None,
) -> dict[str, object]:
    meter = None
    if p.loop_interval_s is not None:
        meter = LoopMeter(p.loop, timeline, clock, recorder, devices, camera)
        meter.check_interval(p.loop_interval_s, "raise loop_interval_s")
    levels_v, periods_s = _levels(p)
    gate_s = gate_step_s(devices)
    shortest_s = max(_SHORTEST_HOSTED_S, gate_s)
    timed = p.width_s is not None and min(p.width_s, periods_s.min() - p.width_s) < shortest_s
    if levels_v is None or not timed:
        blocks = (
            _shape_blocks(p, gate_s) if levels_v is None else _level_blocks(p, levels_v, periods_s)
        )
        _check_blocks(p, blocks, meter, gate_s)
        _play_blocks(p, blocks, meter, timeline, clock, recorder, schedule)
        firsts: Sequence[int] = [block.first_pulse for block in blocks]
    elif p.width_s is not None and np.allclose(periods_s, periods_s[0]):
        if p.width_s < devices["gate"].shortest_s < math.inf:
            least_s = devices["gate"].shortest_s
            raise InputError(
                f"width_s = {p.width_s:g}: this gate's pulses last {least_s:g} s or more"
            )
        pulses = Pulses(levels_v, p.width_s, float(periods_s[0]))
        firsts = _play_timed(p, pulses, meter, gate, clock, recorder, schedule)
    else:
        raise InputError("pulses that the instrument times need one period: even out the file's")
    release_gate(timeline, recorder, clock)

    rows = recorder.read("gate")
    unsure = int(np.diff([*firsts, len(periods_s)])[schedule.cut_short].sum())
    return {
        "pulses": len(periods_s) - unsure,
        **({"pulses_cut_or_skipped": unsure} if unsure else {}),
        "peak_current_a": np.fmax.reduce(np.abs(rows["current_a"])),
        "compliance_readings": int(np.sum(rows["compliance"])),
        **(coercivity_span(recorder) | loop_counts(recorder) if meter else {}),
    }


def _levels(p: PulseTrain) -> tuple[Floats | None, Floats]:
    """Each pulse's level, or None for a shape, and its period."""
    levels_v, periods_s = read_levels(p.file) if p.file else (None, None)
    if p.levels_v is not None:
        levels_v = np.array(p.levels_v)
    count = p.pulses or (_SHAPE_PULSES if levels_v is None else len(levels_v))
    periods_s = np.resize(p.period_s if periods_s is None else periods_s, count)
    if periods_s.sum() / p.step_s > _MOST_STEPS:
        raise InputError(f"the train has over {_MOST_STEPS:,} steps: shorten it, or raise step_s")
    if p.width_s is not None and p.width_s >= periods_s.min():
        raise InputError(f"width_s must be shorter than the period of {periods_s.min():g} s")
    if levels_v is None and p.width_s is None:
        return None, periods_s
    return np.resize(p.amplitude_v if levels_v is None else levels_v, count), periods_s


def _shape_blocks(p: PulseTrain, gate_s: float) -> list[_Block]:
    kept_up = (count for count in _STEPS_PER_CURVE if count * gate_s < p.period_s)
    curve = next(kept_up, _STEPS_PER_CURVE[-1])
    parts = {"square": 2, "staircase": p.stairs}.get(p.shape, curve)
    if p.loop_interval_s is not None and p.shape in ("sine", "triangle"):
        parts = 4
    edges_s = np.linspace(0, p.period_s, parts + 1)
    if p.shape == "staircase":
        waveform = holds(edges_s[:-1], np.linspace(0, p.amplitude_v, parts + 1)[1:])
    else:
        shape = {"sine": sine, "square": square, "triangle": triangle}[p.shape]
        waveform = shape(p.amplitude_v, p.period_s)
    return [_Block(pulse, waveform, edges_s) for pulse in range(p.pulses or _SHAPE_PULSES)]


def _level_blocks(p: PulseTrain, levels_v: Floats, periods_s: Floats) -> list[_Block]:
    starts_s = np.r_[0.0, periods_s.cumsum()]
    block_s = _BLOCK_S if len(levels_v) > _MOST_SINGLE_PULSES else 0.0
    least_s = (p.loop_interval_s or block_s) * (1 - 1e-9)
    blocks, first = [], 0
    while first < len(levels_v):
        end = max(first + 1, int(starts_s.searchsorted(starts_s[first] + least_s)))
        edges_s, volts = starts_s[first : end + 1] - starts_s[first], levels_v[first:end]
        if p.width_s is not None:
            edges_s = np.sort(np.r_[edges_s, edges_s[:-1] + p.width_s])
            volts = _alternating(volts, 0.0)
        blocks.append(_Block(first, holds(edges_s[:-1], volts), edges_s))
        first = end
    return blocks


def _check_blocks(
    p: PulseTrain, blocks: list[_Block], meter: LoopMeter | None, gate_s: float
) -> None:
    # A shape's blocks all share one array.
    edges = {id(block.edges_s): block.edges_s for block in blocks}.values()
    hold_s = min(np.diff(edges_s).min() for edges_s in edges)
    if meter:
        meter.check_interval(blocks[0].edges_s[-1], "raise period_s")
        meter.check_hold(hold_s)
    elif min(hold_s, p.step_s) < gate_s:
        times = "the file's times" if p.file else "period_s"
        name = "step_s" if p.step_s < hold_s else times
        raise InputError(
            f"a step of {min(hold_s, p.step_s) * 1e3:.3g} ms is too short, as this gate takes "
            f"{gate_s * 1e3:.3g} ms to set and read: raise {name}, or give short pulses a width_s"
        )


def _play_blocks(
    p: PulseTrain,
    blocks: list[_Block],
    meter: LoopMeter | None,
    timeline: Timeline,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
) -> None:
    durations_s = [float(block.edges_s[-1]) for block in blocks]
    for number, start_s in each_start(schedule, clock, durations_s):
        (pulse, waveform, edges_s), duration_s = blocks[number], durations_s[number]
        if meter and p.loop_interval_s and duration_s >= meter.duration_s:
            loops = max(1, int(duration_s / p.loop_interval_s + 1e-9))
            meter.play(waveform, duration_s, loops, start_s, pulse=pulse)
        else:
            play_gate(timeline, recorder, waveform, start_s, step_times(edges_s, p.step_s))


def _play_timed(
    p: PulseTrain,
    train: Pulses,
    meter: LoopMeter | None,
    gate: VoltageSource,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
) -> Sequence[int]:
    """Fast pulses go to the instrument in bursts. Slower ones go singly, with loops between.

    Returns the first pulse of each.
    """
    width_s, period_s, count = train.width_s, train.period_s, len(train.levels_v)
    single_s = width_s + min(width_s, (period_s - width_s) / 2)
    if meter:
        meter.check_interval(period_s - single_s - _HANDOVER_S, "raise period_s")
    if period_s >= single_s + _HANDOVER_S:
        size, played_s, handover_s = 1, single_s, 0.0
    else:
        size, played_s, handover_s = _BURST_PULSES, period_s, _HANDOVER_S
    firsts = range(0, count, size)
    bursts = [train.levels_v[first : first + size] for first in firsts]
    durations_s = [period_s * len(burst) + handover_s for burst in bursts]
    between_loops = max(1, round((p.loop_interval_s or 0) / period_s))
    for number, start_s in each_start(schedule, clock, durations_s):
        clock.wait_until(start_s)
        levels_v = bursts[number]
        rises_s = clock.now() + period_s * np.arange(len(levels_v))
        # The readings come only at the end, so this row is all that a killed run knows of it.
        recorder.add("bursts", first_pulse=firsts[number], pulses=len(levels_v))
        try:
            readings = gate.play_pulses(Pulses(levels_v, width_s, played_s))
        except BaseException:
            # The sample has had the pulses that were due, though their readings are lost.
            due = rises_s < clock.now()
            unread = GateReadings(np.full(due.sum(), np.nan), *np.zeros((2, due.sum()), bool))
            _record_timed(recorder, rises_s[due], width_s, levels_v[due], unread)
            raise
        _record_timed(recorder, rises_s, width_s, levels_v, readings)
        if meter and number % between_loops == 0:
            meter.measure(0.0, pulse=number)
    return firsts


def _record_timed(
    recorder: Recorder, rises_s: Floats, width_s: float, levels_v: Floats, readings: GateReadings
) -> None:
    """Each fall gets a row too, so that a row's level always holds until the next row."""
    recorder.extend(
        "gate",
        time_s=_alternating(rises_s, rises_s + width_s),
        gate_v=_alternating(levels_v, 0.0),
        current_a=_alternating(readings.current_a, np.nan),
        compliance=_alternating(readings.compliance, False),
        overflow=_alternating(readings.overflow, False),
    )


def _alternating(first: Array, second: Array | float) -> Array:
    return np.stack(np.broadcast_arrays(first, second), axis=1).ravel()
