"""Small stand-ins for a sample and for data, whose right answers are known."""

import numpy as np

from labrc.running.dry_run import simulate
from labrc.running.job import prepare


def pulse_columns(labels=None, seed=0, nodes=24):
    """The coercivity stream of a leaky integrator under square (0) and sine (1) pulses."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2, 35) if labels is None else np.array(labels)
    sine = np.sin(2 * np.pi * (np.arange(nodes) + 0.5) / nodes)
    gate_v = 8 * np.array([np.sign(sine), sine, -sine])[labels].ravel()
    state, coercivity_mt = 0.0, []
    for volts in gate_v:
        state += (volts - state) / 8
        coercivity_mt.append(7 + np.tanh(state / 5) + rng.normal(0, 0.01))
    return {
        "pulse": np.repeat(np.arange(len(labels)), nodes),
        "node": np.tile(np.arange(nodes), len(labels)),
        "label": np.repeat(labels, nodes),
        "gate_v": gate_v,
        "coercivity_mt": np.array(coercivity_mt),
    }


def write_shapes(path, seed=0, count=40, steps=8):
    """Sequences whose class is their spread about a mean of 0, which no linear readout can see."""
    rng, lines = np.random.default_rng(seed), ["sequence,label,x"]
    for sequence in range(count):
        label, size = (("quiet", 0.3), ("loud", 1.0))[sequence % 2]
        values = size * rng.permutation([-1, 1] * (steps // 2)) + rng.normal(0, 0.05, steps)
        lines += [f"{sequence},{label},{value:.4f}" for value in values]
    path.write_text("\n".join(lines))
    return path


def write_series(path, seed=0):
    values = np.random.default_rng(seed).uniform(-1, 1, 300)
    path.write_text("x,target\n" + "\n".join(f"{x:.4f},{x * x:.4f}" for x in values))
    return path


def results_of(recipe, seed=0, **settings):
    return simulate(prepare(recipe, set=settings, seed=seed))
