import numpy as np
import pytest

import labrc
from labrc.errors import Aborted
from labrc_protocols.mi.meter import LoopMeter
from reservoir.toys import results_of, write_shapes

QUICK = {"nodes": 4, "node_s": 540, "loop.signal": "readout", "loop.rest_step_s": 30}


def test_metrics_find_the_memory_of_the_ions(tmp_path):
    settings = QUICK | {"rank_sequences": 2}
    run = labrc.run("mi-metrics", set=settings, out=tmp_path / "run.h5")
    results = run.results
    assert results["mc_per_delay"][0] > 0.4 > 0.2 > results["control_mc_per_delay"][0]
    assert np.abs(run["gate"]["gate_v"]).max() <= 8
    inputs, rests = 2 * 2 * 4 + 88, 5 * results["washout_inputs"]
    assert run.duration_s == pytest.approx((inputs + rests) * 2160, abs=5)
    assert results["loops"] == 4 * inputs
    assert (tmp_path / "run.png").exists()


def test_each_loop_is_measured_at_its_own_level(tmp_path):
    run = labrc.run("mi-narma", set=QUICK | {"steps": 12}, out=tmp_path / "run.h5", figure=False)
    mask = run["mask"]
    levels_v = np.outer(run["inputs"]["input_0"], mask["weight_0"][:4]) + mask["offset"][:4]
    assert run["coercivity"]["gate_v"] == pytest.approx(levels_v.ravel())
    assert labrc.train(run).results["nrmse"] == run.results["nrmse"] > 0


def test_own_sequences_are_classified(tmp_path):
    data = write_shapes(tmp_path / "shapes.csv", count=16, steps=2)
    results = results_of("mi-sequences", **QUICK, data=data, range_v=3, shuffles=5)
    assert results["classes"] == ["loud", "quiet"]
    assert results["loops"] == 16 * 2 * 4


def test_a_resume_replays_no_input_and_leaves_out_the_disturbed(tmp_path, monkeypatch):
    play, played = LoopMeter.play, []

    def play_then_abort(self, *arguments, pulse):
        played.append(pulse)
        if len(played) == 16:
            raise Aborted("stopped")
        return play(self, *arguments, pulse=pulse)

    monkeypatch.setattr(LoopMeter, "play", play_then_abort)
    with pytest.raises(KeyboardInterrupt):
        labrc.run("mi-narma", set=QUICK | {"steps": 20}, out=tmp_path / "run.h5", figure=False)
    results = labrc.resume(tmp_path / "run.h5", figure=False).results
    assert played == list(range(30))
    assert results["train_steps"] + results["test_steps"] == 20 - 1 - results["washout_inputs"]
