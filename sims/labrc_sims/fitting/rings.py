"""RingSim's four parameters, fitted to the state that the array settles to in each field."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from labrc.analysis.quantities import find_quantity, in_unit, require, stated_unit
from labrc.analysis.tables import Table
from labrc.arrays import Floats
from labrc.bench.capabilities import Rotation
from labrc.errors import InputError
from labrc.recipes.parameters import Parameters, validate
from labrc.store.run import Run
from labrc.twin.study import Curve, Hypothesis, Source, Study, Unknown, Values
from labrc_sims.fitting.pinning import Pinning
from labrc_sims.rings.model import RingSim

KIND = "ringsim"
MOST_TURNS = 100_000

_FIELD = r"(rotating|applied|drive)?(field|amplitude)(amplitude)?|([µμu]0|mu0)?[hb](rot|drive)?"
_OUTPUTS = {
    "my": r"(my?|magneti[sz]ation)(/m(s|sat))?",
    "dwp": r"dwp|(domain)?wallpopulation",
}
_WIDTHS = {"h0_mt": 0.7, "h0_spread_mt": 0.7, "e0_ev": 0.3, "alpha": 0.3}
_HIGHEST = {"h0_mt": 9000.0, "h0_spread_mt": 9000.0, "e0_ev": 900.0, "alpha": 9.0}
# Each prediction averages about this many rings, which has half the noise of 25 × 25.
_RINGS, _LONGEST_SIDE, _REPLICAS = 2500, 50, 20
# No run has such a seed, so a simulated array never shares its disorder with the fit's.
_FIRST_SEED = 2**63


class Measurement(Parameters):
    """How a table's curve was measured. A run says so itself."""

    turns: int = Field(default=50, ge=1, le=MOST_TURNS)
    """Turns at each field, after saturation along +y."""
    frequency_hz: float = Field(default=5.0, gt=0, le=1e9)
    """Turns of the field per second."""


@dataclass(frozen=True)
class _Equilibrium:
    path: Path
    field_mt: Floats
    outputs: dict[str, Floats]
    measurement: Measurement
    notes: Sequence[str] = ()


def is_ring_data(source: Source) -> bool:
    if isinstance(source, Run):
        return "ring_state" in source
    return source.has_header and any(find_quantity(source, words) for words in _OUTPUTS.values())


def study(
    sources: Sequence[Source], start: RingSim, held: Collection[str], settings: Mapping[str, Any]
) -> Study:
    measurement = validate(Measurement, settings, "fit")
    data = [_of_run(s) if isinstance(s, Run) else _of_table(s, measurement) for s in sources]
    if (turns := sum(len(d.field_mt) * d.measurement.turns for d in data)) > MOST_TURNS:
        raise InputError(f"a fit takes {MOST_TURNS:,} turns in all at most, not {turns:,}")
    curves, places = [], []
    for number, one in enumerate(data):
        order = np.argsort(one.field_mt, kind="stable")
        for name, values in one.outputs.items():
            if len(rows := order[np.isfinite(values[order])]):
                curves.append(
                    Curve(one.path.name, "field_mt", one.field_mt[rows], name, values[rows])
                )
                places.append((number, name, rows))
    fields_mt = np.unique(np.concatenate([[], *(curve.x for curve in curves)]))
    if len(fields_mt) < 3 or min(curve.y.min() for curve in curves) > 0.9:
        raise InputError(
            "a fit needs three fields or more, and some at which My or DWP dips below 0.9:"
            " elsewhere the curve is the same for any array"
        )

    @lru_cache(maxsize=32)
    def simulate(model: RingSim) -> Floats:
        """The mean of several arrays. Their seeds never change, so nearby models differ little."""
        count = min(math.ceil(_RINGS / (model.rows * model.columns)), _REPLICAS)
        return np.asarray(replicas(model, count).mean(axis=0))

    def replicas(model: RingSim, count: int) -> Floats:
        settled = [_settle(model, one.field_mt, one.measurement, count) for one in data]
        return np.hstack([settled[number][name][:, rows] for number, name, rows in places])

    def changed(values: Values) -> RingSim:
        return start.model_copy(update=values)

    splits = np.cumsum([len(curve.y) for curve in curves])[:-1]
    pinning = Pinning(start, data[0].measurement.frequency_hz)
    scale = _field_scale(start, curves, data[0].measurement)
    lowest = {"h0_mt": 0.011, "e0_ev": min(1.1 * pinning.thermal_ev, 0.99 * start.e0_ev)}
    return Study(
        KIND,
        curves,
        [
            Unknown(name, value, width, low=lowest.get(name, 0.0), high=max(_HIGHEST[name], value))
            for name, width in _WIDTHS.items()
            if name not in held and (value := getattr(start, name)) > 0
        ],
        [
            Hypothesis(
                lambda values: np.split(simulate(changed(values)), splits),
                slopes=lambda values: pinning.slopes(changed(values), simulate),
                replicas=lambda values: replicas(changed(values), _REPLICAS),
            )
        ],
        f"{len(fields_mt)} rotating fields from {fields_mt[0]:g} to {fields_mt[-1]:g} mT",
        guesses=[pinning.stretched(start, scale, "h0_mt" in held)],
        combinations=lambda values: pinning.traits(changed(values))._asdict(),
        notes=[note for one in data for note in one.notes],
    )


def _settle(
    model: RingSim, field_mt: Floats, measurement: Measurement, count: int
) -> dict[str, Floats]:
    """Each output, by array and field."""
    sides = {side: min(getattr(model, side), _LONGEST_SIDE) for side in ("rows", "columns")}
    model = model.model_copy(update=sides)
    rotation = Rotation(
        field_mt,
        resets=np.arange(len(field_mt)),
        quarter_turns=4 * measurement.turns,
        frequency_hz=measurement.frequency_hz,
        saturation_mt=model.saturating_mt,
    )
    arrays = [model.create(_FIRST_SEED + number).rotate(rotation) for number in range(count)]
    return {name: np.array([array[name] for array in arrays]) for name in _OUTPUTS}


def _field_scale(start: RingSim, curves: Sequence[Curve], measurement: Measurement) -> float:
    """How far to stretch the field so that the dips overlap. If they do not, no slope leads on."""
    field_mt = start.h0_mt * np.geomspace(0.02, 1.0, 48)
    settled = _settle(start, field_mt, measurement, 1)

    def misfit(scale: float) -> float:
        return sum(
            float(np.sum((np.interp(c.x / scale, field_mt, settled[c.y_name][0]) - c.y) ** 2))
            for c in curves
        )

    return float(min(np.geomspace(1 / 30, 30, 341), key=misfit))


def _of_run(run: Run) -> _Equilibrium:
    states, parameters = run["ring_state"], run.parameters
    if "turn" not in states or not {"turns", "frequency_hz"} <= parameters.keys():
        raise InputError(f"{run.file} is no equilibrium curve: fit a run of ring-equilibrium")
    if not (names := [name for name in _OUTPUTS if name in states]):
        raise InputError(f"{run.file} has only raw readings: its rig must map them to my or dwp")
    stated = {key: parameters[key] for key in Measurement.model_fields}
    last = states["turn"] == parameters["turns"]
    outputs = {name: states[name][last].astype(float) for name in names}
    measurement = validate(Measurement, stated, str(run.file))
    return _Equilibrium(run.file, states["amplitude_mt"][last].astype(float), outputs, measurement)


def _of_table(table: Table, measurement: Measurement) -> _Equilibrium:
    if (field := find_quantity(table, _FIELD)) is None:
        raise InputError(f"{table.path} needs a column field_mt beside my or dwp.")
    field_mt = in_unit(field, "mT")
    require(field, (field_mt >= 0) & (field_mt <= 1e4), "must be from 0 to 10,000 mT")
    rows = np.ones(len(table), bool)
    # An exported run lists every turn.
    if turn := table.find("turn"):
        require(turn, (turn.values >= 1) & (turn.values <= MOST_TURNS), "must count from 1")
        rows = turn.values == turn.values.max()
        measurement = measurement.model_copy(update={"turns": int(turn.values.max())})
    outputs = {}
    for name, words in _OUTPUTS.items():
        if column := find_quantity(table, words):
            values = column.values / (100 if stated_unit(column) == "%" else 1)
            require(column, ~(np.abs(values) > 1.5), "must be divided by its saturated value")
            outputs[name] = values[rows]
    said = (
        f"{table.path.name} was taken to follow {measurement.turns} turns at"
        f" {measurement.frequency_hz:g} Hz. If not, give --set turns=N --set frequency_hz=F."
    )
    notes = [] if measurement.model_fields_set == {"turns", "frequency_hz"} else [said]
    if not stated_unit(field):
        notes.append(f"{table.path.name}: '{field.label}' states no unit, and was read in mT.")
    return _Equilibrium(table.path, field_mt[rows], outputs, measurement, notes)
