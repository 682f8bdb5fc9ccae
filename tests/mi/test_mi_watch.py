"""A microscope with its own software, played by loops from a simulated run."""

import numpy as np
import pytest

import labrc
from labrc.analysis.loop_files import read_loop
from labrc_protocols.mi import watch
from labrc_protocols.mi.folder import LoopFolder
from mi.mi_helpers import once_at, pause, stepwise_rig

TRAIN = {"pulses": 12, "nodes": 8}
PERIOD_S, STEP_S = 2160, 10


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    out = tmp_path_factory.mktemp("source") / "run.h5"
    return labrc.run("mi-waveforms", set=TRAIN, seed=1, out=out, figure=False)


@pytest.fixture(scope="module")
def saves(source):
    """When each loop ends, and its text as evico's KerrLab writes it."""
    found = []
    for _, loop in source.to_pandas("loops").groupby("loop"):
        lines = (
            f"{mt:.6f} \t {grey:.6f} \t\n"
            for mt, grey in zip(loop.field_mt, loop.signal, strict=True)
        )
        text = "Field(mT)\tGrayLevel\t\n" + "".join(lines).replace(".", ",")
        found.append((loop.time_s.max(), text))
    return found


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "loops").mkdir()
    return path


def watched(run, monkeypatch, folder, writes):
    """Run mi-watch while each (time, name, text) is written."""
    record_gate, writes = watch.record_gate, sorted(writes)

    def record(recorder, played):
        record_gate(recorder, played)
        while writes and writes[0][0] <= played.time_s[-1]:
            _, name, text = writes.pop(0)
            (folder / name).write_text(text)

    monkeypatch.setattr(watch, "record_gate", record)
    settings = TRAIN | {"folder": folder, "step_s": STEP_S}
    return run("mi-watch", settings, seed=1, rig=stepwise_rig())


def test_saved_loops_are_joined_to_the_gate_and_trained_on(run, monkeypatch, folder, source, saves):
    (folder / "yesterday.txt").write_text(saves[5][1])
    jitter_s = np.random.default_rng(0).uniform(0, 20, len(saves))
    writes = [(500.0, "notes.txt", "Sample 12, by the window")]
    for number, (end_s, text) in enumerate(saves):
        name = f"loop{number}.txt"
        writes += [
            (end_s - 30, name, text[: len(text) * 6 // 10]),
            (end_s + jitter_s[number], name, text),
        ]
    done = watched(run, monkeypatch, folder, writes)

    rows, own = done["coercivity"], source["coercivity"]
    for column in ("pulse", "node", "label"):
        np.testing.assert_array_equal(rows[column], own[column])
    np.testing.assert_allclose(rows["coercivity_mt"], own["coercivity_mt"], atol=1e-3)
    np.testing.assert_allclose(rows["time_s"], own["time_s"], atol=20 + STEP_S)
    np.testing.assert_allclose(rows["gate_v"], own["gate_v"], atol=0.8)
    assert done.results["cv_accuracy"] == source.results["cv_accuracy"]
    assert done.results["unread_files"] == 1
    assert any("notes.txt" in message for _, message in done.log)


def test_loops_swept_in_a_pause_are_left_out(run, monkeypatch, folder, saves):
    def save_one():
        (folder / "paused.txt").write_text(saves[0][1])

    once_at(monkeypatch, watch, 2.5 * PERIOD_S, lambda: pause(meanwhile=save_one))
    writes = [(end_s, f"loop{number}.txt", text) for number, (end_s, text) in enumerate(saves)]
    done = watched(run, monkeypatch, folder, [*writes, (3 * PERIOD_S, "astride.txt", saves[0][1])])
    assert list(done["coercivity"]["file"]) == [name for _, name, _ in writes]
    assert done.results["left_out_pulses"] == [3, 4]


def test_a_silent_microscope_is_reported(run, folder):
    done = run("mi-watch", {"folder": folder, "pulses": 1})
    assert "No loop was saved" in done.results["note"]
    assert any("is the microscope saving?" in message for _, message in done.log)


def test_a_file_cut_anywhere_gives_one_right_loop(folder, source, saves):
    text, expected_mt = saves[3][1], source["coercivity"]["coercivity_mt"][3]
    for cut in range(0, len(text), 37):
        (path := folder / "loop.txt").unlink(missing_ok=True)
        loops = LoopFolder(folder, [".txt"], 0.0, read_loop)
        given = []
        for now_s, part in enumerate((text[:cut], text)):
            path.write_text(part)
            given += loops.poll(now_s)
        assert [loop.result.coercivity for loop in given] == [pytest.approx(expected_mt, abs=0.1)]
        assert not loops.unread


def test_a_file_is_read_once_it_is_quiet_and_again_if_it_is_replaced(folder, saves):
    loops = LoopFolder(folder, [".txt"], 3.0, read_loop)
    (folder / "day 1").mkdir()
    for start_s, (_, text) in zip((0, 100), saves, strict=False):
        (folder / "day 1" / "LOOP.TXT").write_text(text + "\n" * start_s)
        given = [(loop.name, loop.saved_s, s) for s in range(9) for loop in loops.poll(start_s + s)]
        assert given == [("day 1/LOOP.TXT", start_s, 3)]


@pytest.mark.parametrize(("finished", "expected"), [(True, (200, 18)), (False, (180, 30))])
def test_a_loop_that_lacks_only_its_end_waits_a_while_for_it(folder, saves, finished, expected):
    loops, lines = LoopFolder(folder, [".txt"], 3.0, read_loop), saves[0][1].splitlines(True)
    (folder / "loop.txt").write_text("".join(lines[:181]))
    given = []
    for now_s in range(60):
        if finished and now_s == 15:
            (folder / "loop.txt").write_text("".join(lines))
        given += [(len(loop.data.field), now_s) for loop in loops.poll(now_s)]
    assert given == [expected]
