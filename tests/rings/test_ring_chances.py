"""Rule 2 against its formula, and the noise behind it."""

import math

import numpy as np
import pytest
from scipy import stats

from labrc_sims.rings.model import RingSim

DWELL_S = 1 / 80


def chance(field_mt, lag=4, attempts=3.125e9, kelvin=298, e0_ev=1.05, alpha=1.1, h0_mt=14.25):
    barrier_ev = e0_ev * (1 - field_mt * math.sin(lag * math.pi / 8) / h0_mt) ** alpha
    return -math.expm1(-attempts * math.exp(-barrier_ev / (8.617333e-5 * kelvin)))


def heads_that_left(array):
    """Of the walls that began on a junction to their north."""
    return array.state(0)["head"][:-1] != 4


def assert_binomial(left, expected):
    assert 50 < left.size * expected < 0.95 * left.size
    # The table's steps in H / H0 are worth up to 1.5 % of a chance.
    allowed = 4 * math.sqrt(left.size * expected) + 0.015 * left.size * expected
    assert left.sum() == pytest.approx(left.size * expected, abs=allowed)


@pytest.mark.parametrize(
    ("field_mt", "lag", "steps"),
    [
        (6.0, 4, 1),
        (6.0, 3, 1),
        (6.0, 2, 1),
        (6.0, 1, 200),
        (6.0, 6, 1),
        (3.0, 4, 50),
        (1.0, 4, 6000),
    ],
)
def test_walls_leave_as_often_as_the_formula_says_down_to_one_in_ten_million(field_mt, lag, steps):
    array = RingSim(rows=400, columns=400, h0_spread_mt=0).create(lag)
    array.apply(np.full(steps, field_mt), np.full(steps, 4 + lag), DWELL_S)
    assert_binomial(heads_that_left(array), 1 - (1 - chance(field_mt, lag)) ** steps)


@pytest.mark.parametrize(
    ("parameters", "dwell_s", "formula"),
    [
        ({"temperature_k": 330}, DWELL_S, {"kelvin": 330}),
        ({"e0_ev": 0.95}, DWELL_S, {"e0_ev": 0.95}),
        ({"alpha": 1.3}, DWELL_S, {"alpha": 1.3}),
        ({"h0_mt": 12}, DWELL_S, {"h0_mt": 12}),
        ({}, DWELL_S / 10, {"attempts": 3.125e8}),
        ({"preset": "printed"}, DWELL_S, {"attempts": 1.25e7, "kelvin": 293, "e0_ev": 0.75 * 1.05}),
    ],
)
def test_each_parameter_enters_the_formula(parameters, dwell_s, formula):
    array = RingSim(rows=300, columns=300, h0_spread_mt=0, **parameters).create(0)
    array.apply(np.array([5.0]), np.array([8]), dwell_s)
    assert_binomial(heads_that_left(array), chance(5.0, **formula))


def test_a_lone_wall_has_the_whole_barrier_in_the_printed_set():
    model = RingSim(rows=300, columns=300, h0_spread_mt=0, preset="printed")
    state = dict(model.create(0).state(0))
    array = model.create(0, state | {"tail": np.zeros_like(state["tail"])})
    array.apply(np.array([7.0]), np.array([8]), DWELL_S)
    assert_binomial(heads_that_left(array), chance(7.0, attempts=1.25e7, kelvin=293))


def test_near_zero_kelvin_the_share_that_leaves_maps_out_the_spread_of_h0():
    array = RingSim(rows=300, columns=300, temperature_k=0.01).create(0)
    array.apply(np.array([13.0]), np.array([8]), DWELL_S)
    assert_binomial(heads_that_left(array), stats.norm.cdf(13.0, 14.25, 1.25))


def test_draws_are_independent_between_junctions_and_over_time():
    array = RingSim(rows=11, columns=30, h0_spread_mt=0).create(0)
    draws = []
    for _ in range(4000):
        array.apply(np.array([30.0, 6.05]), np.array([4, 8]), DWELL_S)
        draws.append(heads_that_left(array).ravel())
    draws = np.array(draws)
    now_and_next = np.hstack([draws[:-1], draws[1:]])
    pairs = np.triu_indices(now_and_next.shape[1], 1)
    z = np.corrcoef(now_and_next.T)[pairs] * math.sqrt(len(now_and_next))
    assert abs(z).max() < 5.5
    assert z.std() == pytest.approx(1, abs=0.02)
    assert draws.sum(axis=1).var() == pytest.approx(draws.var(axis=0).sum(), rel=0.1)
