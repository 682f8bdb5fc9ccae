"""The magnetic film as domains that each switch at their own multiple of the coercivity."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]

CLASSES = 32
"""Domains fall into this many equally common classes of pinning strength."""
_PINNING = np.exp(
    [NormalDist(0, 0.07).inv_cdf((n + 0.5) / CLASSES) for n in range(CLASSES)], dtype=np.float32
)
# A wall crosses a domain over this much of the coercivity, either side of the domain's own field.
_SOFTNESS = 0.03


class Sweep:
    """A time in which the field keeps one sign, so that only its furthest reach matters."""

    def __init__(self, sign: float, start: Singles) -> None:
        self.sign = sign
        self._start = sign * start

    def magnetisation(self, reach: Singles) -> Singles:
        """From -1 to 1 for each class, after fields of up to `reach` times the coercivity.

        `reach` has shape (..., 2), for the gated film and the rest. The classes add an axis.
        """
        switched = np.minimum((reach[..., None] - _PINNING) / _SOFTNESS, 1.0)
        magnetisation: Singles = self.sign * np.maximum(switched, self._start)
        return magnetisation
