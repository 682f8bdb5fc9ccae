"""Time series: a target for every step, learnt from the first steps and tested on the last."""

import math

import numpy as np
from pydantic import Field

from labrc.arrays import Bools, Floats
from labrc.recipes.parameters import Parameters
from labrc.reservoir import scores
from labrc.reservoir.interface import Inputs, Response, place_in_sequence
from labrc.reservoir.readout import one_thread

TRAIN_SHARE = 0.8
BLOCKS = 5
FEWEST_STEPS = 10
UNIFORM = np.linspace(-1, 1, 201)[:, None]
"""The reference for inputs that are known to be uniform between -1 and 1."""


class Narma(Parameters):
    steps: int = Field(default=2000, ge=FEWEST_STEPS, le=100_000)
    """Inputs that are scored: the first 80 % for training and the rest for testing."""
    settle_steps: int = Field(default=50, ge=0, le=10_000)
    """Inputs played first and not scored, so that the starting state is forgotten."""


def narma_inputs(narma: Narma, rng: np.random.Generator) -> Inputs:
    """NARMA-10. Its input, uniform between 0 and 0.5, is given as -1 to 1."""
    while True:
        u = rng.uniform(0, 0.5, narma.settle_steps + narma.steps)
        target = narma10(u)
        # The recurrence runs away for a few inputs. Those are drawn again.
        if np.isfinite(target[-1]):
            break
    notes = {"target": target, "scored": np.arange(len(u)) >= narma.settle_steps}
    return Inputs(4 * u[:, None] - 1, np.zeros(len(u), np.int64), notes, UNIFORM)


def narma10(u: Floats) -> Floats:
    """y(t + 1) for each u(t), from rest. It is NaN once it has run away."""
    inputs, y = [0.0] * 9 + u.tolist(), [0.0] * 10
    for past, now in zip(inputs, inputs[9:], strict=False):
        following = 0.3 * y[-1] + 0.05 * y[-1] * sum(y[-10:]) + 1.5 * past * now + 0.1
        y.append(following if following < 2 else math.nan)
    return np.array(y[10:])


def series_inputs(values: list[Floats], targets: list[Floats], settle_steps: int) -> Inputs:
    """Sequences with a target at each step. A step whose target is NaN is played but not scored."""
    sequence = np.repeat(np.arange(len(values)), [len(rows) for rows in values])
    joined, target = np.concatenate(values), np.concatenate(targets)
    scored = (place_in_sequence(sequence) >= settle_steps) & np.isfinite(target)
    # Half, so that it stays clear of the test steps even if many are lost to pauses.
    reference = joined[scored][: scored.sum() // 2]
    return Inputs(joined, sequence, {"target": target, "scored": scored}, reference)


@one_thread
def score_series(response: Response) -> dict[str, object]:
    """NRMSE is the RMS error over the target's standard deviation: guessing its mean gives 1."""
    rows = scored_steps(response)
    targets = response.notes["target"][rows, None]
    states, count = response.states[rows], train_count(len(targets))
    if len(targets) < FEWEST_STEPS:
        note = f"Scores need {FEWEST_STEPS} or more usable steps. There are {len(targets)}."
        return {"nrmse": math.nan, "control_nrmse": math.nan, "note": note}

    def tested(states: Floats, targets: Floats = targets) -> Floats:
        return nrmse(scores.held_out(states, targets, count), targets[count:])

    error, floor = scores.score_and_floor(tested(states, scores.with_shuffles(targets)))
    predicted = scores.cross_validated(states, targets, BLOCKS)
    by_block = [
        np.sqrt(np.mean((predicted[block] - targets[block]) ** 2)) / (targets.std() or math.nan)
        for block in scores.contiguous_blocks(len(targets), BLOCKS)
    ]
    of_control = scores.cross_validated(response.control[rows], targets, BLOCKS)
    return {
        "nrmse": error.item(),
        "control_nrmse": tested(response.control[rows]).item(),
        "floor_nrmse": floor.item(),
        "cv_nrmse": nrmse(predicted, targets).item(),
        "control_cv_nrmse": nrmse(of_control, targets).item(),
        "cv_nrmse_std": float(np.std(by_block)),
        "nrmse_per_output": {
            name: tested(output[rows]).item() for name, output in response.outputs.items()
        },
        "train_steps": count,
        "test_steps": len(targets) - count,
    }


def scored_steps(response: Response) -> Bools:
    return np.asarray(response.usable & response.notes["scored"].astype(bool))


def tested_series(response: Response) -> tuple[Floats, Floats, Floats]:
    """The target on the test steps, and what the reservoir and the control predict there."""
    rows = scored_steps(response)
    targets = response.notes["target"][rows, None]
    count = train_count(len(targets))
    ours, control = (
        scores.held_out(states[rows], targets, count)
        for states in (response.states, response.control)
    )
    return targets[count:, 0], ours[:, 0], control[:, 0]


def train_count(steps: int) -> int:
    return round(steps * TRAIN_SHARE)


def nrmse(predicted: Floats, targets: Floats) -> Floats:
    """Of each column, or NaN where the target does not vary."""
    spread = np.where(np.ptp(targets, axis=0) > 0, targets.std(axis=0), np.nan)
    return np.asarray(np.sqrt(np.mean((predicted - targets) ** 2, axis=0)) / spread)
