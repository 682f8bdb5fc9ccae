import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labrc.bench.capabilities import Region
from labrc.errors import InputError
from labrc_sims.magneto_ionic.ions import Kinetics, coercivity_course
from labrc_sims.magneto_ionic.model import MagnetoIonic
from mi.mi_helpers import PRISTINE_MT

SHAPE, MIDDLE, WHOLE = (96, 96), Region(40, 40, 16, 16), Region(0, 0, 96, 96)
holds = st.lists(
    st.tuples(st.floats(0.001, 200), st.floats(-20, 20), st.floats(-40, 40)), max_size=8
)


def course(times_s, levels_v, at_s, **changes):
    return coercivity_course(Kinetics(**changes), times_s, levels_v, at_s)


def test_a_pristine_device_has_the_paper_s_coercivity_and_keeps_it():
    assert course([], [], [0, 86_400]) == pytest.approx(7.17, abs=0.1)


def test_a_positive_gate_raises_the_coercivity_and_a_negative_one_lowers_it():
    assert course([0], [8], 300) > PRISTINE_MT + 1
    assert course([0], [-8], 300) < PRISTINE_MT - 1


def test_the_same_gate_lowers_the_coercivity_after_a_negative_history():
    before, after = course([0, 600, 30_000], [-20, 0, 8], [30_000, 31_500])
    assert after < before - 1


def test_memory_fades():
    left_mt = np.abs(course([0, 600], [-8, 0], [600, 3600, 36_000, 360_000]) - PRISTINE_MT)
    assert (np.diff(left_mt) < 0).all()
    assert left_mt[-1] < 0.01 * left_mt[0]


def test_warmth_only_hurries_the_course():
    pace = np.exp(0.6 / 8.617333e-5 * (1 / 295 - 1 / 305))
    warm = course([0], [-6], 1200 / pace, temperature_k=305)
    assert warm == pytest.approx(course([0], [-6], 1200), abs=0.02)


def test_pulses_shorter_than_a_tick_count_in_full():
    rises_s = np.arange(0, 600, 0.1)
    pulsed = course(np.c_[rises_s, rises_s + 0.01].ravel(), np.tile([20, 0], len(rises_s)), 600)
    assert pulsed == pytest.approx(course([0], [2], 600), abs=1e-6)


@given(holds, st.integers(1, 9))
def test_looking_at_the_sample_changes_nothing(holds, looks):
    def end_of(looks):
        sample, time_s = MagnetoIonic().create(3), 0.0
        for length_s, volts, field_mt in holds:
            sample.set_gate(time_s, volts, 1e-6)
            sample.set_field(time_s, field_mt)
            for look_s in time_s + length_s * np.arange(looks) / 10:
                sample.gate_current_a(look_s)
                sample.signals(look_s)
                sample.image(look_s, 0.02, SHAPE, MIDDLE)
                sample.state(look_s)
            time_s += length_s
        image = sample.image(time_s, 0.02, SHAPE, MIDDLE)
        return {**sample.state(time_s), **sample.signals(time_s), "image": image}

    np.testing.assert_equal(end_of(looks), end_of(0))


@given(st.lists(st.floats(-200, 200), min_size=1, max_size=6), st.floats(50, 1000))
def test_oxygen_stays_within_its_capacity_under_any_gate(levels_v, temperature_k):
    sample = MagnetoIonic(temperature_k=temperature_k).create(0)
    for step, volts in enumerate(levels_v):
        sample.set_gate(50.0 * step, volts, 1.0)
    shares = sample.state(400.0)["oxygen"][:4]
    assert ((shares >= -1e-9) & (shares <= 1 + 1e-9)).all()


def test_in_compliance_the_sample_gets_less_than_was_set():
    limited, free = (MagnetoIonic().create(0) for _ in range(2))
    limited.set_gate(0.0, -20.0, 2e-9)
    free.set_gate(0.0, -4.0, 1e-6)
    assert limited.gate_current_a(1.0) == -2e-9
    np.testing.assert_allclose(limited.state(600.0)["oxygen"], free.state(600.0)["oxygen"])


def test_a_sample_goes_on_from_its_state():
    first = MagnetoIonic().create(0)
    first.set_field(0.0, -25.0)
    first.set_gate(0.0, -15.0, 1e-6)
    first.set_gate(600.0, 0.0, 1e-6)
    second = MagnetoIonic().create(0, first.state(600.0))
    np.testing.assert_equal(second.state(300.0), first.state(900.0))
    with pytest.raises(InputError, match="magneto-ionic"):
        MagnetoIonic().create(0, {"walls": np.zeros(3)})


def switched_and_still(sample):
    """Frames of one region: saturated down, then up, then up again."""
    frames = []
    for time_s, field_mt in ((1.0, -25.0), (2.0, 25.0), (3.0, 25.0)):
        sample.set_field(time_s - 0.5, field_mt)
        sample.set_field(time_s - 0.2, 0.0)
        frames.append(sample.image(time_s, 0.02, SHAPE, Region(32, 32, 32, 32)).astype(float))
    return frames


def contrast_and_noise(down, up, again):
    return abs(up.mean() - down.mean()) / up.mean(), (again - up).std() / 2**0.5 / up.mean()


def test_contrast_and_noise_are_like_those_of_a_real_stack(shared):
    from skimage.io import imread

    frames = (imread(shared / f"data/kerr/image{n:04}.png")[:128] for n in (45, 20, 21))
    real_contrast, real_noise = contrast_and_noise(*(frame.astype(float) for frame in frames))
    contrast, noise = contrast_and_noise(*switched_and_still(MagnetoIonic().create(0)))
    assert 0.5 < contrast / real_contrast < 2
    assert 0.5 < noise / real_noise < 2


def test_a_region_is_part_of_the_full_frame():
    sample = MagnetoIonic(noise=0).create(0)
    whole, region = (sample.image(5.0, 0.02, SHAPE, part) for part in (WHOLE, Region(7, 20, 30, 9)))
    np.testing.assert_array_equal(region, whole[20:29, 7:37])
