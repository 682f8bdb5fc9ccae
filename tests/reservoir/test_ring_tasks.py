import re

import numpy as np
import pytest

import labrc
from labrc.errors import Aborted
from labrc.reservoir.metrics import rank
from labrc.reservoir.series import narma10
from labrc.reservoir.streams import stored_response
from labrc_protocols.tasks.rings import RingReservoir
from reservoir.toys import results_of, write_series, write_shapes

SMALL = {"rank_sequences": 4, "memory_steps": 40, "nodes": 10}


def test_metrics_play_the_papers_inputs_and_draw_their_figure(tmp_path):
    settings = {"centre_mt": "55 Oe", "range_mt": 1.5, "rank_sequences": 60}
    run = labrc.run("ring-metrics", set=settings, out=tmp_path / "run.h5")
    states, results = run["ring_state"], run.results
    assert len(states["dwp"]) == (2 * 60 * 10 + 550) * 50
    assert 4 <= states["amplitude_mt"].min() < 4.02 and 6.98 < states["amplitude_mt"].max() <= 7
    assert states["time_s"][-1] == pytest.approx(run.duration_s)
    endings = run["inputs"]["input_0"][600:1200].reshape(60, 10)
    assert np.ptp(endings[:, -3:], axis=0).max() == 0 < np.ptp(endings[:, :-3], axis=0).min()
    assert results["kr"] > 30 and results["control_kr"] <= 2
    assert results["mc"] == pytest.approx(sum(results["mc_per_delay"]))
    assert len(results["mc_per_delay"]) == 50
    assert results["mc_per_delay"][0] > 0.5 > 0.1 > results["control_mc_per_delay"][0]
    assert set(results["mc_per_output"]) == {"dwp", "mx", "my"}
    assert (tmp_path / "run.png").exists()


def test_rank_counts_singular_values_of_the_normalised_states():
    assert rank(np.diag([50, 6, 4, 0.0]), 0.1) == 2


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("option", [{"feedback": 0.6}, {"zones": 25, "quarter_turns": 1}])
def test_feedback_and_zones_double_the_memory(option, seed):
    plain = results_of("ring-metrics", seed, rank_sequences=0)
    better = results_of("ring-metrics", seed, rank_sequences=0, **option)
    assert better["mc"] - better["floor_mc"] > 2 * (plain["mc"] - plain["floor_mc"])
    # The control gets the same delay line, and being linear and noiseless it recalls more.
    assert (better["control_mc"] > better["mc"]) == ("feedback" in option)


def test_feedback_doubles_the_memory_of_the_best_plain_drive():
    plain = results_of("ring-metrics", rank_sequences=0, mean_mt=5, std_mt=0.4)
    fed = results_of("ring-metrics", rank_sequences=0, centre_mt=6.5, range_mt=1, feedback=0.6)
    assert fed["mc"] > 2 * plain["mc"] > 1.5


def test_mean_and_deviation_replace_centre_and_range(tmp_path):
    settings = {"rank_sequences": 0, "nodes": 10, "mean_mt": 5, "std_mt": 0.5}
    run = labrc.run("ring-metrics", set=settings, out=tmp_path / "run.h5", figure=False)
    amplitudes_mt = run["ring_state"]["amplitude_mt"]
    assert (amplitudes_mt.mean(), amplitudes_mt.std()) == pytest.approx((5, 0.5), abs=0.03)


@pytest.mark.parametrize("key", ["range_mt", "std_mt"])
@pytest.mark.parametrize("feedback", [0, 0.5])
def test_a_negative_field_is_refused_with_a_range_that_fits(key, feedback):
    settings = SMALL | {"centre_mt": 3, "feedback": feedback}
    with pytest.raises(labrc.InputError, match="phase jump") as refusal:
        results_of("ring-metrics", **settings, **{key: 4})
    fits_mt = float(re.search(rf"{key} = ([\d.]+)", str(refusal.value))[1])
    assert results_of("ring-metrics", **settings, **{key: fits_mt})["kr"] > 0
    with pytest.raises(labrc.InputError, match="phase jump"):
        results_of("ring-metrics", **settings, **{key: fits_mt + 0.01})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"centre_mt": 6, "mean_mt": 6}, "either centre_mt or mean_mt"),
        ({"zones": 7}, "multiple of zones"),
        ({"centre_mt": 60}, "past the limit"),
        ({"centre_mt": 49}, "past the limit"),
        ({"nodes": 500, "rank_sequences": 2000, "rank_steps": 100}, "at most"),
    ],
)
def test_bad_settings_are_refused_and_leave_no_file(tmp_path, settings, cause):
    with pytest.raises(labrc.InputError, match=cause):
        labrc.run("ring-metrics", set=settings, out=tmp_path / "run.h5")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sense", [1, -1])
@pytest.mark.parametrize("nodes", [5, 6])
def test_states_do_not_depend_on_where_the_field_began_an_input(tmp_path, nodes, sense):
    settings = SMALL | {"nodes": nodes, "quarter_turns": 1, "sense": sense, "centre_mt": 30}
    run = labrc.run("ring-metrics", set=settings, out=tmp_path / "run.h5", figure=False)
    assert np.ptp(run["ring_state"]["my"][::nodes]) + np.ptp(run["ring_state"]["mx"][::nodes]) > 1
    assert np.ptp(stored_response(run).states, axis=0).max() < 1e-6


def test_a_resumed_run_goes_on_with_the_sequence_that_was_cut(tmp_path, monkeypatch):
    data = write_shapes(tmp_path / "shapes.csv")
    settings, play, played = {"data": data, "shuffles": 5}, RingReservoir._play, []

    def play_then_abort(self, amplitudes_mt, steps):
        play(self, amplitudes_mt, steps)
        played.append(steps)
        if len(played) == 25:
            raise Aborted("stopped")

    monkeypatch.setattr(RingReservoir, "_play", play_then_abort)
    with pytest.raises(KeyboardInterrupt):
        labrc.run("ring-sequences", set=settings, out=tmp_path / "run.h5", figure=False)
    partial = labrc.train(tmp_path / "run.h5").results
    assert partial["train_sequences"] + partial["test_sequences"] == 25

    original = data.read_text()
    write_shapes(data, seed=1)
    with pytest.raises(labrc.InputError, match="data have changed"):
        labrc.resume(tmp_path / "run.h5")
    data.write_text(original)
    run = labrc.resume(tmp_path / "run.h5", figure=False)
    assert len(played) == 41 and played[24] == played[25]
    assert np.array_equal(run["ring_state"]["step"], np.repeat(np.arange(40 * 8), 50))
    assert run.results["train_sequences"] + run.results["test_sequences"] == 40
    assert run.results["accuracy"] > 0.9


def test_own_sequences_are_classified_where_the_control_cannot(tmp_path):
    results = results_of("ring-sequences", data=write_shapes(tmp_path / "shapes.csv"), shuffles=20)
    assert results["accuracy"] > 0.9 > 0.7 > results["control_accuracy"]
    assert results["classes"] == ["loud", "quiet"]
    assert np.sum(results["confusion"]) == 20 * results["test_sequences"]


def test_an_own_series_is_predicted_and_drawn(tmp_path):
    settings = {"data": write_series(tmp_path / "series.csv")}
    results = labrc.run("ring-sequences", set=settings, out=tmp_path / "run.h5").results
    assert results["nrmse"] < 0.3 < 0.9 < results["control_nrmse"]
    assert (tmp_path / "run.png").exists()


def test_narma_follows_its_recurrence():
    u = np.random.default_rng(0).uniform(0, 0.5, 30)
    y = narma10(u)
    expected = 0.3 * y[19] + 0.05 * y[19] * y[10:20].sum() + 1.5 * u[11] * u[20] + 0.1
    assert y[20] == pytest.approx(expected)


def test_narma_gains_from_feedback():
    plain, fed = (results_of("ring-narma", steps=600, feedback=gain) for gain in (0, 0.6))
    assert fed["cv_nrmse"] < min(1, plain["control_cv_nrmse"])
    assert fed["control_cv_nrmse"] < 0.7


def test_handwritten_digits_average_15_points_above_their_control():
    # The control alone moves by several points from one set of 500 images to the next.
    runs = [results_of("ring-mnist", n, shuffles=10, skip_images=150 * n) for n in range(4)]
    assert np.mean([run["accuracy"] - run["control_accuracy"] for run in runs]) > 0.15
    results = runs[0]
    assert (results["train_sequences"], results["test_sequences"]) == (400, 100)
    assert set(results["control_accuracy_per_nodes"]) == {"50", "150"}


def test_spoken_digits_reach_93_percent(shared):
    results = results_of("ring-spoken", data=shared / "data" / "fsdd", shuffles=20)
    assert results["accuracy"] >= 0.93 > 0.8 > results["control_accuracy"]
