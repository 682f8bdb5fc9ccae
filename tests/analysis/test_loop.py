import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.lib.stride_tricks import sliding_window_view

from analysis.synthetic import magnetisation, measured, sweep
from labrc.analysis.loop import FLAGS, analyse_loop
from labrc.analysis.sweeps import running_median
from labrc.errors import InputError

FIELD = sweep(1, -1, 1)
RISING = np.diff(FIELD, prepend=2) > 0
SQUARE = magnetisation(FIELD, 0.3, 0.03)
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@given(
    rng=seeds,
    coercivity=st.floats(0.05, 0.5),
    shift=st.floats(-0.2, 0.2),
    slope=st.floats(-10, 10),
    drift=st.floats(-0.5, 0.5),
    contrast=st.sampled_from([-1, 1]),
)
def test_background_drift_and_polarity_do_not_move_the_crossings(
    rng, coercivity, shift, slope, drift, contrast
):
    states = magnetisation(FIELD, coercivity, 0.04, shift)
    signal = measured(FIELD, states, rng, slope=slope, drift=drift, contrast=contrast)
    result = analyse_loop(FIELD, signal)
    assert result.coercivity == pytest.approx(coercivity, abs=0.01)
    assert result.shift == pytest.approx(shift, abs=0.01)
    assert result.crossings == pytest.approx((shift - coercivity, shift + coercivity), abs=0.02)


@given(rng=seeds, field_power=st.integers(-6, 6), signal_power=st.integers(-12, 9))
def test_units_do_not_matter(rng, field_power, signal_power):
    signal = measured(FIELD, SQUARE, rng, slope=1)
    scaled = analyse_loop(FIELD * 10.0**field_power, signal * 10.0**signal_power)
    expected = analyse_loop(FIELD, signal).coercivity * 10.0**field_power
    assert scaled.coercivity == pytest.approx(expected, rel=1e-2)


@pytest.mark.parametrize(
    ("corners", "start"),
    [
        ((-1, 1, -1), -1),
        ((0, 1, -1, 1), 0),
        ((0, 1, -1, 0), -1),
        ((0, 1, -1, 1, 0), 0),
        ((0.1, -1, 1, 0.1), 1),
        ((1, -0.7, 1), 1),
        ((1, -1, 0.6), 1),
        ((0.5, -1, 1), 1),
        ((1, -1, 1, -1, 1, -1), 1),
    ],
)
def test_sweeps_may_start_and_stop_anywhere(rng, corners, start):
    field = sweep(*corners)
    states = magnetisation(field, 0.3, 0.04, start=start)
    result = analyse_loop(field, measured(field, states, rng, slope=-2, drift=0.2))
    assert result.coercivity == pytest.approx(0.3, abs=0.01)


def test_a_narrow_loop_may_switch_where_the_record_starts(rng):
    field = sweep(0, 1, -1, 0)
    states = magnetisation(field, 0.025, 0.005, start=-1)
    assert analyse_loop(field, measured(field, states, rng)).coercivity == pytest.approx(
        0.025, abs=0.01
    )


@pytest.mark.parametrize(
    "field",
    [
        np.sin(np.pi / 2 * FIELD),
        0.1 * FIELD + 0.9 * FIELD**3,
        np.repeat(FIELD, 3),
        FIELD + np.random.default_rng(1).normal(0, 0.01, len(FIELD)),
    ],
    ids=["sine", "fine near zero", "repeated", "jittering"],
)
def test_steps_may_be_uneven(rng, field):
    signal = measured(field, magnetisation(field, 0.3, 0.04, start=1), rng, slope=3)
    assert analyse_loop(field, signal).coercivity == pytest.approx(0.3, abs=0.015)


def test_long_steps_to_saturation_are_kept(rng):
    up = np.concatenate([[-2, -1.5, -1], np.linspace(-0.5, 0.5, 41), [1, 1.5, 2]])
    field = np.concatenate([up, up[-2::-1]])
    result = analyse_loop(field, measured(field, magnetisation(field, 0.2, 0.03), rng))
    assert np.isfinite(result.corrected).all()
    assert result.coercivity == pytest.approx(0.2, abs=0.01)


def test_spikes_gaps_and_misread_fields_are_passed_over(rng):
    field, signal = FIELD.copy(), measured(FIELD, SQUARE, rng)
    signal[[0, 30, 31, 101, 150]] += [-60, -50, -50, 200, 45]
    signal[[10, 80]] = np.nan
    field[120] = 40
    result = analyse_loop(field, signal)
    assert result.coercivity == pytest.approx(0.3, abs=0.005)
    assert np.flatnonzero(np.isnan(result.corrected)).tolist() == [10, 80, 120]


def test_curved_optics_and_a_bending_drift_are_removed(rng):
    signal = measured(FIELD, SQUARE + 0.8 * FIELD**2, rng, noise=0.01, slope=8, bend=0.5)
    assert analyse_loop(FIELD, signal).corrected == pytest.approx(SQUARE, abs=0.1)


def test_remanence_is_the_opening_at_the_centre(rng):
    states = magnetisation(FIELD, 0.1, 0.15, shift=0.1)
    result = analyse_loop(FIELD, measured(FIELD, states, rng, noise=0.005))
    assert result.remanence == pytest.approx(0.495, abs=0.02)  # erf(0.1 / 0.15 / √2)


def test_a_switch_between_two_points_is_known_to_half_a_step():
    result = analyse_loop(FIELD, magnetisation(FIELD, 0.305, 1e-4))
    assert result.coercivity == pytest.approx(0.31)
    assert result.uncertainty == pytest.approx(0.01)
    assert result.describe("mT") == "0.310 ± 0.010 mT"


@pytest.mark.parametrize("noise", [0.05, 0.3])
def test_the_uncertainty_covers_the_error(rng, noise):
    field = sweep(1, -1, 1, step=0.004)
    states = magnetisation(field, 0.3, 0.1)
    results = [analyse_loop(field, measured(field, states, rng, noise)) for _ in range(100)]
    scores = np.array([(result.coercivity - 0.3) / result.uncertainty for result in results])
    assert 0.15 < np.sqrt(np.mean(scores**2)) < 1.2


def test_cycles_that_disagree_widen_the_uncertainty():
    states = [magnetisation(FIELD, coercivity, 0.03) for coercivity in (0.2, 0.3, 0.4)]
    result = analyse_loop(np.tile(FIELD, 3), np.concatenate(states))
    assert result.coercivity == pytest.approx(0.3, abs=0.002)
    assert result.uncertainty == pytest.approx(0.1 / 3**0.5, rel=0.1)


NOT_LOOPS = [
    ("no-sweep", np.ones(50), np.arange(50.0)),
    ("no-sweep", FIELD[::25], SQUARE[::25]),
    ("no-sweep", np.random.default_rng(0).normal(10, 0.01, len(FIELD)), SQUARE),
    ("incomplete", np.r_[FIELD[100::-1], FIELD[101:]], np.r_[SQUARE[100::-1], SQUARE[101:]]),
    ("incomplete", FIELD[:101], SQUARE[:101]),
    ("incomplete", FIELD[:160], SQUARE[:160]),
    ("incomplete", sweep(0, 1, -1, 0), magnetisation(sweep(0, 1, -1, 0), 0.4, 0.03, start=0)),
    ("no-switching", FIELD, 0 * FIELD),
    ("minor-loop", FIELD, FIELD + 0.2 * (1 - FIELD**2) * np.where(RISING, -1, 1)),
    ("hard-axis", FIELD, np.clip(FIELD / 0.5, -1, 1)),
    (
        "double-loop",
        FIELD,
        (magnetisation(FIELD, 0.1, 0.03, -0.4) + magnetisation(FIELD, 0.1, 0.03, 0.4)) / 2,
    ),
    ("reversed-branches", FIELD, np.sign(FIELD + np.where(RISING, 0.3, -0.3))),
]


@pytest.mark.parametrize(
    ("flag", "field", "states"), NOT_LOOPS, ids=[case[0] for case in NOT_LOOPS]
)
def test_a_flag_stands_in_place_of_a_number(rng, flag, field, states):
    result = analyse_loop(field, measured(field, states, rng, noise=0.01))
    assert result.flags == (flag,)
    assert result.coercivity is result.shift is result.uncertainty is result.remanence is None


def test_a_dead_detector_shows_no_switching():
    assert analyse_loop(FIELD, np.full(len(FIELD), 5.0)).flags == ("no-switching",)


def test_noise_does_not_hide_a_double_loop(rng):
    field = sweep(1, -1, 1, step=0.04)
    states = (magnetisation(field, 0.15, 0.04) + magnetisation(field, 0.45, 0.04)) / 2
    results = [analyse_loop(field, measured(field, states, rng, noise=0.1)) for _ in range(100)]
    assert sum(result.coercivity is None for result in results) >= 90


def test_a_shoulder_before_the_switch_is_no_minor_loop(rng):
    states = 0.55 * magnetisation(FIELD, 0.65, 0.02) + 0.45 * np.clip(FIELD / 0.7, -1, 1)
    result = analyse_loop(FIELD, measured(FIELD, states, rng, noise=0.005))
    assert result.coercivity == pytest.approx(0.63, abs=0.02)


@given(rng=seeds, slope=st.floats(-5, 5), peaks=st.sampled_from([0, 2]))
def test_noise_and_magnetoresistance_have_no_coercivity(rng, slope, peaks):
    states = peaks * magnetisation(FIELD, 0.4, 0.1) ** 2
    assert analyse_loop(FIELD, measured(FIELD, states, rng, slope=slope)).coercivity is None


@pytest.mark.filterwarnings("error")
@given(data=st.data(), count=st.integers(0, 80), sweeps=st.booleans())
def test_any_numbers_give_a_value_or_a_flag(data, count, sweeps):
    numbers = arrays(float, count, elements=st.floats(width=32))
    field = np.cos(np.linspace(0, 2 * np.pi, count)) if sweeps else data.draw(numbers)
    result = analyse_loop(field, data.draw(numbers))
    if result.flags:
        assert set(result.flags) <= set(FLAGS)
    else:
        assert np.isfinite([result.coercivity, result.uncertainty, result.shift]).all()


def test_one_signal_is_needed_for_each_field():
    with pytest.raises(InputError, match="one signal for each field"):
        analyse_loop([1, 2, 3], [1, 2])


@given(values=arrays(float, 12, elements=st.floats(-9, 9)), reach=st.sampled_from([1, 2]))
def test_the_running_median_is_numpys(values, reach):
    expected = np.median(sliding_window_view(values, 2 * reach + 1), axis=1)
    assert np.array_equal(running_median(values, reach)[reach:-reach], expected)
