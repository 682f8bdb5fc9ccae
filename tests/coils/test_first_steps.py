"""The steps of first contact in docs/bench.md show what the page says, on the emulated bench."""

from pathlib import Path

import numpy as np
import pytest

from coils.benches import Trial, all_off
from labrc_instruments.keithley.loads import Resistor

RESISTOR = Path(__file__).parents[2] / "examples" / "rigs" / "resistor-sample.toml"
SINE = {"amplitude_v": 1, "period_s": 20}


def with_gate(ohm):
    def wire(bench):
        bench.meter.channels["a"].load = Resistor(ohm)

    return Trial(RESISTOR, wire)


def test_100_megohms_draw_10_na_for_each_volt():
    gate = with_gate(1e8).run("pulse-train", **SINE)["gate"]
    assert np.ptp(gate["gate_v"]) == pytest.approx(2)
    assert gate["current_a"] == pytest.approx(1e-8 * gate["gate_v"], abs=1e-12)


def test_100_kilohms_reach_compliance_and_trip():
    trial = with_gate(1e5)
    run = trial.failure("compliance", "pulse-train", **SINE)
    assert run["gate"]["current_a"].max() == pytest.approx(1e-6)
    assert all_off(trial.bench.outputs())


def test_too_low_a_voltage_limit_trips_the_coil():
    trial = Trial(RESISTOR, changes={"field": {"max_voltage_v": 1}})
    trial.failure("the coil gives .* voltage limit", "loop")
    assert all_off(trial.bench.outputs())
