"""The axes of a sweep, from lists and ranges as users type them."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import count, islice, takewhile
from typing import Any

import numpy as np

from labrc.errors import InputError
from labrc.plain import plain, to_json
from labrc.recipes.toml_files import parse_value
from labrc.recipes.units import magnitude, unit_of

MOST_CELLS = 100_000
MOST_AXES = 8
SEED = "seed"
"""The axis that repeats every cell with other seeds."""

_QUANTITY = re.compile(
    r"\s*(?P<number>[-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?)"
    r"\s*(?P<unit>[^\W\d][\w/ ]{0,30}|°C)?\s*"
)


@dataclass(frozen=True)
class Grid:
    """Every combination of the axes' values. Cells are numbered with the last axis fastest."""

    axes: Mapping[str, list[Any]]

    def __post_init__(self) -> None:
        if not 1 <= len(self.axes) <= MOST_AXES:
            raise InputError(f"a sweep takes 1 to {MOST_AXES} axes, such as --over KEY=1,2,3")
        if len(self) > MOST_CELLS:
            raise InputError(f"{len(self):,} cells are past the limit of {MOST_CELLS:,}")

    def __len__(self) -> int:
        return min(math.prod(self.shape), 2**62)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(values) for values in self.axes.values())

    def values(self, cell: int) -> dict[str, Any]:
        place = np.unravel_index(cell, self.shape)
        return {key: values[n] for (key, values), n in zip(self.axes.items(), place, strict=True)}

    def describe(self, cell: int) -> str:
        return ", ".join(f"{key} = {to_json(v):.60}" for key, v in self.values(cell).items())


def parse_axes(items: Iterable[str]) -> dict[str, str]:
    """Split `KEY=VALUES` items."""
    over: dict[str, str] = {}
    for item in items:
        key, equals, text = (part.strip() for part in item.partition("="))
        if not equals or not key:
            raise InputError(f"--over {item:.60}: expected KEY=A,B,C or KEY=START:STOP:STEP")
        if key in over:
            raise InputError(f"--over {key:.60} is given twice")
        over[key] = text
    return over


def make_grid(over: Mapping[str, str | Iterable[Any]]) -> Grid:
    """Each axis is its values, or text as `--over` takes it. Quantities become plain numbers."""
    axes = {}
    for key, given in over.items():
        try:
            axes[key] = _axis(given, unit_of(key))
        except ValueError as error:
            raise InputError(f"the values of {key:.60}: {error}") from None
    return Grid(axes)


def _axis(given: str | Iterable[Any], unit: str) -> list[Any]:
    if not isinstance(given, Iterable):
        raise ValueError("expected a list or a range; a single value goes under `set`")
    listed = _read(given, unit) if isinstance(given, str) else given
    values = [
        magnitude(value, unit) if unit and isinstance(value, str) else plain(value)
        for value in islice(listed, MOST_CELLS + 1)
    ]
    if not 1 <= len(values) <= MOST_CELLS:
        raise ValueError(f"there must be from 1 to {MOST_CELLS:,}")
    if None in values and isinstance(given, str):
        raise ValueError("each must be finite")
    seen = set()
    for value in values:
        same = value if isinstance(value, int | float) else to_json(value)
        if same in seen:
            raise ValueError(f"{to_json(value):.60} is there twice")
        seen.add(same)
    return values


def _read(text: str, unit: str) -> Iterable[Any]:
    if text.lstrip().startswith(("[", '"', "'", "{")):
        listed = parse_value(f"[{text}]")
        if not isinstance(listed, list):
            raise ValueError("not a list in TOML; is a quote or a bracket missing?")
        return listed[0] if len(listed) == 1 and isinstance(listed[0], list) else listed
    if ":" in text and _QUANTITY.fullmatch(re.split("[:,]", text)[0]):
        return _range([part.strip() for part in text.split(":")], unit)
    parts = [part.strip() for part in text.split(",")]
    if not all(parts):
        raise ValueError("a value is missing")
    if unit and not all(_QUANTITY.fullmatch(part) for part in parts):
        raise ValueError(f'expected numbers with commas between them, such as "1.5, 2, 3 {unit}"')
    return _with_units(parts) if unit else map(parse_value, parts)


def _range(parts: list[str], unit: str) -> Iterable[float]:
    """START:STOP:STEP or START:STOP:xFACTOR, with STOP included if a step lands on it."""
    by_factor = len(parts) == 3 and parts[2].startswith("x")
    factor = parts.pop()[1:] if by_factor else None
    if len(parts) > 3 or not all(map(_QUANTITY.fullmatch, [*parts, factor or "1"])) or factor == "":
        raise ValueError("a range is START:STOP:STEP, with decimal points, such as 4:8:0.5")
    quantities = _with_units(parts)
    start, stop = _number(quantities[0], unit), _number(quantities[1], unit)
    if factor:
        ratio = _number(factor, "")
        if not (ratio > 0 and start and stop / start > 0) or (ratio - 1) * (stop / start - 1) <= 0:
            raise ValueError(f"a factor of {factor} does not lead from the start to the stop")
        values = (start * ratio**n for n in count())
    else:
        if len(parts) == 2 and (unit or start % 1 or stop % 1):
            raise ValueError("give the step too, as START:STOP:STEP")
        step = _step(quantities[2], unit) if len(parts) == 3 else Decimal(1)
        if not step or step * (stop - start) < 0:
            raise ValueError(f"a step of {step} does not lead from the start to the stop")
        values = (start + step * n for n in count())
    # Converted units are rounded, so the stop is met with a little room.
    room = abs(stop - start) * Decimal("1e-9")
    within = takewhile(lambda v: min(start, stop) - room <= v <= max(start, stop) + room, values)
    return (int(v) if not unit and v == v.to_integral() else float(v) for v in within)


def _with_units(parts: list[str]) -> list[str]:
    """A unit after the last number serves them all, as in "40, 50, 60 Oe"."""
    units = [_typed_unit(part) for part in parts]
    if not any(units[:-1]):
        return [f"{part} {units[-1]}".strip() for part in parts[:-1]] + parts[-1:]
    if not all(units):
        raise ValueError("put a unit after every number, or only after the last")
    return parts


def _typed_unit(text: str) -> str:
    match = _QUANTITY.fullmatch(text)
    return (match and match["unit"]) or ""


def _number(text: str, unit: str) -> Decimal:
    """Decimal, so that steps of 0.1 give 0.3 and not 0.30000000000000004."""
    if not unit and _typed_unit(text):
        raise ValueError(f'"{text}" has a unit, and a plain number is needed')
    return Decimal(repr(magnitude(text, unit)) if unit else text)


def _step(text: str, unit: str) -> Decimal:
    # A step of 10 °C is 10 K, not 283.15 K.
    return _number(text, unit) - _number(f"0 {_typed_unit(text)}".strip(), unit)
