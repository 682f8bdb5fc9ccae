"""A gate waveform from a user's table: voltages, with their times or durations or neither."""

from pathlib import Path

import numpy as np

from labrc.analysis.quantities import GATE, TIME, find_quantity, in_unit, require
from labrc.analysis.tables import Column, read_table
from labrc.arrays import Floats
from labrc.errors import InputError

MOST_LEVELS = 1_000_000

_DURATION = r"duration|dwell(time)?|hold(time)?|width|dt"
_REMEDY = "Head the columns gate_v and either duration_s or time_s."


def read_levels(path: Path) -> tuple[Floats, Floats | None]:
    """Each level in volts and, if the file says, how many seconds it is held.

    With times, each level holds until the next, and the last as long as the one before it.
    """
    table = read_table(path)
    if len(table) > MOST_LEVELS:
        raise InputError(f"{path} has more than the limit of {MOST_LEVELS:,} rows.")
    voltage, duration, time = (find_quantity(table, words) for words in (GATE, _DURATION, TIME))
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
        require(duration, durations_s > 0, "must be above 0")
    if time:
        between_s = np.diff(_values(time, "s"))
        require(time, np.r_[True, between_s > 0], "must be later than the row before")
        if duration:
            agree = np.isclose(between_s, durations_s[:-1], rtol=1e-3)
            require(time, np.r_[True, agree], "must follow from the duration before it")
        elif len(between_s):
            durations_s = np.r_[between_s, between_s[-1]]
        else:
            raise InputError(f"{path}: one time does not say how long to hold. Use duration_s.")
    return levels_v, durations_s


def _values(column: Column, unit: str) -> Floats:
    require(column, np.isfinite(column.values), "needs a number")
    return in_unit(column, unit)
