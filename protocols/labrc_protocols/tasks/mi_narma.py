"""Predict the NARMA-10 series with the magneto-ionic device."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from labrc.bench.capabilities import Camera, Readout, SweptField, Timeline, VoltageSource
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc.reservoir.series import FEWEST_STEPS, Narma, narma_inputs, score_series
from labrc_protocols.tasks import figures
from labrc_protocols.tasks.ions import GateDrive, GateReservoir


class MiNarma(Narma, GateDrive):
    """Sized for a few days, since every node takes a loop."""

    steps: int = Field(default=150, ge=FEWEST_STEPS, le=100_000)
    """Inputs that are scored: the first 80 % for training and the rest for testing."""
    settle_steps: int = Field(default=10, ge=0, le=10_000)
    """Inputs played first and not scored, so that the starting state is forgotten."""


@protocol(figure=figures.task)
def mi_narma(
    p: MiNarma,
    gate: VoltageSource,
    field: SweptField,
    timeline: Timeline,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
    rng: np.random.Generator,
    devices: Mapping[str, Description],
    camera: Camera | None = None,
    readout: Readout | None = None,
) -> dict[str, object]:
    ions = GateReservoir(p, timeline, clock, recorder, schedule, rng, devices, camera)
    return score_series(ions.respond(narma_inputs(p, rng))) | ions.conditions()
