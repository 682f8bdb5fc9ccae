"""What the gate did and what coercivities followed, from a run or from a user's table."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from pydantic import Field

from labrc.analysis.quantities import (
    COERCIVITY,
    GATE,
    TIME,
    find_quantity,
    in_unit,
    require,
    stated_unit,
)
from labrc.analysis.tables import Column, Table, read_table
from labrc.arrays import Bools, Floats
from labrc.errors import InputError
from labrc.recipes.parameters import Parameters, UserPath
from labrc.reservoir.measured import paper_class, read_coercivities
from labrc.store.run import Run, Stream
from labrc.twin.study import Source

_HIGHEST_V, _HIGHEST_MT, _LONGEST_S = 1000.0, 100_000.0, 1e9
_COMPLIANCE_READINGS = 5
_STEPS_PER_SINE = 200


class Measurement(Parameters):
    """What a table of coercivities may leave unsaid."""

    gate_file: UserPath | None = None
    """A table of the gate's own times and voltages, on the same clock as the coercivities."""
    reverse_gate: bool = False
    """The gate was wired the other way round, and the data do not allow for that."""
    used: bool | None = None
    """Whether earlier gating had left the sample off its rest. By default the data decide."""
    period_s: float | None = Field(default=None, gt=0, le=864_000)
    """The length of a pulse, for a table that has pulses and no times."""
    amplitude_v: float | None = Field(default=None, ge=-_HIGHEST_V, le=_HIGHEST_V)
    """The peak of a pulse, for a table that has labels (sine or square) and no voltages."""
    nodes: int | None = Field(default=None, ge=1, le=1000)
    """The loops in a pulse, for a table that does not number them."""


@dataclass(frozen=True)
class History:
    path: Path
    time_s: Floats
    coercivity_mt: Floats
    gate_time_s: Floats
    gate_v: Floats
    """Each holds until the next. The sign is the sample's, whatever the wiring."""
    slack_s: Floats | None = None
    """How long before its time each level may have begun, if the gate was only noted per loop."""
    sampled: bool = False
    """Whether the gate may also have moved smoothly from each level to the next."""
    notes: list[str] = field(default_factory=list)


def read_history(source: Source, measurement: Measurement) -> History:
    history = _of_run(source) if isinstance(source, Run) else _of_table(source, measurement)
    good = np.isfinite(history.coercivity_mt)
    if not good.any():
        raise InputError(f"{history.path} holds no coercivity that can be fitted")
    time_s, coercivity_mt = history.time_s[good], history.coercivity_mt[good]
    for values, name, low, high in (
        (coercivity_mt, "coercivity in mT", 0, _HIGHEST_MT),
        (history.gate_v, "gate voltage", -_HIGHEST_V, _HIGHEST_V),
        (time_s - time_s[0], "time in seconds since the first loop", 0, _LONGEST_S),
    ):
        if len(wrong := values[~((low <= values) & (values <= high))]):
            raise InputError(
                f"{history.path}: a {name} must be from {low:g} to {high:g}, not {wrong[0]:g}"
            )
    origin_s = np.r_[history.gate_time_s[:1], time_s[0]].min()
    return replace(
        history,
        time_s=time_s - origin_s,
        coercivity_mt=coercivity_mt,
        gate_time_s=history.gate_time_s - origin_s,
        gate_v=-history.gate_v if measurement.reverse_gate else history.gate_v,
    )


def _of_run(run: Run) -> History:
    """A run records the gate as the sample has it, so its polarity is already allowed for."""
    if "coercivity" not in run or "coercivity_mt" not in (loops := run["coercivity"]):
        raise InputError(
            f"{run.file} has neither coercivities nor an equilibrium curve, but only:"
            f" {', '.join(run.streams) or 'its log'}"
        )
    order = np.argsort(loops["time_s"], kind="stable")
    time_s, coercivity_mt = loops["time_s"][order], loops["coercivity_mt"][order].astype(float)
    notes = []
    if flagged := int(np.isnan(coercivity_mt).sum()):
        notes.append(f"{run.file.name}: flagged loops that were left out: {flagged}.")
    if "gate" not in run or "gate_v" not in (gate := run["gate"]):
        volts = np.nan_to_num(loops["gate_v"][order]) if "gate_v" in loops else 0 * time_s
        if not volts.any() and run.meta.get("peaks", {}).get("gate_v"):
            raise InputError(f"{run.file} drove the gate, but has no column gate_v that says how")
        return _noted_per_loop(run.file, time_s, coercivity_mt, volts, notes)

    if (limited_s := _first_compliance_s(gate)) < time_s[-1]:
        coercivity_mt[time_s >= limited_s] = np.nan
        notes.append(
            f"{run.file.name}: the gate was in compliance at {limited_s:.0f} s, so its voltage is"
            " not known. The loops from then on were left out."
        )
        if np.isnan(coercivity_mt).all():
            raise InputError(notes[-1])
    gate_time_s, gate_v = _in_order(gate["time_s"], gate["gate_v"].astype(float))
    if "pauses" in run:
        gate_time_s, gate_v = _with_pauses(gate_time_s, gate_v, run["pauses"])
    return History(run.file, time_s, coercivity_mt, gate_time_s, gate_v, notes=notes)


def _first_compliance_s(gate: Stream) -> float:
    """A reading or two in compliance only mark an edge, as the gate's capacitance charges."""
    if "compliance" not in gate or "current_a" not in gate:
        return np.inf
    limited = gate["compliance"].astype(bool)
    read = limited | ~np.isnan(gate["current_a"])
    totals = np.r_[0, limited[read].cumsum()]
    lasting = totals[_COMPLIANCE_READINGS:] - totals[:-_COMPLIANCE_READINGS] == _COMPLIANCE_READINGS
    return float(gate["time_s"][read][lasting.argmax()]) if lasting.any() else np.inf


def _with_pauses(time_s: Floats, volts: Floats, pauses: Stream) -> tuple[Floats, Floats]:
    """A floating gate is at 0 V, as the model has it. Only an interruption restores no level."""
    began_s, state = pauses["time_s"], pauses["gate"]
    off, dropped = state == "off", (state == "ground") | (state == "float")
    time_s, volts = _in_order(np.r_[time_s, began_s[off]], np.r_[volts, np.zeros(off.sum())])
    began_s, ended_s = began_s[dropped], (began_s + pauses["length_s"])[dropped]
    held_v = np.r_[0.0, volts][time_s.searchsorted(began_s, "right")]
    # A level that is set as the pause ends must come after the one that is restored.
    ended_s = np.maximum(ended_s - 1e-6, began_s)
    return _in_order(np.r_[time_s, began_s, ended_s], np.r_[volts, 0 * held_v, held_v])


def _in_order(time_s: Floats, volts: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(time_s, kind="stable")
    return time_s[order], volts[order]


def _of_table(table: Table, measurement: Measurement) -> History:
    time, coercivity = find_quantity(table, TIME), find_quantity(table, COERCIVITY)
    gate = find_quantity(table, GATE)
    if coercivity is None or time is None or not (gate or measurement.gate_file):
        return _of_pulses(table, measurement)
    time_s, coercivity_mt = _times_s(time), in_unit(coercivity, "mT")
    notes = [
        f"{table.path.name}: '{column.label}' states no unit, and was read in {unit}."
        for column, unit in ((time, "seconds"), (coercivity, "mT"))
        if not stated_unit(column)
    ]
    if flags := table.find("flags"):
        coercivity_mt[[text not in ("", "0") for text in flags.text]] = np.nan
    rows = _chronological(time, time_s)
    if measurement.gate_file:
        return History(
            table.path, time_s[rows], coercivity_mt[rows], *_gate_log(measurement), notes=notes
        )
    assert gate
    return _noted_per_loop(
        table.path, time_s[rows], coercivity_mt[rows], _levels_v(gate)[rows], notes
    )


def _noted_per_loop(
    path: Path, time_s: Floats, coercivity_mt: Floats, gate_v: Floats, notes: list[str]
) -> History:
    given = ~np.isnan(gate_v)
    gaps_s = np.diff(time_s)
    slack_s = np.r_[gaps_s[:1] if len(gaps_s) else 0.0, gaps_s][given]
    return History(path, time_s, coercivity_mt, time_s[given], gate_v[given], slack_s, True, notes)


def _gate_log(measurement: Measurement) -> tuple[Floats, Floats]:
    assert measurement.gate_file
    table = read_table(measurement.gate_file)
    time, gate = find_quantity(table, TIME), find_quantity(table, GATE)
    if time is None or gate is None:
        raise InputError(f"{table.path} needs the columns time_s and gate_v.")
    time_s, gate_v = _times_s(time), _levels_v(gate)
    rows = _chronological(time, time_s)
    given: Bools = ~np.isnan(gate_v[rows])
    return time_s[rows][given], gate_v[rows][given]


def _times_s(column: Column) -> Floats:
    if not column.is_numeric:
        raise InputError(
            f"{column.path}: {column.label!r} must be the time elapsed, as a number. Head it"
            " time_s, time_min or time_h."
        )
    time_s = in_unit(column, "s")
    require(column, np.isfinite(time_s), "needs a number")
    return time_s


def _levels_v(column: Column) -> Floats:
    """An empty cell leaves the gate as it was."""
    volts = in_unit(column, "V")
    require(column, ~np.isinf(volts), "needs a number")
    if np.isnan(volts).all():
        raise InputError(f"{column.path}: {column.label!r} is empty.")
    return volts


def _chronological(column: Column, time_s: Floats) -> slice:
    """The rows from first to last. A table may list the latest first."""
    sense = -1 if (np.diff(time_s) <= 0).all() and time_s[0] > time_s[-1] else 1
    need = "goes back. Sort the rows by time, and give each measurement a file of its own"
    require(column, np.r_[True, sense * np.diff(time_s) >= 0], need)
    return slice(None, None, sense)


def _of_pulses(table: Table, measurement: Measurement) -> History:
    """The layouts that `labrc train` reads. The pulses follow each other without a break."""
    path, period_s, amplitude_v = table.path, measurement.period_s, measurement.amplitude_v
    if period_s is None:
        raise InputError(
            f"{path} has {table.listing(list(table.columns[:12]))}. A fit needs the columns time_s,"
            " gate_v and coercivity_mt; or field_mt and my or dwp; or, for a table of pulses,"
            " their length, as in --set period_s=2160."
        )
    if measurement.gate_file:
        raise InputError(f"{path} needs a column time_s, to be matched with gate_file")
    columns, classes = read_coercivities(path, measurement.nodes)
    pulse, nodes = columns["pulse"], int(columns["node"].max()) + 1
    if len(np.unique(pulse)) <= pulse.max():
        raise InputError(f"{path}: a pulse is missing, so what the gate did then is not known")
    time_s = period_s * (pulse + columns["node"] / nodes)
    order = np.argsort(time_s)
    time_s, coercivity_mt = time_s[order], columns["coercivity_mt"][order]
    if amplitude_v is None and "gate_v" in columns:
        return _noted_per_loop(path, time_s, coercivity_mt, columns["gate_v"][order], [])
    classes = [paper_class(name) for name in classes]
    if not classes or not {"0", "1"}.issuperset(classes):
        raise InputError(f"{path} needs a column gate_v, or labels: sine or 1, and square or 0")
    if amplitude_v is None:
        raise InputError(f"{path} has no voltages: give the peak, as in --set amplitude_v=8")
    is_sine = np.zeros(pulse.max() + 1, bool)
    is_sine[pulse] = np.array(classes)[columns["label"]] == "1"
    sine = np.sin(2 * np.pi * (np.arange(_STEPS_PER_SINE) + 0.5) / _STEPS_PER_SINE)
    gate_v = amplitude_v * np.where(is_sine[:, None], sine, np.sign(sine)).ravel()
    gate_time_s = period_s / _STEPS_PER_SINE * np.arange(len(gate_v), dtype=float)
    slack_s = np.full(len(gate_v), period_s / nodes)
    return History(path, time_s, coercivity_mt, gate_time_s, gate_v, slack_s)
