import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labrc.bench.limits import Limits
from labrc.bench.sample import Sample
from labrc.errors import InputError
from labrc.running.dry_run import rehearse
from labrc.running.job import prepare
from labrc_protocols.mi.gate_files import read_levels


def streams(**settings):
    return rehearse(prepare("pulse-train", set=settings), keep_rows=True).streams


def held_v(gate, times_s):
    return gate["gate_v"][gate["time_s"].searchsorted(np.add(times_s, 1e-6)) - 1]


@pytest.mark.parametrize(
    ("shape", "expected_v"),
    [
        ("sine", [0, 2.351, 4, 0, -4]),
        ("square", [4, 4, 4, -4, -4]),
        ("triangle", [0, 1.6, 4, 0, -4]),
        ("staircase", [1, 1, 2, 3, 4]),
    ],
)
@pytest.mark.parametrize("loop_interval_s", [None, 100])
def test_each_shape(shape, expected_v, loop_interval_s):
    gate = streams(
        shape=shape,
        amplitude_v=4,
        stairs=4,
        period_s=1000,
        pulses=2,
        loop_interval_s=loop_interval_s,
    )["gate"]
    assert held_v(gate, [1000, 1100, 1250, 1500, 1750]) == pytest.approx(expected_v, abs=1e-3)
    assert (gate["time_s"][-1], gate["gate_v"][-1]) == pytest.approx((2000, 0))


def test_a_quick_sine_gets_as_many_steps_as_the_gate_can_keep():
    assert len(streams(period_s=0.5, pulses=1)["gate"]["gate_v"]) == 40 + 1


@given(
    st.lists(st.floats(-20, 20), min_size=1, max_size=12),
    st.sampled_from([0.02, 0.3, 1.7, 25.0]),
    st.sampled_from([None, 0.1, 0.5, 0.9]),
)
def test_every_level_is_played_once_in_its_own_period(levels_v, period_s, duty):
    gate = streams(levels_v=levels_v, period_s=period_s, width_s=duty and duty * period_s)["gate"]
    starts_s = period_s * np.arange(len(levels_v))
    assert held_v(gate, starts_s + 0.05 * period_s).tolist() == levels_v
    late_v = held_v(gate, starts_s + 0.95 * period_s)
    assert late_v.tolist() == ([0.0] * len(levels_v) if duty else levels_v)


def test_loops_go_between_short_pulses():
    rows = streams(width_s=0.05, amplitude_v=-20, period_s=60, pulses=6, loop_interval_s=120)
    assert rows["coercivity"]["pulse"].tolist() == [0, 2, 4]
    assert np.count_nonzero(rows["gate"]["gate_v"]) == 6


def test_compliance_is_counted(run):
    sample = Sample(name="leaky", limits=Limits(gate_current_a=3e-9))
    results = run("pulse-train", {"levels_v": [2, 8, 2], "period_s": 10}, sample=sample).results
    assert (results["compliance_readings"], results["peak_current_a"]) == (10, 3e-9)


def test_without_loops_the_field_s_limit_does_not_matter(run):
    sample = Sample(name="soft", limits=Limits(field_mt=1))
    assert run("pulse-train", {"period_s": 5}, sample=sample).status == "complete"


@pytest.mark.parametrize(
    "text",
    [
        "gate_v,duration_s\n1.5,30\n-2,60\n0,60\n",
        "Time (min);Voltage (V)\n0;1,5\n0,5;-2\n1,5;0\n",
        "My staircase\n\nGATE (mV)\tDWELL (s)\n1500\t30\n\n-2000\t60\n0\t60\n",
    ],
)
def test_a_file_as_users_save_it(tmp_path, text):
    (path := tmp_path / "levels.csv").write_text(text)
    np.testing.assert_allclose(read_levels(path), [[1.5, -2, 0], [30, 60, 60]])
    assert held_v(streams(file=path)["gate"], [29, 30, 89, 90]).tolist() == [1.5, -2, -2, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n3,4\n", "cannot tell"),
        ("gate_v,time_s\n1,0\n2,5\n3,5\n", "line 4.*later"),
        ("gate_v,duration_s\n1,5\n,5\n2,5\n", "line 3.*number"),
        ("gate_v,duration_s\n1,5\n2,0\n", "above 0"),
        ("gate (mA),duration_s\n1,5\n2,5\n", "converts to V"),
        ("gate_v,duration_s\n1,5\n25,5\n", "25 V is past the limit"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "levels.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        streams(file=path)
