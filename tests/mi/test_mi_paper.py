"""The paper's experiments, measured through simulated loops and frames."""

import numpy as np
import pytest

from labrc.reservoir.pulses import pulse_states
from labrc.running.dry_run import simulate
from labrc.running.job import prepare
from mi.mi_helpers import assert_same_rows


@pytest.mark.parametrize("seed", range(10))
def test_the_21_hours_tell_sine_from_square_and_remember_the_pulse_before(run, seed):
    done = run("mi-waveforms", seed=seed)
    results = done.results
    assert done.duration_s == pytest.approx(21 * 3600, abs=1)
    assert (done.rows["coercivity"], done.rows["loops"]) == (840, 840 * 200)
    assert (results["train_pulses"], results["test_pulses"], results["accuracy"]) == (31, 4, 1)
    assert results["cv_accuracy"] >= 0.95
    assert results["stm_per_delay"][1] > results["control_stm_per_delay"][1] + 0.4
    assert "input alone scores 100%" in results["note"]
    assert results["creep_mt"] > 1

    pulses = pulse_states(done["coercivity"])
    raised = pulses.states - pulses.states.min(axis=1, keepdims=True)
    shapes = (raised / raised.max(axis=1, keepdims=True))[1:]
    past, sine = pulses.labels[:-1], pulses.labels[1:] == 1
    widths, slants = (shapes > 0.5).sum(axis=1), np.abs(shapes[:, -1] - shapes[:, 0])
    assert widths[~sine].mean() > widths[sine].mean() + 2
    assert slants[~sine & (past == 1)].mean() > slants[~sine & (past == 0)].mean()
    done.file.unlink()


def test_a_seed_fixes_every_row_and_pixel(run):
    first, again, other = (run("mi-waveforms", {"pulses": 3}, seed=seed) for seed in (5, 5, 6))
    assert_same_rows(first, again)
    assert (first["loops"]["signal"] != other["loops"]["signal"]).mean() > 0.99


def test_the_gate_plays_each_pulse_s_shape_all_through_its_loops(run):
    done = run("mi-waveforms", {"pulses": 4, "amplitude_v": 5}, seed=1)
    assert set(done["pulses"]["shape"]) == {"sine", "square"}
    time_s, gate_v = done["gate"]["time_s"][:-1], done["gate"]["gate_v"][:-1]
    pulse, phase = np.divmod((time_s + 1e-6) / 2160, 1)
    is_sine = done["pulses"]["label"][pulse.astype(int)] == 1
    expected = np.where(is_sine, np.sin(2 * np.pi * phase), np.where(phase < 0.5, 1, -1))
    np.testing.assert_allclose(gate_v, 5 * expected, atol=1e-6)
    assert np.diff(time_s).max() < 2
    assert done["gate"]["gate_v"][-1] == 0


def test_a_train_too_short_to_score_says_so(run):
    results = run("mi-waveforms", {"pulses": 2}).results
    assert [results[key] for key in ("accuracy", "cv_accuracy", "stm", "pc")] == [None] * 4
    assert "8 or more" in results["note"]
    assert 6 < results["lowest_mt"] < results["highest_mt"] < 11


@pytest.mark.parametrize(
    ("history", "paper_mt"),
    [
        ("b", {0: 7.17, 50: 1.28, 130: 7.17, 350: 17, 750: 14.6, 800: 2.26}),
        ("c", {50: 0.61, 155: 6.9, 180: 16.25, 200: 9.09}),
        ("d", {25: 9.15, 50: 2.64, 120: 11.5, 130: 11.0}),
    ],
)
def test_the_histories_of_fig_2_are_within_1_mt(run, history, paper_mt):
    done = run("mi-relaxation", {"history": history}, seed=4)
    rows = done.to_pandas("coercivity").dropna(subset="coercivity_mt")
    measured_mt = np.interp(list(paper_mt), rows["time_s"] / 60, rows["coercivity_mt"])
    rms_mt = np.sqrt(np.mean((measured_mt - list(paper_mt.values())) ** 2))
    assert rms_mt < 1.0
    assert done.results["rms_mt"] == pytest.approx(rms_mt, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_the_migration_of_fig_3(seed):
    results = simulate(prepare("mi-migration", seed=seed))
    steps = [0, 7, 12, 15]
    assert results["gate_v"][steps].tolist() == [0, -7, -2, 0]
    assert results["overlap"][steps] == pytest.approx([2008, 2295, 2301, 2251], rel=0.025)
    assert results["onset_v"] == -5
    front_um = results["front_um"]
    assert (np.diff(front_um[4:8], 2) > 1).all()
    assert front_um[12] > front_um[7] + 5
    assert results["electrode"][-1] < 0.96 * results["electrode"][0]


def test_the_front_is_the_same_above_the_overlap_and_absent_without_a_gate():
    left = simulate(prepare("mi-migration"))["front_um"]
    above = simulate(prepare("mi-migration", set={"electrode": [33, 2, 30, 26]}))["front_um"]
    assert above == pytest.approx(left, abs=1.0)
    assert simulate(prepare("mi-migration", set={"peak_v": 0}))["onset_v"] is None
