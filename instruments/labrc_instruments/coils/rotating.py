"""What every driver of two coils shares: its settings, its checks and its outputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from labrc.arrays import Floats
from labrc.bench.capabilities import Rotation
from labrc.bench.clock import Clock
from labrc.bench.devices import Description, ramp
from labrc.bench.rig import Driver, Wiring
from labrc.errors import InputError, LimitError, suggestion
from labrc.recipes.parameters import Parameters
from labrc_instruments.coils.calibration import Axis, CoilPair
from labrc_instruments.coils.path import PLUS_Y, FieldPath


class OutputScale(Parameters):
    """A straight line from a raw reading to one of `dwp`, `mx` and `my`."""

    raw: str
    """The name of the reading."""
    zero: float = 0.0
    """What it reads when the output is 0."""
    one: float = 1.0
    """What it reads when the output is 1, at saturation."""

    @model_validator(mode="after")
    def _check_span(self) -> Self:
        if self.zero == self.one:
            raise ValueError("zero and one must differ")
        return self


class RotatingCoils(Driver):
    """The settings of a rotating field that do not depend on what drives the coils."""

    roles: ClassVar[tuple[str, ...]] = ("rotating_field",)

    x: Axis
    y: Axis
    slew_mt_per_s: PositiveFloat
    """The field's highest speed. Turning at f and amplitude B alone takes 2π f B."""
    outputs: dict[Literal["dwp", "mx", "my"], OutputScale] = {}  # noqa: RUF012
    """Those that this bench can read."""

    @model_validator(mode="after")
    def _check_calibration(self) -> Self:
        CoilPair(self.x, self.y)
        return self

    @abstractmethod
    def connect(self, role: str, wiring: Wiring) -> "TwoCoils": ...

    def _description(self, raw: tuple[str, ...], write_s: float, shortest_s: float) -> Description:
        for name, scale in self.outputs.items():
            if scale.raw not in raw:
                hint = suggestion(scale.raw, list(raw))
                raise InputError(f"outputs.{name}: there is no reading '{scale.raw}'{hint}")
        return Description(
            maximum=CoilPair(self.x, self.y).maximum_mt,
            slew_per_s=self.slew_mt_per_s,
            write_s=write_s,
            shortest_s=shortest_s,
            outputs=(*self.outputs, *raw),
        )


class TwoCoils(ABC):
    """A connected rotating field. Currents have the shape (2,): x, then y."""

    def __init__(self, settings: RotatingCoils, wiring: Wiring) -> None:
        self.pair = CoilPair(settings.x, settings.y)
        self._description = settings.describe("rotating_field", wiring.limits)
        self._scales = settings.outputs
        self._clock: Clock = wiring.clock
        self._direction = PLUS_Y

    @abstractmethod
    def snapshot(self) -> Mapping[str, object]: ...

    @abstractmethod
    def switch_on(self) -> None: ...

    @abstractmethod
    def make_safe(self) -> None: ...

    @abstractmethod
    def move_to(self, currents_a: Floats) -> None:
        """Go to a steady field at the slew."""

    @abstractmethod
    def measure_currents(self) -> Floats: ...

    @abstractmethod
    def _play(self, path: FieldPath, frequency_hz: float) -> Mapping[str, Floats]:
        """Follow `path` from no current to no current, and give the raw readings."""

    def rotate(self, rotation: Rotation) -> Mapping[str, Floats]:
        if not len(rotation.amplitudes_mt):
            return {name: np.empty(0) for name in self._description.outputs}
        self._check(rotation)
        path = FieldPath(rotation, self._direction)
        raw = self._play(path, rotation.frequency_hz)
        self._direction = path.final_direction
        scaled: dict[str, Floats] = {
            name: (raw[scale.raw] - scale.zero) / (scale.one - scale.zero)
            for name, scale in self._scales.items()
        }
        return {**scaled, **raw}

    def _check(self, rotation: Rotation) -> None:
        """Refuse before anything moves, since a rotation is sent a piece at a time."""
        able = self._description
        saturation_mt = rotation.saturation_mt if len(rotation.resets) else 0.0
        peak_mt = np.abs(rotation.amplitudes_mt).max(initial=saturation_mt)
        if rotation.amplitudes_mt.ndim != 1:
            raise LimitError("two coils cannot drive zones apart")
        if not peak_mt <= able.maximum:
            raise LimitError(f"{peak_mt:g} mT is past the {able.maximum:g} mT of max_current_a")
        if not rotation.frequency_hz * 4 * able.shortest_s <= 1:
            raise LimitError(f"these coils cannot turn at {rotation.frequency_hz:g} Hz")
        if rotation.slew_mt_per_s > able.slew_per_s:
            raise LimitError(
                f"this rotation takes {rotation.slew_mt_per_s:g} mT/s, "
                f"and slew_mt_per_s is {able.slew_per_s:g}"
            )

    def _ramp(
        self, send: Callable[[Floats], None], start_a: Floats, end_a: Floats, step_s: float
    ) -> None:
        """Move the field in a straight line, at the slew."""
        length_mt = self.pair.distance_mt(start_a, end_a)

        def send_at(left_mt: float) -> None:
            send(end_a + (start_a - end_a) * (left_mt / length_mt if left_mt else 0.0))

        ramp(send_at, length_mt, 0.0, self._description.slew_per_s, self._clock, step_s)
