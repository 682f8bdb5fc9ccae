import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge, RidgeCV

from labrc.errors import InputError
from labrc.reservoir import scores
from labrc.reservoir.classify import SequenceRidge, labelled_inputs, stratified_splits
from labrc.reservoir.multiplexing import Mask, draw_mask
from labrc.reservoir.readout import PENALTIES, ridge


def sequences(seed=0, count=60, features=8):
    rng = np.random.default_rng(seed)
    labels, lengths = np.arange(count) % 3, rng.integers(1, 9, count)
    centres = rng.normal(0, 0.5, (3, features))
    states = np.repeat(centres[labels], lengths, axis=0)
    return states + rng.normal(size=states.shape), lengths, labels


def test_ridge_chooses_gamma_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    states = rng.normal(3, 1, (40, 25))
    targets = states[:, :1] + rng.normal(size=(40, 1))
    largest = np.linalg.norm(states - states.mean(axis=0), 2) ** 2
    theirs, ours = RidgeCV(PENALTIES * largest).fit(states, targets), ridge(states, targets)
    assert ours.gamma**2 == pytest.approx(theirs.alpha_)
    assert ours(states).ravel() == pytest.approx(theirs.predict(states).ravel())


def test_sequence_ridge_predicts_what_the_benchmarks_plain_loop_does(monkeypatch):
    monkeypatch.syspath_prepend(folder := Path(__file__).parents[2] / "benchmarks")
    plain_loop = runpy.run_path(folder / "readout.py")["scikit_learn"]
    states, lengths, labels = sequences()
    ours = SequenceRidge(states, lengths, labels, step_weight=1)
    for split in stratified_splits(labels, np.zeros(len(labels), bool), 4):
        assert ours.predict(split).tolist() == plain_loop(states, lengths, labels, split).tolist()


def test_a_step_weight_of_zero_fits_only_the_means():
    states, lengths, labels = sequences()
    [split] = stratified_splits(labels, np.zeros(len(labels), bool), 1)
    ours = SequenceRidge(states, lengths, labels, step_weight=0)
    readout = ours.train(split)
    theirs = Ridge(readout.gamma[0] ** 2).fit(
        ours.means[~split.test], np.eye(3)[labels[~split.test]]
    )
    assert readout.weights == pytest.approx(theirs.coef_.T)


def test_test_sequences_have_no_effect_on_the_weights_or_on_gamma():
    states, lengths, labels = sequences()
    [split] = stratified_splits(labels, np.zeros(len(labels), bool), 1)
    before = SequenceRidge(states, lengths, labels, 0.05).train(split)
    states[np.repeat(split.test, lengths)] *= -30
    after = SequenceRidge(states, lengths, np.where(split.test, 0, labels), 0.05).train(split)
    assert after.weights == pytest.approx(before.weights)
    assert after.gamma == pytest.approx(before.gamma)


def test_a_cross_validated_block_never_sees_its_own_targets():
    rng = np.random.default_rng(0)
    states, targets = rng.normal(size=(30, 4)), rng.normal(size=(30, 1))
    before = scores.cross_validated(states, targets, 3)
    targets[10:20] += 100
    assert scores.cross_validated(states, targets, 3)[10:20] == pytest.approx(before[10:20])


@given(st.lists(st.integers(3, 40), min_size=2, max_size=6))
def test_splits_are_stratified_and_never_test_on_what_set_the_scaling(counts):
    names = [str(label) for label, count in enumerate(counts) for _ in range(count)]
    inputs = labelled_inputs([np.ones((1, 1))] * len(names), names, np.random.default_rng(0))
    labels, reference = inputs.notes["label"].astype(int), inputs.notes["reference"]
    assert len(inputs.reference) == reference.sum()
    for split in stratified_splits(labels, reference, 3):
        assert (np.sum(split, axis=0) == 1).all()
        assert not (split.test & reference).any()
        assert np.bincount(labels[split.test]).tolist() == [max(1, round(n / 5)) for n in counts]
        assert set(labels[split.fit]) == set(labels)


@pytest.mark.parametrize("names", [["a"] * 9, ["a"] * 9 + ["b"] * 2])
def test_too_few_classes_or_examples_are_refused(names):
    with pytest.raises(InputError, match="class"):
        labelled_inputs([np.ones((1, 1))] * len(names), names, np.random.default_rng(0))


@given(st.sampled_from(["binary", "signed", "real"]), st.integers(1, 5), st.integers(1, 9))
def test_a_mask_spans_minus_one_to_one_and_survives_its_stream(kind, dimensions, width):
    rng = np.random.default_rng(width)
    values = list(rng.normal(5, 3, (6, 4, dimensions)))
    inputs = labelled_inputs(values, list("aaabbb"), rng, alike=True)
    mask = draw_mask(kind, inputs, width, rng)
    levels = mask(inputs.reference)
    assert (levels.min(), levels.max()) == pytest.approx((-1, 1))
    assert np.array_equal(Mask.from_columns(mask.columns())(inputs.values), mask(inputs.values))
    kinds = set(np.round(mask.weights / mask.weights.max(), 9).flat)
    assert kind == "real" or kinds <= ({0, 1} if kind == "binary" else {-1, 1})


@pytest.mark.parametrize("kind", ["signed", "real"])
def test_each_node_has_its_longer_tail_upward(kind):
    rng = np.random.default_rng(0)
    values = list(rng.exponential(size=(6, 200, 4)))
    inputs = labelled_inputs(values, list("aaabbb"), rng, alike=True)
    levels = draw_mask(kind, inputs, 30, rng)(inputs.reference)
    assert (((levels - levels.mean(axis=0)) ** 3).mean(axis=0) > 0).all()
