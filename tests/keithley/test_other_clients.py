"""Drivers that were written for the real instrument, by others, work on the emulator."""

import pytest
from pymeasure.instruments.keithley import Keithley2600

from labrc.bench.clock import RealClock
from labrc_instruments.emulation.sockets import SocketServer
from labrc_instruments.keithley.emulator import Emulated2636B
from labrc_instruments.keithley.loads import Resistor

A_OHM, B_OHM = 1e4, 500.0


@pytest.fixture
def meter():
    return Emulated2636B(RealClock(), Resistor(A_OHM), Resistor(B_OHM))


@pytest.fixture
def address(meter):
    with SocketServer({"meter": meter}) as server:
        yield server.addresses["meter"]


@pytest.mark.filterwarnings("ignore:It is not known whether:FutureWarning")
def test_pymeasure_sources_and_measures(meter, address):
    lines = {"read_termination": "\n", "write_termination": "\n"}
    keithley = Keithley2600(address, visa_library="@py", timeout=30_000, **lines)
    assert "Model 2636B" in keithley.id
    a, b = keithley.ChA, keithley.ChB
    a.apply_voltage(compliance_current=1e-3)
    a.source_voltage = 2.5
    a.source_output = "ON"
    assert a.current == pytest.approx(2.5 / A_OHM)
    assert a.resistance == pytest.approx(A_OHM)
    b.apply_current(compliance_voltage=5)
    b.source_current = 2e-3
    b.source_output = "ON"
    assert b.voltage == pytest.approx(2e-3 * B_OHM)
    assert keithley.next_error[0] == 0
    # It writes 100 nA as 0.000000, which the meter refuses.
    a.compliance_current = 100e-9
    assert keithley.next_error[0] == 1102
    keithley.adapter.close()


def test_qcodes_sources_measures_and_sweeps(meter, address):
    drivers = pytest.importorskip("qcodes.instrument_drivers.Keithley")
    keithley = drivers.Keithley2636B("keithley", address, visalib="@py", timeout=30)
    try:
        a, b = keithley.smua, keithley.smub
        a.mode("voltage")
        a.nplc(0.1)
        a.limiti(3e-4)
        a.volt(2.5)
        a.output("on")
        assert a.curr() == pytest.approx(2.5 / A_OHM)
        assert "compliance" not in a.curr.measurement_status
        a.volt(5)
        assert a.curr() == pytest.approx(3e-4)
        assert a.curr.measurement_status == "Reached current compliance limit."
        b.mode("current")
        b.curr(2e-3)
        b.output("on")
        assert b.res() == pytest.approx(B_OHM)
        # These two upload a script, and read a buffer back in binary.
        a.setup_fastsweep(pytest.importorskip("qcodes.dataset").LinSweep(a.volt, 0, 2, 5))
        assert a.fastsweep() == pytest.approx([n / 2 / A_OHM for n in range(5)])
        a.volt(1)
        a.timetrace_npts(3)
        a.timetrace_dt(0.01)
        assert a.timetrace() == pytest.approx([1 / A_OHM] * 3)
        assert keithley.snapshot(update=True)["submodules"]["smua"]["parameters"]["nplc"]["value"]
    finally:
        keithley.close()
    assert not meter.errors.entries
