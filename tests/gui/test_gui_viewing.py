"""Stored runs, sweeps and loop files on the screen."""

import csv
import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtTest import QTest

import labrc
from gui.gui_driving import (
    answer_dialog,
    click,
    command,
    drag,
    from_menu,
    pause,
    pick,
    place_of,
    show,
    type_in,
    wait,
)
from labrc.analysis.loop import analyse_loop
from labrc.sweeping.stored import Sweep
from labrc_gui.data.feed import RunReader
from labrc_gui.kit import theme
from labrc_gui.plots.loop import Loop
from labrc_gui.plots.traces import FIELD, Trace


def test_a_click_on_a_point_shows_its_loop_and_its_frame(window, stored):
    show(window, stored.file)
    board, results = window.viewer.dashboard, stored["coercivity"]
    assert board.loop.loops[0].result.coercivity == results["coercivity_mt"][-1]

    view, point = board.strips.strips[0].view, (results["time_s"][20], results["coercivity_mt"][20])
    left = Qt.MouseButton.LeftButton
    QTest.mouseClick(board.strips.viewport(), left, pos=place_of(board.strips, view, *point))
    wait(lambda: board.loop.title.text().startswith("Loop 20,") and board.settled)
    points = stored["loops"]
    np.testing.assert_array_equal(
        board.loop.loops[0].signal, points["signal"][points["loop"] == 20]
    )
    down, up = (line.value() for line in board.loop.crossings)
    assert (up - down) / 2 == pytest.approx(point[1])
    frames = stored["frames"]["frame"]
    np.testing.assert_array_equal(board.image.frame, frames[20])

    click(board.image.subtract)
    click(board.latest)
    wait(lambda: board.settled)
    image = board.image
    x, y, width, height = image.region
    drag(image.canvas, *(place_of(image.canvas, image.view, x + 5, y + dy) for dy in (6, 26)))
    x, moved_y, width, height = image.region
    assert moved_y == pytest.approx(y + 20, abs=1)
    change = (frames[-1].astype(float) - frames[20])[moved_y : moved_y + height, x : x + width]
    assert image.reading.text().endswith(f"change {change.mean():+.4g}")


def test_the_time_axes_are_linked_and_the_pulses_labelled(window, stored):
    show(window, stored.file)
    strips = window.viewer.dashboard.strips
    coercivity, gate, current = strips.strips
    whole = gate.view.viewRange()[0]
    drag(strips, *(place_of(strips, gate.view, time_s, 0) for time_s in (15_000, 10_000)))
    ranges = [strip.view.viewRange()[0] for strip in (coercivity, gate, current)]
    assert ranges[0] == ranges[1] == ranges[2] == pytest.approx(np.add(whole, 5000), abs=100)
    assert gate.marks.named
    assert gate.marks.pulses.columns["label"].tolist() == stored["pulses"]["label"].tolist()
    QTest.mouseDClick(strips.viewport(), Qt.MouseButton.LeftButton)
    assert gate.view.viewRange()[0] == whole


def test_the_time_axis_has_its_room_after_an_empty_plot(window):
    run = labrc.run("loop", set={"loop.steps": 60}, figure=False)
    strips = window.preview.strips
    strips.redraw()
    strips.show_runs([RunReader(run.file).read()], [FIELD])
    assert strips.axes[1].height() > 30


def test_a_loop_under_way_is_corrected_like_the_one_before(window):
    field_mt = 25 * (np.abs(np.linspace(-2, 2, 200)) - 1)
    true = np.tanh(field_mt + np.repeat([9, -9], 100))
    signal = 2000 + 30 * true + 1.5 * field_mt
    whole = Loop("whole", field_mt, signal, analyse_loop(field_mt, signal))
    card = window.viewer.dashboard.loop
    card.show_loops([whole, Loop("under way", field_mt[:130], signal[:130] + 50)])
    np.testing.assert_allclose(card.plot.curves[1].ys, true[:130], atol=0.05)


def test_a_notice_moves_no_button(window):
    window.show_page("Set-up")
    buttons = [*window.setup.buttons.values(), window.plan.start]

    def places():
        pause(0.05)
        return [button.mapTo(window, button.rect().center()) for button in buttons]

    before = places()
    window.notices.error("something\nof two lines")
    assert places() == before


def test_one_spike_in_a_million_rows_is_painted(window):
    class Nothing(labrc.Parameters):
        pass

    def spiky(p: Nothing, recorder):
        level = np.random.default_rng(0).normal(size=1_000_000)
        level[[333_333, 777_777]] = 60, -40
        recorder.extend("mine", time_s=np.arange(len(level)) / 100, level=level)

    show(window, labrc.run(spiky, figure=False).file)
    strips = window.viewer.dashboard.strips
    view, picture = strips.strips[0].view, strips.viewport().grab().toImage()

    def inked(time_s, level):
        at = place_of(strips, view, time_s, level)
        near = [picture.pixelColor(at.x() + dx, at.y()) for dx in range(-2, 3)]
        return any(colour.blue() - colour.red() > 40 for colour in near)

    assert inked(3333.33, 57)
    assert inked(7777.77, -37)
    assert not inked(5000, 57)
    assert len(strips.strips[0].curves[0].xs) < 3000


def test_results_stand_beside_their_controls(window, stored):
    show(window, stored.file)
    click(window.viewer.tabs.buttons[1])
    results, shown = stored.results, window.viewer.results
    bars = {card.name.text(): card.chart.bars for card in shown.cards if card.isVisible()}
    assert bars["stm"] == {
        "reservoir": results["stm"],
        "control": results["control_stm"],
        "floor": results["floor_stm"],
    }
    assert shown.title.text() == "Results (simulated)"
    assert "control" in {row[0]: row for row in shown.table.rows}["cv_accuracy"][2]


def test_a_run_is_overlaid_on_its_dry_run_and_on_another(window, stored):
    other = labrc.run("loop", set={"loops": 2, "loop.steps": 60}, figure=False)
    show(window, stored.file)
    viewer, board = window.viewer, window.viewer.dashboard
    from_menu(viewer.overlay, "Its dry run")
    wait(lambda: viewer.overlays or window.notices.errors)
    from_menu(viewer.overlay, "A stored run")
    answer_dialog(window, other.file)
    wait(lambda: len(board.loop.loops) == 3)
    own, dry, second = (curve.ys for curve in board.strips.strips[0].curves)
    np.testing.assert_array_equal(dry, own)
    np.testing.assert_array_equal(second, other["coercivity"]["coercivity_mt"])
    assert other.file.name in board.legend.text()
    from_menu(viewer.overlay, other.file.name)
    assert len(board.strips.strips[0].curves[2].ys) == 0


def test_the_dry_run_of_a_stored_run_executes_no_file_that_it_names(window, stored):
    Path("own.py").write_text("open('executed', 'w')")
    with h5py.File(shutil.copy(stored.file, "own.h5"), "r+") as file:
        record = file["entry/labrc"]
        recipe = json.loads(record.pop("recipe")[()])
        record["recipe"] = json.dumps(recipe | {"protocol": str(Path("own.py").resolve())})
    show(window, "own.h5")
    from_menu(window.viewer.overlay, "Its dry run")
    assert "a protocol of its own" in wait(lambda: window.notices.errors)[0]
    assert not Path("executed").exists()


def export(window, words, path):
    window.notices.dismiss()
    from_menu(window.viewer.export, words)
    answer_dialog(window, path)
    return wait(lambda: "".join(window.notices.errors) or "Saved" in window.notices.news)


def test_figures_and_data_are_exported_and_overwrite_nothing(window, stored):
    show(window, stored.file)
    export(window, "picture", "view.png")
    assert QImage("view.png").width() == window.viewer.width()
    export(window, "figure", "figure.svg")
    assert "simulated" in Path("figure.svg").read_text(encoding="utf-8")
    export(window, "report", "report.html")
    assert "cv_accuracy" in Path("report.html").read_text(encoding="utf-8")
    Path("out").mkdir()
    export(window, "CSV", "out")
    with Path("out/pulses-coercivity.csv").open() as file:
        exported = [float(row["coercivity_mt"]) for row in csv.DictReader(file)]
    assert exported == stored["coercivity"]["coercivity_mt"].tolist()
    Path("taken.png").write_text("mine")
    assert "never overwritten" in export(window, "picture", "taken.png")
    assert Path("taken.png").read_text() == "mine"


def test_rings_show_their_outputs_and_the_array(window):
    run = labrc.run("ring-equilibrium", set={"fields_mt": [3, 6], "turns": 4}, figure=False)
    show(window, run.file)
    board = window.viewer.dashboard
    names = ("amplitude_mt", "dwp", "mx", "my")
    assert board.strips.traces[:4] == [Trace("ring_state", name) for name in names]
    np.testing.assert_array_equal(board.strips.strips[3].curves[0].ys, run["ring_state"]["my"])
    np.testing.assert_array_equal(board.xy.plot.curves[0].xs, run["ring_state"]["amplitude_mt"])
    np.testing.assert_array_equal(board.image.frame, run["frames"]["frame"][-1])
    board.toggle_trace(Trace("ring_state", "mx"))
    board.toggle_trace(Trace("ring_state", "turn"))
    assert Trace("ring_state", "mx") not in board.strips.traces
    last = len(board.strips.traces) - 1
    np.testing.assert_array_equal(board.strips.strips[last].curves[0].ys, run["ring_state"]["turn"])


GATED_CELLS = """
import pathlib, time
import labrc

class Cell(labrc.Parameters):
    a: int = 0
    b: int = 0
    c: int = 0

def cell(p: Cell, gate):
    while p.a == 3 and not pathlib.Path({go!r}).exists():
        time.sleep(0.02)
    return {{"score": 100 * p.a + 10 * p.b + p.c, "other": -p.a}}
"""


def test_a_live_sweep_fills_in_its_heat_map(window):
    go = Path("go").resolve()
    Path("cell.py").write_text(GATED_CELLS.format(go=str(go)))
    axes = ("--over", "a=1,2,3", "--over", "b=4,5", "--over", "c=6,7")
    process = command("sweep", "cell.py", *axes, "--workers", "1", "--out", "sweep.h5")
    view = window.viewer.sweep
    try:
        wait(lambda: np.isfinite(view.plot.values).any())
        assert np.isnan(view.plot.values[2]).all()
    finally:
        go.touch()
    wait(lambda: view.count.text() == "12 of 12 cells" and process.poll() is not None)
    pick(view.result, "score")
    pick(view.slices[0], "c = 7")
    wait(lambda: np.array_equal(view.plot.values, Sweep("sweep.h5").map("score")[:, :, 1]))
    QTest.mouseMove(view.plot.viewport(), place_of(view.plot, view.plot.view, 2.5, 0.5))
    assert wait(view.reading.text) == "a = 3, b = 4: 347"


def test_loop_files_are_read_and_an_ambiguous_one_says_why(window):
    field_oe = 250 * (np.abs(np.linspace(-2, 2, 400)) - 1)
    signal = np.tanh((field_oe + np.repeat([80, -80], 200)) / 10)
    np.savetxt(
        "=plain.csv", np.c_[field_oe, signal], delimiter=";", header="Field (Oe);Kerr", comments=""
    )
    columns = np.c_[field_oe, np.random.default_rng(0).normal(size=400), signal]
    np.savetxt("two.txt", columns, header="H_Oe first second", comments="")
    window.open_files([Path("=plain.csv"), Path("two.txt")])
    view = window.viewer.loop_files
    wait(lambda: view.loop.loops)
    assert view.loop.loops[0].result.coercivity == pytest.approx(8, abs=0.05)
    view.table.setCurrentIndex(view.table.model().index(1, 0))
    assert "cannot tell which column is the signal" in view.reason.text()

    export(window, "CSV", "table.csv")
    assert Path("table.csv").read_text().splitlines()[1].startswith("'=plain.csv,")
    export(window, "figure", "loops.png")
    assert not QImage("loops.png").isNull()

    type_in(view.hints[1], "second")
    QTest.keyClick(view.hints[1], Qt.Key.Key_Return)
    wait(lambda: view.table.rows and view.table.rows[1][1].startswith("8.0"))


def test_a_file_that_is_no_run_is_refused_in_one_line(window):
    Path("junk.h5").write_text("junk")
    window.open_files([Path("junk.h5")])
    assert "not a readable labrc run" in wait(lambda: window.notices.errors)[0]
    assert not window.runs.feeds


def test_it_fits_a_small_screen_in_both_themes_with_outputs_off_in_view(new_window, stored):
    window = new_window()
    show(window, stored.file)
    for look in (theme.DARK, theme.LIGHT):
        click(window.header.theme_button)
        pause(0.4)
        for canvas in (window.viewer.dashboard.strips, window.viewer.dashboard.image.canvas):
            assert canvas.viewport().grab().toImage().pixelColor(0, 0) == QColor(look.card)
        for tab in window.header.tabs.buttons:
            click(tab)
            assert not window.header.outputs_off.visibleRegion().isEmpty()
    smallest = window.minimumSizeHint()
    assert smallest.width() <= 1280
    assert smallest.height() <= 650
