"""Plays many steps on simulated devices with one wait, and the effect of playing them singly."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np

from labrc.arrays import Floats, Pixels
from labrc.bench.capabilities import Played, Region, Steps
from labrc.bench.devices import Device
from labrc.bench.rig import Wiring
from labrc_sims.devices import (
    SimulatedCamera,
    SimulatedField,
    SimulatedGate,
    SimulatedReadout,
    on_grid,
)

D = TypeVar("D")


@runtime_checkable
class Developing(Protocol):
    """A physics that can draw many images at once. `image` is `develop` of one `expose`."""

    def expose(self, time_s: float) -> Any:
        """All that the image of this moment depends on."""

    def develop(
        self, exposed: Sequence[Any], exposure_s: float, shape: tuple[int, int], region: Region
    ) -> Pixels: ...


class _Action(NamedTuple):
    """Something done in every step: wait, call with the time and any arguments, and wait again."""

    call: Callable[..., Any]
    before_s: float | Floats
    arguments: tuple[list[float], ...] = ()
    after_s: float = 0.0


class SimulatedPlayer:
    def __init__(self, wiring: Wiring, devices: Mapping[str, Device]) -> None:
        self._clock = wiring.clock
        self._devices = devices
        self._physics: Any = wiring.physics
        """It is gated if there is a gate or a field, whose steps go straight to it."""
        self._developing = wiring.physics if isinstance(wiring.physics, Developing) else None

    def play(self, steps: Steps) -> Played:
        began_s, given = self._perform(steps.time_s, self._actions(steps))
        gate = images = readings = None
        if steps.gate_v is not None:
            source = self._device("gate", SimulatedGate)
            source.volts, gate = float(steps.gate_v[-1]), source.readings(given["current"])
        if steps.field_mt is not None:
            self._device("field", SimulatedField).field_mt = float(steps.field_mt[-1])
        if steps.region is not None:
            images = self._images(given["image"], steps.region)
        if rows := given.get("readout"):
            readings = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        return Played(steps, began_s, gate, images, readings)

    def _device(self, role: str, kind: type[D]) -> D:
        device = self._devices[role]
        assert isinstance(device, kind)
        return device

    def _actions(self, steps: Steps) -> dict[str, _Action]:
        actions, physics = {}, self._physics
        if steps.gate_v is not None:
            gate = self._device("gate", SimulatedGate)
            timing = gate.description
            levels = steps.gate_v.tolist(), [gate.limit_a] * len(steps.gate_v)
            actions["gate"] = _Action(physics.set_gate, timing.write_s, levels, timing.settle_s)
        if steps.field_mt is not None:
            field = self._device("field", SimulatedField)
            moves_mt = steps.field_mt - np.concatenate([[field.field_mt], steps.field_mt[:-1]])
            move_s = field.description.move_s(moves_mt)
            actions["field"] = _Action(physics.set_field, move_s, (steps.field_mt.tolist(),))
        if (region := steps.region) is not None:
            camera = self._device("camera", SimulatedCamera)
            film = self._film(region)
            expose = film.expose if film else lambda time_s: camera.image(time_s, region)
            actions["image"] = _Action(expose, camera.snap_s)
        if steps.readout:
            readout = self._device("readout", SimulatedReadout)
            actions["readout"] = _Action(readout.signals, readout.description.read_s)
        if steps.gate_v is not None:
            actions["current"] = _Action(physics.gate_current_a, timing.read_s)
        return actions

    def _perform(
        self, deadlines_s: Floats, actions: Mapping[str, _Action]
    ) -> tuple[Floats, dict[str, list[Any]]]:
        """When each step began, and what each action returned in each."""
        busy_s = np.zeros(len(deadlines_s))
        offsets_s = []
        for action in actions.values():
            offsets_s.append(busy_s + action.before_s)
            busy_s = offsets_s[-1] + action.after_s
        # A step begins at its deadline, unless the one before it is still going.
        earlier_s = busy_s.cumsum() - busy_s
        idle_s = np.maximum.accumulate(np.maximum(deadlines_s - earlier_s, self._clock.now()))
        began_s = np.where(idle_s + earlier_s > deadlines_s + 1e-9, idle_s + earlier_s, deadlines_s)
        # Waiting comes first, so that an abort leaves the sample no further on than the clock.
        self._clock.wait_until(float(began_s[-1] + busy_s[-1]))

        times_s = on_grid(began_s + np.array(offsets_s)).tolist()
        calls = [
            map(action.call, at_s, *action.arguments)
            for action, at_s in zip(actions.values(), times_s, strict=True)
        ]
        # The maps are lazy, so zip makes their calls step by step, in the order of the actions.
        returned = zip(*zip(*calls, strict=True), strict=True)
        return began_s, dict(zip(actions, map(list, returned), strict=True))

    def _film(self, region: Region) -> Developing | None:
        fine = self._device("camera", SimulatedCamera).coarseness(region) == 1
        return self._developing if fine else None

    def _images(self, exposed: list[Any], region: Region) -> Pixels:
        camera = self._device("camera", SimulatedCamera)
        if film := self._film(region):
            return film.develop(exposed, camera.exposure_s, camera.description.shape, region)
        return np.array(exposed)
