import json

import numpy as np
import pytest

import labrc
from core.helpers import cli
from labrc.plain import plain
from labrc.reservoir.measured import read_coercivities
from labrc.reservoir.pulses import score_pulses
from reservoir.toys import pulse_columns, write_series, write_shapes

SHAPES = ("Square", "Sine")


def write_pulses(path, layout="loops", seed=0):
    columns = pulse_columns(seed=seed)
    grid, labels = columns["coercivity_mt"].reshape(35, 24), columns["label"][::24]
    loops = list(zip(*columns.values(), strict=True))
    rows = {
        "loops": [list(columns), *loops],
        "oersted": [["Shape", "Hc (Oe)"], *([SHAPES[n], 10 * mt] for _, _, n, _, mt in loops)],
        "unlabelled": [["pulse", "Hc"], *([pulse, mt] for pulse, *_, mt in loops)],
        "pulses": [["label", *(f"Hc{n}" for n in range(24))], *np.c_[labels, grid]],
        "numbered": [
            ["label", *range(24)],
            *([SHAPES[n], *r] for n, r in zip(labels, grid, strict=True)),
        ],
        "timed": [["label", *(f"t={1.5 * n:g}" for n in range(24))], *np.c_[labels, grid]],
        "indexed": [["", *(SHAPES[n] for n in labels)], *([n, *r] for n, r in enumerate(grid.T))],
        "columns": [[SHAPES[label] for label in labels], *grid.T],
    }[layout]
    path.write_text("\n".join(",".join(map(str, row)) for row in rows))
    return path


def ring_run(folder, name, data, seed=0, **settings):
    settings |= {"data": data, "shuffles": 5}
    return labrc.run("ring-sequences", set=settings, seed=seed, out=folder / name, figure=False)


@pytest.mark.parametrize(
    "layout", ["loops", "oersted", "pulses", "numbered", "timed", "indexed", "columns"]
)
def test_every_layout_of_a_table_gives_the_same_scores(tmp_path, layout):
    nodes = 24 if layout == "oersted" else None
    results = labrc.train(write_pulses(tmp_path / "hc.csv", layout), nodes=nodes).results
    expected = plain(score_pulses(pulse_columns()))
    assert results["stm_per_delay"] == pytest.approx(expected["stm_per_delay"])
    assert results["pseudo_inverse"] == pytest.approx(expected["pseudo_inverse"])
    # With no gate voltages there is no control, and none is made up.
    assert results["control_accuracy"] == (1 if layout == "loops" else None)


def test_nodes_go_by_their_numbers_and_labels_by_their_letters(tmp_path):
    rows = "label,Hc1,Hc10,Hc2\ncarr\u00e9,1,10,2\nCarre\u0301,1,10,2\n"
    (tmp_path / "hc.csv").write_text(rows, encoding="utf-8")
    columns, classes = read_coercivities(tmp_path / "hc.csv")
    assert (columns["coercivity_mt"].tolist(), classes) == ([1, 2, 10] * 2, ["carr\u00e9"])


def test_the_command_saves_weights_and_applies_them(tmp_path):
    first, second = write_pulses(tmp_path / "a.csv"), write_pulses(tmp_path / "b.csv", "columns", 1)
    weights = tmp_path / "readout.json"
    assert "cv_accuracy" in cli("train", first, "--out", weights).stdout
    applied = json.loads(cli("train", second, "--apply", weights, "--json").stdout)["results"]
    assert (applied["accuracy"], applied["count"]) == (1, 35)
    saved = weights.read_bytes()
    again = cli("train", second, "--out", weights)
    assert again.returncode == 2 and "never overwritten" in again.stderr
    assert weights.read_bytes() == saved


@pytest.mark.parametrize("method", ["ridge", "pseudo-inverse"])
def test_saved_weights_need_only_numpy_and_label_new_pulses(tmp_path, method):
    labrc.train(write_pulses(tmp_path / "a.csv"), set={"method": method}).save(tmp_path / "w.json")
    saved, new = json.loads((tmp_path / "w.json").read_text())["readout"], pulse_columns(seed=2)
    outputs = new["coercivity_mt"].reshape(35, 24) @ saved["weights"] + saved["bias"]
    assert outputs.argmax(axis=1).tolist() == new["label"][::24].tolist()
    unlabelled = write_pulses(tmp_path / "b.csv", "unlabelled", seed=2)
    applied = labrc.load_readout(tmp_path / "w.json").apply(unlabelled)
    assert applied["predicted"] == [str(label) for label in new["label"][::24]]
    assert "accuracy" not in applied


def test_a_stored_pulse_run_scores_as_it_did(tmp_path):
    settings = {"pulses": 10, "nodes": 4, "loop.signal": "readout", "loop.rest_step_s": 30}
    run = labrc.run("mi-waveforms", set=settings, out=tmp_path / "run.h5", figure=False)
    trained = labrc.train(run.file)
    assert trained.results.items() <= run.results.items()
    assert (trained.classes, trained.origin) == (["square", "sine"], "simulated")
    with pytest.raises(labrc.InputError, match="nodes = 4"):
        trained.apply(write_pulses(tmp_path / "hc.csv"))


@pytest.mark.parametrize("write", [write_shapes, write_series])
def test_a_ring_readout_carries_over_only_through_the_same_mask(tmp_path, write):
    first = ring_run(tmp_path, "first.h5", write(tmp_path / "a.csv"))
    trained, new = labrc.train(first), write(tmp_path / "b.csv", seed=1)
    assert trained.results | {"input_columns": ["x"]} == first.results
    with pytest.raises(labrc.InputError, match="mask_from="):
        trained.apply(ring_run(tmp_path, "other.h5", new))
    with pytest.raises(labrc.InputError, match=r"centre_mt = 6\.0.*set the same"):
        ring_run(tmp_path, "lower.h5", new, mask_from=first.file, centre_mt=5)
    assert "no test" in trained.apply(first)["note"]
    applied = trained.apply(ring_run(tmp_path, "same.h5", new, seed=1, mask_from=first.file))
    if write is write_shapes:
        assert applied["accuracy"] > 0.9 > 0.75 > applied["control_accuracy"]
    else:
        assert applied["nrmse"] < 0.4 < 0.9 < applied["control_nrmse"]


def test_metrics_are_scored_again_but_have_no_weights(tmp_path):
    settings = {"rank_sequences": 20, "memory_steps": 20, "nodes": 10}
    run = labrc.run("ring-metrics", set=settings, out=tmp_path / "run.h5", figure=False)
    trained = labrc.train(run, set={"rank_threshold": 2})
    assert trained.results["kr"] < run.results["kr"]
    with pytest.raises(labrc.InputError, match="no readout"):
        trained.save(tmp_path / "w.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("label,hc\n0,1\n1,2\n", "--nodes"),
        ("pulse,hc\n0,1\n1,2\n", "no column 'label'"),
        ("pulse,label,hc\n0,0,1\n1,1,2\n", "8 or more usable pulses"),
        ("pulse,label,hc\n0,0,1\n0,1,2\n", "label changes within a pulse"),
        ("label,Hc1,Hc2\n" + "sine,1,2\nsquare,2,1\n" * 5 + "Total,15,15\n", "labelled 'total'"),
        ("pulse,label,hc (V)\n0,0,1\n1,1,2\n", "converts to mT"),
        ("pulse,label,hc\n0,0,1\n900000000,1,2\n", "are allowed"),
        ("pulse,label,hc\n0,0,1e300\n1,1,2\n", "Check its unit"),
        ("pulse,node,label,hc\n0,0,0,1\n0,0,0,2\n", "more than once"),
    ],
)
def test_bad_tables_are_refused_with_their_cause(tmp_path, text, cause):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(labrc.InputError, match=cause):
        labrc.train(tmp_path / "bad.csv")


def test_damaged_weights_are_refused(tmp_path):
    path = tmp_path / "w.json"
    labrc.train(write_pulses(tmp_path / "a.csv")).save(path)
    saved = json.loads(path.read_text())
    for text in ("", "[" * 100_000, json.dumps(saved | {"classes": ["only"]})):
        path.write_text(text)
        with pytest.raises(labrc.InputError, match="not a readout"):
            labrc.load_readout(path)
