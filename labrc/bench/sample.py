"""A sample file: what the sample is, what it can stand, and how to simulate it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from labrc import plugins
from labrc.bench.limits import Limits
from labrc.bench.physics import SampleModel
from labrc.recipes.parameters import Parameters, UserPath, validate
from labrc.recipes.toml_files import read_toml, with_settings


class Sample(Parameters):
    name: str
    notes: str = ""
    polarity: Literal[1, -1] = 1
    """-1 if the gate is wired the other way round, so that the source must send the opposite."""
    limits: Limits = Limits()
    model: dict[str, Any] = Field(default_factory=dict)
    """`kind` names an installed sample model, and the other keys are its parameters."""
    start_from: UserPath | None = None
    """A simulated run whose final state a simulation starts from."""


def load_sample(source: str | Path) -> Sample:
    """Take a sample file, or the name of an installed model. A name brings no limits of its own."""
    path = Path(source)
    if path.suffix or path.is_file():
        return validate(Sample, read_toml(path), str(path), path.parent)
    name = plugins.find("samples", str(source)).name
    return Sample(name=name, model={"kind": name})


def build_model(sample: Sample, default_kind: str, settings: Mapping[str, Any]) -> SampleModel:
    values = with_settings(sample.model, settings)
    model: type[SampleModel] = plugins.load("samples", str(values.pop("kind", default_kind)))
    return validate(model, values, f"the model of sample '{sample.name}'")
