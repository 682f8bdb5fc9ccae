from labrc_example.voltmeter import Voltmeter

from labrc.bench.rig import Rig
from labrc.testing import ReadoutContract
from labrc_instruments.emulation.in_process import attach
from labrc_instruments.emulation.wire import Emulator

ADDRESS = "GPIB0::22::INSTR"


class Emulated34401A(Emulator):
    def __init__(self, clock, physics):
        super().__init__(clock)
        self.physics = physics

    def respond(self, line):
        if line == "*IDN?":
            yield "HEWLETT-PACKARD,34401A,0,11-5-2"
        elif line == "MEAS:VOLT:DC?":
            yield 0.4
            yield f"{self.physics.signals(self.time_s)['hall_v']:+.8E}"


def start_emulator(wiring):
    attach(wiring, {ADDRESS: Emulated34401A(wiring.clock, wiring.physics)})


class TestVoltmeter(ReadoutContract):
    def rig(self, model):
        drivers = {"readout": Voltmeter(address=ADDRESS)}
        return Rig("voltmeter", "emulated", drivers, prepare=start_emulator)
