"""What tasks and metrics need of a reservoir, whatever the sample and the rig."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from labrc.arrays import Array, Bools, Floats, Ints


@dataclass(frozen=True)
class Inputs:
    """Sequences laid end to end, one row a step."""

    values: Floats
    """Shape (steps, dimensions)."""
    sequence: Ints
    """The sequence of each step, counting up from 0."""
    notes: Mapping[str, Array]
    """What the task needs to score each step, such as its label. It is recorded with the step."""
    reference: Floats
    """The only values that the scaling may see. None of them is ever tested on."""
    alike: bool = False
    """The dimensions share one scale, as pixels do. Otherwise each is standardised."""
    names: tuple[str, ...] = ()
    """The columns that they came from, if they were read from a table."""


@dataclass(frozen=True)
class Response:
    """What a reservoir gave, one row for each step of its inputs."""

    values: Floats
    notes: Mapping[str, Array]
    """The task's notes, and `sequence`."""
    outputs: Mapping[str, Floats]
    """The states of each output, as (steps, nodes)."""
    controls: Mapping[int, Floats]
    """The masked input, with no reservoir, for each number of nodes."""
    usable: Bools
    """False where a step was not played, lacks a reading, or was disturbed by a pause."""

    @property
    def states(self) -> Floats:
        """All outputs side by side."""
        return np.hstack(list(self.outputs.values()))

    @property
    def nodes(self) -> int:
        return min(self.controls)

    @property
    def control(self) -> Floats:
        """The control with as many weights as all outputs together."""
        return self.controls[self.nodes * len(self.outputs)]


class Reservoir(Protocol):
    @property
    def nodes(self) -> int:
        """The states that each output gives for one input."""

    @property
    def washout(self) -> int | None:
        """The idle inputs that precede each sequence, or None if it is reset instead."""

    def respond(self, inputs: Inputs) -> Response:
        """Check, play and record every sequence. Call it once in a run."""


def sequence_bounds(sequence: Array) -> Ints:
    """The first row of each sequence, and then the number of rows."""
    return np.append(np.flatnonzero(np.diff(sequence, prepend=-1)), len(sequence))


def place_in_sequence(sequence: Ints) -> Ints:
    """How many steps of its own sequence come before each step."""
    return np.arange(len(sequence)) - sequence_bounds(sequence)[sequence]
