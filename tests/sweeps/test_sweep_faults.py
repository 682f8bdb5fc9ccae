"""Finished cells survive an interrupt, a kill, a lost worker and a slip in the protocol."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import labrc
from labrc.running.control import control_of
from sweeps.sweep_toys import FILE, command, hill, marks, players, rows, started, until

SWEEP = ("sweep", f"{FILE}:hill", "--over", "y=0:3", "--set", "marks=marks", "--out", "s.h5")
WHOLE = [0.95, 0.96, 0.95, 0.92]


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", ["Ctrl-C", "abort", "kill"])
def test_a_stopped_sweep_keeps_its_cells_and_goes_on(how, monkeypatch):
    if how == "Ctrl-C" and sys.platform == "win32":
        pytest.skip("a test cannot press Ctrl-C in a Windows console")
    marks("wait-2")
    with started(*SWEEP, "--workers", "1", "--json") as process:
        until(lambda: rows("s.h5") == 2 and players(2))
        live = labrc.Sweep("s.h5")
        assert np.isnan(live.map("accuracy")).tolist() == [False, False, True, True]
        until(lambda: live.results.get("best") == {"y": 1})
        if how == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            control_of(live.file).abort() if how == "abort" else process.kill()
        out, err = process.communicate(timeout=240)
    until(lambda: gone(players(2)[0]))
    assert labrc.open("s.h5").status == ("interrupted" if how == "kill" else "aborted")
    if how != "kill":
        assert (process.returncode, json.loads(out)["rows"]["cells"]) == (130, 2)
        assert "Traceback" not in err

    Path("marks/wait-2").unlink()
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("marks")
        status, out, _ = command("sweep" if how == "abort" else "resume", "../s.h5", "--json")
    assert (status, Path(json.loads(out)["file"]).name) == (0, "s-resumed.h5")
    assert labrc.Sweep("s-resumed.h5").map("accuracy") == pytest.approx(WHOLE)
    assert [len(players(y)) for y in range(4)] == [1, 1, 2, 1]
    with pytest.raises(labrc.InputError, match="already resumed"):
        labrc.resume("s.h5")


def test_a_pause_holds_back_new_cells():
    marks("wait-0")
    with started(*SWEEP, "--workers", "1") as process:
        until(lambda: players(0))
        control = control_of(Path("s.h5"))
        control.pause("ground")
        Path("marks/wait-0").unlink()
        until(lambda: control.status().paused)
        assert not players(3)
        control.resume()
        assert process.wait(240) == 0


def test_a_killed_worker_costs_no_cell():
    marks("wait-1")
    with started(*SWEEP, "--workers", "2") as process:
        until(lambda: players(1))
        psutil.Process(players(1)[0]).kill()
        until(lambda: len(players(1)) == 2)
        Path("marks/wait-1").unlink()
        assert process.wait(240) == 0
    assert labrc.Sweep("s.h5").map("accuracy") == pytest.approx(WHOLE)


def test_a_cell_that_kills_its_worker_fails_alone():
    with pytest.raises(labrc.RunError, match=r"1 of 4 cells failed. At y = 1: its worker died"):
        labrc.sweep(hill, {"y": "0:3"}, set=marks("die-1"), out="s.h5", workers=1, figure=False)
    assert np.isnan(labrc.Sweep("s.h5").map("accuracy")).tolist() == [False, True, False, False]


def test_a_failed_cell_is_tried_again_unless_the_protocol_has_changed():
    script = Path(shutil.copy(FILE, "mine.py"))
    with pytest.raises(labrc.RunError, match=r"At y = 0: ZeroDivisionError: a slip \(mine.py"):
        labrc.sweep("mine.py:hill", {"y": "0:3"}, set=marks("fail-0"), out="s.h5", workers=1)
    Path("marks/fail-0").unlink()
    script.write_text(script.read_text().replace("/ 100", "/ 50"))
    with pytest.raises(labrc.InputError, match="recipe has changed"):
        labrc.resume("s.h5")
    shutil.copy(FILE, script)
    assert labrc.resume("s.h5", figure=False).map("accuracy") == pytest.approx(WHOLE)
    assert [len(players(y)) for y in range(4)] == [2, 1, 1, 1]


def test_a_sweep_does_not_go_on_with_other_data():
    source = (
        Path(FILE).read_text().replace("    y: int = 0", "    y: int = 0\n    data: labrc.UserPath")
    )
    Path("mine.py").write_text(source)
    Path("data").mkdir()
    settings = marks("fail-0") | {"data": "data"}
    with pytest.raises(labrc.RunError):
        labrc.sweep("mine.py:hill", {"y": "0:1"}, set=settings, out="s.h5", workers=1, figure=False)
    Path("data/7_new.wav").touch()
    with pytest.raises(labrc.InputError, match="data has changed"):
        labrc.resume("s.h5")
