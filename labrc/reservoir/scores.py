"""Predictions for rows that a readout has not seen, and how good they are."""

import numpy as np

from labrc.arrays import Bools, Floats, Ints
from labrc.reservoir.readout import Trainer, ridge

FLOOR_SHUFFLES = 20


def held_out(states: Floats, targets: Floats, train_rows: int, train: Trainer = ridge) -> Floats:
    """Train on the first `train_rows` and predict the rest."""
    return train(states[:train_rows], targets[:train_rows])(states[train_rows:])


def contiguous_blocks(rows: int, blocks: int) -> list[Ints]:
    return np.array_split(np.arange(rows), min(blocks, rows))


def cross_validated(states: Floats, targets: Floats, blocks: int, train: Trainer = ridge) -> Floats:
    """Predict each contiguous block by a readout trained, γ and all, on the other blocks."""
    return np.concatenate(
        [
            train(np.delete(states, block, 0), np.delete(targets, block, 0))(states[block])
            for block in contiguous_blocks(len(states), blocks)
        ]
    )


def correlation(predicted: Floats, targets: Floats) -> Floats:
    """Pearson's r of each column, or NaN where either side does not vary."""
    a, b = predicted - predicted.mean(axis=0), targets - targets.mean(axis=0)
    norms = np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0)
    defined = _varies(predicted) & _varies(targets)
    return np.asarray(np.clip((a * b).sum(axis=0) / np.where(defined, norms, np.nan), -1, 1))


def _varies(columns: Floats) -> Bools:
    # Beyond rounding, which would otherwise be correlated like a signal.
    return np.asarray(np.ptp(columns, axis=0) > 1e-12 * np.abs(columns).max(axis=0))


def with_shuffles(targets: Floats) -> Floats:
    """`targets`, then FLOOR_SHUFFLES copies beside it with the rows in other orders.

    The orders are fixed, so that the same states always get the same floor.
    """
    rng = np.random.default_rng(0)
    return np.hstack([targets, *(rng.permutation(targets) for _ in range(FLOOR_SHUFFLES))])


def score_and_floor(scores: Floats) -> tuple[Floats, Floats]:
    """Part the scores of `with_shuffles` columns into the true ones and the shuffles' mean."""
    true, *shuffled = scores.reshape(1 + FLOOR_SHUFFLES, -1)
    return true, np.where(np.isnan(true), np.nan, np.nan_to_num(shuffled).mean(axis=0))


def chance(labels: Ints) -> float:
    """The accuracy of always naming the commonest label."""
    return float(np.bincount(labels).max() / len(labels))
