"""Predict the NARMA-10 series with the nanoring array."""

from collections.abc import Mapping

import numpy as np

from labrc.bench.capabilities import RotatingField
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc.reservoir.series import Narma, narma_inputs, score_series
from labrc_protocols.tasks import figures
from labrc_protocols.tasks.rings import RingDrive, RingReservoir


class RingNarma(Narma, RingDrive):
    pass


@protocol(figure=figures.task)
def ring_narma(
    p: RingNarma,
    rotating_field: RotatingField,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
    rng: np.random.Generator,
    devices: Mapping[str, Description],
) -> dict[str, object]:
    rings = RingReservoir(p, rotating_field, clock, recorder, schedule, rng, devices)
    return score_series(rings.respond(narma_inputs(p, rng)))
