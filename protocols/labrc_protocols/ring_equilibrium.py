"""The magnetisation that a ring array settles to, against the strength of a rotating field."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from labrc.arrays import Array
from labrc.bench.capabilities import Camera, Readout, RotatingField, Rotation
from labrc.bench.clock import Clock
from labrc.recipes.parameters import Drives, Parameters
from labrc.recipes.protocol import Recorder, Schedule, protocol

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from labrc.store.run import Run

# The output of Vidamour et al.'s own RingSim for 25 × 25 rings, after 50 turns from saturation.
AUTHORS_FIELDS_MT = (2.0, 3.0, 3.5, 4.0, 4.5, 5.0, 5.5, 6.0, 6.5, 7.0, 7.5, 8.0, 9.0)
AUTHORS_CURVES = {
    "dwp": (1.00, 0.99, 0.97, 0.81, 0.63, 0.53, 0.59, 0.78, 0.93, 0.96, 0.99, 1.00, 1.00),
    "my": (0.96, 0.93, 0.86, 0.59, 0.22, 0.03, 0.06, 0.39, 0.80, 0.91, 0.98, 1.00, 1.00),
}
_LABELS = {"my": "My / saturation", "dwp": "Domain wall population"}


class Equilibrium(Parameters):
    fields_mt: Annotated[tuple[NonNegativeFloat, ...], Drives("rotating_field")] = Field(
        default=AUTHORS_FIELDS_MT, min_length=1, max_length=10_000
    )
    """The amplitudes to measure. The sample is saturated along +y before each."""
    turns: int = Field(default=50, ge=1, le=100_000)
    """Turns at each amplitude. Each is recorded, and the last is the result."""
    frequency_hz: float = Field(default=5.0, gt=0, le=1e9)
    """Turns of the field per second."""
    sense: Literal[1, -1] = 1
    """1 turns anticlockwise, and -1 clockwise."""
    saturation_mt: Annotated[float, Drives("rotating_field")] = Field(default=30.0, gt=0)
    """The field that saturates the sample."""


def _settled(states: Mapping[str, Array], turns: int) -> dict[str, Array]:
    """Each amplitude with the outputs after its last turn."""
    last = states["turn"] == turns
    outputs = [
        name for name in states if name not in ("time_s", "sequence", "turn", "amplitude_mt")
    ]
    return {"field_mt": states["amplitude_mt"][last]} | {
        name: states[name][last] for name in outputs
    }


def _draw(run: "Run", figure: "Figure") -> None:
    settled = _settled(run["ring_state"], run.parameters["turns"])
    fields_mt = settled.pop("field_mt")
    order = np.argsort(fields_mt)
    names = [name for name in _LABELS if name in settled] or list(settled)
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        axes.plot(fields_mt[order], settled[name][order], ".-", label="This run")
        if name in AUTHORS_CURVES:
            label = "Vidamour et al., simulated"
            axes.plot(AUTHORS_FIELDS_MT, AUTHORS_CURVES[name], "ko", mfc="none", label=label)
        axes.set(xlabel="Rotating field (mT)", ylabel=_LABELS.get(name, name))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)


@protocol(figure=_draw)
def ring_equilibrium(
    parameters: Equilibrium,
    rotating_field: RotatingField,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
    camera: Camera | None = None,
    readout: Readout | None = None,
) -> dict[str, object]:
    fields_mt, frequency_hz = parameters.fields_mt, parameters.frequency_hz
    turn = np.arange(1, parameters.turns + 1)
    schedule.expect(len(fields_mt) * (1 + parameters.turns) / frequency_hz)
    for sequence in schedule.each(len(fields_mt), independent=True):
        amplitude_mt = fields_mt[sequence]
        rotation = Rotation(
            np.full(parameters.turns, amplitude_mt),
            resets=np.array([0]),
            quarter_turns=4,
            frequency_hz=frequency_hz,
            sense=parameters.sense,
            saturation_mt=parameters.saturation_mt,
        )
        # The first turn is the reset.
        time_s = clock.now() + (1 + turn) / frequency_hz
        outputs = rotating_field.rotate(rotation)
        where = {"sequence": sequence, "amplitude_mt": amplitude_mt}
        recorder.extend("ring_state", time_s=time_s, **where, turn=turn, **outputs)
        if camera is not None:
            recorder.add_frame("frames", camera.snap(), **where)
        if readout is not None:
            recorder.add("readout", **where, **readout.read())
    settled = _settled(recorder.read("ring_state"), parameters.turns)
    return {name: values.tolist() for name, values in settled.items()}
