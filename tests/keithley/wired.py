"""An emulated 2636B with resistors on its channels, and the ways in which tests reach it."""

from contextlib import ExitStack

from labrc.bench.clock import VirtualClock
from labrc.bench.limits import Limits
from labrc.bench.rig import Wiring
from labrc.errors import Aborted
from labrc_instruments.emulation.in_process import attach
from labrc_instruments.keithley.driver import Keithley2636B
from labrc_instruments.keithley.emulator import Emulated2636B
from labrc_instruments.keithley.loads import Resistor
from labrc_instruments.link import manager_key

ADDRESS = "GPIB0::26::INSTR"
A_OHM, B_OHM = 1e7, 2e3
LIMITS = Limits(gate_v=10, gate_current_a=1e-6)


class NotingResistor(Resistor):
    def __init__(self, ohm):
        super().__init__(ohm)
        self.history = [(0.0, 0.0)]
        """Each voltage that was asked of the source, after its time."""
        self.limits_a = []

    def apply(self, time_s, volts, limit_a):
        super().apply(time_s, volts, limit_a)
        self.limits_a.append(limit_a)
        if volts != self.history[-1][1]:
            self.history.append((time_s, volts))

    @property
    def levels_v(self):
        return [volts for _, volts in self.history[1:]]


class Wired(ExitStack):
    def __init__(self, line_hz=50):
        super().__init__()
        self.clock = VirtualClock()
        self.load = NotingResistor(A_OHM)
        self.meter = Emulated2636B(self.clock, self.load, Resistor(B_OHM), line_hz)
        self.a, self.b = self.meter.channels.values()
        self.manager = attach(Wiring(self.clock, LIMITS, on_close=self), {ADDRESS: self.meter})
        self.wiring = None

    def new_process(self, limits=LIMITS, rescue=False):
        """Whatever was connected lets go, with no goodbye."""
        if self.wiring:
            self.wiring.on_close.close()
        self.wiring = Wiring(self.clock, limits, rescue=rescue)
        self.enter_context(self.wiring.on_close)
        self.wiring.shared(manager_key(ADDRESS), lambda: self.manager)

    def connect(self, role, **settings):
        if not self.wiring:
            self.new_process()
        return Keithley2636B(address=ADDRESS, **settings).connect(role, self.wiring)

    def gate(self, **settings):
        gate = self.connect("gate", **settings)
        gate.switch_on()
        return gate

    def readout(self, **settings):
        readout = self.connect("readout", **{"current_a": 1e-4} | settings)
        readout.switch_on()
        return readout

    def rescue(self):
        """What the guardian does. Gives the time that it took."""
        began_s = self.clock.now()
        self.new_process(Limits(), rescue=True)
        self.connect("gate").make_safe()
        return self.clock.now() - began_s

    def terminal(self):
        """A bare VISA session."""
        return self.manager.open_resource(ADDRESS, read_termination="\n", write_termination="\n")

    def wait(self, duration_s):
        self.clock.sleep(duration_s)
        self.meter.advance(self.clock.now())

    def at(self, time_s, action):
        """Call `action` once, at the first wait from this time on."""

        def on_wait():
            if self.clock.now() >= time_s:
                self.clock.on_wait = lambda: None
                action()

        self.clock.on_wait = on_wait

    @property
    def safe(self):
        self.wait(0)
        return not self.a.on and not self.a.volts


def abort():
    raise Aborted
