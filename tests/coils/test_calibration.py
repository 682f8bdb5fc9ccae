import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coils.benches import rotation
from labrc.errors import InputError, LimitError
from labrc.recipes.parameters import validate
from labrc_instruments.coils.calibration import Axis, CoilCurve, CoilPair, SweptCoil
from labrc_instruments.coils.path import PLUS_Y, FieldPath
from labrc_instruments.daq.waveform import Waveform

SATURATING = [(-4, -61), (-2, -49), (0, 1), (2, 51), (4, 63)]


def curve(**values):
    return CoilCurve(validate(SweptCoil, {"max_current_a": 3, **values}, "coil"))


def skewed_pair():
    x = Axis(max_current_a=10, gain_mt_per_a=4.1, cross_mt_per_a=0.6, offset_mt=0.3)
    y = Axis(max_current_a=9, gain_mt_per_a=-3.9, cross_mt_per_a=0.2, offset_mt=-0.1)
    return CoilPair(x, y)


@given(st.floats(1, 100), st.sampled_from([1, -1]), st.floats(-2, 2), st.floats(-1, 1))
def test_a_line_gives_the_field_asked_for(gain, sign, offset_mt, share):
    coil = curve(gain_mt_per_a=sign * gain, offset_mt=offset_mt)
    field_mt = share * coil.maximum_mt
    current_a = coil.current_a(field_mt)
    assert abs(current_a) <= 3
    assert sign * gain * current_a + offset_mt == pytest.approx(field_mt, abs=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_table_is_interpolated_within_the_current_limit(sign):
    coil = curve(table=[(sign * amps, mt) for amps, mt in SATURATING])
    assert coil.current_a(26) == pytest.approx(sign * 1)
    assert coil.current_a(54) == pytest.approx(sign * 2.5)
    assert coil.field_mt(sign * 2.5) == pytest.approx(54)
    assert coil.maximum_mt == pytest.approx(55)


@pytest.mark.parametrize("field_mt", [57.1, -55.1, np.nan, np.inf])
def test_a_field_out_of_reach_is_refused(field_mt):
    with pytest.raises(LimitError, match="max_current_a"):
        curve(table=SATURATING).current_a(field_mt)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({}, "give a gain"),
        ({"gain_mt_per_a": 0}, "not zero"),
        ({"gain_mt_per_a": 1, "offset_mt": 4}, "both signs"),
        ({"gain_mt_per_a": 1, "table": SATURATING}, "takes the place"),
        ({"table": [(-1, -1), (0, 2), (1, 1)]}, "only rise"),
        ({"table": [(-1, -1), (-1, 0), (1, 1)]}, "only rise"),
        ({"table": [(1, -1), (2, 1)]}, "span 0 A"),
    ],
)
def test_a_calibration_that_cannot_be_inverted_is_refused(values, reason):
    with pytest.raises(InputError, match=reason):
        curve(**values)


def test_a_pair_undoes_cross_coupling_and_offset_up_to_its_maximum():
    pair = skewed_pair()
    angles = np.linspace(0, 2 * np.pi, 3600)
    circle = np.array([np.cos(angles), np.sin(angles)])
    x_a, y_a = pair.currents_a(pair.maximum_mt * circle)
    assert 4.1 * x_a + 0.6 * y_a + 0.3 == pytest.approx(pair.maximum_mt * circle[0])
    assert 0.2 * x_a - 3.9 * y_a - 0.1 == pytest.approx(pair.maximum_mt * circle[1])
    with pytest.raises(LimitError, match="max_current_a"):
        pair.currents_a(1.001 * pair.maximum_mt * circle)


@given(
    st.lists(st.tuples(st.floats(0, 30), st.booleans()), min_size=1, max_size=6),
    st.integers(1, 5),
    st.sampled_from([1, -1]),
    st.integers(0, 15),
)
def test_a_path_keeps_to_the_peak_and_slew_that_the_guard_checked(inputs, quarters, sense, start):
    amplitudes_mt, resets = zip(*inputs, strict=True)
    asked = rotation(amplitudes_mt, np.flatnonzero(resets), quarter_turns=quarters, sense=sense)
    path = FieldPath(asked, start)
    assert path.steps / 80 == pytest.approx(asked.duration_s)
    fields_mt = path.fields_mt(np.arange(path.steps * 8 + 1) / 8)
    assert np.hypot(*fields_mt).max() <= max(*amplitudes_mt, 30 * any(resets)) + 1e-9
    assert np.hypot(*np.diff(fields_mt)).max() * 640 <= asked.slew_mt_per_s + 1e-6
    assert np.hypot(*path.fields_mt(path.read_at)) == pytest.approx(amplitudes_mt, abs=1e-9)


def test_a_waveform_rises_from_and_falls_to_no_current_at_the_slew():
    pair = skewed_pair()
    waveform = Waveform(FieldPath(rotation([20, 25], resets=()), PLUS_Y), 1.0, pair, 300.0)
    currents_a = waveform.currents_a(0, waveform.length)
    assert not currents_a[:, -1].any()
    moves_mt = np.hypot(*pair.mt_per_a @ np.diff(currents_a, prepend=0))
    assert moves_mt.max() * waveform.rate_hz <= 300.0
