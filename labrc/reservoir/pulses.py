"""Classification and memory from the coercivities measured over a train of labelled pulses."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from labrc.arrays import Array, Bools, Floats, Ints
from labrc.reservoir import scores
from labrc.reservoir.readout import (
    Trainer,
    one_hot,
    pseudo_inverse,
    pseudo_inverse_classifier,
    ridge_classifier,
)

TEST_SHARE = 4 / 35
BLOCKS = 9
"""With the paper's 35 pulses, each block is about as long as its test set."""
FEWEST_PULSES = 8
WASHOUT_PULSES = 2
DELAYS = range(4)
SUMMED_DELAYS = 2
_MOST_MISSING = 0.25


@dataclass(frozen=True)
class PulseStates:
    """One row for each pulse, counted from 0, and one column for each virtual node."""

    states: Floats
    inputs: Floats
    """What the control is given: the gate voltage at each node."""
    labels: Floats
    """NaN for a pulse that has no rows, or no label."""
    usable: Bools
    filled: int
    """How many missing readings of usable pulses were interpolated."""


def pulse_states(
    columns: Mapping[str, Array],
    *,
    gaps: Iterable[int] = (),
    cut_short: Iterable[int] = (),
    washout: int = WASHOUT_PULSES,
    shape: tuple[int, int] | None = None,
) -> PulseStates:
    """Arrange the columns pulse, node, label, gate_v and coercivity_mt by pulse.

    A missing coercivity is interpolated within its own pulse. A pulse is not usable if it lacks
    its last row or over a quarter of its values, was cut short, or is among the `washout` pulses
    after a gap. `shape` is the pulses and nodes that were planned, if that is known.
    """
    pulse, node = (np.asarray(columns.get(key, ()), np.int64) for key in ("pulse", "node"))
    node = node - (node.min() if len(node) else 0)
    shape = shape or (int(pulse.max(initial=-1)) + 1, int(node.max(initial=0)) + 1)
    states, inputs, labels = (np.full(shape, np.nan) for _ in range(3))
    for grid, key in ((states, "coercivity_mt"), (inputs, "gate_v"), (labels, "label")):
        grid[pulse, node] = columns.get(key, np.nan)
    missing = ~np.isfinite(states)
    ended = np.isin(np.arange(len(states)), pulse[node == shape[1] - 1])
    usable = ended & (missing.mean(axis=1) <= _MOST_MISSING)
    disturbed = [*cut_short, *(gap + after for gap in gaps for after in range(washout))]
    usable &= ~np.isin(np.arange(len(usable)), disturbed)
    return PulseStates(
        states=_interpolated(states),
        inputs=_interpolated(inputs),
        labels=np.fmax.reduce(labels, axis=1),
        usable=usable,
        filled=int(missing[usable].sum()),
    )


def _interpolated(grid: Floats) -> Floats:
    known = np.isfinite(grid)
    filled = np.where(known, grid, 0.0)
    nodes = np.arange(grid.shape[1])
    for row in np.flatnonzero(known.any(axis=1) & ~known.all(axis=1)):
        filled[row] = np.interp(nodes, nodes[known[row]], grid[row, known[row]])
    return filled


def score_pulses(
    columns: Mapping[str, Array],
    *,
    gaps: Iterable[int] = (),
    cut_short: Iterable[int] = (),
    washout: int = WASHOUT_PULSES,
) -> dict[str, object]:
    """The results of a pulse task, from its `coercivity` stream. What is undefined is NaN.

    `accuracy` is on the paper's split. `stm` and `pc` are cross-validated, since a correlation
    over four test pulses says little; `pseudo_inverse` has all three by the paper's own method.
    """
    pulses = pulse_states(columns, gaps=gaps, cut_short=cut_short, washout=washout)
    states, inputs = pulses.states[pulses.usable], pulses.inputs[pulses.usable]
    labels = pulses.labels[pulses.usable].astype(np.int64)
    accuracy, cv_accuracy, spread = _accuracies(states, labels)
    # A table of someone's coercivities may come without the gate voltages that the control needs.
    controlled = pulses.usable & ("gate_v" in columns)
    control, control_cv, _ = _accuracies(inputs, labels if controlled.any() else labels[:0])
    results: dict[str, object] = {
        "accuracy": accuracy,
        "control_accuracy": control,
        "cv_accuracy": cv_accuracy,
        "control_cv_accuracy": control_cv,
        "cv_accuracy_std": spread,
        "chance": scores.chance(labels) if len(labels) else math.nan,
    }
    by_paper = {"accuracy": _split_accuracy(states, labels, pseudo_inverse_classifier)}
    for name, targets in _memory_targets(pulses.labels).items():
        targets = np.where(pulses.usable, targets, np.nan)
        capacity, floor = np.transpose([_capacity(pulses.states, row) for row in targets])
        targets_of_control = np.where(controlled, targets, np.nan)
        of_inputs = np.array([_capacity(pulses.inputs, row)[0] for row in targets_of_control])
        for prefix, values in (("", capacity), ("control_", of_inputs), ("floor_", floor)):
            results[f"{prefix}{name}"] = float(values[:SUMMED_DELAYS].sum())
            results[f"{prefix}{name}_per_delay"] = values.tolist()
        by_paper[name] = sum(_paper_capacity(pulses.states, row) for row in targets[:SUMMED_DELAYS])
    scored = _can_score(labels)
    return results | {
        "pseudo_inverse": by_paper,
        "train_pulses": train_count(len(labels)) if scored else 0,
        "test_pulses": len(labels) - train_count(len(labels)) if scored else 0,
        "cv_pulses": len(labels) if scored else 0,
        "left_out_pulses": np.flatnonzero(~pulses.usable).tolist(),
        "washout_pulses": washout,
        "interpolated_loops": pulses.filled,
        "note": _note(labels, control_cv),
    }


def train_count(pulses: int) -> int:
    """The paper's 31 of 35, in proportion."""
    return pulses - max(1, round(pulses * TEST_SHARE))


def _can_score(targets: Array) -> bool:
    return len(targets) >= FEWEST_PULSES and bool(np.ptp(targets) > 0)


def _split_accuracy(states: Floats, labels: Ints, train: Trainer) -> float:
    if not _can_score(labels):
        return math.nan
    count = train_count(len(labels))
    outputs = scores.held_out(states, one_hot(labels), count, train)
    return float(np.mean(outputs.argmax(axis=1) == labels[count:]))


def _accuracies(states: Floats, labels: Ints) -> tuple[float, float, float]:
    """On the paper's split, cross-validated, and the standard deviation between blocks."""
    if not _can_score(labels):
        return math.nan, math.nan, math.nan
    outputs = scores.cross_validated(states, one_hot(labels), BLOCKS, ridge_classifier)
    right = outputs.argmax(axis=1) == labels
    by_block = [right[block].mean() for block in scores.contiguous_blocks(len(right), BLOCKS)]
    on_split = _split_accuracy(states, labels, ridge_classifier)
    return on_split, float(right.mean()), float(np.std(by_block))


def _memory_targets(labels: Floats) -> dict[str, Floats]:
    """The label D pulses ago and the parity since then, as (delays, pulses); NaN if unknown."""
    # Both are defined for two kinds of pulse only.
    bits = np.full_like(labels, np.nan) if (labels > 1).any() else labels
    past = np.array([np.r_[np.full(delay, np.nan), bits][: len(bits)] for delay in DELAYS])
    return {"stm": past, "pc": past.cumsum(axis=0) % 2}


def _capacity(states: Floats, target: Floats) -> tuple[float, float]:
    """The cross-validated squared correlation, and its floor."""
    known = np.isfinite(target)
    if not _can_score(target[known]):
        return math.nan, math.nan
    targets = scores.with_shuffles(target[known, None])
    r = scores.correlation(scores.cross_validated(states[known], targets, BLOCKS), targets)
    # A readout that has learnt nothing predicts the other blocks' mean, which anticorrelates with
    # the block left out. Squared, that would pass for memory.
    capacity, floor = scores.score_and_floor(np.maximum(r, 0) ** 2)
    return capacity.item(), floor.item()


def _paper_capacity(states: Floats, target: Floats) -> float:
    known = np.isfinite(target)
    if not _can_score(target[known]):
        return math.nan
    targets, count = target[known, None], train_count(int(known.sum()))
    predicted = scores.held_out(states[known], targets, count, pseudo_inverse)
    return float(scores.correlation(predicted, targets[count:]).item() ** 2)


def _note(labels: Ints, control_accuracy: float) -> str:
    if not _can_score(labels):
        return (
            f"Scores need {FEWEST_PULSES} or more usable pulses, with two labels or more. "
            f"There are {len(labels)}, with {len(np.unique(labels))}."
        )
    if math.isnan(control_accuracy):
        return "There is no control, since the gate voltages are not known. Add a column gate_v."
    return (
        f"The input alone scores {control_accuracy:.0%} on the present pulse (delay 0). "
        "Look for the reservoir's own part at delay 1 and beyond."
    )
