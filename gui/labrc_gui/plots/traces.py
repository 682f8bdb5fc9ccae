"""Which columns are plotted against time unless the user says otherwise, and under what names."""

import math
from typing import NamedTuple

from labrc.recipes.units import label_of, unit_of
from labrc.store.layout import LOG
from labrc_gui.data.tables import Snapshot, Table

MOST_STRIPS = 8
_DEFAULT_STRIPS = 6


class Trace(NamedTuple):
    stream: str
    column: str


COERCIVITY = Trace("coercivity", "coercivity_mt")
GATE = Trace("gate", "gate_v")
FIELD = Trace("loops", "field_mt")
CURRENT = Trace("gate", "current_a")
_RINGS = [Trace("ring_state", name) for name in ("amplitude_mt", "dwp", "mx", "my")]
_KNOWN = (COERCIVITY, GATE, CURRENT, *_RINGS)
# These are shown in other ways.
_ELSEWHERE = ("coercivity", "gate", "loops", "pulses", "pauses")
_NAMES = {"dwp": "DWP", "mx": "Mx", "my": "My"}
_PREFIXES = {-15: "f", -12: "p", -9: "n", -6: "µ", -3: "m", 3: "k", 6: "M", 9: "G"}


def every_trace(snapshot: Snapshot) -> list[Trace]:
    tables = snapshot.tables.items()
    return [Trace(name, c) for name, table in tables if name != LOG for c in table.numeric]


def default_traces(snapshot: Snapshot) -> list[Trace]:
    """The known traces, then the first column of every other stream, then the second, and so on."""
    available = every_trace(snapshot)
    known = [trace for trace in _KNOWN if trace in available]
    if known == [COERCIVITY] and FIELD in available:
        known.append(FIELD)
    covered = {trace.stream for trace in known} | ({*_ELSEWHERE} if COERCIVITY in known else set())
    repeats = {trace.column for trace in known}
    ranked = []
    for trace in available:
        table = snapshot.tables[trace.stream]
        rank = table.numeric.index(trace.column)
        # A bench's raw ring readings have a place beside the outputs made from them.
        raw = trace.stream == "ring_state" and bool(unit_of(trace.column))
        aside = trace.stream in ("pulses", "pauses", "frames") or table.has_frames
        # Such as a task's mask, written at one instant.
        aside |= bool(known) and _timeless(table)
        counts = trace.column in table.whole and rank > 0
        if (raw or trace.stream not in covered) and not (
            aside or counts or trace.column in repeats
        ):
            ranked.append((rank, trace))
    others = [trace for _, trace in sorted(ranked, key=lambda pair: pair[0])]
    chosen = set(others[: max(2, _DEFAULT_STRIPS - len(known))])
    found = known + [trace for trace in available if trace in chosen]
    return found[:MOST_STRIPS] or available[:1]


def _timeless(table: Table) -> bool:
    time_s = table.by_time["time_s"]
    return not len(time_s) or bool(time_s[0] == time_s[-1])


def title_of(column: str, largest: float = 1.0) -> tuple[str, float]:
    """An axis's title, and the factor that brings values to its unit: nA, not 1e-9 A."""
    text, unit = _NAMES.get(column) or label_of(column), unit_of(column)
    text = text[:1].upper() + text[1:]
    if unit in ("A", "V", "ohm", "Hz") and largest > 0 and not 0.1 <= largest < 1e4:
        power = 3 * math.floor(math.log10(largest) / 3)
        if power in _PREFIXES:
            return text.replace(f"({unit})", f"({_PREFIXES[power]}{unit})"), 10.0**-power
    return text, 1.0


def quantity_text(value: float, unit: str) -> str:
    if not math.isfinite(value):
        return "–"
    power = 3 * math.floor(math.log10(abs(value)) / 3) if value else 0
    if power not in _PREFIXES:
        return f"{value:.3g} {unit}"
    return f"{value / 10.0**power:.4g} {_PREFIXES[power]}{unit}"
