"""A Response, rebuilt from what a run recorded: the same at its end, after a resume, or years on.

`mask` holds the map from inputs to drive, and `inputs` has one row for each step to be played.
The states are in `ring_state`, in the same order, or in `coercivity`, where `pulse` is that row.
"""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from labrc.arrays import Array, Bools, Floats
from labrc.errors import InputError
from labrc.recipes.protocol import Recorder
from labrc.reservoir.interface import Inputs, Response, place_in_sequence
from labrc.reservoir.multiplexing import OUTPUTS, Mask, numbered, stacked
from labrc.reservoir.pulses import pulse_states
from labrc.store.run import Run

RING_OUTPUTS = ("dwp", "mx", "my")
Streams = Callable[[str], Mapping[str, Array]]


def record_plan(recorder: Recorder, mask: Mask, inputs: Inputs) -> None:
    """Record all that is to be played. A resumed run checks that it is still the same."""
    steps = {"sequence": inputs.sequence, **inputs.notes, **numbered("input", inputs.values)}
    for stream, columns in (("mask", mask.columns()), ("inputs", steps)):
        if not len((earlier := recorder.read(stream)).get("time_s", ())):
            recorder.extend(stream, **columns)
        elif not all(_same(earlier.get(name), column) for name, column in columns.items()):
            raise InputError("The data have changed since the run began, so it cannot go on.")


def _same(earlier: Array | None, now: Array) -> bool:
    if earlier is None or earlier.shape != now.shape:
        return False
    if now.dtype.kind == "f":
        return np.allclose(earlier, now, equal_nan=True)
    return np.array_equal(earlier, now)


def output_by_node(readings: Mapping[str, Array], output: str, zones: int) -> Floats:
    """A ring output in the order of the mask's columns: by node, and within that by zone."""
    if zones == 1:
        return readings[output]
    return np.column_stack([readings[f"{output}_zone{zone}"] for zone in range(zones)]).ravel()


def ring_response(read: Streams, turn: int) -> Response:
    """`turn` is the quarter turns for each amplitude, and is negative if they are clockwise."""
    mask, readings, inputs = Mask.from_columns(read("mask")), read("ring_state"), read("inputs")
    outputs = {
        name: _rows(output_by_node(readings, name, mask.zones), len(inputs["sequence"]), mask.width)
        for name in RING_OUTPUTS
        if name in readings
    }
    usable = np.logical_and.reduce([np.isfinite(rows).all(axis=1) for rows in outputs.values()])
    if quarters := turn * (mask.width // mask.zones) % 4:
        outputs |= _turned_back(outputs, quarters * place_in_sequence(inputs["sequence"]))
    return _response(mask, inputs, outputs, usable)


def _rows(values: Floats, steps: int, width: int) -> Floats:
    """With NaN for what an unfinished run never played."""
    if len(values) < steps * width:
        values = np.r_[values, np.full(steps * width - len(values), np.nan)]
    return values.reshape(steps, width)


def _turned_back(outputs: Mapping[str, Floats], quarters: Array) -> dict[str, Floats]:
    """Mx and My as if each input had begun with the field along +y.

    If an input is not a whole number of turns, one weight would otherwise meet both signs.
    """
    turned = outputs.get("mx", 0.0) + 1j * outputs.get("my", 0.0)
    turned = turned * np.array([1, -1j, -1, 1j])[quarters % 4, None]
    parts = {"mx": turned.real, "my": turned.imag}
    return {name: part for name, part in parts.items() if name in outputs}


def gate_response(
    read: Streams, *, gaps: Iterable[int], cut_short: Iterable[int], washout: int
) -> Response:
    mask, inputs, loops = Mask.from_columns(read("mask")), read("inputs"), read("coercivity")
    shape = (len(inputs["sequence"]), mask.width)
    pulses = pulse_states(loops, gaps=gaps, cut_short=cut_short, washout=washout, shape=shape)
    return _response(mask, inputs, {"coercivity_mt": pulses.states}, pulses.usable)


def stored_response(run: Run) -> Response:
    """The response that a task's run scored, or as much of it as was played."""
    parameters = run.parameters
    if "ring_state" in run:
        return ring_response(run.read, parameters["quarter_turns"] * parameters["sense"])
    washout = parameters["washout"]
    return gate_response(run.read, gaps=run.gaps, cut_short=run.cut_short, washout=washout)


def _response(
    mask: Mask, inputs: Mapping[str, Array], outputs: Mapping[str, Floats], usable: Bools
) -> Response:
    values = stacked("input", inputs)
    notes = {name: inputs[name] for name in inputs if not name.startswith("input_")}
    controls = {
        mask.width * count: mask.control(values, notes["sequence"], count)
        for count in sorted({1, len(outputs), OUTPUTS})
    }
    return Response(values, notes, outputs, controls, usable)
