"""The window's speed: a refresh of a long live run beside PyMeasure's, and each action's freeze.

A refresh is the same work for both: 100 rows have been added to a file of five columns, and they
are read, put into the plot and painted. PyMeasure paints one curve; labrc paints three.
A freeze is the longest that the window's thread went without answering a 1 ms timer.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication, QFileDialog

import labrc
from labrc.bench.clock import VirtualClock
from labrc.bench.protocol_clock import ProtocolClock
from labrc.process import this_process
from labrc.store.journal import Journal
from labrc.store.layout import journal_folder
from labrc.store.recorder import JournalRecorder
from labrc_gui.app import open_window
from labrc_gui.window import Window

NEW_ROWS = 100
COLUMNS = ["time_s", "gate_v", "current_a", "a", "b"]
Record = dict[str, object]


def rows_from(start: int, count: int) -> dict[str, np.ndarray]:
    rng, time_s = np.random.default_rng(start), 0.1 * np.arange(start, start + count)
    gate_v = 8 * np.sin(time_s / 344)
    noise = rng.normal(size=(3, count))
    return dict(zip(COLUMNS, [time_s, gate_v, 1e-9 * (gate_v + noise[0]), *noise[1:]], strict=True))


def until(done: Callable[[], object], limit_s: float = 300.0) -> None:
    loop, timer, deadline_s = QEventLoop(), QTimer(interval=5), time.monotonic() + limit_s
    timer.timeout.connect(lambda: (done() or time.monotonic() > deadline_s) and loop.quit())
    timer.start()
    loop.exec()
    timer.stop()
    if not done():
        raise TimeoutError("the window never got there")


def rest(seconds: float) -> None:
    end_s = time.monotonic() + seconds
    until(lambda: time.monotonic() > end_s)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds by the wall and of this thread's CPU."""
    wall_s, cpu_s = time.perf_counter(), time.thread_time()
    work()
    return 1e3 * (time.perf_counter() - wall_s), 1e3 * (time.thread_time() - cpu_s)


def summary(times: list[tuple[float, float]]) -> Record:
    wall, cpu = zip(*times, strict=True)
    return {
        "median_ms": round(statistics.median(wall), 1),
        "median_cpu_ms": round(statistics.median(cpu), 1),
        "worst_cpu_ms": round(max(cpu), 1),
    }


class LiveRun:
    """A real journal, written by this process, with the streams of a coercivity experiment."""

    def __init__(self, file: Path, rows: int) -> None:
        meta = {"status": "running", "process": this_process(), "recipe": {"name": "benchmark"}}
        meta |= {"rig": {"name": "sim", "kind": "simulated"}, "sample": {"name": "none"}}
        self.file, self.rows = file, 0
        self.journal = Journal(journal_folder(file), meta)
        clock = ProtocolClock(VirtualClock(), simulated=True)
        self._recorder = recorder = JournalRecorder(self.journal, clock)
        while self.rows < rows:
            self.add(min(10_000, rows - self.rows))
        time_s, loops = np.linspace(0, 0.1 * rows, 840), np.arange(840)
        wave = 9 + np.sin(loops / 4)
        recorder.extend("coercivity", time_s=time_s, coercivity_mt=wave, loop=loops)
        recorder.extend("pulses", time_s=time_s[::24], label=loops[:35] % 3 % 2)
        field_mt = 25 * (np.abs(np.linspace(-2, 2, 200)) - 1)
        signal = np.tanh(field_mt + np.repeat([9, -9], 100))
        recorder.extend("loops", time_s=time_s[-1], loop=839, field_mt=field_mt, signal=signal)
        recorder.add_frame("frames", np.random.default_rng(0).poisson(900, (512, 512)), loop=839)
        self.journal.commit()

    def add(self, count: int) -> None:
        self._recorder.extend("gate", **rows_from(self.rows, count))
        self.journal.commit()
        self.rows += count


def labrc_refresh(window: Window, folder: Path, rows: int, repeats: int) -> Record:
    run = LiveRun(folder / f"live-{rows}-{window.width()}.h5", rows)
    window.open_files([run.file])
    viewer = window.viewer
    until(lambda: viewer.feed and viewer.feed.file == run.file and viewer.dashboard.settled)
    feed = viewer.feed
    assert feed
    rest(0.3)
    feed.stop()
    rest(0.3)

    def refresh() -> None:
        # In use, the reading is done by a thread. Here it is counted in.
        feed.snapshot = feed.reader.read()
        viewer.refresh()
        viewer.dashboard.strips.viewport().repaint()

    times = []
    for _ in range(repeats):
        run.add(NEW_ROWS)
        times.append(timed(refresh))
        assert len(feed.snapshot.tables["gate"]) == run.rows
        QApplication.processEvents()
    run.journal.close({})
    window.runs.drop(feed)
    return summary(times)


def pymeasure_refresh(window: Window, folder: Path, rows: int, repeats: int) -> Record:
    import pandas as pd
    import pyqtgraph as pg
    from pymeasure.display.curves import ResultsCurve
    from pymeasure.experiment import Procedure, Results

    class Sweep(Procedure):
        DATA_COLUMNS = COLUMNS

    path = folder / f"live-{rows}-{window.width()}.csv"
    results = Results(Sweep(), str(path))

    def add(start: int, count: int) -> None:
        pd.DataFrame(rows_from(start, count)).to_csv(path, mode="a", header=False, index=False)

    add(0, rows)
    plot, curve = pg.PlotWidget(), ResultsCurve(results, "time_s", "gate_v", pen=pg.mkPen("b"))
    plot.resize(window.viewer.dashboard.strips.size())
    plot.addItem(curve)
    plot.show()
    curve.update_data()
    QApplication.processEvents()
    reading, times = [], []

    def refresh() -> None:
        reading.append(timed(curve.update_data))
        plot.viewport().repaint()

    for number in range(repeats):
        add(rows + number * NEW_ROWS, NEW_ROWS)
        times.append(timed(refresh))
        assert len(curve.xData) == rows + (number + 1) * NEW_ROWS
    plot.close()
    return summary(times) | {"unpainted_cpu_ms": summary(reading)["median_cpu_ms"]}


def freeze(act: Callable[[], object], done: Callable[[], object]) -> Record:
    """From the action until it has had its effect, and a moment longer."""
    last, longest = [time.perf_counter(), time.thread_time()], [0.0, 0.0]

    def beat() -> None:
        now = [time.perf_counter(), time.thread_time()]
        longest[:] = [max(most, b - a) for most, a, b in zip(longest, last, now, strict=True)]
        last[:] = now

    timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    timer.start()
    QTimer.singleShot(0, act)
    rest(0.05)
    until(done)
    rest(0.4)
    timer.stop()
    return {"freeze_ms": round(1e3 * longest[0], 1), "freeze_cpu_ms": round(1e3 * longest[1], 1)}


def actions(window: Window, folder: Path, rows: int) -> Iterator[Record]:
    plan, viewer, setup, runs = window.plan, window.viewer, window.setup, window.runs
    board, notices = viewer.dashboard, window.notices
    plan.folder.setText(str(folder))
    stored = labrc.run("mi-waveforms", set={"pulses": 10}, out=folder / "stored.h5", figure=False)
    loop = stored["loops"]
    np.savetxt(folder / "loop.txt", np.c_[loop["field_mt"], loop["signal"]][:200])
    long_run = LiveRun(folder / "long.h5", rows)
    long_run.journal.close({"status": "complete"})

    def shows(file: Path) -> Callable[[], object]:
        return lambda: viewer.feed and viewer.feed.file == file and board.settled

    def saved() -> bool:
        return notices.news.startswith("Saved")

    def now() -> bool:
        return True

    def type_pulses() -> None:
        plan.form.rows["pulses"].set_text("30")

    def close_dialogs() -> None:
        for dialog in window.findChildren(QFileDialog):
            dialog.close()

    steps: list[tuple[str, Callable[[], object], Callable[[], object]]] = [
        ("load a recipe", lambda: plan.load("pulse-train"), lambda: window.preview.rehearsal),
        ("change the recipe", lambda: plan.load("mi-waveforms"), lambda: "nodes" in plan.form.rows),
        ("edit, and preview", type_pulses, lambda: window.preview.rehearsal),
        ("start", plan.start.click, lambda: viewer.feed and board.image.frame is not None),
        ("watch", now, lambda: len(viewer.feed.snapshot.tables["coercivity"]) > 100),
        ("add to the queue", plan.enqueue.click, lambda: window.queue.orders),
        ("outputs off", window.header.outputs_off.click, lambda: not runs.busy),
        ("file dialog", viewer.open_asked.emit, now),
        ("close the dialog", close_dialogs, now),
        ("open a run", lambda: window.open_files([stored.file]), shows(stored.file)),
        ("pick a loop", lambda: board.choose(9000.0), lambda: board.settled),
        ("subtract the background", board.image.subtract.click, now),
        ("overlay its dry run", viewer.overlay_dry_run, lambda: viewer.overlays),
        ("export data", lambda: viewer.exports.data(stored.file, folder), saved),
        ("export a figure", lambda: viewer.exports.figure(stored.file, folder / "a.pdf"), saved),
        ("export the view", lambda: viewer.exports.picture(viewer, folder / "a.png"), now),
        ("results", viewer.tabs.buttons[1].click, now),
        ("log", viewer.tabs.buttons[2].click, now),
        ("open the long run", lambda: window.open_files([long_run.file]), shows(long_run.file)),
        ("zoom the long run", lambda: board.strips.zoom(100.0, 0.09 * rows), now),
        ("resize", lambda: window.resize(window.width() - 40, window.height()), now),
        ("switch the theme", window.switch_theme, now),
        (
            "open a loop file",
            lambda: window.open_files([folder / "loop.txt"]),
            lambda: viewer.loop_files.loop.loops,
        ),
        ("show the set-up", lambda: window.show_page("Set-up"), now),
        ("connect", setup.connect_button.click, lambda: setup.image.frame is not None),
        ("test loop", setup.loop_button.click, lambda: not setup.working),
        ("disconnect", setup.connect_button.click, lambda: not setup.active),
    ]
    for name, act, done in steps:
        yield {"action": name} | freeze(act, done)
        assert not notices.errors, notices.errors


def measure(options: argparse.Namespace, folder: Path) -> Iterator[Record]:
    window = open_window()
    window.resize(*map(int, options.size.split("x")))
    window.show()
    try:
        for rows in options.rows:
            ours = labrc_refresh(window, folder, rows, 40)
            yield {"refresh": "labrc", "rows": rows} | ours
            if not options.no_peer:
                theirs = pymeasure_refresh(window, folder, rows, 5)
                ratio = round(theirs["median_cpu_ms"] / ours["median_cpu_ms"], 1)
                yield {"refresh": "pymeasure", "rows": rows} | theirs | {"times_labrc": ratio}
        if not options.no_actions:
            yield from actions(window, folder, max(options.rows))
    finally:
        window.outputs_off()
        window.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--size", default="1366x768", help="of the window")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--no-actions", action="store_true")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    options = parser.parse_args()
    application = QApplication([])  # noqa: F841 (it must outlive the window)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        # Apart from the user's own runs, which Outputs off would stop.
        os.environ["LABRC_STATE"] = str(folder / "state")
        for record in measure(options, folder):
            text = "  ".join(f"{key} {value}" for key, value in record.items())
            print(json.dumps(record) if options.json else text, flush=True)


if __name__ == "__main__":
    main()
