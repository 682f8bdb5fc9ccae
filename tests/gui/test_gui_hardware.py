"""Hardware, played by emulators on loopback whose true outputs can be looked at."""

import subprocess
import sys

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

import labrc
from gui.gui_driving import click, load, pause, rows, type_in, wait
from labrc.running.control import live_sessions

# The application, with a hand that connects the set-up view and puts 2 V on the gate.
AT_THE_BENCH = """
from PySide6.QtCore import QTimer
from labrc_gui import app

def open_and_bias(open_window=app.open_window):
    window = open_window()
    window.plan.checked.disconnect()
    setup = window.setup
    setup.inputs["set_gate"].setText("2")
    buttons = [setup.buttons["set_gate"], setup.connect_button]
    timer = QTimer(window, interval=50)
    timer.timeout.connect(lambda: buttons and buttons[-1].isEnabled() and buttons.pop().click())
    timer.start()
    return window

app.open_window = open_and_bias
app.main(rig="bench.toml")
"""


def gate(bench):
    output = bench.outputs()["gate"]
    return output.on, round(output.level, 3)


def test_hardware_asks_once_with_its_peaks_and_outputs_off_confirms(window, bench):
    plan, consent = window.plan, window.consent
    assert window.header.property("tone") == "simulation"
    plan.rig.select("bench.toml")
    assert window.header.property("tone") == "hardware"
    load(window, "hold.py", "steps = 600\nlevel_v = 1.5\ndwell_s = 0.5")
    assert plan.start.text() == "Start on hardware…"

    click(plan.start)
    question = wait(lambda: consent.question)
    assert "1.5 V" in [each.text() for each in question.findChildren(QLabel)]
    QTest.keyClick(question, Qt.Key.Key_Return)
    pause(0.5)
    assert (consent.question, window.runs.launches, gate(bench)) == (None, [], (False, 0))

    # The set-up view holds the rig, and lets go of it for the run.
    window.show_page("Set-up")
    click(window.setup.connect_button)
    wait(lambda: window.setup.connected)
    click(plan.start)
    click(wait(lambda: consent.question).yes)
    wait(lambda: rows(window.viewer.feed, "mine") and gate(bench) == (True, 1.5))
    assert not window.setup.active

    plan.rig.select("sim")
    pause(0.3)
    assert window.header.mode.text().startswith("HARDWARE LIVE")
    assert window.transport.badge.text() == window.viewer.badge.text() == "HARDWARE"
    assert not window.transport.speed.isVisible()
    click(window.header.outputs_off)
    wait(lambda: window.notices.news.startswith("Confirmed off") or window.notices.errors)
    assert (gate(bench), window.notices.errors) == ((False, 0), [])
    wait(lambda: labrc.open(window.viewer.feed.file).status == "aborted")


def test_a_queue_drives_no_hardware_that_was_not_agreed_to(window, bench):
    plan, queue = window.plan, window.queue
    plan.rig.select("bench.toml")
    load(window, "hold.py", "steps = 2\ndwell_s = 0.5")
    click(plan.enqueue)
    wait(lambda: queue.orders)
    click(window.queue_page.go)
    click(wait(lambda: window.consent.question).yes)
    wait(lambda: window.runs.launches)

    # Added later, so it was not among those agreed to.
    type_in(plan.form.rows["level_v"].editor, "4")
    click(plan.enqueue)
    question = wait(lambda: window.consent.question)
    assert [feed.status for feed in window.viewer.documents] == ["complete"]
    assert "4 V" in [each.text() for each in question.findChildren(QLabel)]
    click(window.header.outputs_off)
    assert (window.consent.question, queue.running, len(queue.orders)) == (None, False, 1)
    wait(lambda: not window.runs.busy)
    assert len(window.viewer.documents) == 1


def test_killing_the_window_in_set_up_zeroes_the_gate(bench):
    process = subprocess.Popen([sys.executable, "-c", AT_THE_BENCH])
    try:
        wait(lambda: gate(bench) == (True, 2))
    finally:
        process.kill()
        process.wait()
    wait(lambda: not live_sessions())
    assert gate(bench) == (False, 0)


def test_outputs_off_says_so_when_it_cannot_confirm(window, tmp_path):
    (tmp_path / "broken.toml").write_text("[gate]\n")
    window.plan.rig.select("broken.toml")
    click(window.header.outputs_off)
    [error] = wait(lambda: window.notices.errors)
    assert "MAY STILL BE LIVE" in error
    assert "driver is missing" in error
