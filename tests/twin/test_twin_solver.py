"""The fitter on models whose answers are known, and the fast course against the simulator."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labrc.twin.solver import solve
from labrc.twin.study import Curve, Hypothesis, Study, Unknown
from labrc_sims.fitting.course import Course
from labrc_sims.magneto_ionic.ions import Kinetics, Oxygen, coercivity_course

X = np.linspace(0, 1, 200)


def study_of(y, names, *hypotheses):
    curve = Curve("made up", "x", X, "y", y)
    return Study("toy", [curve], [Unknown(name, 1.0) for name in names], hypotheses, "")


def noise(seed=0, size=0.05):
    return np.random.default_rng(seed).normal(0, size, len(X))


LINE = Hypothesis(lambda v: [v["slope"] * X + v["offset"]])


def test_a_line_gets_the_textbook_values_and_uncertainties():
    y = 3 * X + 2 + noise()
    found = solve(study_of(y, ["slope", "offset"], LINE)).estimates
    values, covariance = np.polyfit(X, y, 1, cov=True)
    assert [e.value for e in found.values()] == pytest.approx(values, rel=1e-3)
    spreads = np.sqrt(np.diag(covariance))
    assert [e.uncertainty for e in found.values()] == pytest.approx(spreads, rel=0.15)


def test_a_product_and_an_idle_parameter_are_not_fixed():
    model = Hypothesis(lambda v: [v["a"] * v["b"] * X + v["offset"]])
    found = solve(study_of(4 * X + 2 + noise(), ["a", "b", "idle", "offset"], model)).estimates
    assert [name for name, e in found.items() if e.uncertainty] == ["offset"]
    assert (found["a"].tied_to, found["idle"].tied_to) == (("b",), ())
    assert found["a"].value * found["b"].value == pytest.approx(4, rel=0.01)
    assert found["idle"].value == pytest.approx(1)


def test_wild_points_are_marked_and_do_not_pull():
    y = 3 * X + 2 + noise()
    y[[150, 170, 190]] += 10
    solution = solve(study_of(y, ["slope", "offset"], LINE))
    assert solution.values["slope"] == pytest.approx(3, abs=0.04)
    assert np.flatnonzero(solution.outliers[0]).tolist() == [150, 170, 190]


def test_a_pattern_in_the_residuals_is_seen_and_widens_the_uncertainty():
    wave = 0.07 * np.sin(25 * X)
    plain, wavy = (
        solve(study_of(3 * X + 2 + misfit, ["slope", "offset"], LINE)) for misfit in (noise(), wave)
    )
    assert (plain.patterned, wavy.patterned) == (False, True)
    assert wavy.estimates["slope"].uncertainty > 2.5 * plain.estimates["slope"].uncertainty


@pytest.mark.parametrize("bend", [0.0, 0.5])
def test_a_further_unknown_is_taken_only_if_the_data_call_for_it(bend):
    bent = Hypothesis(lambda v: [LINE.predict(v)[0] + v["bend"] * X**2], [Unknown("bend", 0.1)])
    study = study_of(3 * X + 2 + bend * X**2 + noise(), ["slope", "offset"], LINE, bent)
    assert solve(study).hypothesis is (bent if bend else LINE)


@given(
    st.lists(st.tuples(st.floats(0.001, 900), st.floats(-20, 20)), min_size=1, max_size=12),
    st.floats(280, 310),
)
def test_the_course_follows_the_simulator(levels, temperature_k):
    held_s, gate_v = np.transpose(levels)
    gate_time_s, time_s = held_s.cumsum(), np.arange(0, held_s.sum() + 600, 60)
    kinetics = Kinetics(temperature_k=temperature_k)
    fast_mt = Course(gate_time_s, gate_v, time_s).coercivity_mt(
        kinetics, Oxygen(kinetics.rest_oxidation)
    )
    slow_mt = coercivity_course(kinetics, gate_time_s, gate_v, time_s, tick_s=2)
    assert fast_mt == pytest.approx(slow_mt, rel=0.02, abs=0.03)
