import json
from pathlib import Path

import h5py
import numpy as np
import pytest

import labrc
from labrc.report.figure import run_figure
from sweeps.sweep_toys import FILE, command, hill, marks, players

QUICK = {"workers": 1, "figure": False}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    over = {"x_mt": "10:30:10 Oe", "y": [0, 1], "label": ["a", "$b$"], "seed": [3, 4]}
    return labrc.sweep(hill, over, out=tmp_path_factory.mktemp("hill") / "hill.h5")


def test_maps_have_the_shape_of_the_axes(swept):
    assert swept.axes["x_mt"] == [1, 2, 3]
    assert swept.map("parts.sum")[:, :, 0, 0].tolist() == [[1, 2], [2, 3], [3, 4]]
    assert swept.map("curve")[2, 1, 0, 0].tolist() == [3, 1, 7]
    assert swept.map("result_y")[0, :, 0, 0].tolist() == [0, -1]
    assert swept.names[0] == "accuracy"
    assert swept.outcomes()[2].results["label"] == "$b$"
    with pytest.raises(labrc.InputError, match="did you mean 'accuracy'"):
        swept.map("acuracy")


def test_the_best_cell_stands_beside_its_control(swept):
    assert swept.results == {
        "cells": {"total": 24, "complete": 24},
        "best": {"x_mt": 2, "y": 1, "label": "a"},
        "accuracy": 1,
        "control_accuracy": 0.1,
    }


def test_cells_share_a_seed_unless_it_is_swept(swept):
    noise = swept.map("noise").reshape(-1, 2)
    assert (noise == [np.random.default_rng(seed).random() for seed in (3, 4)]).all()


def test_h5py_alone_reads_the_cells_and_the_maps(swept):
    accuracy = swept.map("accuracy")
    with h5py.File(swept.file) as file:
        maps, cells = file["entry/maps"], file["entry/cells"]
        assert (file["entry"].attrs["default"], maps.attrs["signal"]) == ("maps", "accuracy")
        assert (maps["accuracy"][:] == accuracy).all()
        assert (maps["x_mt"][:].tolist(), maps["x_mt"].attrs["units"]) == ([1, 2, 3], "mT")
        assert (cells["parts_sum"][:] == cells["x_mt"][:] + cells["y"][:]).all()


def test_the_figure_has_a_map_for_each_value_of_a_third_axis(swept):
    assert swept.file.with_suffix(".png").is_file()
    maps = [axes for axes in run_figure(labrc.open(swept.file)).axes if axes.images]
    assert [axes.get_title().splitlines()[1][:5] for axes in maps] == ["label"] * 2
    assert (maps[0].images[0].get_array() == swept.map("accuracy")[:, :, 0, 0].T).all()
    assert maps[0].lines[0].get_xydata().tolist() == [[1, 1]]


def test_a_lucky_seed_is_not_the_best_cell():
    swept = labrc.sweep(hill, {"y": [0, 1], "seed": "0:2"}, minimise="noise", **QUICK)
    assert swept.results["noise"] == pytest.approx(swept.map("noise")[0].mean())
    assert len(run_figure(swept).axes[0].lines[0].get_xdata()) == 2


def test_a_function_of_a_notebook_and_a_misspelt_goal():
    class Local(labrc.Parameters):
        n: int = 0

    def squares(p: Local):
        return {"square": p.n**2}

    with pytest.warns(UserWarning, match="did you mean 'square'"):
        swept = labrc.sweep(squares, {"n": "1:3"}, maximise="sqare", **QUICK)
    assert swept.map("square").tolist() == [1, 4, 9]


def test_the_command_prints_only_json_and_reads_paths_from_the_recipes_folder():
    Path("lab/marks").mkdir(parents=True)
    Path("lab/r.toml").write_text(f"protocol = '{FILE}:hill'\n[parameters]\nmarks = 'marks'\ny = 1")
    status, out, _ = command("sweep", "lab/r.toml", "--over", "x_mt=1,2", "--json")
    summary = json.loads(out)
    assert (status, summary["status"], summary["results"]["best"]) == (0, "complete", {"x_mt": 2})
    assert Path("lab/marks/played-1").is_file()
    assert json.loads(command("show", summary["file"], "--json")[1]) == summary


@pytest.mark.parametrize(
    ("over", "options", "message"),
    [
        ({"y": [0, 1, "many"]}, {}, '1 of 3 cells were refused.*At y = "many"'),
        ({"x_mT": [1]}, {"skip_refused": True}, "did you mean 'x_mt'"),
        ({"y": [0]}, {"set": {"y": 1}}, "both swept and set"),
        ({"seed": [0.5]}, {}, "whole number"),
        ({"y": [0]}, {"workers": 0}, "--workers"),
        ({"y": [0]}, {"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "own workers"),
        ({"y": [0]}, {"screen": "skip"}, "task on the rings"),
        ({"y": [0]}, {"maximise": "a", "minimise": "b"}, "one result"),
        ({"y": [0]}, {"out": FILE}, "never overwritten"),
    ],
)
def test_a_refused_sweep_plays_and_writes_nothing(over, options, message):
    with pytest.raises(labrc.InputError, match=message):
        labrc.sweep(hill, over, **{"set": marks()} | options)
    assert [path.name for path in Path().rglob("*")] == ["marks"]


def test_a_limit_in_the_last_cell_refuses_the_command():
    status, out, err = command("sweep", "loop", "--over", "gate_v=1,500")
    assert (status, out) == (2, "")
    assert "gate_v = 500" in err and "past the limit" in err and "Traceback" not in err


def test_refused_cells_may_be_left_blank():
    over = {"x_mt": [-1, 1], "y": [0, "many"]}
    swept = labrc.sweep(hill, over, set=marks(), skip_refused=True, **QUICK)
    assert np.isnan(swept.map("accuracy")).tolist() == [[True, True], [False, True]]
    assert swept.results["cells"] == {"total": 4, "complete": 1, "refused": 3}
    assert (swept.outcomes()[0].note, len(players(0))) == ("the field is negative", 2)


def test_a_cell_refused_in_play_fails_the_sweep_and_the_others_are_kept():
    with pytest.raises(labrc.RunError, match="At x_mt = -1: the field is negative") as caught:
        labrc.sweep(hill, {"x_mt": [-1, 1]}, **QUICK)
    assert (caught.value.run.status, caught.value.run.rows["cells"]) == ("failed", 1)
    with pytest.raises(labrc.InputError, match="negative"):
        labrc.sweep(hill, {"x_mt": [-1, -2]}, out="none.h5", **QUICK)
    assert not list(Path().glob("none*"))
