"""One class of tests for each capability. A subclass says how to build its rig."""

import itertools
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, ClassVar

import numpy as np
import pytest

from labrc.bench.capabilities import Pulses, Region, Rotation
from labrc.bench.devices import Output
from labrc.bench.physics import SampleModel
from labrc.bench.rig import Rig
from labrc.errors import LimitError
from labrc.testing.bench import Bench
from labrc.testing.probe import GATE_OHM, LIMIT_A, RING_MT, GatedProbe, RotatedProbe

# A run's safety rests on this: every output is at zero within it, plus its ramp.
_SAFE_WITHIN_S = 2.0
_FIELD_ERROR_MT = 0.1
_INTERRUPTS = 40


def _kept(taken_s: float, described_s: float) -> bool:
    """Schedules are planned on described times, so a device may be quicker but not slower."""
    return taken_s <= 1.01 * described_s + 1e-9


def _skip_if_simulated(bench: Bench) -> None:
    if bench.rig.kind == "simulated":
        pytest.skip("a simulated device does not outlive its run")


class _DeviceContract(ABC):
    role: ClassVar[str]
    model: ClassVar[type[GatedProbe]] = GatedProbe

    @abstractmethod
    def rig(self, model: SampleModel) -> Rig:
        """A rig with the driver in this role, whose `prepare` wires it to `wiring.physics`."""

    @pytest.fixture
    def bench(self) -> Iterator[Bench]:
        """Connected, and not yet switched on."""
        model = self.model()
        with ExitStack() as closing:
            yield Bench(self.rig(model), self.role, model, closing)

    @pytest.fixture
    def ready(self, bench: Bench) -> Bench:
        if isinstance(bench.device, Output):
            bench.device.switch_on()
        return bench

    def test_the_driver_states_this_role(self, bench: Bench) -> None:
        assert self.role in bench.rig.drivers[self.role].roles

    def test_the_snapshot_has_an_identity_and_can_be_stored(self, bench: Bench) -> None:
        assert json.loads(json.dumps(dict(bench.device.snapshot())))["identity"]


class _OutputContract(_DeviceContract):
    @abstractmethod
    def energise(self, bench: Bench) -> None:
        """Use the device in a way that puts something on the sample."""

    @abstractmethod
    def is_live(self, bench: Bench) -> bool: ...

    @abstractmethod
    def ramp_s(self, bench: Bench) -> float:
        """How long the ramp down from `energise` takes."""

    def assert_made_safe(self, bench: Bench) -> None:
        assert bench.make_safe() < _SAFE_WITHIN_S + self.ramp_s(bench)
        assert not self.is_live(bench)

    def test_switching_on_starts_at_zero(self, ready: Bench) -> None:
        assert not self.is_live(ready)

    def test_switching_on_forgets_how_it_was_left(self, ready: Bench) -> None:
        self.energise(ready)
        ready.device.switch_on()
        assert not self.is_live(ready)

    def test_make_safe_is_quick_from_any_thread(self, ready: Bench) -> None:
        self.energise(ready)
        self.assert_made_safe(ready)

    def test_make_safe_needs_no_switch_on_and_can_be_repeated(self, bench: Bench) -> None:
        bench.device.make_safe()
        bench.device.make_safe()
        assert not self.is_live(bench)

    def test_make_safe_works_wherever_a_call_was_cut_short(self, bench: Bench) -> None:
        for waits in itertools.count():
            bench.device.switch_on()
            # Every one of the first waits, and then ever fewer.
            was_cut = bench.cut_short(lambda: self.energise(bench), waits + int(1.3**waits) - 1)
            self.assert_made_safe(bench)
            if not was_cut:
                break

    def test_make_safe_works_wherever_ctrl_c_lands(self, ready: Bench) -> None:
        points = ready.interrupt(lambda: self.energise(ready), -1)
        for point in np.random.default_rng(0).permutation(points)[:_INTERRUPTS]:
            ready.device.switch_on()
            ready.interrupt(lambda: self.energise(ready), point)
            self.assert_made_safe(ready)

    def test_a_new_connection_changes_nothing(self, ready: Bench) -> None:
        _skip_if_simulated(ready)
        self.energise(ready)
        was_live = self.is_live(ready)
        ready.reconnect()
        ready.device.snapshot()
        assert self.is_live(ready) == was_live

    def test_a_rescuer_makes_safe_whatever_a_killed_run_was_doing(self, bench: Bench) -> None:
        _skip_if_simulated(bench)
        for waits in itertools.count():
            bench.reconnect()
            bench.device.switch_on()
            was_cut = bench.cut_short(lambda: self.energise(bench), int(1.6**waits))
            began_s = bench.clock.now()
            bench.reconnect(rescue=True)
            bench.device.make_safe()
            assert bench.clock.now() - began_s < _SAFE_WITHIN_S + self.ramp_s(bench)
            assert not self.is_live(bench)
            if not was_cut:
                break


class GateContract(_OutputContract):
    role = "gate"
    can_float: ClassVar[bool] = True

    def energise(self, bench: Bench) -> None:
        if bench.description.shortest_s < math.inf:
            bench.device.play_pulses(self._pulses(bench, [4.0, -4.0]))
        bench.device.set_voltage(4.0)
        bench.device.read_current()

    def is_live(self, bench: Bench) -> bool:
        return bool(bench.sample.gate_v[-1][1])

    def ramp_s(self, bench: Bench) -> float:
        return 4.0 / bench.description.slew_per_s

    def _pulses(self, bench: Bench, levels_v: list[float]) -> Pulses:
        width_s = max(bench.description.shortest_s, 1e-3)
        return Pulses(np.array(levels_v), width_s, 3 * width_s)

    @pytest.mark.parametrize("volts", [1.234, -4.0, 0.0])
    def test_the_sample_gets_the_voltage_and_its_current_is_read(
        self, ready: Bench, volts: float
    ) -> None:
        ready.device.set_voltage(volts)
        assert ready.sample.gate_v[-1][1] == pytest.approx(volts, abs=1e-3)
        assert ready.device.read_current() == (
            pytest.approx(volts / GATE_OHM, abs=1e-9),
            False,
            False,
        )

    def test_the_current_is_limited_and_each_reading_says_so(self, ready: Bench) -> None:
        ready.device.set_voltage(-8.0)
        assert ready.sample.limit_a == pytest.approx(LIMIT_A)
        assert ready.device.read_current() == (pytest.approx(-LIMIT_A), True, False)
        ready.device.set_voltage(1.0)
        assert not ready.device.read_current().compliance

    def test_it_keeps_its_described_times(self, ready: Bench) -> None:
        described, gate = ready.description, ready.device
        assert _kept(
            ready.timed(lambda: gate.set_voltage(1)), described.write_s + described.settle_s
        )
        assert _kept(ready.timed(gate.read_current), described.read_s)

    def test_make_safe_ramps_at_the_described_rate(self, ready: Bench) -> None:
        ready.device.set_voltage(10.0)
        began_s, before = ready.clock.now(), len(ready.sample.gate_v)
        ready.device.make_safe()
        for time_s, volts in ready.sample.gate_v[before:]:
            assert 10.0 - (volts or 0.0) <= ready.description.slew_per_s * (time_s - began_s) + 0.01

    def test_a_disconnected_gate_floats_until_it_is_switched_on(self, ready: Bench) -> None:
        ready.device.set_voltage(3.0)
        if not self.can_float:
            with pytest.raises(LimitError):
                ready.device.disconnect()
            return
        ready.device.disconnect()
        assert [volts for _, volts in ready.sample.gate_v[-2:]] == [pytest.approx(3.0), None]
        ready.device.switch_on()
        assert ready.sample.gate_v[-1][1] == 0

    @pytest.mark.parametrize("levels_v", [[2.0], [1.0, -2.0, 8.0, 3.0]])
    def test_each_pulse_is_played_once_on_time_and_read(
        self, ready: Bench, levels_v: list[float]
    ) -> None:
        if ready.description.shortest_s == math.inf:
            pytest.skip("this source has no pulses of its own")
        pulses, before = self._pulses(ready, levels_v), len(ready.sample.gate_v)
        readings = ready.device.play_pulses(pulses)
        times_s, seen_v = np.array(ready.sample.gate_v[before:]).T
        assert seen_v == pytest.approx([volts for level in levels_v for volts in (level, 0)])
        assert times_s[1::2] - times_s[::2] == pytest.approx(pulses.width_s, rel=0.01)
        assert np.diff(times_s[::2]) == pytest.approx(pulses.period_s, rel=0.01)
        assert _kept(len(levels_v) * pulses.period_s, ready.clock.now() - times_s[0])
        expected_a = np.clip(pulses.levels_v / GATE_OHM, -LIMIT_A, LIMIT_A)
        assert readings.current_a == pytest.approx(expected_a, abs=1e-9)
        assert readings.compliance.tolist() == [abs(volts) > 5 for volts in levels_v]
        assert not readings.overflow.any()


class FieldContract(_OutputContract):
    role = "field"

    def energise(self, bench: Bench) -> None:
        bench.device.set_field(15.0)
        bench.device.read_field()

    def is_live(self, bench: Bench) -> bool:
        return abs(self._field_mt(bench)) > _FIELD_ERROR_MT

    def ramp_s(self, bench: Bench) -> float:
        return 15.0 / bench.description.slew_per_s

    def _field_mt(self, bench: Bench) -> float:
        """A coil lags, and an emulator may tell the sample only when it is next spoken to."""
        bench.clock.sleep(bench.description.settle_s)
        bench.device.read_field()
        return bench.sample.field_mt[-1][1]

    @pytest.mark.parametrize("field_mt", [12.34, -20.0])
    def test_the_field_arrives_and_is_read_back(self, ready: Bench, field_mt: float) -> None:
        ready.device.set_field(field_mt)
        ready.clock.sleep(ready.description.lag_s)
        assert ready.device.read_field() == pytest.approx(field_mt, abs=_FIELD_ERROR_MT)
        assert self._field_mt(ready) == pytest.approx(field_mt, abs=_FIELD_ERROR_MT)

    def test_it_never_moves_faster_than_its_slew(self, ready: Bench) -> None:
        began_s, before = ready.clock.now(), len(ready.sample.field_mt)
        ready.device.set_field(20.0)
        for time_s, field_mt in ready.sample.field_mt[before:]:
            assert field_mt <= ready.description.slew_per_s * (time_s - began_s) + _FIELD_ERROR_MT
        assert _kept(20.0 / ready.description.slew_per_s, ready.timed(ready.device.make_safe))

    def test_it_keeps_its_described_times(self, ready: Bench) -> None:
        described, field = ready.description, ready.device
        field.set_field(0.0)
        assert _kept(ready.timed(lambda: field.set_field(0.5)), described.move_s(0.5))
        assert _kept(ready.timed(lambda: field.set_field(-20.0)), described.move_s(20.5))
        assert _kept(ready.timed(field.read_field), described.read_s)


class RotatingFieldContract(_OutputContract):
    role = "rotating_field"
    model = RotatedProbe

    def energise(self, bench: Bench) -> None:
        bench.device.rotate(self._rotation(bench))

    def is_live(self, bench: Bench) -> bool:
        """Whether the sample meets any field as time goes by, or as the device is looked at."""
        bench.device.snapshot()
        before = len(bench.sample.turned)
        bench.clock.sleep(1.0)
        bench.device.snapshot()
        return any(
            amplitude_mt > _FIELD_ERROR_MT for amplitude_mt, _ in bench.sample.turned[before:]
        )

    def ramp_s(self, bench: Bench) -> float:
        return 30.0 / bench.description.slew_per_s

    def _rotation(self, bench: Bench, **changes: Any) -> Rotation:
        """As fast as the device can turn, up to 5 Hz."""
        frequency_hz = 0.25 / max(bench.description.shortest_s, 0.05)
        amplitudes_mt = np.array([4.0, 6.0, 3.0, 5.0])
        return Rotation(amplitudes_mt, np.array([0]), frequency_hz=frequency_hz, **changes)

    def test_each_input_gets_its_own_reading(self, ready: Bench) -> None:
        rotation = self._rotation(ready)
        outputs = ready.device.rotate(rotation)
        assert tuple(outputs) == ready.description.outputs
        assert {len(values) for values in outputs.values()} <= {len(rotation.amplitudes_mt)}
        for name in outputs.keys() & {"dwp", "mx", "my"}:
            assert outputs[name] * RING_MT == pytest.approx(rotation.amplitudes_mt, abs=0.2)

    @pytest.mark.parametrize("sense", [1, -1])
    def test_it_turns_at_each_amplitude_in_the_sense_asked(self, ready: Bench, sense: int) -> None:
        rotation = self._rotation(ready, sense=sense, quarter_turns=4)
        ready.device.rotate(rotation)
        for amplitude_mt in rotation.amplitudes_mt:
            held = [
                way for size_mt, way in ready.sample.turned if abs(size_mt - amplitude_mt) < 0.2
            ]
            turns = [(after - before) % 16 for before, after in itertools.pairwise(held)]
            assert 14 <= turns.count(sense % 16) <= 17

    def test_it_takes_the_rotation_s_time_and_ends_at_zero(self, ready: Bench) -> None:
        rotation = self._rotation(ready, quarter_turns=40)
        taken_s = ready.timed(lambda: ready.device.rotate(rotation))
        assert taken_s == pytest.approx(rotation.duration_s, rel=0.05)
        assert not self.is_live(ready)


class CameraContract(_DeviceContract):
    role = "camera"

    def test_a_full_frame_has_the_described_shape_and_depth(self, ready: Bench) -> None:
        image = ready.device.snap()
        assert (image.shape, image.dtype) == (ready.description.shape, np.uint16)
        assert image[0, 0] == ready.sample.brightness < ready.description.full_scale

    def test_a_region_is_that_part_of_the_full_frame(self, ready: Bench) -> None:
        part = ready.device.snap(Region(x=6, y=2, width=20, height=9))
        assert np.array_equal(part, ready.device.snap()[2:11, 6:26])

    def test_every_frame_is_new_and_stays_as_it_was(self, ready: Bench) -> None:
        images = []
        for brightness in (500, 1500, 700):
            ready.sample.brightness = brightness
            images.append(ready.device.snap())
        assert [image[0, 0] for image in images] == [500, 1500, 700]

    def test_the_exposure_can_be_changed(self, ready: Bench) -> None:
        ready.device.snap()
        before_s = ready.sample.exposures_s[-1]
        ready.device.set_exposure(3 * ready.description.exposure_s)
        ready.device.snap()
        assert ready.sample.exposures_s[-1] == pytest.approx(3 * before_s)

    def test_it_keeps_its_described_time(self, ready: Bench) -> None:
        assert _kept(ready.timed(ready.device.snap), ready.description.snap_s)


class ReadoutContract(_DeviceContract):
    role = "readout"

    def test_it_gives_the_described_outputs_as_numbers(self, ready: Bench) -> None:
        values = ready.device.read()
        assert tuple(values) == ready.description.outputs
        assert all(math.isfinite(value) for value in values.values())

    def test_its_first_output_follows_the_sample_s_signal(self, ready: Bench) -> None:
        first = ready.description.outputs[0]
        before = ready.device.read()[first]
        ready.sample.hall_v *= -2
        assert ready.device.read()[first] == pytest.approx(-2 * before, rel=1e-3) != 0

    def test_it_keeps_its_described_time(self, ready: Bench) -> None:
        ready.device.read()
        assert _kept(ready.timed(ready.device.read), ready.description.read_s)

    def test_a_reading_that_was_cut_short_does_not_answer_the_next(self, ready: Bench) -> None:
        first = ready.description.outputs[0]
        before = ready.device.read()[first]
        for waits in itertools.count():
            was_cut = ready.cut_short(ready.device.read, waits)
            ready.sample.hall_v *= -1
            assert ready.device.read()[first] == pytest.approx(-before, rel=1e-3)
            before = -before
            if not was_cut:
                break
