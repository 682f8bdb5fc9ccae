"""Kernel rank, generalisation rank and memory capacity of the magneto-ionic device."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from labrc.bench.capabilities import Camera, Readout, SweptField, Timeline, VoltageSource
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc.reservoir.metrics import SHARED_STEPS, Metrics, metric_inputs, score_metrics
from labrc.reservoir.series import FEWEST_STEPS
from labrc_protocols.tasks import figures
from labrc_protocols.tasks.ions import GateDrive, GateReservoir


class MiMetrics(Metrics, GateDrive):
    """Sized for a few days, since every node takes a loop."""

    rank_sequences: int = Field(default=8, ge=0, le=2000)
    """Sequences for each of KR and GR. With 0, only MC is measured."""
    rank_steps: int = Field(default=4, gt=SHARED_STEPS, le=100)
    """Inputs in each of those sequences."""
    memory_steps: int = Field(default=80, ge=FEWEST_STEPS, le=20_000)
    """Inputs for MC: the first half for training and the rest for testing."""
    settle_steps: int = Field(default=8, ge=0, le=10_000)
    """Inputs played before those and not scored. There are never fewer than there are nodes."""


@protocol(figure=figures.task)
def mi_metrics(
    p: MiMetrics,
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
    return score_metrics(ions.respond(metric_inputs(p, ions.nodes, rng)), p) | ions.conditions()
