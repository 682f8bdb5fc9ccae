"""Working the window as a user does."""

import subprocess
import sys
import time
from pathlib import Path

from PySide6.QtCore import QEventLoop, QPointF, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

SHORT_LOOPS = "steps = 60\nrest_step_s = 10\n"
_PATIENCE_S = 120

# A protocol of a user's own, with a stream that the window knows nothing of.
OWN_PROTOCOL = '''
import labrc

class Settings(labrc.Parameters):
    steps: int = 20
    """How many readings."""
    level_v: float = 1.0
    dwell_s: float = 0.05
    fail_at: int | None = None

def hold(p: Settings, gate, clock, recorder, schedule):
    """Hold the gate, and read it."""
    print("a protocol may print")
    schedule.expect(p.steps * p.dwell_s)
    for step in schedule.each(p.steps):
        gate.set_voltage(p.level_v)
        clock.sleep(p.dwell_s)
        if step == p.fail_at:
            raise RuntimeError("the protocol has a bug")
        leak_a = gate.read_current().current_a
        recorder.add("mine", bias_v=p.level_v, leak_a=leak_a, wobble=step / 3)
    return {"steps": p.steps}
'''


def wait(condition):
    """Keep the window running until `condition` gives something, and return that."""
    deadline_s = time.monotonic() + _PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        pause(0.03)
    return found


def pause(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def click(button):
    assert button.isVisible()
    assert button.isEnabled()
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def type_in(line, text):
    line.clear()
    QTest.keyClicks(line, text)


def pick(choice, text):
    choice.setCurrentText(text)
    assert choice.currentText() == text
    choice.activated.emit(choice.currentIndex())


def from_menu(button, words):
    assert button.isEnabled()
    button.menu().aboutToShow.emit()
    next(action for action in button.menu().actions() if words in action.text()).trigger()


def answer_dialog(window, path):
    dialog = wait(lambda: [d for d in window.findChildren(QFileDialog) if d.isVisible()])[0]
    dialog.setDirectory(str(Path(path).absolute().parent))
    pause(0.05)
    dialog.findChild(type(window.plan.notes), "fileNameEdit").setText(Path(path).name)
    dialog.accept()
    wait(lambda: not any(d.isVisible() for d in window.findChildren(QFileDialog)))


def place_of(canvas, view, x, y):
    return canvas.mapFromScene(view.mapViewToScene(QPointF(x, y)))


def drag(canvas, start, end):
    left = Qt.MouseButton.LeftButton
    QTest.mouseMove(canvas.viewport(), start)
    QTest.mousePress(canvas.viewport(), left, pos=start)
    for share in (0.5, 1.0):
        pause(0.05)  # pyqtgraph drops moves that come too close together.
        QTest.mouseMove(canvas.viewport(), start + (end - start) * share)
    QTest.mouseRelease(canvas.viewport(), left, pos=end)


def load(window, protocol, parameters="", name="trial"):
    """Load a recipe file, and wait until it has been checked."""
    if protocol == "hold.py":
        Path(protocol).write_text(OWN_PROTOCOL, encoding="utf-8")
    path = Path(f"{name}.toml")
    path.write_text(f'protocol = "{protocol}"\n[parameters]\n{parameters}', encoding="utf-8")
    window.open_files([path])
    wait(lambda: window.plan.order and window.plan.order.request.name == name)


def show(window, path):
    window.open_files([Path(path)])
    viewer = window.viewer
    wait(lambda: viewer.feed and viewer.feed.file == Path(path).resolve())
    wait(lambda: viewer.dashboard.settled)
    pause(0.05)
    return viewer.feed


def rows(feed, stream):
    return len(feed.snapshot.tables.get(stream, ())) if feed else 0


def command(*words):
    quiet = subprocess.DEVNULL
    return subprocess.Popen([sys.executable, "-m", "labrc", *words], stdout=quiet, stderr=quiet)
