import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labrc.errors import InputError
from labrc.sweeping.grid import make_grid, parse_axes


@pytest.mark.parametrize(
    ("key", "text", "values"),
    [
        ("a_mt", "4, 5,6.5", [4, 5, 6.5]),
        ("a_mt", "0.1:0.4:0.1", [0.1, 0.2, 0.3, 0.4]),
        ("a_mt", "4:5.2:0.5", [4, 4.5, 5]),
        ("a_v", "1:-1:-1", [1, 0, -1]),
        ("a_mt", "40,50 Oe", [4, 5]),
        ("a_mt", "40:60:10Oe", [4, 5, 6]),
        ("a_mt", '["40 Oe", 5]', [4, 5]),
        ("a_s", "30 s:2 min:30 s", [30, 60, 90, 120]),
        ("a_k", "20:40:10 °C", [293.15, 303.15, 313.15]),
        ("a_hz", "1:100 Hz:x10", [1, 10, 100]),
        ("a", "8:1:x0.5", [8, 4, 2, 1]),
        ("a", "1e-3:1e-1:x10", [0.001, 0.01, 0.1]),
        ("seed", "0:2", [0, 1, 2]),
        ("a", "fitted, printed", ["fitted", "printed"]),
        ("a", "true,false", [True, False]),
        ("a", '"b,c", "d"', ["b,c", "d"]),
        ("data", r"C:\one,C:\two", [r"C:\one", r"C:\two"]),
        ("a_mt", "[1, 2], [3]", [[1, 2], [3]]),
        ("a_mt", "[[1, 2], [3]]", [[1, 2], [3]]),
    ],
)
def test_values_as_typed(key, text, values):
    assert make_grid({key: text}).axes == {key: values}


def test_whole_numbers_stay_whole_and_arrays_will_do():
    axes = make_grid({"n": "1:3", "m": np.arange(2), "x_mt": np.linspace(0, 1, 2)}).axes
    assert [type(values[0]) for values in axes.values()] == [int, int, float]


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("a_mt", "4:8", "give the step"),
        ("a_mt", "4:8:0", "does not lead"),
        ("a_mt", "8:4:1", "does not lead"),
        ("a_mt", "0,5:2:0,5", "decimal points"),
        ("a_mt", "4,5;5,5", "commas between"),
        ("a_mt", "4 5 6", "commas between"),
        ("a_mt", "4,,5", "missing"),
        ("a_mt", "", "missing"),
        ("a_mt", "40 Oe,50", "after every number"),
        ("a_mt", "4,5 V", "not a unit that converts"),
        ("a_mt", "5 mT,50 Oe", "twice"),
        ("a", "1,1.0", "twice"),
        ("a", "1:3:1 mT", "plain number"),
        ("a", "1,nan", "finite"),
        ("a", "1:9:x1", "does not lead"),
        ("a", "0:9:x2", "does not lead"),
        ("a", "1:9:x", "START:STOP:STEP"),
        ("a", "1:2:3:4", "START:STOP:STEP"),
        ("a", "[1, 2", "bracket"),
        ("a", "0:1e99:1", "100,000"),
        ("a", 3, "list or a range"),
    ],
)
def test_unclear_values_are_refused_by_name(key, text, message):
    with pytest.raises(InputError, match=f"values of {key}: .*{message}"):
        make_grid({key: text})


def test_the_grid_as_a_whole_has_limits():
    for over in {}, dict.fromkeys("abc", "1:100"), dict.fromkeys("abcdefghi", "1"):
        with pytest.raises(InputError, match=r"1 to 8 axes|past the limit"):
            make_grid(over)
    for items in ["a"], ["a=1", "a=2"]:
        with pytest.raises(InputError, match="--over a"):
            parse_axes(items)


@given(st.integers(-999, 999), st.integers(-99, 99).filter(bool), st.integers(0, 50))
def test_a_range_lands_exactly_on_its_decimals(start, step, steps):
    text = ":".join(str(n / 100) for n in (start, start + step * steps, step))
    expected = [(start + step * n) / 100 for n in range(steps + 1)]
    assert make_grid({"a_mt": text}).axes["a_mt"] == expected


@given(st.text("0123456789.,:x-e Oe[]\"'", max_size=14), st.sampled_from(["a", "a_mt"]))
def test_any_text_gives_values_or_a_refusal(text, key):
    try:
        assert len(make_grid({key: text})) >= 1
    except InputError as error:
        assert key in str(error)
