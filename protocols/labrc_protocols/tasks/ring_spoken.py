"""Recognise spoken digits from a folder of WAVs with the nanoring array."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field, PositiveFloat

from labrc.bench.capabilities import RotatingField
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.recipes.parameters import UserPath
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc.reservoir.classify import Classifying, labelled_inputs, score_classes
from labrc_protocols.tasks import figures
from labrc_protocols.tasks.rings import Amplitude, DigitDrive, RingReservoir
from labrc_protocols.tasks.speech import DigitPlace, read_spoken_digits


class RingSpoken(Classifying, DigitDrive):
    data: UserPath
    """A folder of WAVs, each named by its digit, as in 7_ann_1.wav, or in a folder named so."""
    digit_in: DigitPlace | None = None
    """Needed only if names are ambiguous: folder, word, or 2 for each name's second number."""
    taper: float = Field(default=0.3, ge=0, le=1)
    """The weight of the 13th MFCC, falling evenly from 1 for the first. 1 is the paper's."""
    mean_mt: Amplitude = 6.5
    """The field's mean."""
    std_mt: PositiveFloat | None = 0.6
    """The field's standard deviation."""


@protocol(figure=figures.task)
def ring_spoken(
    p: RingSpoken,
    rotating_field: RotatingField,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
    rng: np.random.Generator,
    devices: Mapping[str, Description],
) -> dict[str, object]:
    rings = RingReservoir(p, rotating_field, clock, recorder, schedule, rng, devices)
    cepstra, labels = read_spoken_digits(p.data, p.digit_in)
    weights = np.linspace(1, p.taper, cepstra[0].shape[1])
    inputs = labelled_inputs([rows * weights for rows in cepstra], labels, rng, alike=True)
    return score_classes(rings.respond(inputs), p)
