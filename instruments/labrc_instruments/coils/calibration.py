"""From fields in mT to coil currents in A, and back. Nothing here clamps."""

from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from labrc.arrays import Floats
from labrc.errors import LimitError
from labrc.recipes.parameters import Parameters

# A field that is exactly at a limit may come out just past it after the arithmetic.
_ROUNDING = 1 + 1e-9


class SweptCoil(Parameters):
    """One coil, with either a gain and an offset or a table."""

    max_current_a: PositiveFloat
    """The largest current that the coil and its supply can carry for a whole run."""
    gain_mt_per_a: float | None = None
    """The field at the sample per ampere. It is negative if the coil is wired the other way."""
    offset_mt: float = 0.0
    """The field at the sample with no current."""
    table: tuple[tuple[float, float], ...] | None = Field(None, min_length=2, max_length=10_000)
    """Rows of [A, mT] in place of gain and offset, for a core that saturates."""

    @model_validator(mode="after")
    def _check_calibration(self) -> Self:
        if self.table is None and not self.gain_mt_per_a:
            raise ValueError("give a gain_mt_per_a that is not zero, or a table of [A, mT] rows")
        if self.table is not None:
            if self.gain_mt_per_a is not None or self.offset_mt:
                raise ValueError("a table takes the place of gain_mt_per_a and offset_mt")
            steps = np.diff(sorted(self.table), axis=0)
            if not (steps[:, 0] > 0).all() or not ((steps > 0).all() or (steps[:, 1] < 0).all()):
                raise ValueError("the table's field must only rise, or only fall, with current")
            if not min(self.table)[0] <= 0 <= max(self.table)[0]:
                raise ValueError("the table must span 0 A, where the coil starts and ends")
        if CoilCurve(self).maximum_mt <= 0:
            raise ValueError("within max_current_a the calibration must reach both signs of field")
        return self


class CoilCurve:
    """The calibration of one coil, over the currents that it may carry."""

    def __init__(self, coil: SweptCoil) -> None:
        self._limit_a = limit_a = coil.max_current_a
        if coil.table is None:
            self._currents = np.array([-limit_a, limit_a])
            self._fields = coil.offset_mt + (coil.gain_mt_per_a or 0.0) * self._currents
        else:
            known_a, known_mt = np.transpose(sorted(coil.table))
            self._currents = np.unique(np.clip(known_a, -limit_a, limit_a))
            self._fields = np.interp(self._currents, known_a, known_mt)
        rising = np.argsort(self._fields)
        self._inverse = self._fields[rising], self._currents[rising]
        self._lowest_mt, self._highest_mt = float(self._fields.min()), float(self._fields.max())
        self.maximum_mt = min(-self._lowest_mt, self._highest_mt)
        """The largest field that can be had with either sign."""
        self.slopes_mt_per_a: Floats = np.diff(self._fields) / np.diff(self._currents)

    def current_a(self, field_mt: float) -> float:
        if not self._lowest_mt * _ROUNDING <= field_mt <= self._highest_mt * _ROUNDING:
            raise LimitError(
                f"{field_mt:g} mT is outside the {self._lowest_mt:g} to {self._highest_mt:g} mT "
                f"that the coil's calibration reaches within max_current_a = {self._limit_a:g}"
            )
        return float(np.interp(field_mt, *self._inverse))

    def field_mt(self, current_a: float) -> float:
        """Past either end it goes on in a straight line, so that a runaway current shows."""
        row = int(self._currents[1:-1].searchsorted(current_a))
        slope = self.slopes_mt_per_a[row]
        return float(self._fields[row] + slope * (current_a - self._currents[row]))


class Axis(Parameters):
    """One coil of a pair, and the field along its direction."""

    max_current_a: PositiveFloat
    """The largest current that the coil and its supply can carry for a whole run."""
    gain_mt_per_a: float
    """The field along this axis per ampere in this coil."""
    cross_mt_per_a: float = 0.0
    """The field along this axis per ampere in the other coil."""
    offset_mt: float = 0.0
    """The field along this axis with no current."""


class CoilPair:
    """The calibration of two axes. Fields and currents have the shape (2, points): x, then y."""

    def __init__(self, x: Axis, y: Axis) -> None:
        if abs(x.cross_mt_per_a * y.cross_mt_per_a) >= abs(x.gain_mt_per_a * y.gain_mt_per_a):
            raise ValueError("gain_mt_per_a of x and y must outweigh their cross_mt_per_a")
        self.mt_per_a = np.array(
            [[x.gain_mt_per_a, x.cross_mt_per_a], [y.cross_mt_per_a, y.gain_mt_per_a]]
        )
        self.limits_a = np.array([x.max_current_a, y.max_current_a])
        self._offset_mt = np.array([[x.offset_mt], [y.offset_mt]])
        self._a_per_mt = np.linalg.inv(self.mt_per_a)
        self.peak_a_per_mt: Floats = np.linalg.norm(self._a_per_mt, axis=1)
        """Each coil's largest current during one turn of 1 mT."""
        spare_a = self.limits_a - np.abs(self._a_per_mt @ self._offset_mt)[:, 0]
        self.maximum_mt = float(np.min(spare_a / self.peak_a_per_mt))
        """The largest field that can be had in every direction."""
        if self.maximum_mt <= 0:
            raise ValueError("cancelling offset_mt would take more than max_current_a")

    def currents_a(self, fields_mt: Floats) -> Floats:
        currents: Floats = self._a_per_mt @ (fields_mt - self._offset_mt)
        self.check(currents)
        return currents

    def check(self, currents_a: Floats) -> None:
        peaks_a = np.abs(currents_a).max(axis=1)
        for axis, peak_a, limit_a in zip("xy", peaks_a, self.limits_a, strict=True):
            if not peak_a <= limit_a * _ROUNDING:
                raise LimitError(f"{peak_a:g} A is past {axis}.max_current_a = {limit_a:g}")

    def distance_mt(self, start_a: Floats, end_a: Floats) -> float:
        """How far the field moves between two pairs of currents."""
        return float(np.linalg.norm(self.mt_per_a @ (end_a - start_a)))
