"""The rules of the ring array, applied to 64 rings at a time.

A ring is one byte: the site of its head-to-head wall, plus 16 times that of its tail-to-tail wall.
Sites and field directions count anticlockwise from +x in sixteenths of a turn. A vortex has no
walls, and is written as both on one site.

Chance and motion come apart, because the torque on a wall that sits on a junction depends only on
the angle between the field and that junction's axis, whichever ring and kind of wall it is. So:

- `_draw` decides, for each junction and each of the eight angles of a half turn, whether it would
  hold a wall. That takes one row of a table and one comparison, and gives one byte.
- `_move` and `_nucleate` then follow the rules with no arithmetic but that of bytes, and no
  branches: each `np.where` works out both cases for all 64 rings, and keeps the one that applies.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from labrc.arrays import Array, Floats, Ints
from labrc.errors import InputError
from labrc_sims.rings.lanes import LANES, Lanes, load, load_rows, store, store_bits

EAST, NORTH, WEST, SOUTH = 0, 4, 8, 12
ANTICLOCKWISE, CLOCKWISE = 0x11, 0x22
"""The two vortices. Neither seems to have a wall on a junction."""
_NOWHERE = 1

_COS = np.round(np.cos(np.arange(16) * np.pi / 8), 15)
_LANE_NUMBERS = np.arange(LANES, dtype=np.uint8)

# Helpers are compiled into their callers, and allocate nothing, so they need not count references.
_helper = register_jitable(forceinline=True, _nrt=False)


class Lattice(NamedTuple):
    """The array's rings, row after row from -y, with spare places before and after them."""

    first: int
    """The place of the first ring."""
    rows: int
    columns: int
    saturating_mt: float
    rings: Array
    sides: Array
    """Bits 0 to 3 say whether a ring has a junction on its east, north, west and south."""
    levels_per_mt: Array
    """Shape (2, places): each ring's east and north junctions' row in `chances`, per mT."""
    salts: Array
    """A different random number for every eight junctions, which sets their draws apart."""
    counters: Ints
    """The field's direction, the number of draws so far, and the seed of their noise."""
    # The rest is working space.
    levels: Array
    keys: Array
    holds: Array
    """Shape (2, 2, places): by lone or facing walls and by axis, a bit for each field angle."""
    moved: Array
    """Shape (3, places): the rings after `_move`, and the sites that their two walls left."""


@njit(cache=True, nogil=True)
def rotate(
    lattice: Lattice,
    chances: Array,
    amplitudes_mt: Floats,
    turn: int,
    resets: Ints,
    saturation_mt: Floats,
    outputs: Floats,
) -> None:
    """Hold each row of amplitudes while the field turns by `turn` steps, clockwise if negative."""
    _check(amplitudes_mt)
    reset = 0
    for index in range(len(amplitudes_mt)):
        while reset < len(resets) and resets[reset] <= index:
            _hold(lattice, chances, saturation_mt, NORTH, 16 if turn > 0 else -16)
            reset += 1
        _hold(lattice, chances, amplitudes_mt[index], lattice.counters[0], turn)
        _read(lattice, outputs, index)


@njit(cache=True, nogil=True)
def apply(
    lattice: Lattice, chances: Array, amplitudes_mt: Floats, directions: Ints, outputs: Floats
) -> None:
    """Hold each row of amplitudes along its direction for one step."""
    _check(amplitudes_mt)
    for index in range(len(amplitudes_mt)):
        _hold(lattice, chances, amplitudes_mt[index], directions[index] - 1, 1)
        _read(lattice, outputs, index)


@_helper
def _check(amplitudes_mt: Floats) -> None:
    for zones_mt in amplitudes_mt:
        for amplitude_mt in zones_mt:
            if not 0 <= amplitude_mt < np.inf:
                raise InputError("a rotating field's amplitudes must be finite and not negative")


@_helper
def _hold(lattice: Lattice, chances: Array, zones_mt: Floats, start: int, turn: int) -> None:
    """Turn the field on from `start`, with one amplitude for each zone."""
    lattice.counters[0] = end = (start + turn) & 15
    weakest_mt = strongest_mt = zones_mt[0]
    for amplitude_mt in zones_mt:
        weakest_mt, strongest_mt = min(weakest_mt, amplitude_mt), max(strongest_mt, amplitude_mt)
    if weakest_mt >= lattice.saturating_mt:
        _saturate(lattice, end)
    elif strongest_mt > 0:
        _set_levels(lattice, zones_mt, chances.shape[1] - 1)
        direction = start
        for step in range(abs(turn)):
            if step % 8 == 0:
                _draw(lattice, chances)
            direction = (direction + (1 if turn > 0 else -1)) & 15
            _move(lattice, direction, len(chances) > 1)
            _nucleate(lattice, direction)


@_helper
def _zone(lattice: Lattice, zone: int, zones: int) -> tuple[int, int]:
    """The places of a stripe of whole rows."""
    start_row, stop_row = lattice.rows * zone // zones, lattice.rows * (zone + 1) // zones
    return lattice.first + start_row * lattice.columns, lattice.first + stop_row * lattice.columns


@_helper
def _saturate(lattice: Lattice, direction: int) -> None:
    start, stop = _zone(lattice, 0, 1)
    rings = lattice.rings[start:stop]
    for place in range(len(rings)):
        rings[place] = direction | (direction ^ 8) << 4


@_helper
def _set_levels(lattice: Lattice, zones_mt: Floats, top: int) -> None:
    """Find each junction's row in the table of chances, which goes by H / H0."""
    for zone in range(len(zones_mt)):
        start, stop = _zone(lattice, zone, len(zones_mt))
        amplitude_mt = np.float32(zones_mt[zone])
        for axis in range(2):
            per_mt, levels = (
                lattice.levels_per_mt[axis][start:stop],
                lattice.levels[axis][start:stop],
            )
            for place in range(len(levels)):
                levels[place] = np.int32(min(amplitude_mt * per_mt[place], np.float32(top)))


@_helper
def _draw(lattice: Lattice, chances: Array) -> None:
    """Rule 2, for the next half turn. Random numbers are a hash of when and where they are used.

    `chances[facing, level, angle]` is the chance of leaving a junction, out of 2**32.
    """
    lattice.counters[1] += 1
    counter = np.uint64(lattice.counters[2]) + np.uint64(lattice.counters[1] * LANES)
    for lane in range(LANES):
        lattice.keys[lane] = _splitmix64(counter + np.uint64(lane))
    keys = load(lattice.keys, 0)
    start, stop = _zone(lattice, 0, 1)
    for facing in range(len(chances)):
        for axis in range(2):
            table, levels, salts = chances[facing], lattice.levels[axis], lattice.salts[axis]
            holds = lattice.holds[facing, axis]
            for place in range(start, stop, 8):
                random = (keys ^ salts[np.uint64(place) >> 3]) * 0x21F0AAAD
                random = (random ^ random >> 15) * 0x735A2D97
                store_bits(holds, place, random >= load_rows(table, levels, place))


@_helper
def _splitmix64(counter: np.uint64) -> np.uint64:
    bits = counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@_helper
def _move(lattice: Lattice, direction: int, facing_differs: bool) -> None:
    """Rules 1, 3 and 4: move both walls of every ring, the head-to-head wall first."""
    start, stop = _zone(lattice, 0, 1)
    for place in range(start, stop, LANES):
        ring, sides = load(lattice.rings, place), load(lattice.sides, place)
        holding = sides & (
            _holding(lattice, place, EAST, direction, facing_differs)
            | _holding(lattice, place, NORTH, direction, facing_differs)
            | _holding(lattice, place, WEST, direction, facing_differs)
            | _holding(lattice, place, SOUTH, direction, facing_differs)
        )
        head, tail = ring & 15, ring >> 4
        new_head, head_forward, head_met = _slide(head, tail, direction, sides, holding)
        new_tail, tail_forward, tail_met = _slide(tail, new_head, direction ^ 8, sides, holding)

        # Magnetisation points towards the head, and the domain behind a moving wall grows.
        moved = new_head | new_tail << 4
        moved = np.where(tail_met, np.where(tail_forward, CLOCKWISE, ANTICLOCKWISE), moved)
        moved = np.where(head_met, np.where(head_forward, ANTICLOCKWISE, CLOCKWISE), moved)
        store(lattice.moved[0], place, np.where(head == tail, ring, moved))
        store(lattice.moved[1], place, np.where(new_head == head, _NOWHERE, head))
        store(lattice.moved[2], place, np.where(head_met | (new_tail == tail), _NOWHERE, tail))


@_helper
def _neighbour(lattice: Lattice, place: int, side: int) -> int:
    stride = lattice.columns if side & 4 else 1
    return place + stride if side < WEST else place - stride


@_helper
def _holding(
    lattice: Lattice, place: int, side: int, direction: int, facing_differs: bool
) -> Lanes:
    """The bit of `side`, for the rings whose junction there would hold a wall in this step."""
    neighbour = _neighbour(lattice, place, side)
    axis, junction = side >> 2 & 1, place if side < WEST else neighbour
    holds = load(lattice.holds[0, axis], junction)
    if facing_differs:
        other = load(lattice.rings, neighbour)
        faced = (other & 15 == side ^ 8) | (other >> 4 == side ^ 8)
        holds = np.where(faced, load(lattice.holds[1, axis], junction), holds)
    angle = (direction - side) & 7
    return np.where(holds & 1 << angle != 0, _side_bit(side), 0)


@_helper
def _slide(
    site: Lanes, other: Lanes, target: int, sides: Lanes, holding: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Where a wall ends up, whether it went anticlockwise, and whether it met the other wall."""
    lag = (target - site) & 15
    forward = lag < 8
    to_target = np.minimum(lag, 16 - lag) & 7  # half a turn away, there is no torque

    # From either hand, two sides can lie on the way. The first to stop the wall leaves it `short`
    # of its target. Any junction stops a wall that arrives, but only some hold one that is there.
    short = to_target & 0
    for further in range(0, 8, 4):
        behind, ahead = further + (target - 1 & 3) + 1, further + 4 - (target & 3)
        gap = np.where(forward, behind, ahead)
        bit = np.where(forward, _side_bit(target - behind), _side_bit(target + ahead))
        stops = np.where(to_target == gap, holding, sides) & bit != 0
        short = np.where(stops & (to_target >= gap), gap, short)

    distance = to_target - short
    to_other = np.where(forward, other - site, site - other) & 15
    return np.where(forward, site + distance, site - distance) & 15, forward, distance >= to_other


@_helper
def _side_bit(side: int) -> int:
    return 1 << (side >> 2 & 3)


@_helper
def _nucleate(lattice: Lattice, direction: int) -> None:
    """Rule 5: a vortex gains a pair where a neighbour's wall left their junction."""
    start, stop = _zone(lattice, 0, 1)
    for place in range(start, stop, LANES):
        moved = load(lattice.moved[0], place)
        seeded = _seed(lattice, place, SOUTH, direction, moved)
        seeded = _seed(lattice, place, WEST, direction, seeded)
        seeded = _seed(lattice, place, EAST, direction, seeded)
        seeded = _seed(lattice, place, NORTH, direction, seeded)
        ring = load(lattice.rings, place)
        store(lattice.rings, place, np.where(ring & 15 == ring >> 4, seeded, moved))


@_helper
def _seed(lattice: Lattice, place: int, side: int, direction: int, otherwise: Lanes) -> Lanes:
    """The rings as the neighbour on one side would seed them, were they vortices."""
    neighbour = _neighbour(lattice, place, side)
    joined = load(lattice.sides, place) & _side_bit(side) != 0
    by_head = joined & (load(lattice.moved[1], neighbour) == side ^ 8)
    by_tail = joined & (load(lattice.moved[2], neighbour) == side ^ 8)
    seeded = np.where(by_head, side | _runs_to(side, direction ^ 8) << 4, otherwise)
    return np.where(by_tail, _runs_to(side, direction) | side << 4, seeded)


@_helper
def _runs_to(side: int, target: int) -> int:
    """Where the free wall of a new pair stops: at its target, or after a quarter of the ring."""
    lag = (target - side + 8 & 15) - 8
    return (side + max(-4, min(lag, 4))) & 15


@_helper
def _read(lattice: Lattice, outputs: Floats, index: int) -> None:
    """Fill in `outputs[:, index]`: DWP, Mx and My of the whole array, then of any zones."""
    zones = len(outputs) // 3 - 1
    for part in range(zones + 1):
        start, stop = _zone(lattice, part - 1, zones) if part else _zone(lattice, 0, 1)
        column = outputs[3 * part :, index]
        column[0], column[1], column[2] = measure(lattice.rings, start, stop)


@_helper
def measure(rings: Array, start: int, stop: int) -> tuple[float, float, float]:
    """DWP, Mx and My. A ring's magnetisation is half the vector from its tail to its head."""
    with_walls, mx, my = np.intp(0), 0.0, 0.0
    for place in range(start, stop, LANES):
        inside = load(_LANE_NUMBERS, 0) < min(stop - place, LANES)
        ring = np.where(inside, load(rings, place), ANTICLOCKWISE)
        head, tail = ring & 15, ring >> 4
        with_walls += np.count_nonzero(head != tail)
        for site in range(8):
            along = np.count_nonzero(head == site) + np.count_nonzero(tail == site + 8)
            against = np.count_nonzero(head == site + 8) + np.count_nonzero(tail == site)
            mx += (along - against) * _COS[site]
            my += (along - against) * _COS[site - 4 & 15]
    count = stop - start
    return with_walls / count, mx / (2 * count), my / (2 * count)
