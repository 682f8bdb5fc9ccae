"""A sample mounted on a rig, with the limits that follow from the two."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from labrc import plugins
from labrc.bench.devices import Description
from labrc.bench.limits import LIMIT_OF_ROLE, Limits
from labrc.bench.physics import SampleModel
from labrc.bench.rig import Rig
from labrc.bench.rig_file import load_rig_file, sample_in_rig_file
from labrc.bench.sample import Sample, build_model, load_sample
from labrc.errors import InputError
from labrc.recipes.parameters import validate

RigSource = str | Path | Rig
SampleSource = str | Path | Sample | Mapping[str, Any] | None


@dataclass(frozen=True)
class Setup:
    rig: Rig
    sample: Sample
    model: SampleModel
    """What stands in for the sample in a simulation or a dry run."""
    limits: Limits
    descriptions: Mapping[str, Description]

    def bound(self, role: str) -> tuple[float, str]:
        """The largest magnitude that `role` may be given, and where that limit comes from."""
        key = LIMIT_OF_ROLE[role]
        stated: float | None = getattr(self.limits, key)
        if stated is None:
            return -1.0, f"sample '{self.sample.name}' states no {key} under [limits]"
        if (maximum := self.descriptions[role].maximum) < stated:
            return maximum, f"the most that the {role} of rig '{self.rig.name}' can give"
        if stated == getattr(self.rig.limits, key):
            return stated, f"{key} of rig '{self.rig.name}'"
        return stated, f"{key} of sample '{self.sample.name}'"

    def simulated(self) -> "Setup":
        """The same limits and timing, with simulated devices behind them."""
        if self.rig.kind == "simulated":
            return self
        rig: Rig = plugins.load("rigs", "sim")(self.model, self.descriptions)
        return replace(self, rig=replace(rig, name=self.rig.name, limits=self.rig.limits))


def is_rig_file(rig: str | Path) -> bool:
    return str(rig) not in plugins.installed("rigs") and (
        bool(Path(rig).suffix) or Path(rig).is_file()
    )


def mount(
    rig: RigSource = "sim",
    sample: SampleSource = None,
    default_model: str = "magneto-ionic",
    model_settings: Mapping[str, Any] | None = None,
) -> Setup:
    """Resolve names and files. Opens no instrument."""
    if isinstance(sample, str | Path):
        sample = load_sample(sample)
    elif isinstance(sample, Mapping):
        sample = validate(Sample, sample, "the sample")
    if not isinstance(rig, Rig) and is_rig_file(rig):
        sample = sample or sample_in_rig_file(Path(rig))
        rig = load_rig_file(Path(rig))
    sample = sample or load_sample(default_model)
    model = build_model(sample, default_model, model_settings or {})
    bound: Rig = rig if isinstance(rig, Rig) else plugins.load("rigs", str(rig))(model)
    stated = sample.limits.model_dump(exclude_none=True)
    if bound.kind != "hardware":
        stated = model.limits.model_dump(exclude_none=True) | stated
    elif missing := [key for key in _needed(bound, stated) if key not in stated]:
        raise InputError(
            f"rig '{bound.name}' is hardware, and needs the sample's limits: name a sample file"
            f" with {' and '.join(missing)} under [limits], by --sample or in the rig file"
        )
    limits = Limits(**stated).tightened_by(bound.limits)
    return Setup(bound, sample, model, limits, bound.describe(limits))


def _needed(rig: Rig, stated: Mapping[str, float]) -> list[str]:
    """A gate cannot even be set up without its limits. A field can stand idle without one."""
    if "gate" in rig.drivers:
        return ["gate_v", "gate_current_a"]
    return [] if stated else [LIMIT_OF_ROLE[role] for role in rig.drivers if role in LIMIT_OF_ROLE]
