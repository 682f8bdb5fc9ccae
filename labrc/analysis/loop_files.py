"""Which columns of a table are the field and the signal, and the field's unit."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from labrc.analysis.paths import RUN_SUFFIXES
from labrc.analysis.tables import Column, Table, read_table
from labrc.arrays import Floats
from labrc.errors import InputError

_MU_0_MT = 4e-4 * math.pi  # mT for each A/m
_MT_PER_UNIT = {
    **dict.fromkeys(("t", "tesla"), 1e3),
    **dict.fromkeys(("mt", "millitesla"), 1.0),
    **dict.fromkeys(("ut", "μt"), 1e-3),
    **dict.fromkeys(("oe", "oersted", "g", "gs", "gauss"), 0.1),
    **dict.fromkeys(("koe", "kg", "kgs", "kgauss"), 100.0),
    "a/m": _MU_0_MT,
    "a/cm": 1e2 * _MU_0_MT,
    "ka/m": 1e3 * _MU_0_MT,
}
_COIL_UNITS = ("A", "mA", "V", "mV")  # these need a calibration, so they stay as they are

# Words that name a column, from the surest to the vaguest.
_FIELD_WORDS = (
    r"(magnetic|applied)?(field|feld)|magnetfeld|(mu|μ|u)?0?[hb](ext|app|appl|[xyz])?",
    r"current|coil|magnet",
)
_SIGNAL_WORDS = (
    r"kerr|moke|moment|magneti[sz]ation|gr[ae]y(level)?|m[xyz]?|θk"
    r"|hall|(r|v|\u03c1|rho)(xy|yx|h)|ahe",
    r"signal|intensity|detector|rotation|ellipticity|brightness|contrast|(photo)?diode|emu",
    r"resistance|voltage|lock(in)?|[irvxy]",
)
# Columns that describe a measurement, or the instrument, and are neither field nor signal.
_ASIDE_WORDS = (
    r"err(or)?|std(ev)?|sigma|uncertainty|status|code|range|min|max|time(stamp)?|temp(erature)?"
    r"|index|step|iteration|segment|count|number|angle|phase|frequency|position|quad|ref(erence)?"
    r"|d[hb]|fit|zeit"
)
_ASIDE_NAME = re.compile(r"t|n|n[or]\.?|#|points?", re.IGNORECASE)
_SECOND_BEST_WORDS = r"raw|set(point)?|target|system|ac|normali[sz]ed|norm|avg|adjusted|free"


@dataclass(frozen=True)
class LoopData:
    """A loop as its file gives it, with NaN for gaps. `unit` is mT wherever the file's converts."""

    field: Floats
    signal: Floats
    unit: str | None
    field_column: str
    signal_column: str


def read_loop(
    path: str | Path,
    field_column: str | None = None,
    signal_column: str | None = None,
    field_unit: str | None = None,
) -> LoopData:
    """Read a loop file. Columns go by name or number, and are needed only if it is ambiguous."""
    if Path(path).suffix.lower() in RUN_SUFFIXES:
        raise InputError(
            f"{path} is no text file. A run's loops are already analysed: see `labrc show`, "
            "or `labrc export` for each coercivity."
        )
    table = read_table(path)
    signal = table.column(signal_column) if signal_column else None
    field = table.column(field_column) if field_column else find_field(table, signal)
    signal = signal or _find_signal(table, field)
    if signal is field:
        raise InputError(f"{table.path}: {field.label!r} cannot be both the field and the signal.")
    values, unit = field_values(field, field_unit)
    return LoopData(values, signal.values, unit, field.label, signal.label)


def field_values(column: Column, unit: str | None = None) -> tuple[Floats, str | None]:
    """The column in mT if its unit converts, and otherwise as it is. `unit` overrides its own."""
    if unit and _mt_per(unit) is None and unit not in _COIL_UNITS:
        raise InputError(
            f"Unknown field unit {unit!r}. Give --field-unit as mT, T, uT, Oe, kOe, G, kG, A/m, "
            f"A/cm or kA/m, or as {', '.join(_COIL_UNITS)} for an uncalibrated coil."
        )
    unit = unit or _unit(column)
    factor = _mt_per(unit)
    return (column.values, unit) if factor is None else (column.values * factor, "mT")


def find_field(table: Table, signal: Column | None = None) -> Column:
    """The column that is named as a field, or has a field's unit, and sweeps the furthest."""
    columns = [column for column in table.numeric if column is not signal]
    usable = [column for column in columns if not _is_aside(column)]
    named = _named(usable, _FIELD_WORDS[:1])
    with_unit = [column for column in named or usable if _mt_per(_unit(column))]
    candidates = _first_choices(with_unit or named or _named(usable, _FIELD_WORDS[1:]))
    if len(candidates) > 1 and with_unit:
        candidates = _sweeping(candidates)
    if candidates and _alike(candidates):
        return candidates[0]
    if not candidates and len(table.numeric) == 2 and usable[:1] == columns[:1] != []:
        return columns[0]  # x before y
    raise _ambiguous(table, "field", candidates or columns)


def _sweeping(fields: list[Column]) -> list[Column]:
    """Without a vector magnet's idle axis. In another unit, a far larger field may be B, not H."""
    spans = [_span(field_values(column)[0]) for column in fields]
    unit = _unit(fields[spans.index(max(spans))])
    return [
        column
        for column, span in zip(fields, spans, strict=True)
        if span >= max(spans) / 10 or (span and _unit(column) != unit)
    ]


def _find_signal(table: Table, field: Column) -> Column:
    columns = [column for column in table.numeric if column is not field]
    usable = [
        column
        for column in columns
        if not _is_aside(column)
        and not (_has_word(column, _FIELD_WORDS[0]) and _mt_per(_unit(column)))
    ]
    if len(usable) > 1:
        usable = [column for column in usable if not _is_constant(column)]
    candidates = _first_choices(_named(usable, _SIGNAL_WORDS) or usable)
    if len(columns) == 1 and not _has_word(columns[0], "time(stamp)?|zeit|temp(erature)?"):
        return columns[0]
    if candidates and _alike(candidates):
        return candidates[0]
    raise _ambiguous(table, "signal", candidates or columns)


def _ambiguous(table: Table, role: str, columns: list[Column]) -> InputError:
    if len(table.numeric) < 2:
        texts = [c for c in table.columns if not c.is_numeric and c.text[0]][:3]
        hints = "".join(f" {c.label!r} holds text, such as {c.text[0][:40]!r}." for c in texts)
        return InputError(f"{table.path} needs two columns of numbers: field and signal.{hints}")
    return InputError(
        f"{table.path}: cannot tell which column is the {role}. "
        f"Choose one of {table.listing(columns)} with --{role}-column."
    )


def _words(column: Column) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", column.name).casefold()
    spaced = re.sub(r"(kerr|rotation|faraday)[\s_]*angle", "kerr", spaced)  # no sample's angle
    spaced = re.sub(r"hall[\s_]*probe", "magnet", spaced)  # which reads the field
    spaced = re.sub(r"_\{?(?=(xy|yx|xx)\b)", "", spaced)  # a subscript
    return re.findall(r"(?:mu|μ|u)0[hb]|[^\W\d_]+", spaced)


def _has_word(column: Column, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in _words(column))


def _is_aside(column: Column) -> bool:
    return _has_word(column, _ASIDE_WORDS) or bool(_ASIDE_NAME.fullmatch(column.name))


def _named(columns: Sequence[Column], patterns: Sequence[str]) -> list[Column]:
    """The columns that match the first pattern that any matches."""
    for pattern in patterns:
        if found := [column for column in columns if _has_word(column, pattern)]:
            return found
    return []


def _first_choices(columns: list[Column]) -> list[Column]:
    return [c for c in columns if not _has_word(c, _SECOND_BEST_WORDS)] or columns


def _unit(column: Column) -> str | None:
    """The stated unit, or one that ends the name, as in `field_mT` and `H in kA/m`."""
    suffix = re.fullmatch(r".+?(?:\s+in\s+|[_,/]\s*)(k?A/c?m|[^\s_,/]+)", column.name)
    suffix = suffix or re.fullmatch(r".+\s([^\s]{2,})", column.name)  # "Field T" may be no tesla
    return column.unit or (suffix[1] if suffix and _mt_per(suffix[1]) else None)


def _mt_per(unit: str | None) -> float | None:
    plain = re.sub(r"\s", "", unit or "").casefold()
    return _MT_PER_UNIT.get(re.sub(r"[·*.]?(c?m)\^?[-−]1$", r"/\1", plain))


def _span(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    return float(np.ptp(finite)) if finite.size else 0.0


def _is_constant(column: Column) -> bool:
    return len(set(column.text) - {""}) < 2


def _alike(columns: Sequence[Column]) -> bool:
    """Whether these are one quantity on several scales, so that any gives the same loop."""
    if len(columns) == 1:
        return True
    values = np.array([column.values for column in columns])
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < 3 or not np.ptp(values, axis=1).all():
        return False
    values = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    return bool(np.abs(values @ values[0]).min() > 0.9999 * values.shape[1])
