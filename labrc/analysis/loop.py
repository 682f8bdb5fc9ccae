"""Coercivity, shift and remanence of a hysteresis loop, or the reason that it has none."""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean, stdev

import numpy as np
from numpy.typing import ArrayLike

from labrc.analysis.background import LOOSE_HEIGHT, Levels, find_levels
from labrc.analysis.sweeps import (
    Cycle,
    cycles,
    despiked_signal,
    noise_level,
    running_median,
    without_glitches,
)
from labrc.arrays import Bools, Floats, Ints
from labrc.errors import InputError

FLAGS = {
    "no-sweep": "the field does not sweep, or there are too few points",
    "incomplete": "the field does not go all the way down and up",
    "no-switching": "no switch stands clear of the noise",
    "minor-loop": "the signal does not saturate at both ends of the sweep",
    "hard-axis": "the signal turns gradually with no opening, or jumps or peaks against the trend",
    "double-loop": "a branch switches in two steps, with a plateau near the middle",
    "reversed-branches": "the rising branch switches below the falling one",
}

_MIN_POINTS = 12
_MOST_CYCLES = 2000  # of more, an even spread is averaged
_LEVELS = np.linspace(-0.9, 0.9, 19)  # of magnetisation, at which a branch's field is read
_MIDDLE = 9
_ONLY_NOISE = 0.25  # of half the signal's range. Noise this large can take any shape
_MOST_JITTER = 0.08  # of the field's range
_TINY = 1e-30
_SMOOTHED_NOISE = 0.12  # a noisier branch is averaged down to this


@dataclass(frozen=True)
class LoopResult:
    """What a loop shows, in the unit of its field. With a flag, the numbers are None.

    `crossings` are the fields at which the falling and the rising branch pass mid-level.
    `remanence` is the share of saturation that is left at the loop's centre.
    `corrected` is the signal at each point without slope and drift, from -1 to 1, and NaN for
    points that were left out. A loop whose levels cannot be found is only scaled.
    """

    coercivity: float | None
    uncertainty: float | None
    shift: float | None
    remanence: float | None
    flags: tuple[str, ...]
    crossings: tuple[float, float] | None
    corrected: Floats

    def summary(self) -> dict[str, object]:
        names = ("coercivity", "uncertainty", "shift", "remanence", "flags")
        return {name: getattr(self, name) for name in names}

    def rounded(self, field: float) -> str:
        """A field as text, to the second digit of the uncertainty."""
        decimals = max(0, 1 - math.floor(math.log10(self.uncertainty or 1.0)))
        return f"{field:z.{decimals}f}"

    def describe(self, unit: str | None) -> str:
        """The coercivity with its uncertainty, or the flags."""
        if self.coercivity is None or self.uncertainty is None:
            return ", ".join(self.flags)
        value = f"{self.rounded(self.coercivity)} ± {self.rounded(self.uncertainty)}"
        return f"{value} {unit}" if unit else value


@dataclass(frozen=True)
class _Branch:
    field: Floats  # ascending
    magnetisation: Floats
    passes: Floats  # the field at each of _LEVELS
    crossing: float
    step: float  # of the field, at the crossing
    error: float  # of the crossing, from noise
    peak: float  # the furthest that more than a few points lie from mid-level

    @property
    def width(self) -> float:
        """The field that the middle half of the switch takes."""
        return float(self.passes[_MIDDLE + 5] - self.passes[_MIDDLE - 5])


@dataclass(frozen=True)
class _Measured:
    down: float
    up: float
    step: float
    error: float
    remanence: float


def analyse_loop(field: ArrayLike, signal: ArrayLike) -> LoopResult:
    """Analyse points in the order they were taken. Several cycles are averaged; NaN is skipped."""
    field, signal = np.asarray(field, dtype=float), np.asarray(signal, dtype=float)
    if field.ndim != 1 or field.shape != signal.shape:
        raise InputError(
            f"A loop needs one signal for each field, not shapes {field.shape} and {signal.shape}."
        )
    corrected = np.full(len(field), np.nan)
    kept = np.flatnonzero(np.isfinite(field) & np.isfinite(signal))
    sweep = _sweep(field[kept].tobytes())
    if sweep is None:
        return _flagged("no-sweep", corrected)
    kept = kept[sweep[0]]
    field, signal = field[kept], _scaled(despiked_signal(field[kept], signal[kept]))

    outcomes: list[_Measured | str] = []
    for cycle in sweep[1][:: len(sweep[1]) // (_MOST_CYCLES + 1) + 1]:
        outcome, corrected[kept[cycle.points]] = _analyse_cycle(
            field[cycle.points], signal[cycle.points], cycle
        )
        outcomes.append(outcome)
    if not outcomes:
        corrected[kept] = signal
        return _flagged("incomplete", corrected)
    measured = [outcome for outcome in outcomes if isinstance(outcome, _Measured)]
    if 2 * len(measured) < len(outcomes):
        if noise_level(signal) > _ONLY_NOISE or not signal.any():
            return _flagged("no-switching", corrected)
        flags = [outcome for outcome in outcomes if isinstance(outcome, str)]
        return _flagged(max(flags, key=flags.count), corrected)

    down, up = fmean(m.down for m in measured), fmean(m.up for m in measured)
    error = fmean(m.error for m in measured)
    if len(measured) > 1:
        error = max(error, stdev((m.up - m.down) / 2 for m in measured)) / len(measured) ** 0.5
    return LoopResult(
        coercivity=abs(up - down) / 2,
        uncertainty=math.hypot(error, fmean(m.step for m in measured) / 2),
        shift=(up + down) / 2,
        remanence=fmean(m.remanence for m in measured),
        flags=(),
        crossings=(down, up),
        corrected=corrected,
    )


@lru_cache(maxsize=1)  # the loops of a run all have the same fields
def _sweep(fields: bytes) -> tuple[Bools, list[Cycle]] | None:
    """The points to keep and their cycles, or None if the field does not sweep."""
    field = np.frombuffer(fields)
    if len(field) < _MIN_POINTS:
        return None
    kept = without_glitches(field)
    field = field[kept]
    # In a temperature scan the field is held, and its readings only jitter.
    if len(field) < _MIN_POINTS or noise_level(field) >= _MOST_JITTER * np.ptp(field):
        return None
    return kept, cycles(field)


def _flagged(flag: str, corrected: Floats) -> LoopResult:
    return LoopResult(None, None, None, None, (flag,), None, corrected)


def _scaled(values: Floats) -> Floats:
    low, high = float(values.min()), float(values.max())
    return (values - (low + high) / 2) / ((high - low) / 2 or 1.0)


def _analyse_cycle(field: Floats, signal: Floats, cycle: Cycle) -> tuple[_Measured | str, Floats]:
    """The crossings of one cycle or its flag, and its corrected signal."""
    if len(field) < _MIN_POINTS:
        return "no-sweep", signal
    levels = find_levels(_scaled(field), signal, cycle.rising, noise_level(signal))
    unfinished = "minor-loop" if cycle.is_whole else "incomplete"
    if levels is None:
        return unfinished, signal
    # Noise that wanders from point to point averages away more slowly than white noise.
    wander = min(max(levels.misfit / (levels.noise + 1e-9), 1.0), 2.0)
    doubtful = levels.height_error * wander > LOOSE_HEIGHT or levels.misfit > 1
    if doubtful and (levels.noise > 0.1 or levels.height_error > 0.5):
        return ("minor-loop" if levels.slope > 5 else "no-switching"), signal

    # The second sweep is always in one piece, and the other branch may be in two.
    rises, jitter = cycle.sweeps[1][1], noise_level(field)
    points = _branch_points(field, levels, cycle, rises, None)
    second = _branch(field, levels, points, jitter, wander)
    points = _branch_points(field, levels, cycle, not rises, second)
    first = _branch(field, levels, points, jitter, wander)
    if first is None or second is None:
        return unfinished, levels.magnetisation
    down, up = (first, second) if rises else (second, first)
    centre = (down.crossing + up.crossing) / 2
    upper, lower = (np.interp(centre, b.field, b.magnetisation) for b in (down, up))
    measured = _Measured(
        down=down.crossing,
        up=up.crossing,
        step=(down.step + up.step) / 2,
        error=math.hypot(down.error, up.error) / 2,
        remanence=min(abs(float(upper - lower)) / 2, 1.0),
    )
    flag = _flag(down, up, levels) or ("minor-loop" if doubtful else None)
    return flag or measured, levels.magnetisation


def _branch(
    field: Floats, levels: Levels, points: Ints, jitter: float, wander: float
) -> _Branch | None:
    """One branch in order of field, or None if it does not pass from one level to the other."""
    field, magnetisation = np.sort(field[points]), levels.magnetisation[points]

    reach = min(int((levels.noise / _SMOOTHED_NOISE) ** 2 + 1) // 2, len(field) // 12)
    if reach:
        box = np.full(2 * reach + 1, 1 / (2 * reach + 1))
        magnetisation = np.convolve(np.pad(magnetisation, reach, "reflect"), box, "valid")
    # Sorting makes the branch monotonic, which merges the crossings that noise multiplies.
    ordered = np.sort(magnetisation)
    if ordered[0] > -0.6 or ordered[-1] < 0.6:
        return None
    passes = np.interp(_LEVELS, ordered, field)
    band = min(round(30 * levels.noise), 4)  # levels either side that noise makes worth averaging
    crossing = float(passes[_MIDDLE - band : _MIDDLE + band + 1].sum()) / (2 * band + 1)
    after = min(max(int(field.searchsorted(crossing)), 1), len(field) - 1)
    step = max(float(field[after] - field[after - 1]), jitter)
    field_per_level = float(passes[_MIDDLE + 3] - passes[_MIDDLE - 3]) / 0.6
    averaged = max(1.0, 0.2 * max(band, 1) * field_per_level / (step or math.inf))
    level_error = math.hypot(levels.noise / averaged**0.5, levels.level_error) * wander
    few = min(3 + len(field) // 50, len(field) - 1)
    peak = float(max(-ordered[few], ordered[-1 - few]))
    error = level_error * field_per_level
    return _Branch(field, magnetisation, passes, crossing, step, error, peak)


def _branch_points(
    field: Floats, levels: Levels, cycle: Cycle, rising: bool, other: _Branch | None
) -> Ints:
    """The points of a branch, from low field to high."""
    *heads, points = (np.arange(s.start, s.stop) for s, rises in cycle.sweeps if rises == rising)
    for head in heads:
        # The start of the record completes the branch if they meet. A virgin curve does not.
        head = head[(field[head] - field[points[-1]]) * (1 if rising else -1) >= 0]
        gap = levels.magnetisation[head[:3]] - levels.magnetisation[points[-1]]
        # A loop only a few steps wide may switch right at the seam.
        narrow = other is not None and abs(other.crossing - field[points[-1]]) < 3 * other.step
        if narrow or np.any(np.abs(gap) < 0.4 + 4 * levels.noise):
            points = np.concatenate([points, head])
    return points if rising else points[::-1]


def _flag(down: _Branch, up: _Branch, levels: Levels) -> str | None:
    """Why the crossings of this cycle are not a coercivity, if they are not."""
    half_opening = (up.crossing - down.crossing) / 2
    step, width = (down.step + up.step) / 2, (down.width + up.width) / 2
    noise = min(levels.noise, _SMOOTHED_NOISE)
    if max(_setback(down), _setback(up)) > 0.5 + 4 * noise:
        return "hard-axis"
    if _is_double(down, up, min(noise, levels.misfit)):
        return "double-loop"
    closed = width > 3 * step and half_opening < 0.06 * width
    if closed or max(down.peak, up.peak) > 1.6 + 2 * noise:
        return "hard-axis"
    # The field left beyond each switch, in widths of its later part: a shoulder before is no bar.
    room = min(
        (max(up.field[-1], down.field[-1]) - up.crossing)
        / (up.passes[_MIDDLE + 7] - up.passes[_MIDDLE - 2] + _TINY),
        (down.crossing - min(up.field[0], down.field[0]))
        / (down.passes[_MIDDLE + 2] - down.passes[_MIDDLE - 7] + _TINY),
    )
    # Far beyond a sharp switch, a level that wanders is noise and no sign of more switching.
    if room < 1.3 or levels.misfit > (0.2 if room > 10 else 0.08) + 2 * levels.noise:
        return "minor-loop"
    if half_opening < -step:
        return "reversed-branches"
    return None


def _setback(branch: _Branch) -> float:
    """The largest fall against the trend. An overshoot past saturation is not one."""
    magnetisation = running_median(branch.magnetisation, 1).clip(-1, 1)
    return float((np.maximum.accumulate(magnetisation) - magnetisation).max())


def _is_double(down: _Branch, up: _Branch, noise: float) -> bool:
    """Whether one branch has a sharp plateau, or both have one that noise may have blurred."""
    half_opening = (up.crossing - down.crossing) / 2
    ratio = 3 + 60 * noise  # noise makes steep parts and flat parts of its own
    return any(
        _lingers(b, 2, max(2.5 * b.step, 0.2 * half_opening), ratio) for b in (down, up)
    ) or all(_lingers(b, 4, max(2 * b.step, 0.3 * half_opening), 2.7) for b in (down, up))


def _lingers(branch: _Branch, levels: int, least: float, ratio: float) -> bool:
    """Whether so many levels near the middle take the field `least`, between steeper parts."""
    spans = (branch.passes[levels:] - branch.passes[:-levels]).tolist()
    flanks = ((branch.passes[3:] - branch.passes[:-3]) * (levels / 3)).tolist()
    return any(
        spans[i] > least
        and spans[i] > ratio * max(min(flanks[: i - 1]), min(flanks[i + levels - 1 :]))
        for i in range(_MIDDLE - 5, _MIDDLE + 6 - levels)
    )
