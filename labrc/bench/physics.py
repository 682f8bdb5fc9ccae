"""The sample-model interface. Simulated devices and wire emulators both drive it; protocols never.

A model's results depend on its seed and on what was applied when, never on how often it is read.
"""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Protocol, runtime_checkable

from labrc.arrays import Array, Floats, Ints, Pixels
from labrc.bench.capabilities import Region, Rotation
from labrc.bench.limits import Limits
from labrc.recipes.parameters import Parameters


class Physics(Protocol):
    """One simulated sample, with its own noise. Times are the clock's, and never go back."""

    def image(
        self, time_s: float, exposure_s: float, shape: tuple[int, int], region: Region
    ) -> Pixels:
        """What a 12-bit camera sees in `region`, when its full frame of `shape` spans the view."""

    def signals(self, time_s: float) -> Mapping[str, float]:
        """What a scalar readout sees, such as `hall_v`."""

    def state(self, time_s: float) -> Mapping[str, Array]:
        """All that `SampleModel.create` needs in order to go on from this moment."""


@runtime_checkable
class GatedPhysics(Physics, Protocol):
    """A sample under a gate and a swept field. Each holds until it is next set."""

    def set_gate(self, time_s: float, volts: float | None, limit_a: float) -> None:
        """Apply a voltage from a source with this compliance. None leaves the gate floating."""

    def gate_current_a(self, time_s: float) -> float:
        """The current drawn, which is exactly ±`limit_a` in compliance."""

    def set_field(self, time_s: float, field_mt: float) -> None: ...


@runtime_checkable
class RotatedPhysics(Physics, Protocol):
    """A sample in a rotating field that points along one of 16 directions, 0 being +x and 4 +y."""

    def rotate(self, rotation: Rotation) -> Mapping[str, Floats]:
        """`dwp`, `mx` and `my` after each input."""

    def apply(
        self, amplitudes_mt: Floats, directions: Ints, dwell_s: float
    ) -> Mapping[str, Floats]:
        """Hold each field for `dwell_s`, and give the same outputs after every one.

        A saturating field resets the sample along its direction, and a zero field changes nothing.
        """


class SampleModel(Parameters):
    """A model's parameters: the `[model]` table of a sample file. Entry point `labrc.samples`."""

    limits: ClassVar[Limits]
    """The limits of the built-in sample. Those that it states give the roles of its rig."""

    @abstractmethod
    def create(self, seed: int, state: Mapping[str, Array] | None = None) -> Physics:
        """A pristine sample at time 0, or one that goes on from an earlier `Physics.state`."""
