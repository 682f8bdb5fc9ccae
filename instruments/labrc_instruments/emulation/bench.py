"""The emulators that suit a sample, wired to it, and the rig tables that suit those emulators."""

import math
import random
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from labrc.bench.clock import Clock
from labrc.bench.limits import Limits
from labrc.bench.physics import GatedPhysics, Physics, RotatedPhysics
from labrc.errors import InputError
from labrc_instruments.camera.emulator import BIT_DEPTH, READOUT_S, SENSOR_PX, EmulatedSensor
from labrc_instruments.daq import ring_stage
from labrc_instruments.daq.emulator import DEVICE, EmulatedBoard
from labrc_instruments.emulation.wire import Emulator
from labrc_instruments.keithley.emulator import Emulated2636B
from labrc_instruments.keithley.loads import Gate, HallBar, Resistor
from labrc_instruments.kepco import swept_stage
from labrc_instruments.kepco.emulator import EmulatedBop

Table = dict[str, object]

PROBE_MT_PER_V = 1000.0
_PROBE_NOISE_MT = 0.005


class TrueOutput(NamedTuple):
    level: float
    """In V for the gate and the readout's source, and in mT for a field."""
    on: bool


class FieldProbe(Resistor):
    """A Hall sensor that gives 1 V for `PROBE_MT_PER_V`."""

    def __init__(self, field_mt: Callable[[float], float]) -> None:
        super().__init__(1000.0)
        self._field_mt = field_mt
        self._noise = random.Random(0)

    def measure(self, time_s: float, four_wire: bool) -> tuple[float, float]:
        field_mt = self._noise.gauss(self._field_mt(time_s), _PROBE_NOISE_MT)
        return self.current_a, field_mt / PROBE_MT_PER_V


class EmulatedBench:
    """`meter`, `supply` and `camera` for a gated sample; `daq` and `camera` for a rotated one."""

    def __init__(self, physics: Physics | None, clock: Clock) -> None:
        self.clock = clock
        self.emulators: dict[str, Emulator] = {}
        if isinstance(physics, RotatedPhysics):
            self.daq = self.emulators["daq"] = EmulatedBoard(clock, ring_stage.RingStage(physics))
        if isinstance(physics, GatedPhysics):
            self.supply = self.emulators["supply"] = EmulatedBop(clock)
            self.stage = physics = swept_stage.SweptStage(physics, self.supply)
            self.meter = Emulated2636B(clock, a=Gate(self.stage), b=HallBar(self.stage))
            self.emulators["meter"] = self.meter
        if physics is None or not self.emulators:
            raise InputError("the emulated bench needs a sample model that is gated or rotated")
        self.camera = self.emulators["camera"] = EmulatedSensor(clock, physics)

    def mount_probe(self, along: Literal["x", "y"] | None = None) -> None:
        """Wire a field probe to the meter's channel B. Between two coils it lies `along` one."""
        if along is None:
            probe = FieldProbe(self.stage.field_mt)
        else:
            probe = FieldProbe(lambda time_s: self.daq.field_mt["xy".index(along)])
        if "meter" not in self.emulators:
            self.meter = self.emulators["meter"] = Emulated2636B(self.clock)
        self.meter.channels["b"].load = probe

    def outputs(self) -> dict[str, TrueOutput]:
        """What each role really gives now, seen without a word to any instrument."""
        now_s, found = self.clock.now(), {}
        for emulator in self.emulators.values():
            emulator.advance(now_s)
        if "supply" in self.emulators:
            for role, channel in zip(
                ("gate", "readout"), self.meter.channels.values(), strict=True
            ):
                found[role] = TrueOutput(channel.volts or 0.0, channel.on)
            found["field"] = TrueOutput(self.stage.field_mt(now_s), self.supply.output_on)
        if "daq" in self.emulators:
            # Its outputs have no switch, so they are off when they are at 0 V.
            found["rotating_field"] = TrueOutput(
                math.hypot(*self.daq.field_mt), bool(self.daq.outputs_v.any())
            )
        return found


def rig_tables(limits: Limits, addresses: Mapping[str, str]) -> dict[str, Table]:
    """Each role's table, as in a rig file, for a model with these limits."""
    tables: dict[str, Table] = {}
    if limits.gate_v is not None or limits.field_mt is not None:
        tables["gate"] = {"driver": "keithley-2636b", "address": addresses["meter"], "channel": "a"}
        tables["field"] = {
            "driver": "kepco-bop",
            "address": addresses["supply"],
            "gain_mt_per_a": swept_stage.GAIN_MT_PER_A,
            "max_current_a": 8.0,
            "max_voltage_v": 20.0,
            "slew_mt_per_s": 100.0,
            "settle_s": 0.03,
        }
        tables["readout"] = hall_readout(addresses["meter"])
    if limits.rotating_field_mt is not None:
        coil = {
            "amplifier_a_per_v": ring_stage.AMPLIFIER_A_PER_V,
            "gain_mt_per_a": ring_stage.GAIN_MT_PER_A,
            "max_current_a": 20.0,
        }
        sensors = ring_stage.SENSORS
        tables["rotating_field"] = {
            "driver": "emulated-daq",
            "address": addresses["daq"],
            "device": DEVICE,
            "slew_mt_per_s": 10_000.0,
            "max_frequency_hz": 20.0,
            "x": {"channel": "ao0", **coil},
            "y": {"channel": "ao1", **coil},
            "inputs": {scale.raw: f"ai{number}" for number, scale in enumerate(sensors.values())},
            "outputs": {name: scale.model_dump() for name, scale in sensors.items()},
        }
    tables["camera"] = {
        "driver": "emulated-camera",
        "address": addresses["camera"],
        "sensor_px": list(SENSOR_PX),
        "bit_depth": BIT_DEPTH,
        "binning": 4,
        "exposure_s": 0.02,
        "readout_s": READOUT_S,
    }
    return tables


def hall_readout(address: str) -> Table:
    return {"driver": "keithley-2636b", "address": address, "channel": "b", "current_a": 1e-4}
