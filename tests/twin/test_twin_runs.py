"""Twins of runs, the sample files that they become, and the command."""

import json
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import labrc
from core import helpers
from labrc.bench.sample import Sample
from labrc.running.control import control_of
from labrc_sims.magneto_ionic.ions import Kinetics
from twin.twin_data import DEVICE, levels_table, measure, prediction_error, random_levels

MODEL = DEVICE.model_dump(exclude_defaults=True)
TRAIN = {
    "levels_v": [8, -8, 4, 9, -9, -3, 6, 0, -7, 7],
    "period_s": 1200,
    "loop_interval_s": 200,
}


def run(path, recipe, settings, **options):
    return labrc.run(recipe, set=settings, out=path, figure=False, **options)


def made_up(path, sample=None, **streams):
    """A run that holds these streams."""

    def record(p: labrc.Parameters, recorder: labrc.Recorder):
        for name, columns in streams.items():
            recorder.extend(name, **columns)

    return labrc.run(record, sample=sample, out=path, figure=False)


def level_streams(**gate_columns):
    time_s, gate_v, coercivity_mt = random_levels()
    return {
        "gate": {"time_s": time_s, "gate_v": gate_v, **gate_columns},
        "coercivity": {"time_s": time_s, "coercivity_mt": coercivity_mt},
    }


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_a_twin_of_one_noisy_run_predicts_another_train(tmp_path, seed):
    rng = np.random.default_rng(seed)
    kinetics = Kinetics().model_dump(exclude={"temperature_k", "activation_ev", "rest_oxidation"})
    model = {name: value * rng.lognormal(0, 0.3) for name, value in kinetics.items()}
    device = Sample(name="device", model=model | {"noise": 50})
    measured = run(tmp_path / "a.h5", "mi-waveforms", {"pulses": 16}, sample=device, seed=seed)
    labrc.fit(measured, out=tmp_path / "twin.toml")
    true_mt, twin_mt, unfitted_mt = (
        run(
            tmp_path / f"{n}.h5",
            "pulse-train",
            TRAIN | {"levels_v": [5, -7, 2, 7, -4, 0, -6, 6]},
            sample=sample,
            seed=n,
        )["coercivity"]["coercivity_mt"]
        for n, sample in enumerate([device, tmp_path / "twin.toml", None])
    )
    twin, unfitted = (np.sqrt(np.nanmean((mt - true_mt) ** 2)) for mt in (twin_mt, unfitted_mt))
    assert twin < 0.05 * (np.nanmax(true_mt) - np.nanmin(true_mt)) < unfitted


def test_the_model_that_a_run_records_is_not_looked_at(tmp_path):
    told = Sample(name="told", model=MODEL | {"temperature_k": 320, "noise": 3})
    first = labrc.fit(made_up(tmp_path / "a.h5", told, **level_streams()))
    second = labrc.fit(made_up(tmp_path / "b.h5", **level_streams()))
    assert first.sample.model == second.sample.model
    assert first.control_rms == second.control_rms


until = partial(helpers.until, poll_s=0.002)


def test_a_run_that_was_paused_stopped_and_resumed(tmp_path):
    path = tmp_path / "a.h5"

    def meddle():
        control = until(lambda: control_of(path))
        until(lambda: control.status().time_s > 0)
        for state in ("ground", "hold", "float"):
            control.pause(state)
            until(lambda: control.status().paused)
            end_s = control.status().time_s + 1500
            until(lambda end_s=end_s: control.status().time_s > end_s)
        control.abort()

    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
        pool.submit(meddle)
        run(path, "pulse-train", TRAIN | {f"sample.{k}": v for k, v in MODEL.items()}, speed=2000)
    whole = labrc.resume(path, figure=False)
    assert list(whole["pauses"]["gate"]) == ["ground", "hold", "float", "off"]
    twin = labrc.fit(whole)
    assert twin.rms < 0.05 and twin.notes == [] and prediction_error(twin) < 0.03
    with pytest.raises(labrc.InputError, match="same measurement"):
        labrc.fit([path, whole])


def test_the_gate_during_each_kind_of_pause(tmp_path):
    streams = {
        "gate": {"time_s": [0.0, 4000, 30_000], "gate_v": [8.0, -8, 5]},
        "pauses": {
            "time_s": [1000.0, 2000, 5000, 7000],
            "gate": ["ground", "hold", "float", "off"],
            "length_s": [1000.0, 1000, 1000, 20_000],
        },
    }
    time_s = np.r_[0:7000:100.0, 27_000:34_000:100.0]
    applied = [0, 1000, 2000, 4000, 5000, 6000, 7000, 30_000], [8, 0, 8, -8, 0, -8, 0, 5]
    streams["coercivity"] = {"time_s": time_s, "coercivity_mt": measure(*applied, time_s)}
    start = Sample(name="true", model=MODEL)
    assert labrc.fit(made_up(tmp_path / "a.h5", **streams), sample=start).control_rms < 0.025
    del streams["pauses"]
    assert labrc.fit(made_up(tmp_path / "b.h5", **streams), sample=start).control_rms > 0.5


def test_flagged_loops_and_those_after_compliance_are_left_out(tmp_path):
    row = np.arange(200)
    limited = (row % 20 == 0) | (row >= 150)
    streams = level_streams(current_a=np.zeros(200), compliance=limited)
    streams["coercivity"]["coercivity_mt"][[3, 40]] = np.nan
    streams["coercivity"]["coercivity_mt"][150:] = 3.0
    twin = labrc.fit(made_up(tmp_path / "a.h5", **streams))
    assert len(twin.residuals[0]) == 148 and twin.rms < 0.025
    assert "left out: 2" in twin.notes[0] and "compliance at 18000 s" in twin.notes[1]


def test_limits_and_polarity_are_copied_and_never_made_up(tmp_path):
    first = Sample(name='W3 "A"', polarity=-1, limits={"gate_v": 10, "gate_current_a": 1e-7})
    second = Sample(name='W3 "A"', polarity=-1, limits={"gate_v": 9, "field_mt": 30})
    runs = [
        made_up(tmp_path / f"{n}.h5", s, **level_streams()) for n, s in enumerate([first, second])
    ]
    twin = labrc.fit(runs, out=tmp_path / "twin.toml")
    saved = tomllib.loads((tmp_path / "twin.toml").read_text())
    assert saved["limits"] == {"gate_v": 9, "gate_current_a": 1e-7, "field_mt": 30}
    assert (saved["name"], saved["polarity"]) == ('W3 "A"', -1)
    assert prediction_error(twin) < 0.01, "a run's voltages already allow for its polarity"
    with pytest.raises(labrc.InputError, match="past the limit of 9 V"):
        labrc.run(
            "pulse-train", sample=tmp_path / "twin.toml", set={"amplitude_v": 9.5}, dry_run=True
        )

    looser = Sample(name="looser", limits={"gate_v": 20})
    assert labrc.fit(runs[0], sample=looser).sample.limits.gate_v == 10
    bare = made_up(tmp_path / "bare.h5", **level_streams())
    assert labrc.fit(bare).summary()["limits"] == {}
    with pytest.raises(labrc.InputError, match="differ in polarity"):
        labrc.fit([runs[0], bare])


def test_a_held_parameter_keeps_its_value_and_fixes_others(tmp_path):
    table = levels_table(tmp_path / "a.csv")
    free, held = labrc.fit(table), labrc.fit(table, set={"sample.peak_width": DEVICE.peak_width})
    assert held.sample.model["peak_width"] == DEVICE.peak_width
    assert "peak_width" not in held.parameters
    assert held.parameters["drive_s"].uncertainty < (free.parameters["drive_s"].uncertainty or 1e9)


def test_the_command_writes_new_files_and_prints_json(tmp_path):
    levels_table(tmp_path / "a.csv")
    first, second = (
        helpers.cli("fit", "a.csv", cwd=tmp_path),
        helpers.cli("fit", "a.csv", "--json", cwd=tmp_path),
    )
    assert (first.returncode, second.returncode) == (0, 0)
    assert "not fixed" in first.stdout and "Sample: a-twin.toml" in first.stdout
    summary = json.loads(second.stdout)
    assert (summary["file"], summary["figure"]) == ("a-twin-2.toml", "a-twin-2.png")
    assert summary["rms"] < 0.025 < summary["control_rms"]
    assert (tmp_path / "a-twin.png").read_bytes().startswith(b"\x89PNG")

    before = (tmp_path / "a-twin.toml").read_bytes()
    refused = helpers.cli("fit", "a.csv", "--out", "a-twin.toml", cwd=tmp_path)
    assert refused.returncode == 2 and "never overwritten" in refused.stderr
    assert (tmp_path / "a-twin.toml").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sample": "ringsim"}, "call for the magneto-ionic model"),
        ({"set": {"period": 3}}, "did you mean 'period_s'"),
        ({"set": {"sample.peek_mt": 3}}, "did you mean 'peak_mt'"),
        ({"set": {"peak_mt": 3}}, "sample.peak_mt"),
        ({"out": "twin.txt"}, "must end in"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, cause):
    with pytest.raises(labrc.InputError, match=cause):
        labrc.fit(levels_table(tmp_path / "a.csv"), **options)


def test_a_run_without_coercivities_is_refused(tmp_path):
    with pytest.raises(labrc.InputError, match="but only: gate"):
        labrc.fit(made_up(tmp_path / "a.h5", gate=level_streams()["gate"]))
