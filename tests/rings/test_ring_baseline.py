"""The kernel against an independent plain loop over the same rules, on the same junctions."""

import functools
import runpy

import numba
import numpy as np
import pytest

from labrc.bench.capabilities import Rotation
from labrc_sims.rings import model as ring_model
from labrc_sims.rings.model import RingSim
from rings.ring_building import FIELD_MT, FREE_H0_MT, HOLDING_H0_MT, build, point, random_rings

REPEATS = 100
DRIVEN_MT = np.random.default_rng(2).normal(6.0, 0.8, 24)
# The preset, the spread of H0, and the amplitude of each half turn.
CASES = {
    "fitted, weak": ("fitted", 1.25, np.full(24, 4.0)),
    "fitted, strong": ("fitted", 1.25, np.full(24, 6.0)),
    "fitted, driven": ("fitted", 1.25, DRIVEN_MT),
    "fitted, rare": ("fitted", 0.0, np.full(60, 2.9)),
    "printed, weak": ("printed", 1.25, np.full(24, 4.0)),
    "printed, strong": ("printed", 1.25, np.full(24, 7.5)),
    "printed, driven": ("printed", 1.25, DRIVEN_MT),
    "printed, rare": ("printed", 0.0, np.full(60, 2.35)),
}
DISORDER = np.random.default_rng(0).standard_normal((2, 25, 25))
AGREEMENT = 4.0


@pytest.fixture(scope="module")
def baseline(shared):
    return runpy.run_path(str(shared / "bench" / "ringsim_baseline.py"))


@pytest.fixture(scope="module")
def theirs(baseline):
    seed = numba.njit(lambda number: np.random.seed(number))

    @functools.cache
    def play(case):
        preset, spread_mt, fields_mt = CASES[case]
        h0_mt = np.moveaxis(14.25 + spread_mt * DISORDER, 0, -1).copy()
        constants = baseline["PRESETS"][preset]
        seed(0)
        return np.array([baseline["_play"](fields_mt, h0_mt, constants) for _ in range(REPEATS)])

    return play


def ours(case, **parameters):
    preset, spread_mt, fields_mt = CASES[case]
    model = RingSim(preset=preset, h0_spread_mt=spread_mt, **parameters)
    array = model.create(0, {**model.create(0).state(0), "disorder": DISORDER})
    inputs = np.tile(fields_mt, 20 * REPEATS)
    outputs = array.rotate(Rotation(inputs, resets=np.arange(0, len(inputs), len(fields_mt))))
    return np.stack(list(outputs.values()), axis=-1).reshape(-1, len(fields_mt), 3)


def disagreement(a, b):
    """The largest gap between the means of any output after any input, in standard errors."""
    # A tenth of a ring's worth of error, for the outputs that hardly ever vary.
    variance = np.maximum(a.var(axis=0), b.var(axis=0)) * (1 / len(a) + 1 / len(b))
    return np.max(abs(a.mean(axis=0) - b.mean(axis=0)) / np.sqrt(variance + (0.1 / 625) ** 2))


@pytest.mark.parametrize("case", CASES)
def test_means_and_scatter_agree(theirs, case):
    expected, found = theirs(case), ours(case)
    assert disagreement(expected, found) < AGREEMENT
    assert found.var(axis=0).sum() == pytest.approx(expected.var(axis=0).sum(), rel=0.3)


@pytest.mark.parametrize("case", [case for case in CASES if "rare" not in case])
def test_the_comparison_catches_an_h0_that_is_one_percent_off(theirs, case):
    assert disagreement(theirs(case), ours(case, h0_mt=14.39)) > AGREEMENT


@pytest.mark.parametrize("case", ["fitted, rare", "printed, rare"])
def test_the_comparison_catches_a_lost_tail(theirs, case, monkeypatch):
    exact = RingSim.chance_of_leaving

    def cut_off(*arguments):
        chances = exact(*arguments)
        return np.where(chances < 1e-4, 0, chances)

    monkeypatch.setattr(RingSim, "chance_of_leaving", cut_off)
    assert disagreement(theirs(case), ours(case)) > AGREEMENT


def test_the_comparison_catches_a_wrong_barrier_for_facing_walls(theirs, monkeypatch):
    wrong = ring_model.PRESETS["printed"]._replace(facing_factor=0.76)
    monkeypatch.setitem(ring_model.PRESETS, "printed", wrong)
    assert disagreement(theirs("printed, weak"), ours("printed, weak")) > AGREEMENT


def walls_of(state):
    return np.stack([state["head"], state["tail"]], axis=-1)


@pytest.mark.parametrize("size", [1, 2, 8, 25])
def test_with_chance_taken_out_every_wall_agrees(baseline, size):
    rng = np.random.default_rng(size)
    for _ in range(10):
        holding = rng.random((2, size, size)) < 0.4
        h0_mt = np.moveaxis(np.where(holding, HOLDING_H0_MT, FREE_H0_MT), 0, -1).copy()
        array = build(random_rings(rng, size, size), holding)
        walls = walls_of(array.state(0))
        for direction in rng.integers(16, size=10).tolist():
            baseline["advance"](walls, h0_mt, direction, FIELD_MT, (3.125e9, 1.0, 1.0))
            point(array, direction)
            assert np.array_equal(walls_of(array.state(0)), walls)
