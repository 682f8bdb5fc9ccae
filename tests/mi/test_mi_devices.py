"""The contract suite holds the promises that all devices share. These are the simulator's own."""

from dataclasses import replace

import numpy as np
import pytest

from labrc.bench.capabilities import Pulses, Rotation
from labrc.bench.devices import Description
from labrc.bench.setup import mount
from labrc.running.bench import Bench
from labrc_sims.magneto_ionic.model import MagnetoIonic
from labrc_sims.rig import simulated_rig
from labrc_sims.rings.model import RingSim
from mi.mi_helpers import assert_same_rows, stepwise_rig

SHORT = {"pulses": 2, "period_s": 200, "nodes": 2}


def connected(model, kind, **described):
    bench = Bench(mount(simulated_rig(model, described), kind))
    bench.connect()
    return bench


def spent_s(bench, call, *arguments):
    began_s = bench.clock.now()
    call(*arguments)
    return bench.clock.now() - began_s


def test_each_call_takes_its_described_time():
    bench = connected(
        MagnetoIonic(),
        "magneto-ionic",
        gate=Description(write_s=0.01, settle_s=0.02, read_s=0.04, slew_per_s=5),
        field=Description(write_s=0.01, settle_s=0.1, read_s=0.03, slew_per_s=10),
        camera=Description(exposure_s=0.05, read_s=0.01, averages=4, shape=(32, 48)),
        readout=Description(read_s=0.07, outputs=("photodiode_v",)),
    )
    gate, field, camera, readout = bench.devices.values()
    calls = [
        (0.03, gate.set_voltage, 10.0),
        (0.04, gate.read_current),
        (2.0, gate.make_safe),
        (1.5, gate.play_pulses, Pulses(np.ones(3), 0.1, 0.5)),
        (2.11, field.set_field, 20.0),
        (0.03, field.read_field),
        (2.11, field.make_safe),
        (0.24, camera.snap),
        (0.0, camera.set_exposure, 0.1),
        (0.44, camera.snap),
        (0.07, readout.read),
    ]
    assert [spent_s(bench, *call[1:]) for call in calls] == pytest.approx([c[0] for c in calls])


@pytest.mark.parametrize(("resets", "ramps_s"), [([], 0.4 + 0.6), ([0], 0.1 + 0.6)])
def test_a_rotation_also_takes_its_ramps_from_and_to_zero(resets, ramps_s):
    described = Description(write_s=0.1, slew_per_s=10, outputs=("dwp",))
    bench = connected(RingSim(), "ringsim", rotating_field=described)
    rotation = Rotation(np.array([3.0, 4.0, 5.0]), np.array(resets, int))
    taken_s = spent_s(bench, bench.devices["rotating_field"].rotate, rotation)
    assert taken_s == pytest.approx(rotation.duration_s + ramps_s)


@pytest.mark.parametrize("signal", ["camera", "hall_v"])
def test_steps_give_the_same_rows_in_bulk_paced_and_singly(run, signal):
    settings = SHORT | {"loop.signal": signal}
    bulk = run("mi-waveforms", settings)
    assert_same_rows(bulk, run("mi-waveforms", settings, speed=700))
    assert_same_rows(bulk, run("mi-waveforms", settings, rig=stepwise_rig()))


def test_a_bench_s_large_camera_can_be_rehearsed(run):
    described = simulated_rig(MagnetoIonic()).describe(MagnetoIonic.limits)
    described["camera"] = replace(described["camera"], shape=(1030, 1301))
    done = run(
        "loop", {"loop.region": [500, 400, 300, 200]}, rig=simulated_rig(MagnetoIonic(), described)
    )
    assert done["frames"]["frame"].shape == (1, 1030, 1301)
    assert done.results["coercivity_mt"] == pytest.approx(7.17, abs=0.4)
