"""A gate waveform from a user's table: voltages, with their times or durations or neither."""

import re
from pathlib import Path

import numpy as np

from labrc.analysis.tables import Column, Table, read_table
from labrc.arrays import Bools, Floats
from labrc.errors import InputError
from labrc.recipes.units import magnitude

MOST_LEVELS = 1_000_000

_VOLTAGE = r"gate(voltage)?|volt(age|s)?|level|amplitude|bias|vg?|vgate|u"
_DURATION = r"duration|dwell(time)?|hold(time)?|width|dt"
_TIME = r"(start|elapsed)(time)?|time|t"
_UNIT_SUFFIX = re.compile(r"(.+?)(?:[ _]in)?[ _]([mk]?v|[muµ]?s|sec|min|h)", re.IGNORECASE)
_REMEDY = "Head the columns gate_v and either duration_s or time_s."


def read_levels(path: Path) -> tuple[Floats, Floats | None]:
    """Each level in volts and, if the file says, how many seconds it is held.

    With times, each level holds until the next, and the last as long as the one before it.
    """
    table = read_table(path)
    if len(table) > MOST_LEVELS:
        raise InputError(f"{path} has more than the limit of {MOST_LEVELS:,} rows.")
    voltage, duration, time = (_find(table, words) for words in (_VOLTAGE, _DURATION, _TIME))
    if not table.has_header and len(table.numeric) == 1:
        voltage = table.numeric[0]
    # A column of times under a name that is not known must not be passed over in silence.
    if voltage is None or (len(table.numeric) > 1 and not (duration or time)):
        found = table.listing(list(table.columns[:12]))
        raise InputError(f"{path}: cannot tell what its columns ({found}) are. {_REMEDY}")
    levels_v = _values(voltage, "V")
    if duration is None and time is None:
        return levels_v, None
    if duration:
        durations_s = _values(duration, "s")
        _require(duration, durations_s > 0, "must be above 0")
    if time:
        between_s = np.diff(_values(time, "s"))
        _require(time, np.r_[True, between_s > 0], "must be later than the row before")
        if duration:
            agree = np.isclose(between_s, durations_s[:-1], rtol=1e-3)
            _require(time, np.r_[True, agree], "must follow from the duration before it")
        elif len(between_s):
            durations_s = np.r_[between_s, between_s[-1]]
        else:
            raise InputError(f"{path}: one time does not say how long to hold. Use duration_s.")
    return levels_v, durations_s


def _name_and_unit(column: Column) -> tuple[str, str | None]:
    suffixed = None if column.unit else _UNIT_SUFFIX.fullmatch(column.name)
    name, unit = suffixed.groups() if suffixed else (column.name, column.unit)
    # Letter case is not to be trusted, and no gate takes megavolts.
    return re.sub(r"[\s_]", "", name).lower(), unit and re.sub(r"^([mk]?)v", r"\1V", unit.lower())


def _find(table: Table, words: str) -> Column | None:
    found = [column for column in table.columns if re.fullmatch(words, _name_and_unit(column)[0])]
    if len(found) > 1:
        raise InputError(f"{table.path}: keep only one of {table.listing(found)}.")
    return found[0] if found else None


def _values(column: Column, unit: str) -> Floats:
    stated = _name_and_unit(column)[1] or unit
    try:
        factor = magnitude(f"1 {stated.replace('Volt', 'volt')}", unit)
    except ValueError as error:
        raise InputError(f"{column.path}, column {column.label!r}: {error}.") from None
    _require(column, np.isfinite(column.values), "needs a number")
    return column.values * factor


def _require(column: Column, good: Bools, need: str) -> None:
    if not good.all():
        line = column.line_numbers[good.argmin()]
        raise InputError(f"{column.path}, line {line}: {column.label!r} {need}.")
