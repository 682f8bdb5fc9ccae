"""A job is a recipe on a setup, checked as far as that can be done without playing it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from labrc.arrays import Array
from labrc.bench.devices import ROLES
from labrc.bench.guard import check_levels
from labrc.bench.rig import Rig
from labrc.bench.sample import Sample
from labrc.bench.setup import RigSource, SampleSource, Setup, mount
from labrc.errors import InputError
from labrc.recipes.parameters import Drives
from labrc.recipes.protocol import Recorder, Schedule
from labrc.recipes.recipe import Recipe, RecipeSource, load_recipe
from labrc.running.bench import Bench
from labrc.store.sample_state import stored_state

_MODEL_PREFIX = "sample."


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    setup: Setup
    seed: int
    request: Mapping[str, Any]
    """The rig, sample and model settings as they were named, so that a resume can find them."""

    @property
    def longest_s(self) -> float | None:
        """The declared longest duration of an adaptive protocol."""
        key = self.recipe.procedure.traits.longest
        return None if key is None else float(getattr(self.recipe.parameters, key))

    def start_state(self) -> Mapping[str, Array] | None:
        earlier = self.setup.sample.start_from
        return stored_state(earlier, type(self.setup.model).__name__) if earlier else None

    def play(self, bench: Bench, recorder: Recorder, schedule: Schedule) -> Mapping[str, object]:
        """Call the protocol, with whatever its signature asks for."""
        offered = vars(bench.guards) | {
            "timeline": bench.timeline,
            "clock": bench.clock,
            "recorder": recorder,
            "schedule": schedule,
            "rng": np.random.default_rng(self.seed),
            "devices": bench.setup.descriptions,
        }
        if self.longest_s is not None:
            bench.clock.longest_s = self.longest_s
        procedure = self.recipe.procedure
        # A copy, so that a dry run cannot change a list that the real run will play.
        results = procedure.function(
            self.recipe.parameters.model_copy(deep=True),
            **{name: offered[name] for name in procedure.needs},
        )
        if not isinstance(results, Mapping | None):
            raise InputError(f"{self.recipe.name} must return a dict of results, or None")
        return results or {}


def prepare(
    recipe: RecipeSource,
    *,
    rig: RigSource = "sim",
    sample: SampleSource = None,
    set: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Job:
    """Read and check everything. Opens no instrument. Keys `sample.KEY` change the model."""
    if not 0 <= seed < 2**63:
        raise InputError(f"the seed must be a whole number from 0 to 2**63 - 1, not {seed}")
    settings = dict(set or {})
    of_model = {key: settings.pop(key) for key in list(settings) if key.startswith(_MODEL_PREFIX)}
    loaded = load_recipe(recipe, settings)
    model_settings = {key.removeprefix(_MODEL_PREFIX): value for key, value in of_model.items()}
    setup = mount(rig, sample, loaded.procedure.default_sample, model_settings)
    for role, required in loaded.procedure.needs.items():
        if required and role in ROLES and role not in setup.descriptions:
            raise InputError(
                f"{loaded.name} needs a {role}, and rig '{setup.rig.name}' with sample"
                f" '{setup.sample.name}' has only: {', '.join(setup.descriptions)}"
            )
    _check_marked(loaded.parameters, setup, "")
    return Job(loaded, setup, seed, {"rig": _named(rig), "sample": _named(sample), "set": of_model})


def _check_marked(parameters: BaseModel, setup: Setup, prefix: str) -> None:
    for name, field in type(parameters).model_fields.items():
        value = getattr(parameters, name)
        if isinstance(value, BaseModel):
            _check_marked(value, setup, f"{prefix}{name}.")
        for mark in field.metadata:
            if isinstance(mark, Drives) and value is not None and mark.role in setup.descriptions:
                check_levels(setup, mark.role, prefix + name, value)


def _named(source: RigSource | SampleSource) -> object:
    """A name or a path to read again, or the whole of a sample that has no file."""
    if isinstance(source, Sample):
        return source.model_dump(mode="json")
    if isinstance(source, str | Path):
        return str(Path(source).resolve()) if Path(source).is_file() else str(source)
    return None if isinstance(source, Rig) else source
