"""What a user sees when the instrument is not there: one line, with the remedy."""

import socket
import subprocess
import sys
from importlib.util import find_spec

import pytest

from labrc.bench.clock import RealClock
from labrc_instruments.emulation.sockets import SocketServer
from labrc_instruments.kepco.emulator import EmulatedBop

RIG = """
sample = {{ name = "resistor", limits = {{ gate_v = 1, gate_current_a = "1 uA" }} }}
[gate]
driver = "keithley-2636b"
address = "{address}"
visa_library = "{library}"
timeout_s = {timeout_s}
"""


@pytest.fixture
def check(tmp_path):
    def check(address, library="@py", timeout_s=0.2, status=1):
        rig = tmp_path / "rig.toml"
        rig.write_text(RIG.format(address=address, library=library, timeout_s=timeout_s))
        command = [sys.executable, "-c", "from labrc.cli.app import main; main()"]
        done = subprocess.run([*command, "check", "--rig", rig], capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (status, "")
        (line,) = done.stderr.splitlines()
        return line

    return check


def address_of(end):
    return f"TCPIP0::127.0.0.1::{end.getsockname()[1]}::SOCKET"


def test_a_missing_visa_library(check):
    line = check("GPIB0::26::INSTR", library="no-such-visa.dll")
    assert "cannot load the VISA library" in line
    assert 'visa_library = "@py"' in line


@pytest.mark.skipif(bool(find_spec("gpib") or find_spec("gpib_ctypes")), reason="GPIB is installed")
def test_a_missing_gpib_library(check):
    line = check("GPIB0::26::INSTR")
    assert "gpib-ctypes" in line
    assert "VISA library from the maker" in line


def test_text_that_is_no_address(check):
    assert '"GPIB0::26::INSTR"' in check("26", status=2)


@pytest.mark.parametrize("listening", [False, True])
def test_an_address_where_nothing_answers(check, listening):
    with socket.socket() as end:
        end.bind(("127.0.0.1", 0))
        if listening:
            end.listen()
        line = check(address_of(end))
        assert f"Keithley 2636B at {address_of(end)}" in line
    assert "check the address, the cable and the power" in line


def test_the_wrong_instrument(check):
    with SocketServer({"supply": EmulatedBop(RealClock())}) as server:
        line = check(server.addresses["supply"], timeout_s=2)
    assert "KEPCO" in line
    assert "not a Keithley 2636B: correct the address or the driver" in line
