"""Kernel rank, generalisation rank and memory capacity of the nanoring array."""

from collections.abc import Mapping

import numpy as np

from labrc.bench.capabilities import RotatingField
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc.reservoir.metrics import Metrics, metric_inputs, score_metrics
from labrc_protocols.tasks import figures
from labrc_protocols.tasks.rings import RingDrive, RingReservoir


class RingMetrics(Metrics, RingDrive):
    pass


@protocol(figure=figures.task)
def ring_metrics(
    p: RingMetrics,
    rotating_field: RotatingField,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
    rng: np.random.Generator,
    devices: Mapping[str, Description],
) -> dict[str, object]:
    rings = RingReservoir(p, rotating_field, clock, recorder, schedule, rng, devices)
    return score_metrics(rings.respond(metric_inputs(p, rings.nodes, rng)), p)
