"""Which model the data call for. `study` is the tool behind `labrc fit`."""

from collections.abc import Mapping, Sequence
from typing import Any

from labrc.bench.sample import Sample, build_model
from labrc.errors import InputError
from labrc.twin.study import Source, Study
from labrc_sims.fitting import magneto_ionic, rings
from labrc_sims.magneto_ionic.model import MagnetoIonic
from labrc_sims.rings.model import RingSim


def study(
    sources: Sequence[Source], sample: Sample, held: Mapping[str, Any], settings: Mapping[str, Any]
) -> Study:
    """The fit starts from `sample`, and leaves the parameters in `held` at those values."""
    ringed = set(map(rings.is_ring_data, sources))
    if len(ringed) > 1:
        raise InputError("some of these files hold ring data and some do not: fit them apart")
    kind = rings.KIND if ringed.pop() else magneto_ionic.KIND
    model = build_model(sample, kind, held)
    if unprefixed := [key for key in settings if key in type(model).model_fields]:
        raise InputError(f"to hold the model's {unprefixed[0]}, write sample.{unprefixed[0]}")
    if kind == rings.KIND and isinstance(model, RingSim):
        return rings.study(sources, model, held.keys(), settings)
    if kind == magneto_ionic.KIND and isinstance(model, MagnetoIonic):
        return magneto_ionic.study(sources, model, held.keys(), settings)
    raise InputError(f"these data call for the {kind} model, which '{sample.name}' does not have")
