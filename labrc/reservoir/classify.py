"""Labelled sequences: the class is the output that is largest when summed over the steps."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from labrc.arrays import Array, Bools, Floats, Ints
from labrc.errors import InputError
from labrc.recipes.parameters import Parameters
from labrc.reservoir import scores
from labrc.reservoir.interface import Inputs, Response, sequence_bounds
from labrc.reservoir.readout import PENALTIES, LinearReadout, one_hot, one_thread

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.25
REFERENCE_SHARE = 0.1
FEWEST_PER_CLASS = 3
"""One to test on, one to choose γ on, and one to fit."""
_MOST_CLASSES = 100


class Classifying(Parameters):
    shuffles: int = Field(default=100, ge=1, le=1000)
    """Random 80:20 splits within each class, over which accuracy is averaged."""
    step_weight: float = Field(default=0.05, ge=0, le=1)
    """1 fits every step to its label, as in the paper; 0 fits only each sequence's mean."""


class Split(NamedTuple):
    """Which sequences serve what. γ is chosen on the validation ones; then they are fitted too."""

    fit: Bools
    validation: Bools
    test: Bools


def labelled_inputs(
    values: list[Floats], labels: list[str], rng: np.random.Generator, *, alike: bool = False
) -> Inputs:
    """Sequences in random order, so that a drift of the sample cannot give their class away.

    A tenth of each class sets the scaling, and is then kept for training in every shuffle.
    """
    counts = Counter(labels)
    if not 2 <= len(counts) <= _MOST_CLASSES:
        raise InputError(f"2 to {_MOST_CLASSES} classes are needed, and there are {len(counts)}.")
    rarest, fewest = counts.most_common()[-1]
    if fewest < FEWEST_PER_CLASS:
        raise InputError(
            f"Each class needs {FEWEST_PER_CLASS} sequences or more, and '{rarest}' has {fewest}."
        )
    order = rng.permutation(len(labels))
    names = np.array(labels)[order]
    everything = np.ones(len(names), bool)
    reference = _draw(np.unique(names, return_inverse=True)[1], everything, REFERENCE_SHARE, rng)
    sequence = np.repeat(np.arange(len(order)), [len(values[index]) for index in order])
    joined = np.concatenate([values[index] for index in order])
    notes = {"label": names[sequence], "reference": reference[sequence]}
    return Inputs(joined, sequence, notes, joined[reference[sequence]], alike)


def _draw(labels: Ints, allowed: Bools, share: float, rng: np.random.Generator) -> Bools:
    """`share` of each class, and at least one, at random from those `allowed`."""
    counts = np.bincount(labels)
    order = np.lexsort((rng.random(len(labels)), ~allowed, labels))
    place = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    drawn = np.empty(len(labels), bool)
    drawn[order] = place < np.repeat(np.maximum(1, np.round(share * counts)), counts)
    return drawn & allowed


def stratified_splits(labels: Ints, reference: Bools, count: int) -> list[Split]:
    """The same splits every time, so that a reservoir and its controls meet the same ones."""
    rng, splits = np.random.default_rng(0), []
    for _ in range(count):
        test = _draw(labels, ~reference, TEST_SHARE, rng)
        validation = _draw(labels, ~test, VALIDATION_SHARE * (1 - TEST_SHARE), rng)
        splits.append(Split(~test & ~validation, validation, test))
    return splits


class SequenceRidge:
    """Ridge from states to one-hot labels, for many splits of the same sequences.

    It minimises the squared error of each sequence's mean output, plus `step_weight` times the
    variance of that output over the steps, plus γ² times the squared weights. The steps enter
    only through their scatter, and a split's scatter is the total less that of what it leaves out.
    """

    def __init__(self, states: Floats, lengths: Ints, labels: Ints, step_weight: float) -> None:
        self.means = sequence_means(states, lengths)
        self._labels, self._targets, self._lengths = labels, one_hot(labels), lengths
        self._deviations = states - np.repeat(self.means, lengths, axis=0)
        self._deviations *= np.repeat(np.sqrt(step_weight / lengths), lengths)[:, None]
        self._total = self._deviations.T @ self._deviations

    def train(self, split: Split) -> LinearReadout:
        scatter = self._total - self._scatter(split.test)
        penalty = self._best_penalty(split, scatter - self._scatter(split.validation))
        gram, moments, state_mean, target_mean = self._equations(~split.test, scatter)
        weights: Array = np.linalg.solve(gram + penalty * np.eye(len(gram)), moments)
        gamma = np.full(len(target_mean), math.sqrt(penalty))
        return LinearReadout(weights, target_mean - state_mean @ weights, gamma)

    def predict(self, split: Split) -> Ints:
        """The class of each test sequence."""
        return np.asarray(self.train(split)(self.means[split.test]).argmax(axis=1))

    def _scatter(self, sequences: Bools) -> Floats:
        rows = self._deviations[np.repeat(sequences, self._lengths)]
        return rows.T @ rows

    def _equations(self, rows: Bools, scatter: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        means, targets = self.means[rows], self._targets[rows]
        state_mean = means.mean(axis=0)
        means -= state_mean
        return means.T @ means + scatter, means.T @ targets, state_mean, targets.mean(axis=0)

    def _best_penalty(self, split: Split, scatter: Floats) -> float:
        """The γ² that classifies the validation sequences best; of equals, the least error."""
        gram, moments, state_mean, target_mean = self._equations(split.fit, scatter)
        eigenvalues, axes = np.linalg.eigh(gram)
        penalties = PENALTIES * max(eigenvalues[-1], np.finfo(float).eps)
        weights = (axes.T @ moments) / (eigenvalues + penalties[:, None])[:, :, None]
        outputs = (self.means[split.validation] - state_mean) @ axes @ weights + target_mean
        wrong = (outputs.argmax(axis=2) != self._labels[split.validation]).sum(axis=1)
        error = ((outputs - self._targets[split.validation]) ** 2).sum(axis=(1, 2))
        return float(penalties[np.lexsort((error, wrong))[0]])


def sequence_means(states: Floats, lengths: Ints) -> Floats:
    return np.add.reduceat(states, lengths.cumsum() - lengths) / lengths[:, None]


@dataclass(frozen=True)
class Labelled:
    """The sequences of a response that were played whole and undisturbed."""

    steps: Bools
    """The rows of the response that belong to them."""
    numbers: Ints
    lengths: Ints
    names: Array
    reference: Bools

    @classmethod
    def of(cls, response: Response) -> "Labelled":
        notes = response.notes
        bounds = sequence_bounds(notes["sequence"])
        first, lengths = bounds[:-1], np.diff(bounds)
        whole = np.logical_and.reduceat(response.usable, first)
        kept = first[whole]
        return cls(
            steps=np.repeat(whole, lengths),
            numbers=notes["sequence"][kept],
            lengths=lengths[whole],
            names=notes["label"][kept].astype(str),
            reference=notes["reference"][kept],
        )


@one_thread
def score_classes(response: Response, classifying: Classifying) -> dict[str, object]:
    """Mean test accuracy over the shuffles. `confusion` has a row for each true class."""
    sequences = Labelled.of(response)
    classes, labels = np.unique(sequences.names, return_inverse=True)
    splits = stratified_splits(labels, sequences.reference, classifying.shuffles)
    if len(classes) < 2 or not all(split.test.any() and split.fit.any() for split in splits):
        note = f"The {len(labels)} whole sequences are too few to train and test on."
        return {"accuracy": math.nan, "control_accuracy": math.nan, "note": note}
    truth = np.array([labels[split.test] for split in splits])

    def predictions(states: Floats) -> Ints:
        states = states[sequences.steps]
        ridge = SequenceRidge(states, sequences.lengths, labels, classifying.step_weight)
        return np.array([ridge.predict(split) for split in splits])

    predicted = predictions(response.states)
    by_output = {
        name: predicted if len(response.outputs) == 1 else predictions(states)
        for name, states in response.outputs.items()
    }
    controls = {
        nodes: (predictions(_compacted(states)) == truth).mean(axis=1)
        for nodes, states in response.controls.items()
    }
    accuracies, control = (predicted == truth).mean(axis=1), controls[response.control.shape[1]]
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(confusion, (truth, predicted), 1)
    return {
        "accuracy": accuracies.mean(),
        "control_accuracy": control.mean(),
        "accuracy_std": accuracies.std(),
        "control_accuracy_std": control.std(),
        "chance": scores.chance(truth.ravel()),
        "accuracy_per_output": {name: (of == truth).mean() for name, of in by_output.items()},
        "control_accuracy_per_nodes": {str(nodes): of.mean() for nodes, of in controls.items()},
        "train_sequences": len(labels) - truth.shape[1],
        "test_sequences": truth.shape[1],
        "shuffles": len(splits),
        "classes": classes.tolist(),
        "confusion": confusion.tolist(),
    }


def fit_classes(states: Floats, sequences: Labelled, step_weight: float) -> LinearReadout:
    """A readout from all of `sequences`, with one output for each class in sorted order."""
    labels = np.unique(sequences.names, return_inverse=True)[1]
    every = np.ones(len(labels), bool)
    validation = _draw(labels, every, VALIDATION_SHARE, np.random.default_rng(0))
    ridge = SequenceRidge(states[sequences.steps], sequences.lengths, labels, step_weight)
    return ridge.train(Split(~validation, validation, ~every))


def _compacted(states: Floats) -> Floats:
    """The same states on fewer axes. A rotation changes no prediction of a ridge, only its cost.

    Masked inputs span no more dimensions than the inputs do, however many nodes there are.
    """
    centred = states - states.mean(axis=0)
    eigenvalues, axes = np.linalg.eigh(centred.T @ centred)
    return np.asarray(centred @ axes[:, eigenvalues >= 1e-13 * eigenvalues[-1]])
