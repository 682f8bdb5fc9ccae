"""The emulated rig against the simulator, and the dry run against the emulated rig."""

from pathlib import Path

import numpy as np
import pytest

import labrc
from coils.benches import Trial
from labrc.errors import LimitError
from labrc_instruments.emulation.rig import emulated_slow_rig

RIGS = Path(__file__).parents[2] / "examples" / "rigs"


def run_as_forecast(trial, recipe, **settings):
    forecast, run = trial.forecast(recipe, **settings), trial.run(recipe, **settings)
    assert forecast.duration_s == pytest.approx(run.duration_s, rel=0.01)
    assert forecast.bytes == pytest.approx(run.file.stat().st_size, rel=0.2, abs=20_000)
    return run


def simulated(recipe, **settings):
    return labrc.run(recipe, set=settings, figure=False)


def test_waveforms_give_the_simulator_s_coercivities():
    settings = {"pulses": 2, "nodes": 6, "loop.rest_step_s": 5}
    ours = run_as_forecast(Trial("magneto-ionic"), "mi-waveforms", **settings)["coercivity"]
    theirs = simulated("mi-waveforms", **settings)["coercivity"]
    assert np.ptp(theirs["coercivity_mt"]) > 2
    assert ours["coercivity_mt"] == pytest.approx(theirs["coercivity_mt"], abs=0.15)


def test_ring_equilibrium_gives_the_simulator_s_curves():
    ours = run_as_forecast(Trial("ringsim"), "ring-equilibrium")["ring_state"]
    theirs = simulated("ring-equilibrium")["ring_state"]
    for name in ("dwp", "mx", "my"):
        # The thermal noise differs, so compare each field's mean over its last 25 turns.
        means = [states[name].reshape(13, 50)[:, 25:].mean(axis=1) for states in (ours, theirs)]
        assert means[0] == pytest.approx(means[1], abs=0.05)


def test_ring_metrics_give_the_simulator_s_states():
    settings = {"rank_sequences": 10, "memory_steps": 60, "nodes": 10}
    ours = run_as_forecast(Trial("ringsim"), "ring-metrics", **settings)
    theirs = simulated("ring-metrics", **settings)
    for name in ("dwp", "mx", "my"):
        states = ours["ring_state"][name], theirs["ring_state"][name]
        assert np.sqrt(np.mean(np.subtract(*states) ** 2)) < 0.04
    assert np.corrcoef(*states)[0, 1] > 0.99
    assert ours.results["kr"] == pytest.approx(theirs.results["kr"], abs=1)


def test_two_supplies_give_the_simulator_s_curve():
    settings = {"fields_mt": [2, 5, 9], "turns": 12, "frequency_hz": 0.4}
    trial = Trial("ringsim", build=emulated_slow_rig)
    ours = run_as_forecast(trial, "ring-equilibrium", **settings).results["my"]
    assert ours == pytest.approx(simulated("ring-equilibrium", **settings).results["my"], abs=0.1)
    assert ours[1] < 0.5 < min(ours[0], ours[2])


def test_many_short_rotations_are_forecast():
    run_as_forecast(Trial("ringsim"), "ring-equilibrium", fields_mt=[9] * 20, turns=1)


def rig_using(share):
    """A rig that settles for so long that a step takes this share of its 0.2 s."""
    budget = Trial("magneto-ionic").forecast("loop", gate_v=1).budget
    # Whichever step was the tightest, one of the sweep moves 0.5 mT at 100 mT/s.
    others_s = sum((budget | {"interval": 0, "settling": 0, "coil slew": 0.005}).values())
    return Trial("magneto-ionic", changes={"field": {"settle_s": share * 0.2 - others_s}})


def test_a_rig_10_percent_over_its_budget_is_refused_before_it_is_opened():
    trial = rig_using(1.1)
    with pytest.raises(LimitError, match=r"has 200 ms, and this rig needs 220 ms.*settling"):
        trial.run("loop", gate_v=1)
    assert not hasattr(trial, "bench")


def test_a_rig_10_percent_under_its_budget_is_never_late():
    times_s = rig_using(0.9).run("loop", gate_v=1, loops=2)["loops"]["time_s"]
    assert np.diff(times_s.reshape(2, -1)) == pytest.approx(0.2, abs=1e-6)


def test_a_1_na_reading_inside_a_step_is_refused():
    trial = Trial("magneto-ionic", changes={"gate": {"current_range_a": "1 nA"}})
    with pytest.raises(LimitError, match=r"has 200 ms.*gate reading \d{3}"):
        trial.forecast("mi-waveforms")


@pytest.mark.parametrize(
    ("rig", "sample", "recipe", "settings"),
    [
        ("magneto-ionic-bench", "magneto-ionic", "mi-waveforms", {"pulses": 1}),
        ("magneto-ionic-bench", "resistor", "pulse-train", {"amplitude_v": 1, "period_s": 10}),
        ("ring-bench", "ring", "ring-equilibrium", {}),
        ("ring-bench-slow", "ring", "ring-equilibrium", {"frequency_hz": 0.4}),
    ],
)
def test_the_example_benches_pass_their_dry_runs(rig, sample, recipe, settings):
    files = {"rig": RIGS / f"{rig}.toml", "sample": RIGS / f"{sample}-sample.toml"}
    assert labrc.run(recipe, **files, set=settings, dry_run=True).duration_s > 10
