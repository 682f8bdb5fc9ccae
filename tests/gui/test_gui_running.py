"""Planning, starting and steering real simulated runs."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import labrc
from gui.gui_driving import (
    SHORT_LOOPS,
    answer_dialog,
    click,
    command,
    from_menu,
    load,
    pause,
    pick,
    rows,
    type_in,
    wait,
)
from labrc.process import find_process
from labrc.recipes.recipe import load_recipe
from labrc.running.control import live_sessions
from labrc_gui.plots.traces import COERCIVITY, CURRENT, GATE, Trace

# The application itself, with a hand that clicks Start once.
NEWCOMER = """
from PySide6.QtCore import QTimer
from labrc_gui import app

def open_and_click(open_window=app.open_window):
    window = open_window()
    window.plan.checked.connect(lambda order: clicks and clicks.pop()())
    clicks = [window.plan.start.click]
    return window

app.open_window = open_and_click
app.main()
"""


def test_one_click_starts_a_run_that_outlives_a_killed_window(new_window):
    first = subprocess.Popen([sys.executable, "-c", NEWCOMER])
    try:
        [control] = wait(live_sessions)
        wait(lambda: control.status().speed == 1000)
    finally:
        first.kill()
        first.wait()

    window = new_window()
    feed = wait(lambda: window.viewer.feed)
    before = rows(feed, "coercivity")
    wait(lambda: rows(feed, "coercivity") > before + 2)
    board = window.viewer.dashboard
    wait(lambda: board.loop.loops and board.image.frame is not None)
    assert board.isVisible()
    assert board.strips.traces == [COERCIVITY, GATE, CURRENT]
    drawn = board.strips.strips[0].curves[0].ys
    np.testing.assert_array_equal(
        drawn, labrc.open(feed.file)["coercivity"]["coercivity_mt"][: len(drawn)]
    )
    assert len(drawn) > before
    assert "left" in window.transport.times.text()
    assert window.transport.badge.text() == window.viewer.badge.text() == "SIMULATION"

    window.close()
    pause(0.5)
    assert control.alive
    window = new_window()
    wait(window.transport.abort.isEnabled)
    click(window.header.outputs_off)
    wait(lambda: window.viewer.feed.status == "aborted")
    assert labrc.open(feed.file).meta["outputs"] == {"gate": "off", "field": "off"}


def test_the_form_shows_errors_in_place_previews_saves_and_starts(window):
    plan, preview = window.plan, window.preview
    load(window, "mi-waveforms", f"pulses = 2\nnodes = 4\n[parameters.loop]\n{SHORT_LOOPS}")
    amplitude = plan.form.rows["amplitude_v"]
    type_in(amplitude.editor, "25")
    wait(lambda: not plan.start.isEnabled())
    assert "past the limit of 20 V" in amplitude.note.text()
    assert preview.rehearsal is None

    type_in(amplitude.editor, "6500 mV")
    type_in(plan.form.rows["period_s"].editor, "5 s")
    wait(lambda: preview.verdict.text() == "REFUSED")
    assert "a loop takes" in preview.detail.text()
    type_in(plan.form.rows["period_s"].editor, "10 min")
    wait(lambda: preview.rehearsal)
    assert amplitude.note.text() == amplitude.field.help
    assert [f.value.text() for f in preview.figures[:4:2]] == ["20 min 0 s", "6.5 V"]
    assert preview.strips.strips[preview.strips.traces.index(GATE)].curves[0].ys.max() == 6.5

    click(plan.save_button)
    answer_dialog(window, "saved.toml")
    wait(lambda: "Saved" in window.notices.news)
    assert load_recipe("saved.toml").parameters.amplitude_v == 6.5
    untouched = Path("trial.toml").read_text()
    plan.save(Path("trial.toml"))
    assert "never overwritten" in wait(lambda: window.notices.errors)[0]
    assert Path("trial.toml").read_text() == untouched

    # Start takes what is in the form at the click, however recently it was typed.
    pick(plan.speed, "Flat out")
    type_in(plan.notes, "--rig=none; $HOME")
    type_in(plan.seed, "7")
    type_in(amplitude.editor, "3")
    click(plan.start)
    wait(lambda: window.viewer.feed and window.viewer.feed.status == "complete")
    run = labrc.open(window.viewer.feed.file)
    assert (run.parameters["amplitude_v"], run.meta["seed"]) == (3, 7)
    assert run.meta["notes"] == "--rig=none; $HOME"


def test_a_run_from_the_command_line_is_shown_paused_sped_up_and_aborted(window):
    load(window, "hold.py", "steps = 1_000_000")
    process = command("run", "trial.toml", "--speed", "1", "--out", "cli.h5")
    viewer, transport = window.viewer, window.transport
    wait(lambda: rows(viewer.feed, "mine") > 2 and transport.gate.value.text() == "1.00 V")
    columns = ("bias_v", "leak_a", "wobble")
    assert viewer.dashboard.strips.traces == [Trace("mine", name) for name in columns]
    assert viewer.dashboard.xy.isVisible()
    assert not viewer.close_button.isEnabled()

    from_menu(transport.pause, "Ground")
    wait(lambda: "paused" in transport.name.text() and transport.gate.value.text() == "0.00 V")
    click(transport.resume)
    wait(lambda: transport.name.text().endswith("running"))
    pick(transport.speed, "30×")
    assert live_sessions()[0].status().speed == 30
    click(transport.abort)
    wait(lambda: viewer.feed.status == "aborted" and process.poll() is not None)
    assert labrc.open("cli.h5")["pauses"]["gate"].tolist() == ["ground"]
    click(viewer.tabs.buttons[2])
    assert "paused, with the gate at 'ground'" in viewer.record.log.toPlainText()


def test_a_killed_run_is_reported_and_its_rows_stay(window):
    load(window, "hold.py", "steps = 1_000_000")
    pick(window.plan.speed, "Real time")
    click(window.plan.start)
    wait(lambda: rows(window.viewer.feed, "mine") > 2)
    find_process(live_sessions()[0].process).kill()
    assert "died" in wait(lambda: window.notices.errors)[0]
    feed = window.viewer.feed
    assert feed.status == "interrupted"
    assert rows(feed, "mine") == labrc.open(feed.file).rows["mine"]
    wait(lambda: not window.runs.launches)
    assert len(window.notices.errors) == 1


def enqueue(window, **texts):
    before = len(window.queue.orders)
    for key, text in texts.items():
        type_in(window.plan.form.rows[key].editor, text)
    click(window.plan.enqueue)
    wait(lambda: len(window.queue.orders) > before and window.plan.enqueue.isEnabled())


def test_the_queue_is_kept_reordered_and_held_at_a_failure(new_window):
    window = new_window()
    load(window, "hold.py")
    pick(window.plan.speed, "Flat out")
    enqueue(window, steps="3")
    enqueue(window, steps="4")
    enqueue(window, steps="5", fail_at="2")
    page = window.queue_page
    page.list.setCurrentIndex(page.list.model().index(0, 0))
    click(page.down)
    click(page.down)
    window.close()

    window = new_window()
    order = [each.changes for each in window.queue.orders]
    assert order == ["steps = 4", "steps = 5, fail_at = 2", "steps = 3"]
    assert window.queue.orders[0].speed == math.inf
    pause(0.6)
    assert not window.runs.launches
    window.show_page("Queue")
    click(window.queue_page.go)
    wait(lambda: not window.queue.running)
    done = [(feed.status, rows(feed, "mine")) for feed in window.viewer.documents]
    assert done == [("complete", 4), ("failed", 2)]
    assert "the protocol has a bug" in window.notices.errors[0]
    assert [each.changes for each in window.queue.orders] == ["steps = 3"]


def test_a_queued_run_that_is_refused_stays_in_the_queue(window):
    load(window, "hold.py")
    enqueue(window)
    Path("hold.py").unlink()
    click(window.queue_page.go)
    assert "hold.py: no such file" in wait(lambda: window.notices.errors)[0]
    assert (len(window.queue.orders), window.queue.running) == (1, False)


def test_outputs_off_stops_a_run_that_is_still_starting(window):
    load(window, "hold.py", "steps = 1_000_000")
    click(window.plan.start)
    wait(lambda: window.runs.starting)
    click(window.header.outputs_off)
    wait(lambda: not window.runs.launches)
    assert not live_sessions()
    assert not window.notices.errors


def test_an_unreadable_queue_is_kept_aside(new_window):
    folder = Path("state/gui")
    folder.mkdir(parents=True)
    (folder / "queue.json").write_text('[{"half": ')
    window = new_window()
    assert "could not be read" in window.notices.errors[0]
    assert [path.read_text() for path in folder.glob("queue-*")] == ['[{"half": ']


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be without a display")
def test_the_command_says_why_it_cannot_open(monkeypatch, tmp_path):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    done = subprocess.run([sys.executable, "-m", "labrc", "gui"], capture_output=True, text=True)
    assert (done.returncode, "no display" in done.stderr) == (2, True)
