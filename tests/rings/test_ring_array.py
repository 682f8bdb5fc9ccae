import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_equal

from labrc.bench.capabilities import Region, Rotation
from labrc.bench.physics import RotatedPhysics
from labrc.errors import InputError
from labrc.recipes.parameters import validate
from labrc_sims.rings.model import RingSim
from rings.ring_building import ANTICLOCKWISE, CLOCKWISE, build, rings_of

NO_RESETS, AT_START = np.arange(0), np.arange(1)
FIELDS_MT = np.random.default_rng(0).normal(6, 0.8, 60)
models = st.builds(
    RingSim,
    rows=st.integers(1, 30),
    columns=st.integers(1, 70),
    preset=st.sampled_from(["fitted", "printed"]),
)


def play(array, fields_mt=FIELDS_MT, resets=NO_RESETS, **options):
    return array.rotate(Rotation(np.asarray(fields_mt), np.asarray(resets), **options))


def test_a_new_array_is_onions_along_y():
    array = RingSim().create(0)
    assert isinstance(array, RotatedPhysics)
    assert {name: value for name, value in array.signals(0).items() if value} == {
        "dwp": 1,
        "my": 1,
        "onions": 625,
    }


def test_signals_count_each_state():
    array = build([[(4, 12), (4, 13), (0, 12)], [ANTICLOCKWISE, CLOCKWISE, CLOCKWISE]])
    assert array.signals(0) == pytest.approx(
        {
            "dwp": 0.5,
            "mx": (0.5 - np.sin(np.pi / 8) / 2) / 6,
            "my": (2 + np.cos(np.pi / 8) / 2) / 6,
            "onions": 2,
            "three_quarters": 1,
            "vortices": 3,
            "vortices_anticlockwise": 1,
            "vortices_clockwise": 2,
        }
    )


@pytest.mark.parametrize("sense", [1, -1])
def test_magnetisation_follows_a_strong_field_in_the_lab_frame(sense):
    outputs = play(RingSim().create(0), [12.0] * 4, quarter_turns=1, sense=sense)
    assert_allclose(outputs["mx"], [-sense, 0, sense, 0])
    assert_allclose(outputs["my"], [0, -1, 0, 1])


def test_the_two_senses_are_mirror_images():
    def means(sense):
        array = RingSim(rows=300, columns=300).create(sense + 1)
        outputs = play(array, FIELDS_MT[:12], quarter_turns=1, sense=sense)
        return [outputs["dwp"], sense * outputs["mx"], outputs["my"]]

    assert_allclose(means(1), means(-1), atol=0.015)


@given(model=models, cut=st.integers(0, 60), quarters=st.integers(1, 5), data=st.data())
def test_results_do_not_depend_on_calls_readings_or_a_restart(model, cut, quarters, data):
    resets = np.array(sorted(data.draw(st.sets(st.integers(0, 59), max_size=4))), int)
    whole = play(model.create(3), FIELDS_MT, resets, quarter_turns=quarters)
    array = model.create(3)
    first = play(array, FIELDS_MT[:cut], resets[resets < cut], quarter_turns=quarters)
    array.signals(1.0), array.image(1.0, 0.02, (8, 8), Region(0, 0, 8, 8))
    for going_on in model.create(3, array.state(1.0)), array:
        rest = play(going_on, FIELDS_MT[cut:], resets[resets >= cut] - cut, quarter_turns=quarters)
        assert_equal({name: np.append(first[name], rest[name]) for name in whole}, whole)


@given(model=models, seed=st.integers(0, 2**64), fields=st.lists(st.floats(0, 50), min_size=1))
def test_outputs_are_those_of_the_walls(model, seed, fields):
    array = model.create(seed)
    outputs = play(array, [*fields, *FIELDS_MT[:5]], quarter_turns=1)
    state, signals = array.state(0), array.signals(0)
    walled = state["chirality"] == 0
    assert np.array_equal(walled, state["head"] != state["tail"])
    head, tail = np.exp(1j * np.pi / 8 * np.array([state["head"], state["tail"]], float))
    moment = (head - tail).mean() / 2
    for name, value in {"dwp": walled.mean(), "mx": moment.real, "my": moment.imag}.items():
        assert outputs[name][-1] == signals[name] == pytest.approx(value)
    assert (np.hypot(outputs["mx"], outputs["my"]) <= outputs["dwp"] + 1e-12).all()
    assert signals["onions"] + signals["three_quarters"] + signals["vortices"] == walled.size


def test_results_depend_on_the_seed_and_not_on_threads():
    def my(seed):
        return play(RingSim().create(seed), np.tile(FIELDS_MT, 200))["my"]

    with ThreadPoolExecutor(4) as pool:
        *same, other = pool.map(my, [1, 1, 1, 2])
    assert_equal(same, [my(1)] * 3)
    assert not np.array_equal(other, same[0])


@pytest.mark.parametrize("setting", [{"NUMBA_DISABLE_JIT": "1"}, {"NUMBA_CPU_NAME": "generic"}])
def test_plain_numpy_and_the_plainest_processor_give_the_same_results(setting):
    script = """
import numpy as np
from labrc.bench.capabilities import Rotation
from labrc_sims.rings.model import RingSim
array = RingSim(rows=9, columns=11, preset="printed").create(0)
print(array.rotate(Rotation(np.linspace(4, 8, 12), np.arange(1)))["my"].round(12).tolist())
"""
    printed = [
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | extra)
        for extra in ({}, setting)
    ]
    assert printed[0] == printed[1]


def test_a_reset_forgets_the_rings_and_the_direction():
    array = RingSim().create(0)
    assert play(array, np.full(41, 5.0), quarter_turns=3)["dwp"][-1] < 0.9
    assert_equal(play(array, [0.0], AT_START), {"dwp": [1], "mx": [0], "my": [1]})
    assert play(array, [12.0], AT_START, quarter_turns=1)["mx"] == [-1]


def test_a_field_too_weak_to_saturate_does_not_reset():
    array = RingSim().create(0)
    play(array, np.full(100, 5.0))
    assert play(array, [0.0], AT_START, saturation_mt=3)["dwp"] < 0.9


def test_applied_fields_saturate_along_their_direction_and_zero_does_nothing():
    array = build([[ANTICLOCKWISE, CLOCKWISE]])
    outputs = array.apply(np.array([12.0, 30.0, 0.0]), np.array([1, 2, 5]), 0.01)
    assert_equal(outputs["dwp"], [0, 1, 1])
    assert rings_of(array) == [[(2, 10), (2, 10)]]


def test_applying_each_step_is_like_rotating():
    model = RingSim(rows=300, columns=300)
    fields_mt = FIELDS_MT[:10]
    turned = play(model.create(0), fields_mt, frequency_hz=500)
    stepped = model.create(0).apply(fields_mt.repeat(8), (5 + np.arange(80)) % 16, 1 / 8000)
    for name in turned:
        assert_allclose(stepped[name][7::8], turned[name], atol=0.015)


def test_zones_are_stripes_that_are_driven_and_read_apart():
    array = RingSim(rows=30).create(0)
    outputs = play(array, np.tile([2.0, 12.0, 5.0], (41, 1)))
    last = {name: values[-1] for name, values in outputs.items()}
    assert last["my_zone0"] > 0.8
    assert last["my_zone1"] < -0.8
    assert last["dwp_zone2"] == (array.state(0)["chirality"][20:] == 0).mean() < 0.9
    assert last["mx"] == pytest.approx(np.mean([last[f"mx_zone{zone}"] for zone in range(3)]))


def test_equal_zones_are_one_field():
    zoned = play(RingSim().create(0), np.tile(FIELDS_MT[:, None], 4))
    assert_equal(zoned["my"], play(RingSim().create(0))["my"])


@pytest.mark.parametrize(
    ("fields_mt", "message"),
    [
        ([6, -1], "negative"),
        ([6, np.nan], "finite"),
        ([6, np.inf], "finite"),
        (np.ones((2, 26)), "26 zones do not fit"),
    ],
)
def test_bad_amplitudes_are_refused_and_change_nothing(fields_mt, message):
    array = RingSim().create(0)
    with pytest.raises(InputError, match=message):
        play(array, fields_mt)
    assert_equal(array.state(0), RingSim().create(0).state(0))


@pytest.mark.parametrize("values", [{"rows": 1001}, {"columns": 0}, {"temperature_k": 0}])
def test_bad_parameters_are_named(values):
    with pytest.raises(InputError, match=next(iter(values))):
        validate(RingSim, values, "sample")


def test_the_state_of_another_array_is_refused():
    with pytest.raises(InputError, match="not that of 25 × 25 rings"):
        RingSim().create(0, RingSim(rows=5).create(0).state(0))


@pytest.mark.parametrize(
    ("ring", "left", "right"),
    [((4, 12), 1, 1), ((12, 4), -1, -1), (ANTICLOCKWISE, -1, 1), (CLOCKWISE, 1, -1)],
)
def test_the_image_is_bright_where_magnetisation_points_up(ring, left, right):
    # The ring is in the row at +y, which is the top of the image.
    image = build([[(0, 8)], [ring]]).image(0, 0.02, (80, 40), Region(0, 0, 40, 80)).astype(int)
    assert_equal(np.round((image[17, [0, 39]] - 2000) / 1400), [left, right])


def test_a_region_is_part_of_the_frame_and_long_exposures_saturate():
    array = RingSim().create(0)
    play(array)
    frame = array.image(0, 0.02, (200, 300), Region(0, 0, 300, 200))
    part = array.image(1, 0.02, (200, 300), Region(70, 20, 50, 30))
    assert_allclose(part, frame[20:50, 70:120], atol=130)
    assert (array.image(2, 1.0, (200, 300), Region(70, 20, 50, 30)) == 4095).all()
