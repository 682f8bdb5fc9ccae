"""Classify or predict your own sequences, from a CSV, with the magneto-ionic device."""

from collections.abc import Mapping

import numpy as np

from labrc.bench.capabilities import Camera, Readout, SweptField, Timeline, VoltageSource
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc_protocols.tasks import figures
from labrc_protocols.tasks.ions import GateDrive, GateReservoir
from labrc_protocols.tasks.tables import OwnSequences, learn_sequences


class MiSequences(OwnSequences, GateDrive):
    pass


@protocol(figure=figures.task)
def mi_sequences(
    p: MiSequences,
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
    return learn_sequences(ions, p, rng) | ions.conditions()
