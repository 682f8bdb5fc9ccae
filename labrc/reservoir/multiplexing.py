"""Time multiplexing: one input becomes one level of the drive for each virtual node."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from labrc.arrays import Array, Floats, Ints
from labrc.errors import InputError
from labrc.reservoir.interface import Inputs, sequence_bounds

MaskKind = Literal["binary", "signed", "real"]
OUTPUTS = 3
"""A mask is drawn this many times too wide, for controls as large as three outputs together."""


@dataclass(frozen=True)
class Mask:
    """An affine map from inputs to levels, with the inputs' standardisation folded in."""

    weights: Floats
    """Shape (dimensions, OUTPUTS × width). The sample gets the first `width` columns."""
    offsets: Floats
    zones: int = 1
    """Consecutive columns that are played at the same time, on different parts of the sample."""
    feedback: float = 0.0
    """The gain of the delay line."""

    @property
    def width(self) -> int:
        return len(self.offsets) // OUTPUTS

    def __call__(self, values: Floats, outputs: int = 1) -> Floats:
        columns = slice(outputs * self.width)
        return values @ self.weights[:, columns] + self.offsets[columns]

    def scaled(self, factor: float, shift: float) -> Self:
        return replace(self, weights=self.weights * factor, offsets=self.offsets * factor + shift)

    def control(self, values: Floats, sequence: Ints, outputs: int) -> Floats:
        """The states of a sample that only echoes its drive, with the same delay line."""
        states = self(values, outputs)
        if self.feedback:
            # About their centre, so that the empty line at a sequence's start is no transient.
            states -= self.offsets[: self.width].mean()
            for step in np.setdiff1d(np.arange(len(states)), sequence_bounds(sequence)):
                states[step] += self.feedback * delayed(states[step - 1])
        return states

    def columns(self) -> dict[str, Array]:
        """The stream `mask`, with one row for each column."""
        index = np.arange(len(self.offsets))
        return {
            "node": index // self.zones,
            "zone": index % self.zones,
            "feedback": np.full(len(index), self.feedback),
            "offset": self.offsets,
            **numbered("weight", self.weights.T),
        }

    @classmethod
    def from_columns(cls, columns: Mapping[str, Array]) -> Self:
        zones, feedback = int(columns["zone"].max()) + 1, float(columns["feedback"][0])
        return cls(stacked("weight", columns).T, np.asarray(columns["offset"]), zones, feedback)


def delayed(states: Floats) -> Floats:
    """What the delay line feeds back. It is one node longer than an input, so nodes mix."""
    return np.concatenate([states[-1:], states[:-1]])


def draw_mask(kind: MaskKind, inputs: Inputs, width: int, rng: np.random.Generator) -> Mask:
    """A mask that takes the inputs' reference rows to levels from -1 to 1."""
    reference = inputs.reference
    if not len(reference) or not np.ptp(reference, axis=0).any():
        raise InputError("The inputs that set the scaling do not vary, so nothing can be learnt.")
    weights = rng.uniform(-1, 1, (reference.shape[1], OUTPUTS * width))
    varies = np.ptp(reference, axis=0) > 0
    if kind != "real":
        weights = np.where(weights > 0, 1.0, 0.0 if kind == "binary" else -1.0)
        weights[varies.argmax(), 0] = 1.0  # so that even the smallest binary mask passes something
    if not inputs.alike:
        weights /= np.where(varies, reference.std(axis=0), np.inf)[:, None]
    elif kind != "binary":
        # A node's sign is free. With its longer tail upward, a wider drive stays above zero field.
        skew = (((reference - reference.mean(axis=0)) @ weights) ** 3).sum(axis=0)
        weights *= np.where(skew < 0, -1.0, 1.0)
    mask = Mask(weights, -reference.mean(axis=0) @ weights)
    low, high = (levels := mask(reference)).min(), levels.max()
    return mask.scaled(2 / (high - low), (low + high) / (low - high))


def numbered(prefix: str, matrix: Floats) -> dict[str, Floats]:
    """A matrix as the columns `prefix_0`, `prefix_1` and so on."""
    return {f"{prefix}_{index}": column for index, column in enumerate(matrix.T)}


def stacked(prefix: str, columns: Mapping[str, Array]) -> Floats:
    """The matrix that `numbered` took apart."""
    count = sum(name.startswith(f"{prefix}_") for name in columns)
    return np.column_stack([columns[f"{prefix}_{index}"] for index in range(count)])
