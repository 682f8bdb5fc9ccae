"""The gate, the field and the sensors on one schedule, behind the guard."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from labrc.arrays import Floats
from labrc.bench.capabilities import GateReadings, Played, Steps
from labrc.bench.devices import StepPlayer
from labrc.bench.guard import (
    GuardedCamera,
    GuardedField,
    GuardedGate,
    GuardedReadout,
    GuardedRotatingField,
)
from labrc.bench.protocol_clock import ProtocolClock
from labrc.errors import InputError, LimitError

# A paced simulation yields this often, in real time, so that plots move smoothly.
_SLICE_S = 0.05
_MOST_STEPS_AT_ONCE = 4096
_MOST_PIXELS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Guards:
    """A rig's devices as protocols see them. A role that it lacks is None."""

    gate: GuardedGate | None = None
    field: GuardedField | None = None
    rotating_field: GuardedRotatingField | None = None
    camera: GuardedCamera | None = None
    readout: GuardedReadout | None = None


class GuardedTimeline:
    def __init__(self, guards: Guards, clock: ProtocolClock, player: StepPlayer | None) -> None:
        self._guards = guards
        self._clock = clock
        self._player = player
        self.budget: dict[str, float] = {}
        """The parts of the tightest step so far in seconds, and the `interval` that it had."""
        self._tightest = 0.0

    def play(self, steps: Steps) -> Iterator[Played]:
        steps = _as_floats(steps)
        used = self._used_by(steps)
        if not len(steps.time_s):
            return iter(())
        for guard, levels in ((used.gate, steps.gate_v), (used.field, steps.field_mt)):
            if guard and levels is not None:
                guard.admit(levels, steps.time_s)
        if used.camera and steps.region is not None:
            steps = replace(steps, region=used.camera.check_region(steps.region))
        self._check_budget(steps, used)
        for guard in vars(used).values():
            if guard:
                guard.switch_on()
        if self._player:
            return self._in_bulk(steps, used, self._player)
        return (self._step(steps[row : row + 1], used) for row in range(len(steps.time_s)))

    def _used_by(self, steps: Steps) -> Guards:
        asked = {
            "gate": steps.gate_v is not None,
            "field": steps.field_mt is not None,
            "camera": steps.region is not None,
            "readout": steps.readout,
        }
        used = {role: getattr(self._guards, role) for role, wanted in asked.items() if wanted}
        if missing := [role for role, guard in used.items() if guard is None]:
            raise InputError(f"this recipe needs a {missing[0]}, and the rig has none")
        return Guards(**used)

    def _check_budget(self, steps: Steps, used: Guards) -> None:
        intervals_s = np.diff(steps.time_s)
        if not len(intervals_s):
            return
        parts: dict[str, float | Floats] = {}
        if used.gate:
            parts["gate write"] = used.gate.description.write_s + used.gate.description.settle_s
        if used.field and steps.field_mt is not None:
            coil = used.field.description
            moves_mt = np.abs(np.diff(steps.field_mt, prepend=used.field.level))
            parts["coil write"] = coil.write_s
            parts["coil slew"] = moves_mt[:-1] / coil.slew_per_s
            parts["settling"] = coil.settle_s
            parts["coil read-back"] = coil.read_s
            used.field.peak_slew = max(used.field.peak_slew, (moves_mt[:-1] / intervals_s).max())
        if used.camera:
            parts["exposure"] = used.camera.description.snap_s
        if used.readout:
            parts["readout"] = used.readout.description.read_s
        if used.gate:
            parts["gate reading"] = used.gate.description.read_s
        loads = sum(parts.values()) / intervals_s
        worst = int(np.argmax(loads))
        if loads[worst] <= self._tightest:
            return
        budget = {name: float(np.broadcast_to(s, loads.shape)[worst]) for name, s in parts.items()}
        if loads[worst] > 1 + 1e-6:
            listed = ", ".join(f"{name} {s * 1e3:.4g} ms" for name, s in budget.items() if s)
            raise LimitError(
                f"the step at {steps.time_s[worst]:.6g} s has {intervals_s[worst] * 1e3:.4g} ms,"
                f" and this rig needs {sum(budget.values()) * 1e3:.4g} ms ({listed})"
            )
        self._tightest = loads[worst]
        self.budget = budget | {"interval": float(intervals_s[worst])}

    def _step(self, step: Steps, used: Guards) -> Played:
        self._clock.wait_until(step.time_s.item())
        began_s = self._clock.now()
        if used.gate and step.gate_v is not None:
            used.gate.set_voltage(step.gate_v.item())
        if used.field and step.field_mt is not None:
            used.field.set_field(step.field_mt.item())
        images = used.camera.snap(step.region)[np.newaxis] if used.camera else None
        readings = gate = None
        if used.readout:
            readings = {name: np.array([value]) for name, value in used.readout.read().items()}
        if used.gate:
            gate = GateReadings(*(np.array([value]) for value in used.gate.read_current()))
        return Played(step, np.array([began_s]), gate, images, readings)

    def _in_bulk(self, steps: Steps, used: Guards, player: StepPlayer) -> Iterator[Played]:
        pixels = steps.region.width * steps.region.height if steps.region else 1
        most = max(1, min(_MOST_STEPS_AT_ONCE, _MOST_PIXELS_AT_ONCE // pixels))
        start = 0
        while start < len(steps.time_s):
            first_s = float(steps.time_s[start])
            self._clock.wait_until(first_s)
            stop = np.searchsorted(steps.time_s, first_s + _SLICE_S * self._clock.speed, "right")
            some = steps[start : min(int(stop), start + most)]
            offset_s = self._clock.offset_s
            played = player.play(replace(some, time_s=some.time_s - offset_s))
            for guard, levels in ((used.gate, some.gate_v), (used.field, some.field_mt)):
                if guard and levels is not None:
                    guard.level = float(levels[-1])
            start += len(some.time_s)
            yield replace(played, steps=some, time_s=played.time_s + offset_s)


def _as_floats(steps: Steps) -> Steps:
    """Copies, so that what is played is what was checked."""
    time_s = np.array(steps.time_s, dtype=float)
    gate_v, field_mt = (
        None if levels is None else np.array(levels, dtype=float)
        for levels in (steps.gate_v, steps.field_mt)
    )
    if time_s.ndim != 1 or not np.isfinite(time_s).all() or (np.diff(time_s) <= 0).any():
        raise LimitError("the times of steps must be a list of finite, rising numbers")
    if any(levels is not None and levels.shape != time_s.shape for levels in (gate_v, field_mt)):
        raise LimitError("steps need one gate voltage and one field for each time")
    return replace(steps, time_s=time_s, gate_v=gate_v, field_mt=field_mt)
