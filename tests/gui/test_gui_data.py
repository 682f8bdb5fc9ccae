"""Rows in memory, and what is kept of them for a plot."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labrc_gui.control.speeds import watchable_speed
from labrc_gui.data.envelope import Envelope, extreme_rows, scatter_rows
from labrc_gui.data.tables import GrowingTable, snapshot_of
from labrc_gui.plots.traces import Trace, default_traces, title_of


def uneven(seed, count):
    """Times in bursts and lulls, and values with gaps."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=count)
    values[rng.random(count) < 0.05] = np.nan
    return {"time_s": np.cumsum(rng.pareto(1.5, count)), "y": values}


@given(st.integers(0, 999), st.integers(300, 4000), st.floats(0, 0.4), st.floats(0.6, 1.2))
def test_every_pixel_keeps_its_extremes(seed, count, start, stop):
    rows = uneven(seed, count)
    time_s, values = rows.values()
    edges_s = np.linspace(start * time_s[-1], stop * time_s[-1], 41)
    x, y = Envelope().points(GrowingTable().extend(rows), "y", edges_s[0], edges_s[-1], 40)
    assert len(x) <= 2 * 40 + 2
    for left_s, right_s in pairwise(edges_s):
        true, shown = (v[(t >= left_s) & (t < right_s)] for t, v in ((time_s, values), (x, y)))
        if np.isfinite(true).any():
            assert (np.nanmin(shown), np.nanmax(shown)) == (np.nanmin(true), np.nanmax(true))


@given(st.integers(0, 999), st.lists(st.integers(1, 900), min_size=2, max_size=8))
def test_rows_that_come_in_parts_draw_as_if_they_came_at_once(seed, parts):
    rows, growing, envelope = uneven(seed, sum(parts)), GrowingTable(), Envelope()
    view = "y", 0.0, rows["time_s"][-1], 30
    for stop in np.cumsum(parts):
        table = growing.extend({name: v[growing.rows : stop] for name, v in rows.items()})
        drawn = envelope.points(table, *view)
    np.testing.assert_array_equal(drawn, Envelope().points(GrowingTable().extend(rows), *view))


@given(st.integers(0, 999), st.integers(1, 5000))
def test_thinning_by_row_keeps_the_extremes(seed, count):
    values = np.append(uneven(seed, count)["y"], 0.0)
    kept = extreme_rows(values, 100)
    assert len(kept) <= 100
    assert {np.nanargmin(values), np.nanargmax(values)} <= set(kept)


@given(st.integers(0, 999))
def test_a_thinned_scatter_keeps_its_middle_and_its_outliers(seed):
    values = np.random.default_rng(seed).uniform(-1, 1, 100_000)
    kept = values[scatter_rows(values, 1200)]
    assert len(kept) <= 1200
    assert (kept.min(), kept.max()) == (values.min(), values.max())
    assert np.mean(np.abs(kept) < 0.5) > 0.25


def test_a_table_is_not_changed_by_later_rows():
    growing = GrowingTable()
    first = growing.extend({"time_s": np.arange(4.0), "n": np.arange(4)})
    second = growing.extend({"time_s": np.array([4.0]), "n": np.array([0.5])})
    assert first.columns["n"].tolist() == [0, 1, 2, 3]
    assert second.columns["n"].tolist() == [0, 1, 2, 3, 0.5]


def test_rows_out_of_order_are_drawn_by_time():
    rows = {"time_s": np.array([2.0, np.nan, 1.0]), "y": np.array([np.inf, 5.0, 7.0])}
    x, y = Envelope().points(GrowingTable().extend(rows), "y", 0.0, 3.0, 100)
    np.testing.assert_array_equal([x, y], [[1, 2], [7, np.nan]])


def test_a_stream_with_a_known_name_and_other_columns_is_still_plotted():
    run = snapshot_of("", {"gate": {"time_s": np.zeros(1), "width_um": np.ones(1)}})
    assert default_traces(run) == [Trace("gate", "width_um")]


def test_a_table_written_at_one_instant_gets_no_strip_beside_a_measurement():
    streams = {
        "ring_state": {"time_s": np.arange(3.0), "my": np.ones(3)},
        "mask": {"time_s": np.zeros(3), "weight": np.ones(3)},
        "mine": {"time_s": np.arange(3.0), "heat_k": np.ones(3)},
    }
    assert default_traces(snapshot_of("", streams)) == [("ring_state", "my"), ("mine", "heat_k")]


def test_small_currents_get_a_prefix():
    assert title_of("current_a", 4e-9) == ("Current (nA)", pytest.approx(1e9))
    assert title_of("coercivity_mt", 1e-3) == ("Coercivity (mT)", 1)


@given(st.floats(60, 7 * 86_400))
def test_a_simulation_is_paced_to_about_a_minute(duration_s):
    assert 30 < duration_s / watchable_speed(duration_s) < 120
