"""The one contract suite, on the simulated devices and on every driver that labrc ships."""

import runpy
from pathlib import Path

from labrc import plugins
from labrc.bench.rig import Rig
from labrc.bench.rig_file import load_driver, load_rig_file
from labrc.testing import (
    CameraContract,
    FieldContract,
    GateContract,
    ReadoutContract,
    RotatingFieldContract,
)
from labrc_instruments.emulation.in_process import attach
from labrc_instruments.emulation.rig import emulated_rig, emulated_slow_rig
from labrc_instruments.keithley.loads import Gate
from labrc_instruments.kepco.swept_stage import GAIN_MT_PER_A
from labrc_sims.rig import simulated_rig

EXAMPLES = Path(__file__).parents[2] / "examples"


class Simulated:
    def rig(self, model):
        return simulated_rig(model)


class TestSimulatedGate(Simulated, GateContract): ...


class TestSimulatedField(Simulated, FieldContract): ...


class TestSimulatedRotatingField(Simulated, RotatingFieldContract): ...


class TestSimulatedCamera(Simulated, CameraContract): ...


class TestSimulatedReadout(Simulated, ReadoutContract): ...


class Emulated:
    driver: str

    def rig(self, model):
        return emulated_rig(model)

    def test_this_is_the_driver_under_test(self, bench):
        assert isinstance(bench.rig.drivers[self.role], plugins.load("drivers", self.driver))


class TestKeithleyGate(Emulated, GateContract):
    driver = "keithley-2636b"


class TestKeithleyGateWithFallback(TestKeithleyGate):
    def rig(self, model):
        return emulated_rig(model, changes={"gate": {"fallback_s": 600, "channel": "a"}})

    def test_a_new_connection_changes_nothing(self, ready):
        """The meter is busy counting down, and only a rescuer may interrupt that."""
        self.energise(ready)
        ready.reconnect(rescue=True)
        assert self.is_live(ready)


class TestKeithleyReadout(Emulated, ReadoutContract):
    driver = "keithley-2636b"


class TestKepcoField(Emulated, FieldContract):
    driver = "kepco-bop"


class TestKepcoPair(Emulated, RotatingFieldContract):
    driver = "kepco-pair"

    def rig(self, model):
        return emulated_slow_rig(model)


class TestDaq(Emulated, RotatingFieldContract):
    driver = "ni-daq"


class TestCamera(Emulated, CameraContract):
    """The micro-manager driver, with the emulated sensor loaded in place of a device adapter."""

    driver = "emulated-camera"


class TestPyMeasureGate(GateContract):
    """PyMeasure's Keithley2400, from the example's own rig file."""

    can_float = False

    def rig(self, model):
        driver = load_rig_file(EXAMPLES / "keithley2400" / "rig.toml").drivers["gate"]
        emulator = runpy.run_path(EXAMPLES / "keithley2400" / "emulator.py")["Emulated2400"]

        def prepare(wiring):
            attach(wiring, {driver.address: emulator(wiring.clock, Gate(wiring.physics))})

        return Rig("2400", "emulated", {"gate": driver}, prepare=prepare)


def through_pymeasure(model, role, **table):
    """The emulated bench, with one of its instruments driven by PyMeasure's own class."""
    bench = emulated_rig(model)
    table |= {"driver": "pymeasure", "address": bench.drivers[role].address}
    return Rig(
        "theirs", "emulated", {role: load_driver(role, table, "test")}, prepare=bench.prepare
    )


class TestPyMeasureField(FieldContract):
    def rig(self, model):
        return through_pymeasure(
            model,
            "field",
            instrument="kepco.KepcoBOP3612",
            identity="BIT 4886",
            level="current_setpoint",
            measured="current",
            output="output_enabled",
            settings={"operating_mode": "CURR", "voltage_setpoint": 20},
            gain_mt=GAIN_MT_PER_A,
            slew_mt_per_s=50,
            write_s=0.04,
            settle_s=0.03,
        )


class TestPyMeasureReadout(ReadoutContract):
    def rig(self, model):
        return through_pymeasure(
            model,
            "readout",
            instrument="keithley.Keithley2600",
            identity="Model 2636B",
            readings={"hall_v": "ChB.voltage"},
            output="ChB.source_output",
            output_on="ON",
            output_off="OFF",
            settings={
                "ChB.source_mode": "current",
                "ChB.source_current": 1e-4,
                "ChB.wires_mode": "4",
            },
        )
