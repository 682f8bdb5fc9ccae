"""A table's columns by what they hold, in the unit that is wanted."""

import re

from labrc.analysis.tables import Column, Table
from labrc.arrays import Bools, Floats
from labrc.errors import InputError
from labrc.recipes.units import magnitude

# These match a name in lower case, without its unit, spaces and underscores.
GATE = r"gate(voltage)?|volt(age|s)?|level|amplitude|bias|vg?|vgate|u"
TIME = r"(start|elapsed)(time)?|time|t"
COERCIVITY = r"([µμu]0|mu0)?(coercivity|coercivefield|hc)"

_UNIT_SUFFIX = re.compile(
    r"(.+?)(?:[ _]in)?[ _]([mk]?v|[muµ]?s|sec|seconds|min|minutes|h|hours|m?t|k?oe|g)", re.I
)
# Letter case is not to be trusted, and no gate takes megavolts.
_SPELLINGS = {
    unit.lower(): unit for unit in ("V", "mV", "kV", "T", "mT", "Oe", "kOe", "G", "A/m", "kA/m")
}


def find_quantity(table: Table, words: str) -> Column | None:
    """The one column whose name matches the pattern `words`."""
    found = [
        column
        for column in table.columns
        if re.fullmatch(words, _name_and_unit(column)[0])
        or re.fullmatch(words, _squeezed(column.name))
    ]
    if len(found) > 1:
        raise InputError(f"{table.path}: keep only one of {table.listing(found)}.")
    return found[0] if found else None


def stated_unit(column: Column) -> str | None:
    """As in `Time (min)` or `time_min`."""
    return _name_and_unit(column)[1]


def in_unit(column: Column, unit: str) -> Floats:
    """The numbers, with NaN for an empty cell. A column that states no unit is in `unit`."""
    try:
        factor = magnitude(f"1 {stated_unit(column) or unit}", unit)
    except ValueError as error:
        raise InputError(f"{column.path}, column {column.label!r}: {error}.") from None
    return column.values * factor


def require(column: Column, good: Bools, need: str) -> None:
    """Refuse the first row that is not `good`."""
    if not good.all():
        line = column.line_numbers[good.argmin()]
        raise InputError(f"{column.path}, line {line}: {column.label!r} {need}.")


def _name_and_unit(column: Column) -> tuple[str, str | None]:
    suffixed = None if column.unit else _UNIT_SUFFIX.fullmatch(column.name)
    name, unit = suffixed.groups() if suffixed else (column.name, column.unit)
    return _squeezed(name), unit and _SPELLINGS.get(unit.lower(), unit.lower())


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_]", "", name).lower()
