import json
import subprocess
import sys
from pathlib import Path

import pytest

import labrc
from core.helpers import EXAMPLES, cli, cli_json, command, until

LEAKAGE = EXAMPLES / "leakage.py"


@pytest.mark.parametrize("arguments", [["--help"], ["list"]])
def test_asking_what_there_is_loads_nothing_heavy(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "labrc", *arguments],
        capture_output=True,
        text=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "PySide6", "pyvisa", "h5py"}
    assert "mi-waveforms" in done.stdout


def test_run_and_show_print_the_same_json():
    ran = cli_json("run", LEAKAGE, "--set", "hold_s=2 min", "--out", "leak.h5")
    assert (ran["status"], ran["file"], ran["rows"]) == ("complete", "leak.h5", {"leakage": 13})
    assert ran["duration_s"] == pytest.approx(13 * 120, abs=1)
    assert ran["results"]["peak_current_a"] > 0
    assert cli_json("show", "leak.h5") == ran
    assert sorted(path.name for path in Path().iterdir()) == ["leak.h5", "leak.png"]


def test_a_dry_run_writes_nothing():
    forecast = cli_json("run", LEAKAGE, "--rig", "emulated", "--dry-run")
    assert (forecast["status"], forecast["peaks"]) == ("dry-run", {"gate_v": 6})
    assert forecast["bytes"] > 0
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "mi-waveforms", "--set", "amplitude=3"], "amplitude_v"),
        (["run", "mi-waveforms", "--set", "amplitude_v=3 mT"], "amplitude_v"),
        (["run", "mi-waveforms", "--set", "amplitude_v=nan"], "amplitude_v"),
        (["run", "mi-waveforms", "--set", "amplitude_v=500"], "amplitude_v"),
        (["run", "mi-waveform"], "mi-waveforms"),
        (["run", "loop", "--speed", "0"], "speed"),
        (["run", "loop", "--rig", "bench.toml"], "bench.toml"),
        (["show", "gone.h5"], "gone.h5"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line(arguments, words):
    done = cli(*arguments, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    assert words in line
    assert not [path for path in Path().rglob("*") if path.is_file()]


BUGGY = """
import labrc

def buggy(p: labrc.Parameters, gate, recorder):
    gate.set_voltage(3)
    recorder.add("rows", gate_v=3)
    print("a protocol may talk")
    1 / 0
"""


def test_a_failed_run_exits_with_1_and_keeps_its_rows():
    Path("buggy.py").write_text(BUGGY)
    done = cli("run", "buggy.py", "--json")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["status"], summary["rows"]) == (1, "failed", {"rows": 1})
    assert summary["outputs"]["gate"] == "off"
    assert "a protocol may talk" in done.stderr
    assert 'buggy.py", line 8' in str(labrc.open(summary["file"]).log)


@pytest.fixture
def live():
    """A leakage run that would take minutes, once it has some rows."""
    arguments = ["run", LEAKAGE, "--out", "live.h5", "--speed", 1, "--json"]
    arguments += ["--set", "levels=5000", "--set", "hold_s=0.05"]
    with subprocess.Popen(command(*arguments), stdout=subprocess.PIPE, text=True) as runner:
        try:
            until(lambda: labrc.control_of("live.h5") and rows() > 2)
            yield runner
        finally:
            runner.kill()


def rows():
    try:
        return labrc.open("live.h5").rows.get("leakage", 0)
    except labrc.InputError:
        return 0


def test_a_live_run_is_shown_paused_resumed_and_aborted(live):
    assert cli_json("show", "live.h5")["status"] == "running"
    assert cli("pause", "live.h5", "--gate", "ground").returncode == 0
    until(lambda: labrc.control_of("live.h5").status().paused)
    paused_at = rows()
    assert cli("resume", "live.h5").returncode == 0
    until(lambda: rows() > paused_at + 2)
    assert cli("abort", "live.h5").returncode == 0
    assert json.loads(live.communicate()[0])["status"] == "aborted"
    assert live.returncode == 130
    run = labrc.open("live.h5")
    assert list(run["pauses"]["gate"]) == ["ground"]
    assert run.gaps == [paused_at]


def test_a_killed_run_is_interrupted_and_can_be_finished_and_resumed(live):
    live.kill()
    live.wait()
    shown = cli_json("show", "live.h5")
    assert shown["status"] == "interrupted"
    assert not Path("live.h5").exists()
    assert cli_json("finish", "live.h5") == shown
    assert Path("live.h5").is_file()

    whole = labrc.open(cli_json("resume", "live.h5")["file"])
    levels_v = whole["leakage"]["gate_v"]
    assert whole.status == "complete"
    assert len(set(levels_v)) == len(levels_v) >= 4999
    assert list(whole["pauses"]["gate"]) == ["off"]
    again = cli("resume", "live.h5")
    assert again.returncode == 2
    assert "already resumed" in again.stderr
