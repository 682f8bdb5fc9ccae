"""Each of these faults in a device is caught by the contract that speaks of it."""

from contextlib import ExitStack

import pytest

from labrc.testing import CameraContract, FieldContract, GateContract
from labrc.testing.bench import Bench
from labrc_instruments.emulation.rig import emulated_rig


def stays_on(bench):
    bench.device.make_safe = lambda: None


def steps_to_zero(bench):
    bench.device.make_safe = lambda: bench.device.set_voltage(0.0)


def hides_compliance(bench):
    read = bench.device.read_current
    bench.device.read_current = lambda: read()._replace(compliance=False)


def dawdles(bench):
    read = bench.device.read_field
    bench.device.read_field = lambda: (bench.clock.sleep(0.1), read())[1]


def repeats_a_frame(bench):
    frame = bench.device.snap()
    bench.device.snap = lambda: frame


@pytest.mark.parametrize(
    ("contract", "test", "fault"),
    [
        (GateContract, "test_make_safe_works_wherever_ctrl_c_lands", stays_on),
        (GateContract, "test_make_safe_ramps_at_the_described_rate", steps_to_zero),
        (GateContract, "test_the_current_is_limited_and_each_reading_says_so", hides_compliance),
        (FieldContract, "test_make_safe_is_quick_from_any_thread", stays_on),
        (FieldContract, "test_it_keeps_its_described_times", dawdles),
        (CameraContract, "test_every_frame_is_new_and_stays_as_it_was", repeats_a_frame),
    ],
)
def test_a_faulty_device_fails(contract, test, fault):
    suite = type("Suite", (contract,), {"rig": staticmethod(emulated_rig)})()
    model = suite.model()
    with ExitStack() as closing:
        bench = Bench(suite.rig(model), suite.role, model, closing)
        if suite.role != "camera":
            bench.device.switch_on()
        fault(bench)
        with pytest.raises(AssertionError):
            getattr(suite, test)(bench)
