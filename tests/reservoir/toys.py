"""Small stand-ins for a sample, whose memory is known."""

import numpy as np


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
