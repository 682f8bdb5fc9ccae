import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labrc.plain import plain
from labrc.reservoir.pulses import pulse_states, score_pulses
from reservoir.toys import pulse_columns


def test_a_fading_memory_is_found_and_the_control_has_none():
    results = score_pulses(pulse_columns())
    assert results["accuracy"] == results["cv_accuracy"] == results["control_accuracy"] == 1
    assert (results["train_pulses"], results["test_pulses"], results["cv_pulses"]) == (31, 4, 35)
    assert results["stm"] == pytest.approx(sum(results["stm_per_delay"][:2]))
    assert results["stm_per_delay"][1] > 0.8
    assert results["control_stm_per_delay"][1] < 0.15
    assert results["floor_stm"] < 0.15
    assert "100%" in results["note"]


def test_noise_scores_near_chance():
    runs = []
    for seed in range(10):
        columns = pulse_columns(seed=seed)
        columns["coercivity_mt"] = np.random.default_rng(seed + 100).normal(7, 1, 35 * 24)
        runs.append(score_pulses(columns))
    assert np.mean([run["cv_accuracy"] for run in runs]) < 0.62
    assert np.mean([run["stm"] + run["pc"] for run in runs]) < 0.2


def test_the_papers_method_is_a_plain_pseudo_inverse():
    columns = pulse_columns(seed=1)
    states, labels = columns["coercivity_mt"].reshape(35, 24), columns["label"][::24]
    expected = 0
    for delay in (0, 1):
        rows, target = states[delay:], labels[: 35 - delay]
        output = rows[-4:] @ np.linalg.pinv(rows[:-4]) @ target[:-4]
        expected += np.corrcoef(output, target[-4:])[0, 1] ** 2
    assert score_pulses(columns)["pseudo_inverse"]["stm"] == pytest.approx(expected)


def test_four_like_test_pulses_have_no_correlation():
    results = score_pulses(pulse_columns(labels=[0, 1, 1, 0] * 7 + [1] * 7))
    assert math.isnan(results["pseudo_inverse"]["stm"])
    assert results["stm"] > 1.5


def test_flagged_loops_are_filled_from_their_own_pulse():
    columns = pulse_columns()
    clean = columns["coercivity_mt"].copy()
    columns["coercivity_mt"][[30, 47]] = np.nan
    pulses = pulse_states(columns)
    assert pulses.states[1, 6] == pytest.approx((clean[29] + clean[31]) / 2)
    assert pulses.states[1, 23] == clean[46]
    assert pulses.filled == 2


def test_disturbed_and_incomplete_pulses_are_left_out():
    columns = {key: values[:-1] for key, values in pulse_columns().items()}
    columns["coercivity_mt"][48:60] = np.nan
    results = score_pulses(columns, gaps=[11], cut_short=[10])
    assert results["left_out_pulses"] == [2, 10, 11, 12, 34]
    assert results["cv_pulses"] == 30
    assert results["cv_accuracy"] == 1


@given(st.lists(st.integers(0, 2), max_size=12))
def test_any_short_train_gives_numbers_or_nulls(labels):
    results = plain(score_pulses(pulse_columns(labels=labels) if labels else {}))
    assert (results["accuracy"] is not None) == (len(labels) >= 8 and len(set(labels)) > 1)
    assert results["stm"] is None or 0 <= results["stm"] <= 2
