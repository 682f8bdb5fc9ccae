"""Linear readouts. States are (rows, features) and targets are (rows, outputs)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from labrc.arrays import Floats, Ints

PENALTIES = np.logspace(1, -8, 19)
"""The values of γ² to try, as shares of the states' largest eigenvalue. A tie keeps the first."""

P = ParamSpec("P")
T = TypeVar("T")


def one_thread(function: Callable[P, T]) -> Callable[P, T]:
    """On matrices this small, more BLAS threads only spin, and starve a sweep's other workers."""

    @wraps(function)
    def limited(*args: P.args, **kwargs: P.kwargs) -> T:
        with threadpool_limits(1, "blas"):
            return function(*args, **kwargs)

    return limited


@dataclass(frozen=True)
class LinearReadout:
    weights: Floats
    """Shape (features, outputs)."""
    bias: Floats
    gamma: Floats
    """The regularisation of each output."""

    def __call__(self, states: Floats) -> Floats:
        return states @ self.weights + self.bias


Trainer = Callable[[Floats, Floats], LinearReadout]


def pseudo_inverse(states: Floats, targets: Floats) -> LinearReadout:
    """Least squares with no bias and no regularisation, as in the magneto-ionic paper."""
    zeros = np.zeros(targets.shape[1])
    return LinearReadout(np.linalg.pinv(states) @ targets, zeros, zeros)


def pseudo_inverse_classifier(states: Floats, targets: Floats) -> LinearReadout:
    """With two classes the paper has one output, which names class 1 if it is above a half."""
    readout = pseudo_inverse(states, targets)
    if targets.shape[1] != 2:
        return readout
    return LinearReadout(readout.weights * [0, 1], np.array([0.5, 0]), readout.gamma)


def ridge(states: Floats, targets: Floats, *, shared_gamma: bool = False) -> LinearReadout:
    """Ridge with an unpenalised bias, and the γ whose leave-one-out error on these rows is least.

    Each output has its own γ unless they share one. One eigendecomposition serves every γ.
    """
    state_mean, target_mean = states.mean(axis=0), targets.mean(axis=0)
    states, targets = states - state_mean, targets - target_mean
    eigenvalues, axes = np.linalg.eigh(states.T @ states)
    penalties = PENALTIES * (eigenvalues[-1] or 1.0)
    gains = 1 / (eigenvalues + penalties[:, None])
    rotated = states @ axes
    moments = rotated.T @ targets
    leverages = 1 / len(states) + gains @ (rotated**2).T
    errors = np.array(
        [
            (1 - leverage) ** -2 @ (targets - rotated @ (gain[:, None] * moments)) ** 2
            for gain, leverage in zip(gains, leverages, strict=True)
        ]
    )
    if shared_gamma:
        errors[:] = errors.sum(axis=1, keepdims=True)
    best = errors.argmin(axis=0)
    weights = axes @ (gains[best].T * moments)
    return LinearReadout(weights, target_mean - state_mean @ weights, np.sqrt(penalties[best]))


def ridge_classifier(states: Floats, targets: Floats) -> LinearReadout:
    """Ridge on one-hot targets, whose outputs compete and so must be shrunk alike."""
    return ridge(states, targets, shared_gamma=True)


def one_hot(labels: Ints) -> Floats:
    return np.eye(labels.max() + 1)[labels]
