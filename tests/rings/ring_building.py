"""Arrays built by hand, in which each junction either always holds a wall or never does."""

import numpy as np

from labrc_sims.rings.model import RingSim

ANTICLOCKWISE, CLOCKWISE = "anticlockwise", "clockwise"
FIELD_MT = 10.0
FREE_H0_MT, HOLDING_H0_MT = 1.0, 1e4


def build(rings, holding=False, **parameters):
    """`rings[y][x]` is (head, tail) or a vortex. `holding` broadcasts to (axis, y, x)."""
    model = RingSim(rows=len(rings), columns=len(rings[0]), **{"temperature_k": 1.0, **parameters})
    vortices = {ANTICLOCKWISE: (-1, -1, 1), CLOCKWISE: (-1, -1, -1)}
    cells = np.array([[vortices.get(ring, (*ring, 0)) for ring in row] for row in rings])
    h0_mt = np.where(np.broadcast_to(holding, (2, *cells.shape[:2])), HOLDING_H0_MT, FREE_H0_MT)
    state = dict(model.create(0).state(0))
    state.update(head=cells[..., 0], tail=cells[..., 1], chirality=cells[..., 2])
    state.update(disorder=(h0_mt - model.h0_mt) / model.h0_spread_mt)
    return model.create(0, state)


def rings_of(array):
    state = array.state(0)
    vortices = {1: ANTICLOCKWISE, -1: CLOCKWISE}
    cells = np.stack([state["head"], state["tail"], state["chirality"]], axis=-1).tolist()
    return [[vortices.get(turn, (head, tail)) for head, tail, turn in row] for row in cells]


def point(array, direction, field_mt=FIELD_MT):
    """Hold the field for one step, and give the rings after it."""
    array.apply(np.array([field_mt]), np.array([direction]), 1 / 80)
    return rings_of(array)


def random_rings(rng, rows, columns):
    def ring():
        # Most walls of a real array sit on junctions.
        sites = rng.choice(16, 2, replace=False, p=np.tile([5, 1, 1, 1], 4) / 32)
        return tuple(sites.tolist()) if rng.random() < 0.7 else ANTICLOCKWISE

    return [[ring() for _ in range(columns)] for _ in range(rows)]
