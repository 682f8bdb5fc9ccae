"""A fast rotating field and its readings: an NI-DAQmx device and two current amplifiers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, StringConstraints, model_validator

from labrc.bench.devices import Description
from labrc.bench.limits import Limits
from labrc.bench.rig import Wiring
from labrc.errors import InstrumentError
from labrc_instruments.coils.calibration import Axis
from labrc_instruments.coils.rotating import RotatingCoils, TwoCoils

if TYPE_CHECKING:
    from nidaqmx import Task

RANGE_V = 10.0

Terminal = Annotated[str, StringConstraints(pattern=r"^\w{1,40}$")]
"""One channel, without its device. NI would read a colon or a comma as several."""


class DaqAxis(Axis):
    channel: Terminal
    """The analog output that programs this coil's amplifier, such as "ao0"."""
    amplifier_a_per_v: float
    """The coil current per volt. It is negative if the amplifier inverts."""
    monitor: Terminal | None = None
    """An input wired to that output. M and most X Series devices have one inside: the default."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.max_current_a > abs(self.amplifier_a_per_v) * RANGE_V:
            raise ValueError(f"max_current_a is past what {RANGE_V:g} V gives at amplifier_a_per_v")
        return self


class NiDaq(RotatingCoils):
    x: DaqAxis
    y: DaqAxis
    device: str = Field("Dev1", pattern=r"^[\w-]{1,80}$")
    """Its name in NI MAX."""
    inputs: dict[Annotated[str, StringConstraints(pattern=r"^[a-z]\w*_v$")], Terminal] = Field(
        min_length=1, max_length=32
    )
    """The analog input for each raw reading, such as `amr_v = "ai0"`."""
    input_range_v: float = Field(RANGE_V, gt=0, le=RANGE_V)
    """A reading at or past this is stored as NaN."""
    max_frequency_hz: PositiveFloat = 10.0
    """The fastest rotation that the amplifiers and coils follow."""
    start_s: NonNegativeFloat = 0.02
    """How long the device takes to start and stop a rotation."""

    @model_validator(mode="after")
    def _check_channels(self) -> Self:
        channels = [
            name.lower() for name in (self.x.channel, self.y.channel, *self.inputs.values())
        ]
        if len(set(channels)) < len(channels):
            raise ValueError("x, y and each of the inputs need a channel of their own")
        return self

    def describe(self, role: str, limits: Limits) -> Description:
        return self._description(tuple(self.inputs), self.start_s / 2, 0.25 / self.max_frequency_hz)

    def resources(self) -> tuple[str, ...]:
        return (f"ni-daq {self.device.lower()}",)

    def connect(self, role: str, wiring: Wiring) -> TwoCoils:
        try:
            from labrc_instruments.daq.device import DaqCoils
        except ModuleNotFoundError as error:
            raise InstrumentError(
                f'ni-daq needs the package {error.name}: run `pip install "labrc[daq]"`'
            ) from None
        return DaqCoils(self, wiring, self._tasks(wiring))

    def _tasks(self, wiring: Wiring) -> "Callable[[], Task]":
        """What makes a new task. It is all that the driver uses of NI's library."""
        from nidaqmx import Task

        return lambda: Task()
