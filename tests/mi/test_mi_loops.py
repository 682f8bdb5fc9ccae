import numpy as np
import pytest

from labrc.bench.devices import Description
from labrc.errors import InputError
from labrc_sims.magneto_ionic.model import MagnetoIonic
from labrc_sims.rig import simulated_rig
from mi.mi_helpers import PRISTINE_MT, true_coercivity_mt


def test_a_default_loop_has_200_steps_of_16_by_16_pixels(run):
    done = run("loop")
    assert done.rows == {"loops": 200, "frames": 1, "coercivity": 1}
    assert (done["frames"]["width_px"], done["frames"]["height_px"]) == (16, 16)
    assert np.diff(done["loops"]["time_s"]) == pytest.approx(0.2)
    assert done.results["coercivity_mt"] == pytest.approx(PRISTINE_MT, abs=0.2)


def test_the_coercivity_comes_from_the_frames(run):
    blind = run("loop", {"sample.contrast": 0}).results
    assert blind["coercivity_mt"] is None
    assert blind["flagged_loops"] == 1
    inverted = run("loop", {"sample.contrast": -0.02}).results
    assert inverted["coercivity_mt"] == pytest.approx(PRISTINE_MT, abs=0.2)


@pytest.mark.parametrize("signal", ["camera", "readout", "hall_v"])
def test_loops_follow_the_sample_under_a_moving_gate(run, signal):
    done = run("mi-waveforms", {"pulses": 2, "loop.signal": signal}, seed=1)
    assert ("frames" in done) == (signal == "camera")
    errors_mt = done["coercivity"]["coercivity_mt"] - true_coercivity_mt(done)
    assert np.sqrt(np.mean(errors_mt**2)) < 0.1


def test_a_rig_with_no_camera_reads_its_photodiode(run):
    described = {"field": Description(), "readout": Description(outputs=("photodiode_v",))}
    rig = simulated_rig(MagnetoIonic(), described)
    assert run("loop", rig=rig).results["coercivity_mt"] == pytest.approx(PRISTINE_MT, abs=0.2)
    with pytest.raises(InputError, match=r"loop.signal.*photodiode_v"):
        run("loop", {"loop.signal": "camera"}, rig=rig)


def test_only_the_overlap_answers_the_gate(run):
    gated = {"gate_v": -10, "loops": 2, "interval_s": 600}
    overlap = run("loop", gated)["coercivity"]["coercivity_mt"]
    beside = run("loop", gated | {"loop.region": [0, 0, 16, 16]})["coercivity"]["coercivity_mt"]
    assert overlap[1] < overlap[0] - 2
    assert beside[1] == pytest.approx(beside[0], abs=0.2)


def test_the_exposure_is_the_recipe_s_and_too_long_a_one_is_named(run):
    usual, short = (run("loop", {"loop.exposure_s": s})["loops"]["signal"] for s in (0.02, 0.01))
    assert short.mean() == pytest.approx(usual.mean() / 2, rel=0.01)
    assert run("loop", {"loop.exposure_s": "100 ms"}).results["flags"] == ["overexposed"]


def test_every_frame_keeps_the_sweep_s_frames_with_their_fields(run):
    done = run("loop", {"every_frame": True, "loop.steps": 60})
    frames, points = done["frames"], done["loops"]
    np.testing.assert_array_equal(frames["field_mt"], points["field_mt"])
    middle = frames["frame"][:][:, 40:56, 40:56]
    np.testing.assert_allclose(middle.mean(axis=(1, 2)), points["signal"])


def test_the_region_follows_a_drifting_sample(run):
    settings = {"loops": 200, "interval_s": 360, "gate_v": 0, "sample.drift_um": 25}
    followed = run("loop", settings, seed=2)
    frames = followed["frames"]
    x, y = frames["x_px"].astype(int), frames["y_px"].astype(int)
    assert max(np.ptp(x), np.ptp(y)) > 16
    first = frames["frame"][0][40:56, 40:56]
    last = frames["frame"][-1][y[-1] - 2 : y[-1] + 18, x[-1] - 2 : x[-1] + 18]
    windows = np.lib.stride_tricks.sliding_window_view(last, (16, 16)).reshape(25, -1)
    likeness = np.corrcoef(first.ravel(), windows)[0, 1:].reshape(5, 5)
    assert likeness[1:4, 1:4].max() == likeness.max() > 0.8
    fixed = run("loop", settings | {"loop.follow_drift": False}, seed=2)
    wander = [np.ptp(r["loops"]["signal"].reshape(200, -1).mean(axis=1)) for r in (followed, fixed)]
    assert wander[0] < wander[1] / 3


@pytest.mark.parametrize(
    ("recipe", "settings", "named"),
    [
        ("loop", {"loop.step_s": 0.01}, "loop.step_s.*exposure 25 ms"),
        ("loop", {"loop.exposure_s": 0.5}, "loop.step_s.*exposure 505 ms"),
        ("loop", {"loop.field_mt": 50}, "loop.field_mt"),
        ("loop", {"loop.region": [90, 0, 16, 16]}, "loop.region"),
        ("loop", {"loops": 2, "interval_s": 10}, "interval_s"),
        ("loop", {"every_frame": True, "loop.signal": "hall_v"}, "every_frame"),
        ("mi-waveforms", {"amplitude_v": 21}, "amplitude_v"),
        ("mi-waveforms", {"amplitude_v": float("nan")}, "amplitude_v"),
        ("mi-waveforms", {"period_s": "36 V"}, "period_s"),
        ("mi-waveforms", {"period_s": 60}, "period_s.*nodes"),
        ("mi-relaxation", {"nodes": 10}, "nodes"),
        ("mi-migration", {"dwell_s": 2}, "dwell_s"),
        ("mi-migration", {"overlap": [0, 0, 200, 200]}, "overlap"),
        ("mi-watch", {"folder": "nowhere"}, "folder"),
        ("pulse-train", {"period_s": 0.05}, "period_s"),
        ("pulse-train", {"step_s": 0.002, "period_s": 10}, "step_s"),
        ("pulse-train", {"width_s": 1e-5, "period_s": 1}, "width_s"),
        ("pulse-train", {"width_s": 2, "period_s": 1}, "width_s"),
        ("pulse-train", {"levels_v": [1, 30]}, "levels_v"),
        ("pulse-train", {"loop_interval_s": 10}, "loop_interval_s"),
        (
            "pulse-train",
            {"loop_interval_s": 90, "levels_v": [1], "pulses": 200, "period_s": 1},
            "loop_interval_s",
        ),
        ("pulse-train", {"loop_interval_s": 90, "loop.field_mt": 50}, "field_mt"),
    ],
)
def test_a_refusal_names_the_parameter_and_leaves_no_file(run, tmp_path, recipe, settings, named):
    with pytest.raises(InputError, match=named):
        run(recipe, settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("loop", {"loops": 2}),
        ("loop", {"loop.field_mt": 3}),
        ("pulse-train", {"pulses": 1, "loop_interval_s": 500}),
        ("mi-waveforms", {"pulses": 1}),
        ("mi-relaxation", {"history": "d", "nodes": 1}),
        ("mi-migration", {"frames": 1}),
    ],
)
def test_short_runs_get_their_figure(run, recipe, settings):
    assert run(recipe, settings, figure=True).file.with_suffix(".png").stat().st_size > 10_000
