import numpy as np
import pytest

import labrc
from labrc.errors import Aborted, InputError
from labrc_protocols.mi import gate, meter, pulse_train
from labrc_sims.devices import SimulatedGate
from mi.mi_helpers import abort, once_at, pause

TRAIN = {"pulses": 16, "nodes": 6}
PERIOD_S = 2160


def aborted(run, tmp_path, recipe, settings):
    with pytest.raises(KeyboardInterrupt):
        run(recipe, settings, seed=1)
    return labrc.open(tmp_path / "run0.h5")


@pytest.mark.parametrize("state", ["hold", "ground", "float"])
def test_a_pause_waits_for_the_pulse_s_end_and_the_next_two_are_not_trained_on(
    run, monkeypatch, state
):
    once_at(monkeypatch, meter, 3.4 * PERIOD_S, lambda: pause(state))
    done = run("mi-waveforms", TRAIN, seed=1)
    pauses = done["pauses"]
    assert (pauses["time_s"][0], pauses["gate"][0]) == (pytest.approx(4 * PERIOD_S), state)
    assert done["pulses"]["pulse"].tolist() == list(range(16))
    assert done["pulses"]["time_s"][4] >= 4 * PERIOD_S + pauses["length_s"][0] - 1e-6
    assert (done.results["left_out_pulses"], done.results["cv_pulses"]) == ([4, 5], 14)


def test_a_resumed_train_replays_nothing_and_leaves_out_what_was_disturbed(
    run, monkeypatch, tmp_path
):
    once_at(monkeypatch, meter, 3.4 * PERIOD_S, abort)
    stopped = aborted(run, tmp_path, "mi-waveforms", TRAIN)
    done = labrc.resume(stopped.file, figure=False)
    unbroken = run("mi-waveforms", TRAIN, seed=1)
    for column in ("pulse", "label"):
        np.testing.assert_array_equal(done["pulses"][column], unbroken["pulses"][column])
    rows = done["coercivity"]
    assert np.bincount(rows["pulse"]).tolist() == [6, 6, 6, 3, *[6] * 12]
    # The loop that was cut short keeps its number, and has no coercivity.
    assert rows["loop"].tolist() == [n for n in range(94) if n != 21]
    assert np.bincount(done["loops"]["loop"]).max() == 200
    assert (np.diff(done["gate"]["time_s"]) > 0).all()
    assert done.results["left_out_pulses"] == [3, 4, 5]
    # The sample remembers the first part.
    assert rows["coercivity_mt"][rows["pulse"] == 4].min() > rows["coercivity_mt"][0] + 0.5


def test_a_train_stopped_in_its_last_pulse_is_only_scored(run, monkeypatch, tmp_path):
    once_at(monkeypatch, meter, 15.2 * PERIOD_S, abort)
    stopped = aborted(run, tmp_path, "mi-waveforms", TRAIN)
    done = labrc.resume(stopped.file, figure=False)
    assert done.rows["coercivity"] == stopped.rows["coercivity"]
    assert done.results["left_out_pulses"] == [15]


def test_a_resumed_list_goes_on_with_the_next_level(run, monkeypatch, tmp_path):
    once_at(monkeypatch, gate, 150, abort)
    stopped = aborted(run, tmp_path, "pulse-train", {"levels_v": [1, 2, 3, 4], "period_s": 100})
    gate_v = labrc.resume(stopped.file, figure=False)["gate"]["gate_v"]
    assert np.bincount(gate_v.astype(int)).tolist() == [1, 100, 100, 100, 100]


def test_pulses_that_the_instrument_times_are_not_replayed(run, monkeypatch, tmp_path):
    def abort_in_the_second(*arguments):
        for number, start_s in gate.each_start(*arguments):
            if number == 1:
                abort()
            yield number, start_s

    monkeypatch.setattr(pulse_train, "each_start", abort_in_the_second)
    settings = {"levels_v": [1, 2, 3, 4], "period_s": 5, "width_s": 0.01}
    stopped = aborted(run, tmp_path, "pulse-train", settings)
    gate_v = labrc.resume(stopped.file, figure=False)["gate"]["gate_v"]
    assert gate_v[gate_v > 0].tolist() == [1, 3, 4]


def test_a_paused_history_is_not_compared_with_the_paper_s(run, monkeypatch):
    once_at(monkeypatch, meter, 1000, pause)
    assert run("mi-relaxation", {"history": "d", "nodes": 1}).results["rms_mt"] is None


def test_a_migration_cannot_be_resumed(run, monkeypatch, tmp_path):
    once_at(monkeypatch, gate, 200, abort)
    with pytest.raises(InputError, match="first frame"):
        labrc.resume(aborted(run, tmp_path, "mi-migration", {}).file)


def test_a_stopped_burst_records_the_pulses_that_were_due(run, monkeypatch, tmp_path):
    def play_some(device, pulses):
        device._clock.sleep(2.5 * pulses.period_s)
        raise Aborted("aborted")

    monkeypatch.setattr(SimulatedGate, "play_pulses", play_some)
    settings = {"levels_v": [1, 2, 3, 4, 5], "period_s": 0.08, "width_s": 0.04}
    stopped = aborted(run, tmp_path, "pulse-train", settings)
    assert stopped["gate"]["gate_v"].tolist() == [1, 0, 2, 0, 3, 0]
    assert np.isnan(stopped["gate"]["current_a"]).all()
    results = labrc.resume(stopped.file, figure=False).results
    assert (results["pulses"], results["pulses_cut_or_skipped"]) == (0, 5)
