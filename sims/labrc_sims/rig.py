"""Simulated devices on a sample model, with a virtual clock."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from pydantic import InstanceOf

from labrc.bench.devices import ROLES, Description, Device
from labrc.bench.limits import Limits
from labrc.bench.physics import GatedPhysics, RotatedPhysics, SampleModel
from labrc.bench.rig import Driver, Rig, Wiring
from labrc.errors import InputError
from labrc_sims.devices import (
    EXPOSURE_S,
    SimulatedCamera,
    SimulatedField,
    SimulatedGate,
    SimulatedReadout,
    SimulatedRotatingField,
)
from labrc_sims.player import SimulatedPlayer

_CAMERA = Description(read_s=0.005, exposure_s=EXPOSURE_S, shape=(96, 96), full_scale=4095)
_GATED = {
    "gate": Description(
        maximum=200, slew_per_s=20, write_s=0.001, settle_s=0.001, read_s=0.005, shortest_s=0.001
    ),
    "field": Description(maximum=200, slew_per_s=100, write_s=0.002, settle_s=0.01, read_s=0.002),
    "camera": _CAMERA,
    "readout": Description(read_s=0.005, outputs=("hall_v",)),
}
_RING_COUNTS = (
    "onions",
    "three_quarters",
    "vortices",
    "vortices_anticlockwise",
    "vortices_clockwise",
)
_ROTATED = {
    "rotating_field": Description(maximum=200, outputs=("dwp", "mx", "my"), zones=True),
    "camera": replace(_CAMERA, shape=(512, 512)),
    "readout": Description(read_s=0.005, outputs=("dwp", "mx", "my", *_RING_COUNTS)),
}


class Simulated(Driver):
    roles: ClassVar[tuple[str, ...]] = ROLES
    description: InstanceOf[Description]

    def describe(self, role: str, limits: Limits) -> Description:
        return self.description

    def connect(self, role: str, wiring: Wiring) -> Device:
        described, clock, physics = self.description, wiring.clock, wiring.physics
        if role == "gate" and isinstance(physics, GatedPhysics):
            limit_a = wiring.limits.gate_current_a or math.inf
            return SimulatedGate(described, clock, physics, limit_a)
        if role == "field" and isinstance(physics, GatedPhysics):
            return SimulatedField(described, clock, physics)
        if role == "rotating_field" and isinstance(physics, RotatedPhysics):
            return SimulatedRotatingField(described, clock, physics)
        if role == "camera" and physics is not None:
            return SimulatedCamera(described, clock, physics)
        if role == "readout" and physics is not None:
            return SimulatedReadout(described, clock, physics)
        raise InputError(f"the sample's model cannot simulate '{role}': name another sample")


def simulated_rig(model: SampleModel, like: Mapping[str, Description] | None = None) -> Rig:
    """A rig for `model`. With `like`, it has just those roles, with their limits and timing."""
    if like is None:
        limits = model.limits
        gated = limits.gate_v is not None or limits.field_mt is not None
        rotated = limits.rotating_field_mt is not None
        like = (_ROTATED if rotated else {}) | (_GATED if gated else {})
    drivers = {role: Simulated(description=description) for role, description in like.items()}
    return Rig("sim", "simulated", drivers, player=SimulatedPlayer)
