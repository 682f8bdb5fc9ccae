"""What the set-up view and its session say to each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from labrc.analysis.loop import LoopResult
from labrc.arrays import Floats, Pixels
from labrc.bench.devices import Description

STOP = "stop"


@dataclass(frozen=True)
class Task:
    name: str
    arguments: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Connected:
    kind: str
    where: str
    limits: Mapping[str, float]
    """By role. Below zero if the role cannot be driven."""
    camera: Description | None


@dataclass(frozen=True)
class Sight:
    """NaN stands for an output that is off."""

    gate_v: float
    current_a: float
    field_mt: float
    frame: Pixels | None


@dataclass(frozen=True)
class Exposure:
    exposure_s: float


@dataclass(frozen=True)
class Leakage:
    gate_v: Floats
    current_a: Floats


@dataclass(frozen=True)
class LoopPoints:
    field_mt: Floats
    signal: Floats
    result: LoopResult | None


@dataclass(frozen=True)
class Done:
    message: str
    refused: bool = False


@dataclass(frozen=True)
class Closed:
    outputs: Mapping[str, str]
    reason: str
    """Empty if it was asked to end."""
