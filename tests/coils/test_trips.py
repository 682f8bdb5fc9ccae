"""Each fault, injected into a whole run on the emulated bench."""

import numpy as np
import pytest

from coils.benches import Trial, all_off, logged
from labrc_instruments.emulation.rig import emulated_slow_rig

LOOP = {"gate_v": 2, "loop.steps": 60}
FAULT_S = 5.0


def gated(fault):
    return Trial("magneto-ionic", fault, FAULT_S)


@pytest.mark.parametrize(
    ("fault", "reason", "within_s"),
    [
        (lambda bench: bench.meter.short_circuit(), "gate was in compliance.*5 readings", 1.5),
        (lambda bench: bench.supply.open_circuit(), "the coil gives.*check its wiring", 3.0),
        (lambda bench: bench.camera.lose_frames(3), "camera failed 3 times in a row", 0.5),
        (lambda bench: bench.camera.saturate_frames(5), "5 frames in a row were saturated", 1.5),
    ],
    ids=["short circuit", "open coil", "lost frames", "saturated frames"],
)
def test_a_lasting_fault_trips_and_leaves_the_bench_off(fault, reason, within_s):
    trial = gated(fault)
    run = trial.failure(reason, "loop", **LOOP)
    assert FAULT_S - 0.5 < run["loops"]["time_s"][-1] < run.duration_s < FAULT_S + within_s
    assert set(run.meta["outputs"].values()) == {"off"}
    assert all_off(trial.bench.outputs())


@pytest.mark.parametrize(
    ("fault", "retries"),
    [
        (lambda bench: bench.camera.lose_frames(2), 2),
        (lambda bench: bench.camera.saturate_frames(4), 0),
        (lambda bench: bench.camera.delay_reply(5), 1),
        (lambda bench: bench.camera.drop_link(), 1),
        (lambda bench: bench.supply.delay_reply(5), 1),
        (lambda bench: bench.supply.drop_link(), 1),
    ],
    ids=["lost", "saturated", "late frame", "camera link", "late supply", "supply link"],
)
def test_a_passing_fault_is_retried_and_logged(fault, retries):
    run = gated(fault).run("loop", **LOOP)
    assert run.status == "complete"
    assert len(logged(run, "retrying")) == retries
    assert run.rows["loops"] == 60


def test_a_late_gate_reading_is_asked_for_again():
    def fault(bench):
        measure = (load := bench.meter.channels["a"].load).measure

        def late_once(*arguments):
            load.measure = measure
            bench.meter.delay_reply(5)
            return measure(*arguments)

        load.measure = late_once

    run = gated(fault).run("loop", **LOOP)
    assert len(logged(run, "retrying the gate")) == 1
    assert run["gate"]["current_a"] == pytest.approx(1e-9, rel=0.05)


def test_a_supply_that_stays_away_is_unknown_and_the_gate_goes_off():
    trial = gated(lambda bench: bench.supply.drop_link(600))
    run = trial.failure("Kepco BOP", "loop", **LOOP)
    assert run.meta["outputs"]["field"].startswith("unknown")
    assert trial.bench.outputs()["gate"] == (0, False)


def test_a_late_reading_within_a_slow_rotation_is_asked_for_again():
    def fault(bench):
        bench.meter.delay_reply(5)

    trial = Trial("ringsim", fault, FAULT_S, emulated_slow_rig)
    run = trial.run("ring-equilibrium", fields_mt=[9], turns=3, frequency_hz=0.3)
    assert len(logged(run, "retrying the readout")) == 1
    assert run.results["my"] == pytest.approx([1], abs=0.02)


def test_21_healthy_hours_raise_no_trip():
    """The paper's pulses, with one loop in each and fewer gate steps between loops."""
    trial = Trial("magneto-ionic")
    run = trial.run("mi-waveforms", nodes=1, **{"loop.rest_step_s": 30, "loop.steps": 100})
    assert (run.status, round(run.duration_s / 3600)) == ("complete", 21)
    assert not logged(run, "retrying")
    assert np.isfinite(run["coercivity"]["coercivity_mt"]).all()
    assert all_off(trial.bench.outputs())
