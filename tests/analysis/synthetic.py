"""Loops and image stacks whose true coercivity, shift and drift are known."""

from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.special import erf


def sweep(*corners, step=0.02):
    """A field that runs straight from corner to corner."""
    legs = [
        np.linspace(start, stop, max(2, round(abs(stop - start) / step) + 1))[1:]
        for start, stop in pairwise(corners)
    ]
    return np.concatenate([[corners[0]], *legs])


def magnetisation(field, coercivity, spread, shift=0.0, start=None):
    """Domains whose switching fields have a normal spread. Each stays until it is pushed over."""
    up = erf((field - shift - coercivity) / (spread * 2**0.5))
    down = erf((field - shift + coercivity) / (spread * 2**0.5))
    state = start if start is not None else np.sign(field[0] - field[1])
    states = []
    for least, most in zip(up, down, strict=True):
        state = min(max(state, least), most)
        states.append(state)
    return np.array(states)


def measured(field, states, rng, noise=0.03, slope=0.0, drift=0.0, bend=0.0, contrast=1.0):
    """A detector's reading. Noise, slope and drift are in units of the saturated signal."""
    time = np.linspace(0, 1, len(field))
    background = slope * field / np.abs(field).max() + drift * time + bend * time**2
    return 2000 + 20 * contrast * (states + background + rng.normal(0, noise, len(field)))


def texture(rng, shape):
    """Brightness with defects a few pixels across."""
    return 30000 * (1 + 0.15 * ndimage.gaussian_filter(rng.normal(size=shape), 1.5))


def frames(rng, field, coercivities, drift=(0.0, 0.0), noise=60.0):
    """Frames of a sample with this coercivity at each pixel (NaN: not magnetic), as it drifts."""
    surface = texture(rng, coercivities.shape)
    loops = {c: magnetisation(field, c, 0.1) for c in np.unique(coercivities[coercivities > 0])}
    stack = []
    for index, share in enumerate(np.linspace(0, 1, len(field))):
        states = sum((coercivities == c) * loop[index] for c, loop in loops.items())
        image = surface * (1 + 0.01 * states + 0.0005 * field[index] + 0.01 * share)
        image = ndimage.shift(image, share * np.array(drift), order=3, mode="reflect")
        stack.append(image + rng.normal(0, noise, image.shape))
    return np.array(stack).round().astype(np.uint16)
