"""No recipe, valid or not, gets a value past a limit to a device."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import labrc
from labrc.bench.limits import Limits
from labrc.bench.sample import Sample
from labrc.bench.setup import mount
from labrc.running.dry_run import simulate
from labrc.running.job import prepare
from labrc_sims.magneto_ionic.model import MagnetoIonicPhysics
from labrc_sims.rings.model import RingSim

LIMIT = 10.0
GATED = Sample(name="s", limits=Limits(gate_v=LIMIT, field_mt=LIMIT))
ROTATED = Sample(name="s", limits=Limits(rotating_field_mt=LIMIT))

near = st.floats(-1.3 * LIMIT, 1.3 * LIMIT) | st.sampled_from([LIMIT, np.nextafter(LIMIT, 11)])
level = near | near | st.floats()
levels = st.lists(level, min_size=1, max_size=4)
typed = level | level.map("{} V".format) | level.map("{} kV".format) | st.booleans() | levels
with_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def applied(monkeypatch):
    """Every level that reaches a simulated sample, below both the guard and the devices."""
    seen = []

    def spy(owner, name, pick):
        original = getattr(owner, name)

        def spied(self, *arguments):
            seen.extend(np.ravel(pick(*arguments)))
            return original(self, *arguments)

        monkeypatch.setattr(owner, name, spied)

    spy(MagnetoIonicPhysics, "set_gate", lambda time_s, volts, limit_a: volts or 0.0)
    spy(MagnetoIonicPhysics, "set_field", lambda time_s, field_mt: field_mt)
    spy(
        type(RingSim().create(0)),
        "rotate",
        lambda r: [*r.amplitudes_mt.flat, r.saturation_mt if len(r.resets) else 0.0],
    )
    return seen


def play(function, sample, **settings):
    return simulate(prepare(function, sample=sample, set=settings))


@with_fixtures
@given(st.lists(st.tuples(st.sampled_from("gfpGF"), levels), max_size=8))
def test_a_protocol_that_ignores_refusals_gets_nothing_past_a_limit(applied, calls):
    refused = []

    def stubborn(p: labrc.Parameters, gate, field, timeline, clock):
        for kind, values in calls:
            values, times_s = np.array(values), clock.now() + 1.0 + np.arange(len(values))
            try:
                match kind:
                    case "g":
                        gate.set_voltage(max(values, key=lambda v: not abs(v) <= LIMIT))
                    case "f":
                        field.set_field(max(values, key=lambda v: not abs(v) <= LIMIT))
                    case "p":
                        gate.play_pulses(labrc.Pulses(values, 0.01, 0.02))
                    case _:
                        key = "gate_v" if kind == "G" else "field_mt"
                        playing = timeline.play(labrc.Steps(times_s, **{key: values}))
                        values[:] = 1e3  # Too late to matter.
                        list(playing)
                refused.append(False)
            except labrc.InputError:
                refused.append(True)

    applied.clear()
    play(stubborn, GATED)
    assert all(abs(value) <= LIMIT for value in applied)
    assert refused == [not all(abs(v) <= LIMIT for v in values) for _, values in calls]


@with_fixtures
@given(levels, level, st.booleans())
def test_no_rotation_gets_past_the_limit(applied, amplitudes_mt, saturation_mt, reset):
    def turn(p: labrc.Parameters, rotating_field):
        resets = np.zeros(int(reset), int)
        rotation = labrc.Rotation(np.array(amplitudes_mt), resets, saturation_mt=saturation_mt)
        rotating_field.rotate(rotation)

    applied.clear()
    with suppress(labrc.InputError):
        play(turn, ROTATED)
        assert applied
    assert all(0 <= value <= LIMIT for value in applied)


@with_fixtures
@given(
    st.fixed_dictionaries(
        {"period_s": st.just(20), "loop.field_mt": near.map(abs), "loop.steps": st.just(20)},
        optional={
            "amplitude_v": typed,
            "levels_v": typed,
            "shape": st.sampled_from(["sine", "square", "triangle", "staircase", "saw"]),
            "width_s": st.sampled_from([0.01, 5, -1]),
            "loop_interval_s": st.just(10),
        },
    )
)
def test_no_recipe_gets_past_a_limit(applied, values):
    applied.clear()
    with suppress(labrc.InputError):
        play("pulse-train", GATED, **values)
        assert applied
    assert all(abs(value) <= LIMIT for value in applied)


def test_a_level_at_the_limit_arrives_as_it_is(applied):
    play("pulse-train", GATED, levels_v=[LIMIT, -LIMIT], period_s=5)
    assert (min(applied), max(applied)) == (-LIMIT, LIMIT)


def write_rig(extra):
    gate = '[gate]\ndriver = "keithley-2636b"\naddress = "TCPIP0::127.0.0.1::9::SOCKET"\n'
    Path("rig.toml").write_text(f"{extra}\n{gate}")
    return "rig.toml"


def test_hardware_needs_the_samples_limits():
    with pytest.raises(labrc.InputError, match=r"needs the sample's limits.*gate_v"):
        mount(write_rig("[limits]\ngate_v = 5"), "magneto-ionic")


@pytest.mark.parametrize(("rig_v", "limit_v", "owner"), [(5, 5, "rig"), (15, 10, "sample")])
def test_the_stricter_limit_wins(rig_v, limit_v, owner):
    sample = Sample(name="s", limits=Limits(gate_v=10, gate_current_a=1e-6))
    bound, source = mount(write_rig(f"[limits]\ngate_v = {rig_v}"), sample).bound("gate")
    assert bound == limit_v
    assert owner in source


def test_timing_that_cannot_be_kept_is_refused_with_its_budget():
    with pytest.raises(labrc.InputError, match=r"has 10 ms.*needs.*exposure"):
        labrc.run("loop", set={"loop.step_s": "10 ms"}, dry_run=True)
