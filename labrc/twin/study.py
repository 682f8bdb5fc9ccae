"""What a sample model hands to the fitter: the data, and ways to predict them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from labrc.analysis.tables import Table
from labrc.arrays import Floats
from labrc.store.run import Run

Source = Run | Table
Values = Mapping[str, float]


@dataclass(frozen=True)
class Unknown:
    """A positive number. It is fitted by its logarithm or, if it is a fraction, by its logit."""

    name: str
    start: float
    width: float = 1.0
    """How far, on that scale, it may well lie from `start`. Without data it stays there."""
    fraction: bool = False
    low: float = 0.0
    high: float = math.inf


@dataclass(frozen=True)
class Curve:
    """Measured points. The names end in their units, as columns do."""

    source: str
    x_name: str
    x: Floats
    y_name: str
    y: Floats
    drive: tuple[str, Floats, Floats] | None = None
    """The name, x and values of what was applied, to draw beneath."""


@dataclass(frozen=True)
class Hypothesis:
    """One account of how the data came about."""

    predict: Callable[[Values], Sequence[Floats]]
    """The y of each curve."""
    circumstances: Sequence[Unknown] = ()
    """Unknowns of the measurement rather than of the sample, which the twin does not keep."""
    notes: Callable[[Values], Sequence[str]] = lambda values: ()
    """What the user should know, if this one is chosen."""
    slopes: Callable[[Values], Mapping[str, Floats]] | None = None
    """Of all points, by each unknown's logarithm. A stochastic model must give its own."""
    replicas: Callable[[Values], Floats] | None = None
    """All points, for each of several samples that differ only by chance."""


@dataclass(frozen=True)
class Study:
    kind: str
    """The name of the sample model."""
    curves: Sequence[Curve]
    unknowns: Sequence[Unknown]
    hypotheses: Sequence[Hypothesis]
    """The plainest first. A later one is chosen only if it fits clearly better."""
    scope: str
    """What the data covered, such as "gates from -8 to 8 V"."""
    guesses: Sequence[Values] = ({},)
    """Where searches begin. Each changes some of the unknowns' starts."""
    random_guesses: int = 0
    """How many more to draw, as long as the fit leaves a pattern in the residuals."""
    combinations: Callable[[Values], Values] = lambda values: {}
    """Positive functions of the unknowns that the data may fix when they fix none of those."""
    trial: Callable[[Values], Floats] | None = None
    """The response to a drive unlike the data's but as strong, to judge the twin's predictions."""
    notes: Sequence[str] = field(default_factory=list)
    reverse_gate: bool = False
    """Whether the data's voltages were taken with the opposite sign."""
