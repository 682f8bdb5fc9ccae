"""What may be asked of a sample or a rig, and what readings stop a run."""

from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat

from labrc.recipes.parameters import Parameters

LIMIT_OF_ROLE = {"gate": "gate_v", "field": "field_mt", "rotating_field": "rotating_field_mt"}


class Limits(Parameters):
    """Magnitudes. A role whose limit the sample does not state cannot be driven."""

    gate_v: NonNegativeFloat | None = None
    """The largest gate voltage."""
    gate_current_a: PositiveFloat | None = None
    """The gate source's compliance."""
    field_mt: NonNegativeFloat | None = None
    """The largest swept field."""
    rotating_field_mt: NonNegativeFloat | None = None
    """The largest rotating field, resets included."""

    def tightened_by(self, other: "Limits") -> Self:
        """The stricter of each limit that this one states."""
        theirs = other.model_dump(exclude_none=True)
        ours = self.model_dump(exclude_none=True)
        return self.model_copy(
            update={key: min(value, theirs.get(key, value)) for key, value in ours.items()}
        )


class Trips(Parameters):
    """Readings that stop a run on a bench. Each must persist, so that an edge does not trip."""

    gate_current_a: PositiveFloat | None = None
    """A gate current above this counts as a bad reading, as does compliance or overflow."""
    gate_readings: int = Field(default=5, ge=1)
    """This many bad gate readings in a row trip."""
    field_error_mt: PositiveFloat = 1.0
    """A measured field this far from every recent set point, twice in a row, trips."""
    saturated_fraction: float = Field(default=0.2, gt=0, le=1)
    """An image with more than this share of its pixels at full scale is saturated."""
    saturated_frames: int = Field(default=5, ge=1)
    """This many saturated images in a row trip."""
    retries: int = Field(default=2, ge=0, le=10)
    """A failed reading or a lost frame is asked for again this many times, and then trips."""
