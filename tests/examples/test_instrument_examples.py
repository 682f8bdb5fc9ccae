"""The examples of a lab's own instrument and its own package, run as their comments say."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
LABRC = ("-c", "from labrc.cli.app import main; main()")


def python(*arguments, folder, site=None):
    environment = os.environ | ({"PYTHONPATH": str(site)} if site else {})
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_keithley_2400_from_pymeasure_is_the_gate(tmp_path):
    folder = shutil.copytree(EXAMPLES / "keithley2400", tmp_path / "example")
    emulator = subprocess.Popen(
        [sys.executable, "emulator.py"], cwd=folder, stdout=subprocess.PIPE, text=True
    )
    with emulator:
        try:
            address = emulator.stdout.readline().strip()
            rig = folder / "rig.toml"
            # The long timeout is for a busy computer.
            rig.write_text(
                rig.read_text().replace('"GPIB0::24::INSTR"', f'"{address}"\ntimeout_s = 20')
            )
            run = ("run", "iv_curve.py", "--rig", "rig.toml", "--json")
            summary = json.loads(python(*LABRC, *run, folder=folder))
            checked = python(*LABRC, "check", "--rig", "rig.toml", folder=folder)
            with pytest.raises(AssertionError, match="past the limit of 10 V"):
                python(*LABRC, *run, "--set", "peak_v=15", folder=folder)
        finally:
            emulator.terminate()
    assert (summary["status"], summary["outputs"]) == ("complete", {"gate": "off"})
    assert summary["results"]["conductance_a_per_v"] == pytest.approx(1 / 10e6)
    assert "MODEL 2400" in checked


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The plug-in, installed by pip into a folder of its own and not into this environment."""
    pytest.importorskip("pip")
    folder = tmp_path_factory.mktemp("plugin")
    shutil.copytree(EXAMPLES / "plugin", folder / "source")
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check")
    python("-m", "pip", "install", *offline, "--target", "site", "./source", folder=folder)
    return folder / "site"


def test_a_plug_in_s_driver_sample_and_recipe_are_listed(site, tmp_path):
    names = ("voltmeter", "leaky-gate", "transfer-curve")
    listed = python(*LABRC, "list", folder=tmp_path, site=site)
    assert all(name in listed for name in names)
    assert not any(name in python(*LABRC, "list", folder=tmp_path) for name in names)


@pytest.mark.parametrize("rig", ["sim", "emulated"])
def test_a_plug_in_s_recipe_runs_on_its_sample(site, tmp_path, rig):
    printed = python(
        *LABRC, "run", "transfer-curve", "--rig", rig, "--json", folder=tmp_path, site=site
    )
    assert json.loads(printed)["results"]["gain"] == pytest.approx(1e-3, rel=0.01)


def test_a_plug_in_runs_the_contract_tests_on_its_driver(site, tmp_path):
    shutil.copytree(EXAMPLES / "plugin" / "tests", tmp_path / "tests")
    report = python("-m", "pytest", "-v", "tests", folder=tmp_path, site=site)
    assert "TestVoltmeter::test_its_first_output_follows_the_sample_s_signal PASSED" in report
