"""What a device offers the rig beyond its capability: a description, and a way to be made safe."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from labrc.bench.capabilities import (
    Camera,
    Played,
    Readout,
    RotatingField,
    Steps,
    SweptField,
    VoltageSource,
)
from labrc.bench.clock import Clock

ROLES = ("gate", "field", "rotating_field", "camera", "readout")
_RAMP_STEP_S = 0.05


@dataclass(frozen=True)
class Description:
    """A device's limits and timing, known without opening it. Units are its role's: V or mT."""

    maximum: float = math.inf
    """The largest output of either sign."""
    slew_per_s: float = math.inf
    """A field never moves faster. A gate steps at once, and ramps to zero at this rate."""
    write_s: float = 0.0
    """One set point, as sent."""
    settle_s: float = 0.0
    """Waited after each set point."""
    read_s: float = 0.0
    """One reading. For a camera, what each exposure costs beyond `exposure_s`."""
    lag_s: float = 0.0
    """How far a field's read-back trails its set point."""
    shortest_s: float = 0.0
    """The shortest pulse of a gate (infinite if it has none), or quarter turn of a field."""
    outputs: tuple[str, ...] = ()
    """The names that a readout or a rotating field returns."""
    zones: bool = False
    """Whether a rotating field can drive zones apart."""
    exposure_s: float = 0.0
    averages: int = 1
    shape: tuple[int, int] = (0, 0)
    """A camera's full frame after binning, as (height, width)."""
    full_scale: int = 0
    """The value of a saturated pixel."""

    def move_s(self, distance: float) -> float:
        """How long `set_field` takes. It works on an array of distances too."""
        return self.write_s + abs(distance) / self.slew_per_s + self.settle_s

    @property
    def snap_s(self) -> float:
        return self.averages * (self.exposure_s + self.read_s)


class Device(Protocol):
    def snapshot(self) -> Mapping[str, object]:
        """Its `identity` and its settings, for the run file. Changes nothing."""


@runtime_checkable
class Output(Device, Protocol):
    def switch_on(self) -> None:
        """Send the settings and switch on at zero, whatever state it was left in."""

    def make_safe(self) -> None:
        """Ramp from wherever the output is to zero, switch off, and confirm it or raise.

        It must work after a call was cut short, and on a new connection with no `switch_on`.
        It may be called from any one thread.
        """


class GateDevice(VoltageSource, Output, Protocol):
    def disconnect(self) -> None:
        """Leave the gate floating until the next `switch_on`."""


class FieldDevice(SweptField, Output, Protocol): ...


class RotatingFieldDevice(RotatingField, Output, Protocol): ...


class CameraDevice(Camera, Device, Protocol): ...


class ReadoutDevice(Readout, Device, Protocol): ...


class StepPlayer(Protocol):
    """A rig's own faster way to play steps, with the effect of playing them one by one."""

    def play(self, steps: Steps) -> Played: ...


def ramp(
    send: Callable[[float], None],
    start: float,
    end: float,
    slew_per_s: float,
    clock: Clock,
    step_s: float = _RAMP_STEP_S,
) -> None:
    """Send levels from `start` to `end`, each no sooner than `slew_per_s` allows."""
    duration_s = abs(end - start) / slew_per_s
    count = max(1, math.ceil(duration_s / step_s))
    began_s = clock.now()
    for step in range(1, count + 1):
        clock.wait_until(began_s + duration_s * step / count)
        send(end if step == count else start + (end - start) * step / count)
