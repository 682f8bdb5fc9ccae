"""Classify or predict your own sequences, from a CSV, with the nanoring array."""

from collections.abc import Mapping

import numpy as np

from labrc.bench.capabilities import RotatingField
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc_protocols.tasks import figures
from labrc_protocols.tasks.rings import RingDrive, RingReservoir
from labrc_protocols.tasks.tables import OwnSequences, learn_sequences


class RingSequences(OwnSequences, RingDrive):
    pass


@protocol(figure=figures.task)
def ring_sequences(
    p: RingSequences,
    rotating_field: RotatingField,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
    rng: np.random.Generator,
    devices: Mapping[str, Description],
) -> dict[str, object]:
    rings = RingReservoir(p, rotating_field, clock, recorder, schedule, rng, devices)
    return learn_sequences(rings, p, rng)
