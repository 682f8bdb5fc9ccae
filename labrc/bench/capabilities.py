"""What a protocol can ask of a rig. It names a role in its signature and gets the capability.

| Role             | Capability    |
|------------------|---------------|
| `gate`           | VoltageSource |
| `field`          | SweptField    |
| `rotating_field` | RotatingField |
| `camera`         | Camera        |
| `readout`        | Readout       |
| `timeline`       | Timeline      |

Every call blocks until it is done, and raises LimitError or InstrumentError if it cannot be.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from labrc.arrays import Bools, Floats, Ints, Pixels


class GateReading(NamedTuple):
    current_a: float
    """NaN on overflow."""
    compliance: bool = False
    """The source was limiting the current, so the sample did not get the set voltage."""
    overflow: bool = False


class GateReadings(NamedTuple):
    """GateReading, one entry per step or pulse."""

    current_a: Floats
    compliance: Bools
    overflow: Bools


@dataclass(frozen=True)
class Pulses:
    """One rectangular pulse per level, each at the start of its period, with 0 V between them."""

    levels_v: Floats
    width_s: float
    period_s: float


class VoltageSource(Protocol):
    """A voltage source whose current is limited to the rig's `gate_current_a`."""

    def set_voltage(self, volts: float) -> None: ...

    def read_current(self) -> GateReading: ...

    def play_pulses(self, pulses: Pulses) -> GateReadings:
        """Play pulses that the instrument times itself, reading once in each. Ends at 0 V."""


class SweptField(Protocol):
    """A field along one axis."""

    def set_field(self, field_mt: float) -> None:
        """Move to `field_mt` at no more than the rig's slew, and wait for it to settle."""

    def read_field(self) -> float:
        """The field in mT as the supply measures it, which lags the set point."""


@dataclass(frozen=True)
class Rotation:
    """Inputs for a rotating field: each amplitude is held for `quarter_turns`, then read."""

    amplitudes_mt: Floats
    """Shape (inputs,). Shape (inputs, zones) drives zones apart, in simulation only."""
    resets: Ints
    """The inputs, in rising order, before which the sample is saturated along +y.

    Elsewhere the field turns on from where it stood, from one call to the next as well.
    """
    quarter_turns: int = 2
    frequency_hz: float = 5.0
    sense: Literal[1, -1] = 1
    """1 is anticlockwise."""
    saturation_mt: float = 30.0

    @property
    def duration_s(self) -> float:
        """A reset takes one whole turn at `saturation_mt`."""
        turns = len(self.amplitudes_mt) * self.quarter_turns / 4 + len(self.resets)
        return turns / self.frequency_hz

    @property
    def slew_mt_per_s(self) -> float:
        """The fastest that the field moves, as it turns and takes a new amplitude in 1/16 turn."""
        amplitudes_mt = self.amplitudes_mt
        before_mt = np.concatenate([amplitudes_mt[:1], amplitudes_mt[:-1]])
        before_mt[self.resets] = amplitudes_mt[self.resets]
        around, outward = np.maximum(amplitudes_mt, before_mt), amplitudes_mt - before_mt
        mt_per_turn = math.sqrt(((math.tau * around) ** 2 + (16 * outward) ** 2).max())
        resetting = math.tau * self.saturation_mt if len(self.resets) else 0.0
        return self.frequency_hz * max(mt_per_turn, resetting)


class RotatingField(Protocol):
    """An in-plane rotating field, with readings synchronised to it."""

    def rotate(self, rotation: Rotation) -> Mapping[str, Floats]:
        """Play `rotation` and leave the field at zero. Each output has one value per input.

        The outputs are those of `dwp`, `mx` and `my` that the rig has, then any raw readings,
        named with their units.
        """


class Region(NamedTuple):
    """A rectangle in the pixels of the full binned frame, from its top left corner."""

    x: int
    y: int
    width: int
    height: int


class Camera(Protocol):
    """A camera whose exposure, binning and averaging start as the rig sets them."""

    def snap(self, region: Region | None = None) -> Pixels:
        """A new (height, width) image, exposed wholly after this call began, at full bit depth."""

    def set_exposure(self, exposure_s: float) -> None: ...


class Readout(Protocol):
    """Scalar readings, such as a Hall voltage."""

    def read(self) -> Mapping[str, float]:
        """One value per output. Names end in their units, such as `hall_v`."""


@dataclass(frozen=True)
class Steps:
    """What to do at each deadline, in this order: gate, field, image, readout, gate current."""

    time_s: Floats
    gate_v: Floats | None = None
    field_mt: Floats | None = None
    region: Region | None = None
    """Take an image of this region at every step."""
    readout: bool = False

    def __getitem__(self, rows: slice) -> "Steps":
        gate_v = None if self.gate_v is None else self.gate_v[rows]
        field_mt = None if self.field_mt is None else self.field_mt[rows]
        return Steps(self.time_s[rows], gate_v, field_mt, self.region, self.readout)


@dataclass(frozen=True)
class Played:
    """What some consecutive steps gave. Whatever they did not ask for is None."""

    steps: Steps
    time_s: Floats
    """When each step really began."""
    gate: GateReadings | None = None
    images: Pixels | None = None
    """Shape (steps, height, width)."""
    readings: Mapping[str, Floats] | None = None


class Timeline(Protocol):
    """The gate, the field and the sensors on one schedule, in one thread."""

    def play(self, steps: Steps) -> Iterator[Played]:
        """Check all of `steps` against the limits and the step budget, then play them.

        A bench yields each step as it is done, so that it can be recorded at once. A simulator
        yields many at a time.
        """
