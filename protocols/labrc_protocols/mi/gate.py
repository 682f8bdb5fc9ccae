"""Gate waveforms, their timing, and the `gate` stream."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np

from labrc.arrays import Floats
from labrc.bench.capabilities import Played, Steps, Timeline
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.recipes.protocol import Recorder, Schedule

Waveform = Callable[[Floats], Floats]
"""Volts at each of some times, in seconds from its start."""

# A step that is due at an edge must not fall before it through rounding.
_EDGE_S = 1e-6


def holds(starts_s: Sequence[float] | Floats, levels_v: Sequence[float] | Floats) -> Waveform:
    """Each level from its start until the next one's. The first start is 0."""
    edges_s, volts = np.asarray(starts_s, float) - _EDGE_S, np.asarray(levels_v, float)
    return lambda time_s: volts[edges_s.searchsorted(time_s) - 1]


def constant(volts: float) -> Waveform:
    return holds([0.0], [volts])


def sine(amplitude_v: float, period_s: float) -> Waveform:
    return lambda time_s: amplitude_v * np.sin(2 * np.pi / period_s * time_s)


def square(amplitude_v: float, period_s: float) -> Waveform:
    return holds([0.0, period_s / 2], [amplitude_v, -amplitude_v])


def triangle(amplitude_v: float, period_s: float) -> Waveform:
    corners_s = period_s * np.array([0, 0.25, 0.75, 1])
    return lambda time_s: np.interp(time_s, corners_s, [0, amplitude_v, -amplitude_v, 0])


def gate_step_s(devices: Mapping[str, Description]) -> float:
    """What the gate takes of each step: a level and a reading."""
    gate = devices.get("gate", Description())
    return gate.write_s + gate.settle_s + gate.read_s


def each_start(
    schedule: Schedule, clock: Clock, durations_s: Sequence[float]
) -> Iterator[tuple[int, float]]:
    """Each item that is still to be played, and its start. It waits for the last one to end.

    Starts count from the first, or from the last gap, so lateness never adds up.
    """
    offsets_s = [0.0, *accumulate(durations_s)]
    schedule.expect(offsets_s[-1])
    origin_s = None
    for item in schedule.each(len(durations_s)):
        if origin_s is None or item in schedule.gaps:
            origin_s = clock.now() - offsets_s[item]
        yield item, origin_s + offsets_s[item]
        clock.wait_until(origin_s + offsets_s[item + 1])


def step_times(edges_s: Sequence[float] | Floats, step_s: float) -> Floats:
    """Times at every edge but the last, and evenly between them, no closer than `step_s`."""
    edges = np.asarray(edges_s, float)
    counts = np.maximum((np.diff(edges) + _EDGE_S) // step_s, 1).astype(int)
    return np.asarray(np.interp(np.arange(counts.sum()), np.r_[0, counts.cumsum()], edges))


def play_gate(
    timeline: Timeline, recorder: Recorder, waveform: Waveform, start_s: float, times_s: Floats
) -> None:
    """Set the gate and record its current at `times_s` after `start_s`."""
    if len(times_s):
        for played in timeline.play(Steps(start_s + times_s, waveform(times_s))):
            record_gate(recorder, played)


def release_gate(timeline: Timeline, recorder: Recorder, clock: Clock) -> None:
    """End at 0 V, so that the sample does not stay biased while results are worked out."""
    play_gate(timeline, recorder, constant(0.0), clock.now(), np.zeros(1))


def record_gate(recorder: Recorder, played: Played) -> None:
    if played.gate is not None and played.steps.gate_v is not None:
        readings = played.gate._asdict()
        recorder.extend("gate", time_s=played.time_s, gate_v=played.steps.gate_v, **readings)
