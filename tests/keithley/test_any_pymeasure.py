"""PyMeasure's classes as drivers, with their traps closed."""

import runpy
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest

from keithley.wired import A_OHM, ADDRESS, B_OHM, NotingResistor
from labrc.bench.clock import VirtualClock
from labrc.bench.limits import Limits
from labrc.bench.rig import Wiring
from labrc.bench.rig_file import load_driver
from labrc.errors import Aborted, InputError, InstrumentError, LimitError, TransientError
from labrc_instruments.emulation.in_process import attach

EXAMPLE = Path(__file__).parents[2] / "examples" / "keithley2400"
TABLE = tomllib.loads((EXAMPLE / "rig.toml").read_text())["gate"]
Emulated2400 = runpy.run_path(EXAMPLE / "emulator.py")["Emulated2400"]


class Wired2400(ExitStack):
    def __init__(self):
        super().__init__()
        self.clock = VirtualClock()
        self.load = NotingResistor(A_OHM)
        self.meter = Emulated2400(self.clock, self.load)

    def gate(self, limit_a=1e-5, **changes):
        wiring = Wiring(self.clock, Limits(gate_v=10, gate_current_a=limit_a), on_close=self)
        attach(wiring, {TABLE["address"]: self.meter})
        return load_driver("gate", TABLE | changes, "rig.toml").connect("gate", wiring)


@pytest.fixture
def k2400():
    with Wired2400() as wired:
        yield wired


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"instrument": "keithley.keithley2400"}, "did you mean 'Keithley2400'"),
        ({"instrument": "nobody.Thing"}, "name a class as in"),
        ({"instrument": "pathlib:Path"}, "no such instrument"),
        ({"level": "source_volts"}, "did you mean 'source_voltage'"),
        ({"level": "current"}, "'current' cannot be set"),
        ({"level": "ch_1.voltage"}, "no channel 'ch_1'"),
        ({"limit": ""}, "needs limit"),
        ({"settings": {"source_mode": "volts"}}, "refuses source_mode"),
        ({"settings": {"source_voltage_range": 500}}, "refuses source_voltage_range"),
        ({"settings": {"source_enabled": True}}, "take them out of settings"),
    ],
)
def test_a_mistake_in_the_rig_file_is_named_and_nothing_is_set(k2400, changes, message):
    with pytest.raises(InputError, match=message):
        k2400.gate(**changes)
    assert set(k2400.meter.heard) <= {
        "*IDN?",
        ":FORMAT:ELEMENTS VOLTAGE, CURRENT, RESISTANCE, TIME, STATUS",
    }


def test_another_instrument_is_refused(k2400):
    with pytest.raises(InstrumentError, match="correct the address"):
        k2400.gate(identity="MODEL 2450")


def test_a_limit_that_the_instrument_refuses_keeps_the_output_off(k2400):
    with pytest.raises(InstrumentError, match="-222"):
        k2400.gate(limit_a=1e-10).switch_on()
    assert not k2400.meter.settings["OUTP"]


def test_a_reading_that_undoes_the_limit_is_found_out_at_zero_volts(k2400):
    measure = k2400.load.measure

    def measure_and_reset(*arguments, **options):
        k2400.meter.settings["SENS:CURR:PROT"] = 105e-6
        return measure(*arguments, **options)

    k2400.load.measure = measure_and_reset
    with pytest.raises(InstrumentError, match=r"limit of 0\.000105 A"):
        k2400.gate().switch_on()
    assert not k2400.meter.settings["OUTP"]
    assert not k2400.load.levels_v


@pytest.mark.parametrize("volts", [500, float("nan")])
def test_a_level_out_of_range_is_refused(k2400, volts):
    gate = k2400.gate()
    gate.switch_on()
    with pytest.raises(LimitError):
        gate.set_voltage(volts)
    assert not k2400.load.levels_v


def test_a_class_can_flush_the_replies_that_it_left_unread(k2400):
    gate = k2400.gate()
    gate.switch_on()
    gate.set_voltage(2)
    link = gate._link
    link.write("*IDN?")
    link.flush_read_buffer()
    assert float(link.ask("SOUR:VOLT?")) == 2


def test_a_misspelt_visa_option_is_named(k2400):
    with pytest.raises(InstrumentError, match=r"'baudrate' is not a valid.*correct visa_options"):
        k2400.gate(visa_options={"baudrate": 9600})


def test_a_late_reading_may_be_asked_for_again(k2400):
    gate = k2400.gate()
    gate.switch_on()
    k2400.meter.delay_reply(5)
    with pytest.raises(TransientError):
        gate.read_current()
    gate.set_voltage(2)
    assert gate.read_current().current_a == pytest.approx(2 / A_OHM)


def test_make_safe_waits_out_a_slow_reading_that_was_cut_short(k2400):
    gate = k2400.gate(read_s=3)
    gate.switch_on()
    gate.set_voltage(2)
    k2400.meter.settings["SENS:CURR:NPLC"] = 125

    def abort_once_asked():
        if "MEAS" in k2400.meter.heard[-1]:
            k2400.clock.on_wait = lambda: None
            raise Aborted

    k2400.clock.on_wait = abort_once_asked
    with pytest.raises(Aborted):
        gate.read_current()
    gate.make_safe()
    assert (k2400.meter.settings["OUTP"], k2400.load.volts) == (0, 0)


def test_the_gate_floats_where_the_rig_file_says_that_it_can(k2400):
    settings = TABLE["settings"] | {"output_off_state": "disconnected"}
    gate = k2400.gate(settings=settings, floats_when_off=True)
    gate.switch_on()
    gate.set_voltage(2)
    gate.disconnect()
    assert k2400.load.levels_v[-2:] == [2, None]


def keithley2600(wired, role, **table):
    """PyMeasure's own class for the 2636B, which writes small numbers as 0.000000."""
    wired.new_process(Limits(gate_v=10, gate_current_a=600e-9))
    table |= {"driver": "pymeasure", "instrument": "keithley.Keithley2600", "address": ADDRESS}
    table |= {"identity": "2636B", "output_on": "ON", "output_off": "OFF"}
    return load_driver(role, table, "rig.toml").connect(role, wired.wiring)


def gate_2600(wired):
    return keithley2600(
        wired,
        "gate",
        level="ChA.source_voltage",
        measured="ChA.current",
        limit="ChA.compliance_current",
        output="ChA.source_output",
    )


def test_a_level_that_pymeasure_would_clamp_is_refused(wired):
    with pytest.raises(LimitError, match=r"would change ChA\.source_voltage = 500\.0 to 200"):
        gate_2600(wired).set_voltage(500)
    assert wired.a.level == 0


def test_a_limit_that_pymeasure_rounds_up_keeps_the_output_off(wired):
    gate = gate_2600(wired)
    with pytest.raises(InstrumentError, match="limit of 1e-06 A when asked for 6e-07 A"):
        gate.switch_on()
    assert wired.safe


def test_a_readout_that_drives_a_current_is_switched_off(wired):
    readout = keithley2600(
        wired,
        "readout",
        readings={"strip_v": "ChB.voltage"},
        output="ChB.source_output",
        settings={"ChB.source_mode": "current", "ChB.source_current": 1e-3},
    )
    readout.switch_on()
    assert readout.read() == {"strip_v": pytest.approx(1e-3 * B_OHM)}
    readout.make_safe()
    assert not wired.b.on
