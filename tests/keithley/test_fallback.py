"""The meter switches itself off when the host goes quiet."""

import time

import numpy as np
import pytest

from keithley.wired import A_OHM, LIMITS
from labrc.bench.capabilities import Pulses
from labrc.bench.clock import RealClock
from labrc.bench.rig import Wiring
from labrc.errors import InstrumentError
from labrc_instruments.emulation.sockets import SocketServer
from labrc_instruments.keithley.driver import Keithley2636B
from labrc_instruments.keithley.emulator import Emulated2636B
from labrc_instruments.keithley.loads import Resistor

# On the virtual clock. It is long so that the thread that renews it, in real time, never wakes.
QUIET_S = 1000


def test_without_it_the_output_stays_on(wired):
    wired.gate().set_voltage(8)
    wired.new_process()
    wired.wait(1e5)
    assert wired.a.volts == 8


def test_it_ramps_down_and_switches_off_with_no_host(wired):
    gate, readout = wired.gate(fallback_s=QUIET_S), wired.readout(fallback_s=QUIET_S)
    readout.read()
    gate.set_voltage(8)
    last_s = wired.clock.now()
    wired.new_process()
    wired.wait(QUIET_S - 0.1)
    assert (wired.a.volts, wired.b.on) == (8, True)
    wired.wait(0.1 + 8 / 20 + 0.1)
    assert wired.safe
    assert not wired.b.on
    for time_s, volts in wired.load.history[2:]:
        assert 8 - volts <= 20 * (time_s - last_s - QUIET_S) + 1e-6


def test_each_message_starts_the_wait_again(wired):
    gate = wired.gate(fallback_s=QUIET_S)
    gate.set_voltage(8)
    for _ in range(5):
        wired.wait(0.9 * QUIET_S)
        assert gate.read_current().current_a == pytest.approx(8 / A_OHM)


@pytest.mark.parametrize("over_s", [0.2, 100])
def test_a_host_that_comes_back_is_told_and_cannot_drive(wired, over_s):
    gate = wired.gate(fallback_s=QUIET_S)
    gate.set_voltage(8)
    wired.wait(QUIET_S + over_s)
    with pytest.raises(InstrumentError, match="switched itself off"):
        gate.set_voltage(9)
    wired.wait(1)
    assert wired.safe
    assert max(wired.load.levels_v) == 8
    gate.make_safe()
    gate.switch_on()
    gate.set_voltage(1)
    assert wired.a.volts == 1


def test_it_does_not_cut_a_long_pulse(wired):
    gate = wired.gate(fallback_s=QUIET_S)
    readings = gate.play_pulses(Pulses(np.array([2.0]), 1.1 * QUIET_S, 1.2 * QUIET_S))
    assert readings.current_a == pytest.approx([2 / A_OHM])


def test_it_does_not_ground_a_gate_that_was_left_floating(wired):
    gate = wired.gate(fallback_s=QUIET_S)
    gate.set_voltage(8)
    gate.disconnect()
    wired.wait(10 * QUIET_S)
    assert wired.a.volts is None


def test_a_finished_run_leaves_the_meter_free(wired):
    wired.gate(fallback_s=QUIET_S).make_safe()
    wired.new_process()
    assert "2636B" in wired.terminal().query("*IDN?")


def test_a_live_host_holds_a_level_until_its_cable_is_pulled():
    meter = Emulated2636B(RealClock(), Resistor(A_OHM))
    channel, wiring = meter.channels["a"], Wiring(RealClock(), LIMITS)
    with SocketServer({"meter": meter}) as server, wiring.on_close:
        address = server.addresses["meter"]
        driver = Keithley2636B(address=address, visa_library="@py", timeout_s=2, fallback_s=3)
        gate = driver.connect("gate", wiring)
        gate.switch_on()
        gate.set_voltage(2)
        time.sleep(4)
        with server.lock:
            assert channel.volts == 2
            meter.drop_link(1000)
        deadline_s = time.monotonic() + 60
        while channel.on and time.monotonic() < deadline_s:
            time.sleep(0.05)
        assert (channel.on, channel.volts) == (False, 0)
