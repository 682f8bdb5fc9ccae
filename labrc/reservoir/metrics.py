"""Kernel rank, generalisation rank and memory capacity, as in the nanoring paper."""

import math

import numpy as np
from pydantic import Field

from labrc.arrays import Floats, Ints
from labrc.recipes.parameters import Parameters
from labrc.reservoir import scores
from labrc.reservoir.interface import Inputs, Response
from labrc.reservoir.readout import one_thread
from labrc.reservoir.series import FEWEST_STEPS, UNIFORM

SHARED_STEPS = 3
"""The sequences for the generalisation rank all end with the same three inputs."""
KERNEL, GENERALISATION, MEMORY = 1, 2, 3
"""What a step's state is used for, in the note `use`. It is 0 if the state is not used."""


class Ranking(Parameters):
    rank_threshold: float = Field(default=0.1, gt=0)
    """A singular value above this counts, once the states are divided by their largest."""


class Metrics(Ranking):
    rank_sequences: int = Field(default=200, ge=0, le=2000)
    """Sequences for each of KR and GR. With 0, only MC is measured."""
    rank_steps: int = Field(default=10, gt=SHARED_STEPS, le=100)
    """Inputs in each of those sequences."""
    memory_steps: int = Field(default=500, ge=FEWEST_STEPS, le=20_000)
    """Inputs for MC: the first half for training and the rest for testing."""
    settle_steps: int = Field(default=50, ge=0, le=10_000)
    """Inputs played before those and not scored. There are never fewer than there are nodes."""


def metric_inputs(metrics: Metrics, nodes: int, rng: np.random.Generator) -> Inputs:
    """Random inputs for the two ranks, and then one long sequence for the memory capacity."""
    count, settle = metrics.rank_sequences, max(metrics.settle_steps, nodes)
    short = rng.uniform(-1, 1, (2, count, metrics.rank_steps))
    short[1, :, -SHARED_STEPS:] = rng.uniform(-1, 1, SHARED_STEPS)
    use = np.zeros(short.shape, np.int64)
    use[0, :, -1], use[1, :, -1] = KERNEL, GENERALISATION
    long = rng.uniform(-1, 1, settle + metrics.memory_steps)
    return Inputs(
        values=np.r_[short.ravel(), long][:, None],
        sequence=np.repeat(
            np.arange(2 * count + 1), [metrics.rank_steps] * 2 * count + [len(long)]
        ),
        notes={"use": np.r_[use.ravel(), [0] * settle, [MEMORY] * metrics.memory_steps]},
        reference=UNIFORM,
    )


@one_thread
def score_metrics(response: Response, metrics: Ranking) -> dict[str, object]:
    """`mc` sums the delays from 1 to the number of nodes. Delay 0 is given apart."""
    use = np.where(response.usable, response.notes["use"], 0)
    states, control = response.states, response.control
    results: dict[str, object] = {}
    per_output: dict[str, dict[str, float]] = {name: {} for name in response.outputs}
    for key, rows in (("kr", use == KERNEL), ("gr", use == GENERALISATION)):
        results[key] = rank(states[rows], metrics.rank_threshold)
        results[f"control_{key}"] = rank(control[rows], metrics.rank_threshold)
        for name, output in response.outputs.items():
            per_output[name][key] = rank(output[rows], metrics.rank_threshold)

    steps = np.flatnonzero(use == MEMORY)
    delayed = response.values[steps[:, None] - np.arange(response.nodes + 1), 0]
    recalled, floor = scores.score_and_floor(_recall(states, steps, scores.with_shuffles(delayed)))
    by_delay = {"mc": recalled, "control_mc": _recall(control, steps, delayed), "floor_mc": floor}
    for key, values in by_delay.items():
        results[key] = float(values[1:].sum())
        results[f"{key}_delay_0"] = float(values[0])
        results[f"{key}_per_delay"] = values[1:].tolist()
    for name, output in response.outputs.items():
        per_output[name]["mc"] = float(_recall(output, steps, delayed)[1:].sum())
    return (
        results
        | {
            f"{key}_per_output": {name: figures[key] for name, figures in per_output.items()}
            for key in ("kr", "gr", "mc")
        }
        | {
            "largest_rank": min(states.shape[1], int((use == KERNEL).sum())),
            "test_steps": len(steps) - len(steps) // 2,
        }
    )


def rank(states: Floats, threshold: float) -> float:
    """How many singular values pass `threshold` once the largest state is 1. NaN if no states."""
    if not len(states):
        return math.nan
    return int(np.linalg.matrix_rank(states / (np.abs(states).max() or 1), tol=threshold))


def _recall(states: Floats, steps: Ints, targets: Floats) -> Floats:
    """The squared correlation with each target on the second half, trained on the first."""
    if len(steps) < FEWEST_STEPS:
        return np.full(targets.shape[1], np.nan)
    half = len(steps) // 2
    return scores.correlation(scores.held_out(states[steps], targets, half), targets[half:]) ** 2
