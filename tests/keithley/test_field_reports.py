"""Failures that other labs have reported with source-measure units. Each test names its source."""

import math
from dataclasses import replace

import numpy as np
import pytest

import labrc
from keithley.wired import A_OHM, ADDRESS, B_OHM, LIMITS, Wired, abort
from labrc.bench.capabilities import Pulses
from labrc.bench.clock import RealClock
from labrc.bench.limits import Limits
from labrc.bench.rig import Wiring
from labrc.bench.setup import mount
from labrc.errors import Aborted, InputError, InstrumentError, TransientError
from labrc.running.rescue import check_rig
from labrc_instruments.emulation.rig import ADDRESSES, emulated_rig
from labrc_instruments.emulation.sockets import SocketServer
from labrc_instruments.keithley import ratings
from labrc_instruments.keithley.driver import Keithley2636B
from labrc_instruments.keithley.emulator import Emulated2636B
from labrc_instruments.keithley.loads import Resistor
from labrc_instruments.keithley.meter import MeterError


class Nothing(labrc.Parameters): ...


def pulses(levels_v, width_s=0.03, period_s=0.05):
    return Pulses(np.array(levels_v, dtype=float), width_s, period_s)


class WholeRun:
    """A real run on the emulated bench. `bench` is None while the protocol is only rehearsed."""

    def __init__(self, folder):
        self.out = folder / "run.h5"
        self.bench = None

    def rig(self, changes=None):
        return emulated_rig(mount().model, lambda bench: setattr(self, "bench", bench), changes)

    def play(self, protocol):
        try:
            return labrc.run(protocol, rig=self.rig(), out=self.out, figure=False)
        except (labrc.RunError, KeyboardInterrupt):
            return labrc.open(self.out)

    def live(self):
        outputs = self.bench.outputs().items()
        return {role for role, (level, on) in outputs if on or abs(level) > 0.05}


@pytest.fixture
def whole(tmp_path):
    return WholeRun(tmp_path)


@pytest.mark.parametrize("limit_a", [100e-12, 1.234e-9, 1.23456e-9, 100e-9])
def test_01_small_limits_are_not_rounded(wired, limit_a):
    """pymeasure/pymeasure#1280, microsoft/Qcodes#467"""
    wired.new_process(Limits(gate_v=10, gate_current_a=limit_a))
    wired.gate().set_voltage(5)
    assert wired.a.settings["source.limiti"] == pytest.approx(limit_a, rel=1e-6, abs=0)
    assert wired.load.current_a == pytest.approx(limit_a, rel=1e-6, abs=0)


def test_02_a_limit_below_the_least_is_refused_before_sending(wired):
    """QCoDeS/Qcodes_contrib_drivers PR 297"""
    wired.new_process(Limits(gate_v=10, gate_current_a=10e-12))
    with pytest.raises(InputError, match="from 100 pA"):
        wired.gate()
    assert not wired.meter.heard


def test_02_a_limit_that_the_meter_refuses_keeps_the_output_off(wired):
    wired.a.refusals["source.limiti"] = 1102
    with pytest.raises(MeterError, match="1102"):
        wired.gate()
    assert not any("output=1" in line for line in wired.meter.heard)
    assert wired.safe


def test_03_every_setting_is_spelt_as_the_meter_knows_it(wired):
    """pymeasure/pymeasure PR 615"""
    gate = wired.gate(nplc=2.5, four_wire=True, current_range_a=1e-5, off_mode="float")
    readout = wired.readout(limit_v=1.5, voltage_range_v=0.2, four_wire=False)
    asked = [
        (gate, wired.a, {"measure.nplc": 2.5, "sense": 1, "measure.rangei": 1e-5}),
        (readout, wired.b, {"source.limitv": 1.5, "measure.rangev": 0.2, "source.leveli": 1e-4}),
    ]
    for device, channel, settings in asked:
        assert settings.items() <= channel.settings.items()
        assert settings.items() <= device.snapshot().items()
    assert wired.a.settings["source.offmode"] == 2
    assert not wired.meter.errors.entries


def test_03_the_emulator_rejects_a_misspelt_attribute(wired):
    terminal = wired.terminal()
    terminal.write("smua.source.limitu=5")
    assert float(terminal.query("print(errorqueue.next())").split("\t")[0]) == -286


def test_04_error_codes_in_exponent_form_are_listed_and_drained(wired):
    """pymeasure/pymeasure PR 528"""
    gate = wired.gate()
    wired.meter.settings["format.asciiprecision"] = 6
    wired.meter.errors.add(-286)
    wired.meter.errors.add(1102)
    with pytest.raises(MeterError, match="-286 TSP Runtime error; 1102 Parameter too small"):
        gate.read_current()
    assert not wired.meter.errors.entries


@pytest.mark.parametrize("broken", [None, "meter", "supply"])
@pytest.mark.parametrize(
    ("ending", "status"), [(None, "complete"), (ZeroDivisionError, "failed"), (Aborted, "aborted")]
)
def test_05_every_ending_leaves_the_outputs_off(whole, ending, status, broken):
    """pymeasure/pymeasure#426, #513"""

    def protocol(_: Nothing, gate, field, readout):
        gate.set_voltage(3)
        field.set_field(10)
        readout.read()
        if whole.bench:
            assert whole.live() == {"gate", "field", "readout"}
            if broken:
                whole.bench.emulators[broken].drop_link(1e6)
            if ending:
                raise ending

    run = whole.play(protocol)
    unreachable = {None: set(), "meter": {"gate", "readout"}, "supply": {"field"}}[broken]
    assert whole.live() == unreachable
    assert {role for role, state in run.meta["outputs"].items() if state != "off"} == unreachable
    assert run.status == ("failed" if broken and not ending else status)


def test_06_ctrl_c_between_a_query_and_its_reply(wired):
    """microsoft/Qcodes#481"""
    gate = wired.gate()
    gate.set_voltage(4)
    wired.at(wired.clock.now() + wired.meter.message_s, abort)
    with pytest.raises(Aborted):
        gate.read_current()
    assert "measure.i()" in wired.meter.heard[-1]
    gate.make_safe()
    assert wired.safe
    wired.new_process()
    gate = wired.gate()
    gate.set_voltage(-2)
    assert gate.read_current().current_a == pytest.approx(-2 / A_OHM)


def test_07_a_late_reply_answers_no_later_query(wired):
    """OE-FET/keithley2600#26, pyvisa/pyvisa-py#376"""
    gate = wired.gate()
    gate.set_voltage(1)
    wired.meter.delay_reply(0.7)
    with pytest.raises(TransientError):
        gate.read_current()
    for volts in (2, 3, 4):
        gate.set_voltage(volts)
        wired.wait(0.2)
        assert gate.read_current().current_a == pytest.approx(volts / A_OHM)


def test_07_unread_lines_and_prompts_answer_no_query():
    """Over a socket, which has no device clear to empty the queue."""
    meter = Emulated2636B(RealClock(), Resistor(A_OHM))
    meter.settings |= {"localnode.prompts": 1, "localnode.showerrors": 1}
    meter.unread += ["7.0e-07\tfalse\t1\t0", "Keithley Instruments Inc., Model 2636B, 1, 1", "TSP>"]
    meter.errors.add(1101)
    wiring = Wiring(RealClock(), LIMITS)
    with SocketServer({"meter": meter}) as server, wiring.on_close:
        driver = Keithley2636B(address=server.addresses["meter"], visa_library="@py", timeout_s=20)
        gate = driver.connect("gate", wiring)
        gate.switch_on()
        for volts in (1, 2):
            gate.set_voltage(volts)
            assert gate.read_current().current_a == pytest.approx(volts / A_OHM)


def test_08_a_bare_socket_address_works():
    """pyvisa/pyvisa#231"""
    wiring = Wiring(RealClock(), LIMITS)
    meter = Emulated2636B(RealClock(), Resistor(A_OHM))
    with SocketServer({"meter": meter}) as server, wiring.on_close:
        address = server.addresses["meter"].replace("TCPIP0", "TCPIP")
        gate = Keithley2636B(address=address, timeout_s=20).connect("gate", wiring)
        gate.switch_on()
        readings = gate.play_pulses(pulses([1, 2]))
    assert readings.current_a == pytest.approx([1 / A_OHM, 2 / A_OHM])


def test_08_a_query_that_fails_in_lua_gives_the_meter_s_error(wired):
    gate = wired.gate()
    del wired.meter.processor.globals["smua"].members["measure"].members["i"]
    with pytest.raises(MeterError, match=r"-286 TSP Runtime error.*attempt to call"):
        gate.read_current()


def test_09_another_interface_in_control_is_left_alone(wired):
    """pyvisa/pyvisa#636"""
    other = wired.terminal()
    other.write("smua.source.levelv=2 smua.source.output=1")
    with pytest.raises(InstrumentError, match=f"{ADDRESS} did not answer.*other program"):
        wired.connect("gate")
    assert wired.clock.now() < 1
    assert float(other.query("print(smua.measure.v())")) == 2


@pytest.mark.parametrize(("role", "wrong"), [("gate", "supply"), ("field", "meter")])
def test_10_the_wrong_instrument_is_refused_and_nothing_is_set(whole, role, wrong):
    """pyvisa/pyvisa#417"""
    rig = whole.rig({role: {"address": ADDRESSES[wrong]}})
    rig = replace(rig, drivers={role: rig.drivers[role]})
    with pytest.raises(InstrumentError, match=r"which is not a .*correct the address"):
        check_rig(mount(rig))
    assert list(whole.bench.emulators[wrong].heard) == ["*IDN?"]


def test_11_a_refused_sweep_raises_its_code(wired):
    """OE-FET/keithley2600#17"""
    gate = wired.gate()
    wired.a.refusals["trigger.initiate"] = 5028
    with pytest.raises(MeterError) as raised:
        gate.play_pulses(pulses([1, 2], period_s=100))
    assert raised.value.codes == [5028]
    assert wired.clock.now() < 1
    assert not wired.load.levels_v


def test_11_a_sweep_that_ends_before_the_first_poll_is_complete(wired):
    gate = wired.gate(nplc=0.001, current_range_a=1e-3)
    readings = gate.play_pulses(pulses([3], width_s=0.0012, period_s=0.0015))
    assert sum("sweeping.condition" in line for line in wired.meter.heard) == 1
    assert readings.current_a == pytest.approx([3 / A_OHM])


def test_12_a_short_in_mid_sweep_is_flagged_on_time(wired):
    """OE-FET/keithley2600#30"""
    gate = wired.gate()
    began_s = wired.clock.now()
    wired.at(began_s + 4.6, wired.meter.short_circuit)
    readings = gate.play_pulses(pulses([2] * 10, width_s=0.5, period_s=1))
    assert readings.compliance.tolist() == [False] * 5 + [True] * 5
    assert readings.current_a[5:] == pytest.approx(LIMITS.gate_current_a)
    assert wired.clock.now() - began_s < 10.5


def test_13_a_train_far_longer_than_the_timeout_completes(wired):
    """OE-FET/keithley2600#19, pymeasure/pymeasure PR 124"""
    gate = wired.gate(timeout_s=0.5)
    readings = gate.play_pulses(pulses([1, 2], width_s=4, period_s=5))
    assert readings.current_a == pytest.approx([1 / A_OHM, 2 / A_OHM])


def test_13_an_abort_in_mid_pulse_switches_off_for_good(wired):
    gate = wired.gate()
    wired.at(7, abort)
    with pytest.raises(Aborted):
        gate.play_pulses(pulses([1, 2, 3], width_s=4, period_s=5))
    gate.make_safe()
    assert wired.clock.now() < 7.5
    wired.wait(60)
    assert wired.safe
    assert wired.load.levels_v == [1, 0, 2, 0]


def test_14_a_cut_link_is_named_and_its_output_is_unknown(whole):
    """OE-FET/keithley2600#7"""

    def protocol(_: Nothing, gate, field, recorder):
        field.set_field(10)
        for step in range(10):
            if step == 6 and whole.bench:
                whole.bench.meter.drop_link(1e6)
            gate.set_voltage(step / 2)
            recorder.add("gate", current_a=gate.read_current().current_a)

    run = whole.play(protocol)
    assert (run.status, run.rows["gate"]) == ("failed", 6)
    assert f"Keithley 2636B at {ADDRESSES['meter']}" in run.meta["error"]
    assert run.meta["outputs"]["gate"].startswith("unknown")
    assert run.meta["outputs"]["field"] == "off"
    assert whole.live() == {"gate"}


def test_15_a_long_list_arrives_whole_in_short_lines(wired):
    """tektronix/tm_devices#500"""
    # The longest way in which a number can be written.
    levels_v = -np.random.default_rng(0).uniform(1e-5, 1e-4, 5000)
    gate = wired.gate(nplc=0.01, fallback_s=3600)
    readings = gate.play_pulses(pulses(levels_v, width_s=0.004, period_s=0.005))
    assert len(wired.meter.heard) < wired.meter.heard.maxlen
    assert max(map(len, wired.meter.heard)) < 1000
    assert wired.a.sweep.levels == pytest.approx(levels_v, rel=1e-9)
    assert readings.current_a == pytest.approx(levels_v / A_OHM, rel=1e-8, abs=0)


@pytest.mark.parametrize("kept", [0, 2])
def test_16_a_short_buffer_is_reported_with_both_counts(wired, kept):
    """AFMD/keithley-2636#1"""
    gate = wired.gate()
    wired.a.buffers[0].capacity = lambda: kept
    with pytest.raises(InstrumentError, match=f"returned {kept} of 5 readings"):
        gate.play_pulses(pulses([1] * 5))


def test_17_readings_leave_nothing_behind_in_the_meter(wired):
    """SweepMe/instrument-drivers PR 152"""

    def held():
        readings = [len(buffer.readings.values) for buffer in wired.a.buffers]
        return len(wired.meter.made_buffers), readings, sorted(wired.meter.processor.globals)

    gate = wired.gate()
    gate.play_pulses(pulses([1, 2]))
    gate.read_current()
    after_first = held()
    for count in range(10_000):
        gate.read_current()
        if count % 1000 == 0:
            gate.play_pulses(pulses([1, 2]))
    assert held() == after_first


@pytest.mark.parametrize("overflow", [9.91e37, -9.91e37])
def test_18_an_overflow_of_either_sign_is_nan_and_flagged(wired, monkeypatch, overflow):
    """SweepMe/instrument-drivers PR 262"""
    monkeypatch.setattr(ratings, "OVERFLOW", overflow)
    gate = wired.gate(current_range_a=1e-7)
    gate.set_voltage(5)
    reading = gate.read_current()
    assert math.isnan(reading.current_a)
    assert reading.overflow
    readings = gate.play_pulses(pulses([5, 0.5], width_s=0.04))
    assert readings.current_a == pytest.approx([math.nan, 0.5 / A_OHM], nan_ok=True)
    assert readings.overflow.tolist() == [True, False]
    values = wired.readout(current_a=5e-4, voltage_range_v=0.2).read()
    assert math.isnan(values["hall_v"])
    assert values["overflow"] == 1


def test_19_each_point_has_its_own_flag_for_either_limit(wired):
    """microsoft/Qcodes PR 3339, PR 3362"""
    gate, readout, flags = wired.gate(), wired.readout(limit_v=1), []
    for ohm in (1e3, 1e5, 1e3):
        wired.b.load.ohm, wired.load.ohm = ohm, 1e10 / ohm
        wired.b.drive()
        gate.set_voltage(1)
        values = readout.read()
        flags.append((gate.read_current().compliance, values["compliance"]))
        assert math.isnan(values["resistance_ohm"]) == values["compliance"]
    assert flags == [(False, 0), (True, 1), (False, 0)]


def test_20_channel_b_reads_its_own_load_and_leaves_a_alone(wired):
    """microsoft/Qcodes PR 1010"""
    wired.gate().set_voltage(3)
    before = dict(wired.a.settings), list(wired.load.history)
    wired.meter.heard.clear()
    readout = wired.readout()
    assert readout.read()["resistance_ohm"] == pytest.approx(B_OHM)
    assert readout.snapshot()["source.leveli"] == 1e-4
    readout.make_safe()
    assert (wired.a.settings, wired.load.history) == before
    assert not any("smua" in line for line in wired.meter.heard)


def test_20_the_gate_can_be_channel_b(wired):
    wired.new_process(Limits(gate_v=2, gate_current_a=1e-3))
    gate = wired.gate(channel="B")
    gate.set_voltage(1)
    assert gate.read_current().current_a == pytest.approx(1 / B_OHM)
    assert gate.play_pulses(pulses([0.5], 0.5, 1)).current_a == pytest.approx([0.5 / B_OHM])
    assert not any("smua" in line for line in wired.meter.heard)


@pytest.mark.parametrize("line_hz", [50, 60])
def test_21_the_slowest_reading_is_waited_for_and_foreseen(line_hz):
    """microsoft/Qcodes PR 1684"""
    limits = Limits(gate_v=10, gate_current_a=1e-9)
    settings = {"nplc": 25, "line_hz": line_hz, "timeout_s": 0.02}
    with Wired(line_hz) as wired:
        wired.new_process(limits)
        gate = wired.gate(**settings)
        gate.set_voltage(0.005)
        began_s = wired.clock.now()
        assert gate.read_current().current_a == pytest.approx(0.005 / A_OHM, abs=0, rel=1e-6)
        taken_s = wired.clock.now() - began_s
    assert taken_s == pytest.approx(0.45 + 25 / line_hz, abs=0.005)
    described = Keithley2636B(address=ADDRESS, **settings).describe("gate", limits)
    assert described.read_s == pytest.approx(taken_s)
