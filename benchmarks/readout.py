"""Time readout training against a scikit-learn loop that must give the same predictions.

The states are a simulated array's, for 500 MNIST images: 14,000 steps of 150 states.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

import labrc
from labrc.arrays import Floats, Ints
from labrc.reservoir.classify import Labelled, SequenceRidge, Split, stratified_splits
from labrc.reservoir.readout import PENALTIES, one_thread
from labrc.reservoir.streams import stored_response
from measuring import table_head, table_row


def scikit_learn(states: Floats, lengths: Ints, labels: Ints, split: Split) -> Ints:
    """The paper's method, plainly: fit every step to its label, once for each γ."""
    sequence = np.repeat(np.arange(len(lengths)), lengths)
    targets, weights = np.eye(labels.max() + 1)[labels], 1 / lengths[sequence]
    means = np.array([rows.mean(axis=0) for rows in np.split(states, lengths.cumsum()[:-1])])

    def fit(chosen: np.ndarray, penalties: Floats) -> list[Ridge]:
        rows = chosen[sequence]
        x, y = states[rows], targets[sequence[rows]]
        return [Ridge(alpha, solver="cholesky").fit(x, y, weights[rows]) for alpha in penalties]

    rows = split.fit[sequence]
    covariance = np.cov(states[rows].T, aweights=weights[rows], ddof=0)
    penalties = PENALTIES * np.linalg.eigvalsh(covariance)[-1] * split.fit.sum()
    losses = []
    for model in fit(split.fit, penalties):
        outputs = model.predict(means[split.validation])
        wrong = (outputs.argmax(axis=1) != labels[split.validation]).sum()
        losses.append((wrong, ((outputs - targets[split.validation]) ** 2).sum()))
    [model] = fit(~split.test, penalties[[losses.index(min(losses))]])
    return model.predict(means[split.test]).argmax(axis=1)


@one_thread
def measure(shuffles: int = 10, images_per_digit: int = 50) -> dict[str, float]:
    """CPU milliseconds for each shuffle, with its search for γ, on one thread."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"shuffles": 1, "images_per_digit": images_per_digit}
        run = labrc.run("ring-mnist", set=settings, out=Path(folder) / "run.h5", figure=False)
        response = stored_response(run)
    states, sequences = response.states, Labelled.of(response)
    labels = sequences.names.astype(np.int64)
    splits = stratified_splits(labels, sequences.reference, shuffles)

    began_s = time.process_time()
    ridge = SequenceRidge(states, sequences.lengths, labels, step_weight=1)
    ours = [ridge.predict(split) for split in splits]
    ours_s = time.process_time() - began_s
    theirs = [scikit_learn(states, sequences.lengths, labels, split) for split in splits]
    theirs_s = time.process_time() - began_s - ours_s
    if not np.array_equal(ours, theirs):
        raise AssertionError("the two readouts predict different classes")
    return {
        "labrc_ms": 1e3 * ours_s / shuffles,
        "scikit_learn_ms": 1e3 * theirs_s / shuffles,
        "speedup": theirs_s / ours_s,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffles", type=int, default=10)
    figures = measure(parser.parse_args().shuffles)
    table_head("Readout", "CPU ms a shuffle", "Speed-up")
    table_row("scikit-learn", f"{figures['scikit_learn_ms']:.0f}", "1×")
    table_row("labrc", f"{figures['labrc_ms']:.1f}", f"{figures['speedup']:.0f}×")
