"""The 2636B driver: its settings, and how it comes back from faults."""

import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keithley.wired import A_OHM, ADDRESS, LIMITS, Wired, abort
from labrc.bench.capabilities import Pulses
from labrc.bench.clock import RealClock
from labrc.bench.limits import Limits
from labrc.bench.rig import Wiring
from labrc.bench.rig_file import load_driver
from labrc.errors import Aborted, InputError, InstrumentError, LimitError
from labrc.testing.bench import Bench
from labrc.testing.probe import GATE_OHM, GatedProbe
from labrc_instruments.emulation.rig import emulated_rig
from labrc_instruments.emulation.sockets import SocketServer
from labrc_instruments.keithley.driver import Keithley2636B
from labrc_instruments.keithley.emulator import Emulated2636B
from labrc_instruments.keithley.loads import Resistor
from labrc_instruments.link import LinkError


@given(st.floats())
def test_any_level_arrives_as_asked_or_is_refused(volts):
    with Wired() as wired:
        gate = wired.gate()
        if abs(volts) <= 20:
            gate.set_voltage(volts)
            assert wired.a.volts == pytest.approx(volts, rel=1e-9)
        else:
            with pytest.raises(LimitError):
                gate.set_voltage(volts)
            assert not wired.load.levels_v


def test_connecting_and_a_snapshot_change_no_setting(wired):
    before = dict(wired.a.settings)
    assert "2636B" in wired.connect("gate").snapshot()["identity"]
    assert wired.a.settings == before


def test_whatever_another_program_left_is_undone(wired):
    with wired.terminal() as other:
        other.write("smua.source.highc=1 smua.measure.count=50 format.data=format.REAL32")
        other.write("smua.source.func=0 smua.source.leveli=1e-7 smua.source.output=1 nonsense()")
    wired.new_process(Limits(gate_v=10, gate_current_a=1e-7))
    gate = wired.gate()
    gate.set_voltage(5)
    assert gate.read_current() == (pytest.approx(1e-7), True, False)
    assert gate.play_pulses(Pulses(np.array([0.1]), 0.05, 0.1)).current_a == pytest.approx([1e-8])


@pytest.mark.parametrize(("off_mode", "volts"), [("ground", 0.0), ("float", None)])
def test_off_never_discharges_the_gate_past_its_limit(wired, off_mode, volts):
    gate = wired.gate(off_mode=off_mode)
    gate.set_voltage(5)
    wired.load.limits_a.clear()
    gate.make_safe()
    assert wired.a.volts == volts
    assert max(wired.load.limits_a[: None if off_mode == "ground" else -1]) == 1e-6


def test_the_interlock_is_named_with_its_remedy(wired):
    wired.new_process(Limits(gate_v=50, gate_current_a=1e-6))
    gate = wired.gate()
    wired.meter.open_interlock()
    for attempt in (gate.read_current, gate.switch_on):
        with pytest.raises(InstrumentError, match=r"802 .*close the interlock"):
            attempt()


def test_an_output_switched_off_at_the_panel_is_not_read_as_zero(wired):
    gate = wired.gate()
    wired.a.settings["source.output"] = 0
    with pytest.raises(InstrumentError, match="smua has been switched off"):
        gate.read_current()


def test_an_output_that_stays_on_is_not_called_safe(wired):
    gate = wired.gate()
    wired.a.refusals["source.output"] = 5042
    with pytest.raises(InstrumentError, match="press its OUTPUT key"):
        gate.make_safe()


def test_pulses_as_wide_as_their_period_leave_no_gap(wired):
    wired.gate().play_pulses(Pulses(np.array([1.0, 2.0, 3.0]), 0.1, 0.1))
    assert wired.load.levels_v == [1, 2, 3, 0]


@pytest.mark.parametrize(
    ("role", "table", "limits", "message"),
    [
        ("gate", {"address": "192.168.0.2"}, LIMITS, "expected a VISA address"),
        ("gate", {"channel": "c"}, LIMITS, "channel"),
        ("gate", {"current_a": 1e-3}, LIMITS, "current_a is a setting of the 2636B as the readout"),
        ("gate", {}, Limits(gate_v=10), "must state gate_current_a"),
        ("gate", {}, Limits(gate_v=50, gate_current_a=0.5), "at most 100 mA"),
        ("readout", {}, LIMITS, "state the current"),
        ("readout", {"current_a": 1e-4, "signal": "x) reset("}, LIMITS, "signal"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(role, table, limits, message):
    table = {"driver": "keithley-2636b", "address": ADDRESS} | table
    with pytest.raises(InputError, match=message):
        load_driver(role, table, "rig.toml").describe(role, limits)


def test_two_roles_cannot_share_a_channel(wired):
    wired.connect("gate")
    with pytest.raises(InputError, match="both on smua"):
        wired.connect("readout", channel="a", current_a=1e-4)


def test_the_wrong_mains_frequency_stops_a_run_but_not_a_rescue(wired):
    with pytest.raises(InstrumentError, match="50 Hz mains"):
        wired.connect("gate", line_hz=60)
    wired.new_process(rescue=True)
    wired.connect("gate", line_hz=60).make_safe()


def test_a_set_point_whose_reply_is_late_is_confirmed_and_not_sent_again(wired):
    gate = wired.gate()
    wired.meter.delay_reply(5)
    gate.set_voltage(3)
    assert wired.a.volts == 3
    assert sum("levelv=3" in line for line in wired.meter.heard) == 1


def test_a_set_point_that_was_lost_fails_and_the_gate_still_goes_safe(wired):
    gate = wired.gate()
    gate.set_voltage(8)
    wired.meter.drop_link()
    dropped_s = wired.clock.now()
    with pytest.raises(LinkError):
        gate.set_voltage(3)
    gate.make_safe()
    assert wired.safe
    assert wired.clock.now() - dropped_s < 1 + 8 / 20


@pytest.mark.parametrize("down_s", [0, 0.2, 0.45])
def test_make_safe_gets_through_a_short_drop_of_the_link(wired, down_s):
    gate = wired.gate()
    gate.set_voltage(8)
    wired.at(wired.clock.now() + 0.2, lambda: wired.meter.drop_link(down_s))
    gate.make_safe()
    assert wired.safe
    assert np.diff(wired.load.levels_v).max() < 0


@pytest.mark.parametrize(
    "half_sent",
    ["", "smua.source.levelv=1.5e", "smua.source.levelv=15", "print(", "loadscript x\n"],
)
@pytest.mark.parametrize("running", ["", "delay(1000)", "while true do end", "sweep"])
def test_a_rescue_copes_with_what_a_dead_controller_left(wired, running, half_sent):
    gate = wired.gate()
    gate.set_voltage(8)
    if running == "sweep":
        wired.at(wired.clock.now() + 1, abort)
        with pytest.raises(Aborted):
            gate.play_pulses(Pulses(np.array([8.0, 8.0]), 50, 100))
    wired.new_process()
    # Its connection is still open, as after a power cut or a pulled cable.
    dead = wired.terminal()
    dead.write("print(1) print(2)")
    if running != "sweep":
        dead.write(running)
    if half_sent.endswith("\n"):
        dead.write(half_sent.strip())
    else:
        wired.meter.half_sent = half_sent
    assert wired.rescue() < 1 + 8 / 20
    wired.wait(2000)
    assert wired.safe
    assert max(wired.load.levels_v) == 8


def test_a_rescue_that_knows_no_limits_does_not_raise_the_sample_s(wired):
    wired.new_process(Limits(gate_v=10, gate_current_a=1e-8))
    wired.gate().set_voltage(5)
    wired.load.limits_a.clear()
    wired.rescue()
    assert wired.safe
    assert set(wired.load.limits_a) == {1e-8}


def test_ctrl_c_at_every_point_of_a_step_leaves_the_link_usable(wired):
    model = GatedProbe()
    bench = Bench(emulated_rig(model), "gate", model, wired)

    def step():
        bench.device.set_voltage(0.5)
        bench.device.read_current()

    bench.device.switch_on()
    step()
    points = bench.interrupt(step, -1)
    assert points > 100
    for point in range(points):
        bench.interrupt(step, point)
        assert bench.make_safe() < 1
        assert bench.sample.gate_v[-1][1] == 0
        bench.device.switch_on()
        bench.device.set_voltage(2)
        assert bench.device.read_current().current_a == pytest.approx(2 / GATE_OHM)


def test_ctrl_c_inside_the_emulator_s_lua_is_not_swallowed(wired):
    gate = wired.gate()
    wired.load.apply = lambda *_: abort()
    with pytest.raises(Aborted):
        gate.set_voltage(1)


def test_both_channels_go_safe_at_once_over_one_socket():
    meter = Emulated2636B(RealClock(), Resistor(A_OHM), Resistor(1e3))
    wiring = Wiring(RealClock(), LIMITS)
    with SocketServer({"meter": meter}) as server, wiring.on_close:
        link = {"address": server.addresses["meter"], "visa_library": "@py", "timeout_s": 20}
        gate = Keithley2636B(**link).connect("gate", wiring)
        readout = Keithley2636B(**link, current_a=1e-4).connect("readout", wiring)
        gate.switch_on()
        readout.switch_on()
        gate.set_voltage(4)
        threads = [threading.Thread(target=device.make_safe) for device in (gate, readout)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert [(channel.on, channel.level) for channel in meter.channels.values()] == [(False, 0)] * 2
