"""Each rule on a few rings. Sites 0, 4, 8 and 12 are east, north, west and south."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labrc_sims.rings.model import RingSim
from rings.ring_building import ANTICLOCKWISE, CLOCKWISE, build, point, random_rings, rings_of

VORTEX = ANTICLOCKWISE


@pytest.mark.parametrize(("direction", "after"), [(5, (5, 13)), (1, (1, 9)), (15, (15, 7))])
def test_the_head_goes_to_the_field_and_the_tail_opposite(direction, after):
    assert point(build([[(4, 12)]]), direction) == [[after]]


def test_a_wall_takes_the_shorter_way():
    # The other way round, the head would get to site 13 without touching the junction.
    assert point(build([[(2, 5), VORTEX]], holding=True), 13)[0][0] == (0, 5)


def test_a_wall_opposite_its_target_feels_no_torque():
    assert point(build([[(4, 12)]]), 12) == [[(4, 12)]]


def test_a_junction_holds_a_wall_and_an_edge_does_not():
    array = build([[(4, 12)], [(4, 12)]], holding=True)
    assert point(array, 6) == [[(4, 14)], [(6, 12)]]


@pytest.mark.parametrize(("direction", "leaves"), [(5, False), (6, False), (7, True), (10, False)])
def test_only_the_field_along_the_wire_frees_a_wall(direction, leaves):
    # H0 is 1 mT, which 1.2 mT passes at a lag of 67.5 degrees but not at 45 or 135.
    head, _ = point(build([[(4, 12)], [(4, 12)]]), direction, field_mt=1.2)[0][0]
    assert (head != 4) == leaves


def test_a_wall_runs_past_both_open_sides_of_a_corner_ring():
    array = build([[(7, 3), VORTEX], [VORTEX, VORTEX]], holding=True)
    assert point(array, 14)[0][0] == (14, 4)


def test_a_wall_stops_at_the_next_junction_even_if_it_is_weak():
    array = build([[(14, 10), (4, 12)]])
    assert point(array, 2)[0][0] == (0, 10)
    assert point(array, 2)[0][0] == (2, 10)


@pytest.mark.parametrize(
    ("ring", "direction", "vortex"),
    [
        ((14, 0), 1, ANTICLOCKWISE),
        ((2, 0), 15, CLOCKWISE),
        ((0, 14), 9, CLOCKWISE),
        ((0, 2), 7, ANTICLOCKWISE),
    ],
)
def test_a_wall_that_meets_the_other_leaves_the_vortex_of_the_domain_behind_it(
    ring, direction, vortex
):
    assert point(build([[ring, (4, 12)]], holding=True), direction)[0][0] == vortex


def test_a_wall_that_stops_short_of_the_other_survives():
    assert point(build([[(13, 0), (4, 12)]], holding=True), 15)[0][0] == (15, 0)


@pytest.mark.parametrize(
    ("ring", "direction", "pair"),
    [((0, 8), 2, (8, 10)), ((0, 8), 13, (8, 5)), ((8, 0), 10, (10, 8)), ((0, 8), 7, (8, 12))],
)
def test_a_wall_that_leaves_beside_a_vortex_nucleates_a_pair(ring, direction, pair):
    assert point(build([[ring, VORTEX]]), direction)[0][1] == pair


def test_a_held_or_arriving_wall_nucleates_nothing():
    assert point(build([[(0, 8), CLOCKWISE]], holding=True), 2) == [[(0, 10), CLOCKWISE]]
    assert point(build([[(15, 7), CLOCKWISE]]), 2) == [[(0, 10), CLOCKWISE]]


def test_the_end_of_a_row_does_not_touch_the_start_of_the_next():
    array = build([[VORTEX, (0, 8)], [VORTEX, VORTEX]])
    assert point(array, 1)[1] == [VORTEX, VORTEX]


def test_rings_see_their_neighbours_as_they_were_before_the_step():
    # The second ring becomes a vortex in the step in which a wall leaves its junction.
    assert point(build([[(0, 9), (13, 14)]]), 1) == [[(1, 9), ANTICLOCKWISE]]


def test_the_head_moves_first():
    # Had the tail moved first, it would have left the head's path and nucleated a pair.
    assert point(build([[(15, 0), CLOCKWISE]]), 1) == [[ANTICLOCKWISE, CLOCKWISE]]


def test_one_of_several_nucleations_counts():
    assert point(build([[(0, 8), VORTEX, (0, 8)]]), 2)[0][1] in [(8, 10), (2, 0)]


def test_facing_walls_share_one_draw():
    array = RingSim(rows=2, columns=500, h0_spread_mt=0).create(1)
    below, above = np.array(point(array, 8, field_mt=6.1))
    left = below[:, 0] != 4
    assert 0.2 < left.mean() < 0.8
    assert np.array_equal(left, above[:, 1] != 12)


def one_ring_at_a_time(before, holding, direction):
    """The rules with no thought of speed."""
    after = [list(row) for row in before]

    def across(y, x, site):
        dy, dx = {0: (0, 1), 4: (1, 0), 8: (0, -1), 12: (-1, 0)}.get(site, (len(before), 0))
        inside = 0 <= y + dy < len(before) and 0 <= x + dx < len(before[0])
        return (y + dy, x + dx) if inside else None

    def settle(y, x):
        walls = list(before[y][x])
        for kind, target in enumerate([direction, (direction + 8) % 16]):
            lag = (target - walls[kind] + 8) % 16 - 8
            sense = 1 if lag > 0 else -1
            if lag in (0, -8):
                continue
            if other := across(y, x, walls[kind]):
                if holding[walls[kind] // 4 % 2, min(y, other[0]), min(x, other[1])]:
                    continue
                if isinstance(before[other[0]][other[1]], str):
                    stays = (walls[kind] + 8) % 16
                    runs = (stays + sense * min(abs(lag), 4)) % 16
                    after[other[0]][other[1]] = (runs, stays) if kind else (stays, runs)
            while True:
                walls[kind] = (walls[kind] + sense) % 16
                if walls[0] == walls[1]:
                    return ANTICLOCKWISE if (sense > 0) == (kind == 0) else CLOCKWISE
                if walls[kind] == target or across(y, x, walls[kind]):
                    break
        return tuple(walls)

    for y, x in np.ndindex(len(before), len(before[0])):
        if not isinstance(before[y][x], str):
            after[y][x] = settle(y, x)
    return after


@given(
    rows=st.integers(1, 9),
    columns=st.integers(1, 70),
    preset=st.sampled_from(["fitted", "printed"]),
    seed=st.integers(0, 2**32),
)
def test_any_array_follows_the_rules_exactly(rows, columns, preset, seed):
    rng = np.random.default_rng(seed)
    holding = rng.random((2, rows, columns)) < 0.4
    array = build(random_rings(rng, rows, columns), holding, preset=preset)
    for direction in rng.integers(16, size=6).tolist():
        expected = one_ring_at_a_time(rings_of(array), holding, direction)
        assert point(array, direction) == expected
