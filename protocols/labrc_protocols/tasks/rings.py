"""The nanoring array as a reservoir: inputs set the amplitude of a rotating field."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from labrc.arrays import Array, Floats
from labrc.bench.capabilities import RotatingField, Rotation
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.errors import InputError
from labrc.recipes.parameters import Drives
from labrc.recipes.protocol import Recorder, Schedule
from labrc.reservoir.interface import Inputs, Response, sequence_bounds
from labrc.reservoir.multiplexing import Mask, MaskKind, delayed, draw_mask
from labrc.reservoir.streams import RING_OUTPUTS, output_by_node, record_plan, ring_response
from labrc_protocols.tasks.masking import Masking, mask_rng

_MOST_AMPLITUDES = 20_000_000
# A long sequence is played in parts, so that a crash costs little of it.
_PART_S, _PART_AMPLITUDES = 150.0, 20_000
# The magnetisation rises from 0 to 1 over about this much field, so a feedback of 1 is about
# a loop gain of 1, as it is exactly for the control.
_RISE_MT = 2.0
_EITHER = (("centre_mt", "mean_mt"), ("range_mt", "std_mt"))

Amplitude = Annotated[PositiveFloat | None, Drives("rotating_field")]


class RingDrive(Masking):
    """Give centre_mt or mean_mt, and range_mt or std_mt. Either replaces the other's default."""

    centre_mt: Amplitude = 6.0
    """The field is centre + range × u, where the masked input u runs from -1 to 1."""
    range_mt: PositiveFloat | None = 2.0
    """How far the field goes to each side of its centre."""
    mean_mt: Amplitude = None
    """The field's mean, in place of centre_mt."""
    std_mt: PositiveFloat | None = None
    """The field's standard deviation, in place of range_mt."""
    quarter_turns: int = Field(default=2, ge=1, le=400)
    """Quarter turns of the field for each node."""
    frequency_hz: float = Field(default=5.0, ge=1e-6, le=1e9)
    """Turns of the field per second."""
    sense: Literal[1, -1] = 1
    """1 turns anticlockwise, and -1 clockwise."""
    saturation_mt: Annotated[float, Drives("rotating_field")] = Field(default=30.0, gt=0)
    """The field that resets the sample before each sequence."""
    feedback: float = Field(default=0.0, gt=-1, lt=1)
    """The gain with which the response to one input is added to the drive of the next."""
    zones: int = Field(default=1, ge=1, le=100)
    """Play this many nodes at once, on stripes of the array. In simulation only."""

    @model_validator(mode="before")
    @classmethod
    def _replace_defaults(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            for pair in _EITHER:
                if any(values.get(key) is not None for key in pair):
                    values = dict.fromkeys(pair) | dict(values)
        return values

    @model_validator(mode="after")
    def _check(self) -> Self:
        for one, other in _EITHER:
            if (getattr(self, one) is None) == (getattr(self, other) is None):
                raise ValueError(f"give either {one} or {other}")
        if self.nodes % self.zones:
            raise ValueError(f"nodes = {self.nodes} must be a multiple of zones = {self.zones}")
        return self


class DigitDrive(RingDrive):
    """Scaled by its spread, which depends less on the data at hand than its range does.

    Each task's default is the best cell of its search map whose mean is 7 deviations or more,
    so that the field stays above zero for other masks and data.
    """

    mask: MaskKind = "signed"
    """The mask's weights: binary (0 or 1), signed (-1 or 1) or real (from -1 to 1)."""
    centre_mt: Amplitude = None
    """The middle of the field's range, in place of mean_mt."""
    range_mt: PositiveFloat | None = None
    """How far the field goes to each side of that, in place of std_mt."""


@dataclass(frozen=True)
class RingReservoir:
    """A Reservoir that is reset by saturation, so its sequences are independent."""

    drive: RingDrive
    field: RotatingField
    clock: Clock
    recorder: Recorder
    schedule: Schedule
    rng: np.random.Generator
    devices: Mapping[str, Description]
    washout: None = None

    @property
    def nodes(self) -> int:
        return self.drive.nodes

    def respond(self, inputs: Inputs) -> Response:
        drive = self.drive
        drive.check_size(inputs, _MOST_AMPLITUDES)
        self._check_rig()
        mask = drive.earlier_mask(inputs, "ring_state") or self._new_mask(inputs)
        mask = replace(mask, zones=drive.zones, feedback=drive.feedback)
        amplitudes_mt = mask(inputs.values)
        self._check_sign(amplitudes_mt, mask(inputs.reference))
        record_plan(self.recorder, mask, inputs)
        bounds = sequence_bounds(inputs.sequence)
        count = len(bounds) - 1
        self.schedule.expect(len(amplitudes_mt) * self._input_s + count / drive.frequency_hz)
        for sequence in self.schedule.each(count, independent=True):
            self._play(amplitudes_mt, range(bounds[sequence], bounds[sequence + 1]))
        return ring_response(self.recorder.read, drive.quarter_turns * drive.sense)

    @property
    def _input_s(self) -> float:
        drive = self.drive
        return drive.nodes // drive.zones * drive.quarter_turns / 4 / drive.frequency_hz

    def _check_rig(self) -> None:
        described = self.devices["rotating_field"]
        if not set(RING_OUTPUTS) & set(described.outputs):
            raise InputError("The rig must map a reading to one of the outputs dwp, mx and my.")
        if self.drive.zones > 1 and not described.zones:
            raise InputError("zones: this rig has one field for the whole array. Use --rig sim.")

    def _new_mask(self, inputs: Inputs) -> Mask:
        drive = self.drive
        mask = draw_mask(drive.mask, inputs, drive.nodes, mask_rng(self.rng))
        levels = mask(inputs.reference)
        range_mt = drive.range_mt or (drive.std_mt or 0.0) / levels.std()
        centre_mt = drive.centre_mt or (drive.mean_mt or 0.0) - range_mt * levels.mean()
        return mask.scaled(range_mt, centre_mt)

    def _check_sign(self, amplitudes_mt: Floats, reference_mt: Floats) -> None:
        drive = self.drive
        fed_back_mt = abs(drive.feedback) * _RISE_MT / 2
        lowest_mt = amplitudes_mt.min() - fed_back_mt
        if lowest_mt >= -1e-9:
            np.maximum(amplitudes_mt, fed_back_mt, out=amplitudes_mt)  # rounding, not a limit
            return
        problem = f"The field would reach {lowest_mt:.3g} mT, which is a phase jump, not a field."
        middle_mt = drive.centre_mt or reference_mt.mean()
        share = (middle_mt - fed_back_mt) / (middle_mt - fed_back_mt - lowest_mt)
        if drive.mask_from or not 0 < share < 1:
            raise InputError(f"{problem} Raise the centre, or lower the feedback or the inputs.")
        key = "range_mt" if drive.range_mt else "std_mt"
        fits_mt = math.floor(1000 * share * getattr(drive, key) + 1e-6) / 1000
        raise InputError(f"{problem} Use {key} = {fits_mt:g} or less.")

    def _play(self, amplitudes_mt: Floats, steps: range) -> None:
        drive = self.drive
        part = min(int(_PART_S / self._input_s), _PART_AMPLITUDES // drive.nodes)
        part = 1 if drive.feedback else max(1, part)
        fed_back_mt: Floats | float = 0.0
        for start in steps[::part]:
            rows_mt = amplitudes_mt[start : min(start + part, steps.stop)] + fed_back_mt
            readings = self._rotate(rows_mt, start, reset=start == steps.start)
            if drive.feedback:
                signal = delayed(_strength(readings, drive.zones))
                fed_back_mt = drive.feedback * _RISE_MT * (signal - 0.5)

    def _rotate(self, rows_mt: Floats, first_step: int, *, reset: bool) -> Mapping[str, Floats]:
        drive = self.drive
        by_zone = rows_mt.reshape(-1, drive.zones)
        rotation = Rotation(
            by_zone if drive.zones > 1 else by_zone[:, 0],
            np.zeros(int(reset), np.int64),
            drive.quarter_turns,
            drive.frequency_hz,
            drive.sense,
            drive.saturation_mt,
        )
        index = np.arange(len(by_zone))
        turns = reset + (index + 1) * drive.quarter_turns / 4
        columns: dict[str, Array] = {
            "time_s": self.clock.now() + turns / drive.frequency_hz,
            "amplitude_mt": by_zone.mean(axis=1),
        }
        readings = self.field.rotate(rotation)
        columns |= {**readings, "step": first_step + index // (drive.nodes // drive.zones)}
        if drive.zones > 1:
            columns |= {f"amplitude_zone{zone}_mt": row for zone, row in enumerate(by_zone.T)}
        self.recorder.extend("ring_state", **columns)
        return readings


def _strength(readings: Mapping[str, Floats], zones: int) -> Floats:
    """What is fed back, from 0 to 1: the size of the magnetisation, or else the DWP."""
    names = [name for name in ("mx", "my") if name in readings] or ["dwp"]
    size = np.sqrt(sum(output_by_node(readings, name, zones) ** 2 for name in names))
    # A bench's reading may stray past saturation, or be missing.
    return np.where(np.isnan(size), 0.5, np.minimum(size, 1.0))
