"""The emulators on loopback sockets, used as hardware through a rig file."""

import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import labrc
from coils.benches import RIG, all_off, be_patient, edit, served
from labrc.bench.setup import mount
from labrc.errors import InputError, InstrumentError
from labrc.report.text import origin_of
from labrc.running.rescue import check_rig, make_rig_safe
from labrc.running.session import open_session
from labrc_instruments.emulation.serve import serve

LABRC = [sys.executable, "-m", "labrc"]


def command(line):
    return subprocess.run([*LABRC, *line.split()], capture_output=True, text=True, timeout=300)


def tell(bench, name, *lines):
    """Leave an instrument as another program might."""
    port = int(bench.server.addresses[name].split("::")[2])
    with socket.create_connection(("127.0.0.1", port), timeout=60) as link:
        link.sendall("".join(f"{line}\n" for line in (*lines, "*IDN?")).encode())
        link.recv(100)
    time.sleep(0.1)


def energise(bench):
    tell(bench, "supply", "FUNC:MODE CURR", "VOLT 20", "CURR 0.4", "OUTP ON")
    tell(bench, "meter", "smua.source.levelv=3 smua.source.output=1")


def test_labrc_emulate_serves_a_run_in_real_time():
    emulate = [*LABRC, "emulate", "--write-rig", str(RIG), "--json"]
    with subprocess.Popen(emulate, stdout=subprocess.PIPE, text=True) as server:
        try:
            addresses = json.loads(server.stdout.readline())["addresses"]
            be_patient()
            run = labrc.run("loop", rig=RIG, set={"gate_v": 1, "loop.steps": 30}, figure=False)
        finally:
            server.terminate()
    assert all("::127.0.0.1::" in address for address in addresses.values())
    assert (run.meta["rig"]["kind"], origin_of(run.meta)) == ("hardware", "emulated")
    assert run.results["coercivity_mt"] == pytest.approx(7, abs=2)
    lateness = run.meta["lateness"]
    assert lateness["waits"] > 30
    assert 0 < lateness["max_s"] < run.duration_s


def test_a_ring_run_in_real_time_ends_at_zero():
    with served("ringsim") as bench:
        settings = {"fields_mt": [9], "turns": 5}
        run = labrc.run("ring-equilibrium", rig=RIG, set=settings, figure=False)
        assert all_off(bench.outputs())
    assert run.results["my"] == pytest.approx([1], abs=0.02)


def test_check_changes_no_output_and_safe_zeroes_them():
    with served() as bench:
        energise(bench)
        before = bench.outputs()
        assert (before["gate"], before["field"]) == ((3, True), (pytest.approx(10), True))
        bench.bench.supply.heard.clear()
        checked = command(f"check --rig {RIG} --json")
        found = json.loads(checked.stdout)
        assert "2636B" in found["instruments"]["gate"]["identity"]
        assert found["instruments"]["field"]["current_a"] == 0.4
        assert found["limits"]["gate_v"] == 20
        for role, output in bench.outputs().items():
            assert output == pytest.approx(before[role])
        assert all(line.endswith("?") for line in bench.bench.supply.heard)
        assert set(make_rig_safe(RIG).values()) == {"off"}
        assert all_off(bench.outputs())


def test_check_changes_no_output_of_a_daq_device():
    with served("ringsim") as bench:
        with bench.held() as held:
            held.daq.outputs_v[:] = 0.5, -0.25
        found = check_rig(mount(RIG))["rotating_field"]
        assert found["currents_a"] == pytest.approx([1, -0.5], abs=0.01)
        assert held.daq.outputs_v.tolist() == [0.5, -0.25]
        assert make_rig_safe(RIG) == {"rotating_field": "off"}
        assert all_off(bench.outputs())


def test_two_runs_cannot_hold_one_instrument():
    with served() as bench:
        text = RIG.read_text()
        # Another file, with only the supply and its address spelt another way.
        other = text[: text.index("[gate]")] + text[text.index("[field]") : text.index("[readout]")]
        Path("other.toml").write_text(other.replace("TCPIP0", "TCPIP"))
        with open_session(mount(RIG)) as session, session.driving():
            session.bench.guards.field.set_field(5)
            second = command("check --rig other.toml")
            assert bench.outputs()["field"].level == pytest.approx(5, abs=0.01)
    assert second.returncode == 2
    assert "in use by another labrc run" in second.stderr


def one_line(match):
    with pytest.raises(InstrumentError, match=match) as caught:
        check_rig(mount(RIG))
    assert "\n" not in str(caught.value)


def test_a_wrong_address_gives_one_line():
    with serve(RIG):
        pass
    checked = command(f"check --rig {RIG}")
    assert checked.returncode == 1
    assert re.fullmatch(r"labrc: .*127\.0\.0\.1.*check the address.*\n", checked.stderr)


def test_a_wrong_instrument_gives_one_line_and_is_not_set():
    with serve(RIG) as bench:
        supply, camera = (bench.server.addresses[name] for name in ("supply", "camera"))
        edit(supply, camera)
        one_line("not a Kepco BOP.*correct the address or the driver")
        assert [*bench.bench.camera.heard] == ["*IDN?"]


def test_a_missing_visa_library_gives_one_line():
    with serve(RIG):
        edit('"@py"', '"no-such-visa.dll"')
        one_line("cannot load the VISA library.*install")


def test_a_missing_camera_package_gives_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymmcore_plus.experimental.unicore", None)
    with served():
        one_line(r"pip install \"labrc\[camera\]\"")


@pytest.fixture
def ni_rig():
    examples = Path(__file__).parents[2] / "examples" / "rigs"
    RIG.write_text(f"sample = '{examples / 'ring-sample.toml'}'\n")
    RIG.write_text(RIG.read_text() + (examples / "ring-bench.toml").read_text())
    edit('"Dev1"', '"NoSuchDevice"')


def test_a_missing_ni_driver_gives_one_line(ni_rig):
    one_line("nidaqmx installdriver|its name in NI MAX")


def test_a_missing_ni_package_gives_one_line(ni_rig, monkeypatch):
    monkeypatch.setitem(sys.modules, "nidaqmx", None)
    monkeypatch.delitem(sys.modules, "labrc_instruments.daq.device", raising=False)
    one_line(r"pip install \"labrc\[daq\]\"")


def test_emulate_replaces_only_its_own_unedited_file():
    for _ in range(2):
        with serve(RIG):
            text = RIG.read_text()
    RIG.write_text(f"{text}# mine\n")
    with pytest.raises(InputError, match="exists"), serve(RIG):
        pass
    assert RIG.read_text().endswith("# mine\n")
