"""Two emulated supplies and a meter around a rotated sample, and the rig table that suits them."""

from collections.abc import Mapping

from labrc.bench.clock import Clock
from labrc.bench.physics import Physics, RotatedPhysics
from labrc.errors import InputError
from labrc_instruments.emulation.bench import Table, hall_readout
from labrc_instruments.emulation.wire import Emulator
from labrc_instruments.keithley.emulator import Emulated2636B
from labrc_instruments.kepco.emulator import EmulatedBop
from labrc_instruments.kepco.turning_stage import GAIN_MT_PER_A, SATURATED_V, TurningStage


class SlowBench:
    def __init__(self, physics: Physics | None, clock: Clock) -> None:
        if not isinstance(physics, RotatedPhysics):
            raise InputError("two coils need a sample model that is rotated")
        self.clock = clock
        self.x, self.y = EmulatedBop(clock), EmulatedBop(clock)
        self.stage = TurningStage(physics, self.x, self.y)
        self.meter = Emulated2636B(clock, b=self.stage)
        self.emulators: dict[str, Emulator] = {"x": self.x, "y": self.y, "meter": self.meter}


def slow_table(addresses: Mapping[str, str]) -> Table:
    coil = {"gain_mt_per_a": GAIN_MT_PER_A, "max_current_a": 8.0, "max_voltage_v": 20.0}
    return {
        "driver": "kepco-pair",
        "slew_mt_per_s": 200.0,
        "x": {"address": addresses["x"], **coil},
        "y": {"address": addresses["y"], **coil},
        "readout": hall_readout(addresses["meter"]) | {"signal": "gmr_y_v"},
        "outputs": {"my": {"raw": "gmr_y_v", "one": SATURATED_V}},
    }
