import inspect
import itertools

import nidaqmx
import numpy as np
import pytest
from nidaqmx.errors import DaqError

from coils.benches import Connected, Trial, all_off, rotation
from labrc.errors import Aborted, InputError, InstrumentError, LimitError
from labrc.testing.probe import RING_MT, RotatedProbe
from labrc_instruments.daq.linked_task import LinkedTask

# Twice as long as the output's buffer.
LONG_MT = np.random.default_rng(0).uniform(2, 20, 600)


def connected(**changes):
    return Connected("rotating_field", RotatedProbe, **changes).on()


def abort():
    raise Aborted


@pytest.fixture
def coils():
    return connected()


def test_report_22_the_rotation_runs_its_whole_time_and_ends_at_zero(coils):
    began_s, asked = coils.clock.now(), rotation(LONG_MT)
    outputs = coils.device.rotate(asked)
    assert coils.clock.now() - began_s == pytest.approx(asked.duration_s, abs=0.05)
    assert outputs["dwp"] * RING_MT == pytest.approx(LONG_MT, abs=0.2)
    assert not coils.bench.daq.outputs_v.any()


def test_report_22_an_abort_leaves_the_last_sample_until_the_outputs_are_zeroed(coils):
    coils.after(3.0, abort)
    with pytest.raises(Aborted):
        coils.device.rotate(rotation(LONG_MT))
    coils.clock.sleep(1.0)
    assert coils.bench.outputs()["rotating_field"].level > 1
    assert coils.timed(coils.device.make_safe) < 0.1
    assert not coils.bench.daq.outputs_v.any()


@pytest.mark.parametrize("taken", [0, 1, 777])
def test_report_23_a_partial_write_repeats_and_skips_no_sample(taken):
    def played(coils):
        stage, samples = coils.bench.daq.stage, []
        play = stage.play

        def noting(volts, count, rate_hz):
            samples.append(volts[:, :count])
            return play(volts, count, rate_hz)

        stage.play = noting
        coils.device.rotate(rotation(LONG_MT))
        return np.hstack(samples)

    faulty = connected()
    faulty.bench.daq.shorten_write(taken)
    assert np.array_equal(played(faulty), played(connected()))
    assert faulty.bench.daq._room is None


def test_report_24_an_underflow_fails_the_run_and_nothing_restarts():
    trial = Trial("ringsim", lambda bench: bench.daq.underflow(), at_s=15.0)
    reason = r"stopped after \d+ of \d+ samples.*-200290"
    run = trial.failure(reason, "ring-equilibrium", fields_mt=[4, 5, 6])
    assert set(run["ring_state"]["amplitude_mt"]) == {4}
    assert sum('"start"' in line for line in trial.bench.daq.heard) == 2 * 2
    assert all_off(trial.bench.outputs())
    assert run.meta["outputs"] == {"rotating_field": "off"}


def test_a_host_that_stalls_for_less_than_the_buffer_loses_nothing(coils):
    coils.after(5.0, lambda: coils.clock.sleep(20.0))
    assert coils.device.rotate(rotation(LONG_MT))["dwp"] * RING_MT == pytest.approx(
        LONG_MT, abs=0.2
    )


def test_a_longer_stall_is_an_underflow(coils):
    coils.after(5.0, lambda: coils.clock.sleep(40.0))
    with pytest.raises(InstrumentError, match="-200290"):
        coils.device.rotate(rotation(LONG_MT))
    assert not coils.bench.daq.outputs_v.any()


def test_a_dropped_link_is_named_and_the_outputs_are_zeroed(coils):
    coils.after(2.0, coils.bench.daq.drop_link)
    with pytest.raises(InstrumentError, match=r"rotation stopped.*cannot be reached"):
        coils.device.rotate(rotation(LONG_MT))
    assert not coils.bench.daq.outputs_v.any()


def test_a_task_that_a_signal_left_open_does_not_block_zeroing(coils, monkeypatch):
    coils.after(1.0, abort)
    with monkeypatch.context() as patch, pytest.raises(Aborted):
        patch.setattr(LinkedTask, "close", lambda task: abort())
        coils.device.rotate(rotation(LONG_MT))
    coils.device.make_safe()
    coils.clock.sleep(1.0)
    assert all_off(coils.bench.outputs())


def test_a_rescue_zeroes_the_outputs_whatever_is_wrong_with_the_inputs(coils):
    coils.device.move_to(np.array([2.0, -3.0]))
    broken = {"x": coils.driver.x.model_copy(update={"monitor": "ai99"})}
    with pytest.raises(InstrumentError, match="no such channel"):
        coils.reconnect(**broken)
    coils.reconnect(rescue=True, **broken)
    with pytest.raises(InstrumentError, match="no such channel"):
        coils.device.make_safe()
    assert not coils.bench.daq.outputs_v.any()


def test_the_calibration_gives_a_round_field_from_skewed_coils():
    def skew(bench):
        bench.daq.stage.mt_per_a = np.array([[4.0, 0.8], [-0.3, 6.0]])
        bench.daq.stage.offset_mt = np.array([0.5, -0.2])

    def amplitudes_mt(coils):
        coils.device.rotate(rotation([10] * 4, resets=(), quarter_turns=4))
        return [amplitude_mt for amplitude_mt, _ in coils.sample.turned[-50:-2]]

    both = {"amplifier_a_per_v": 2, "max_current_a": 20}
    x = {"channel": "ao0", "gain_mt_per_a": 4, "cross_mt_per_a": 0.8, "offset_mt": 0.5} | both
    y = {"channel": "ao1", "gain_mt_per_a": 6, "cross_mt_per_a": -0.3, "offset_mt": -0.2} | both
    assert np.ptp(amplitudes_mt(connected(before=skew))) > 3
    assert amplitudes_mt(connected(before=skew, x=x, y=y)) == pytest.approx([10] * 48, abs=0.01)


def test_the_field_turns_on_from_one_call_to_the_next(coils):
    for _ in range(3):
        coils.device.rotate(rotation([5], resets=(), quarter_turns=1))
    turned = [direction for amplitude_mt, direction in coils.sample.turned if amplitude_mt > 1]
    assert [way for way, _ in itertools.groupby(turned)] == [*range(4, 16), 0]


@pytest.mark.parametrize("frequency_hz", [0.05, 0.7, 3.3, 20.0])
def test_readings_stay_in_step_at_any_frequency(coils, frequency_hz):
    outputs = coils.device.rotate(rotation([5, 6, 7, 6, 5, 4], frequency_hz=frequency_hz))
    assert outputs["mx"] * RING_MT == pytest.approx([5, 6, 7, 6, 5, 4], abs=0.3)


def test_a_reading_past_the_input_range_is_nan():
    outputs = connected(input_range_v=0.25).device.rotate(rotation([5, 20]))
    assert np.isnan(outputs["dwp"]).tolist() == [False, True]
    assert np.isfinite(outputs["my"]).all()


@pytest.mark.parametrize(
    "asked",
    [rotation([5, 101]), rotation([np.nan]), rotation([5], frequency_hz=21), rotation([1, 99])],
    ids=["current", "nan", "frequency", "slew"],
)
def test_a_rotation_past_a_limit_sends_nothing(asked):
    coils = connected(slew_mt_per_s=5000)
    coils.bench.daq.heard.clear()
    with pytest.raises(LimitError):
        coils.device.rotate(asked)
    assert not coils.bench.daq.heard


@pytest.mark.parametrize(
    ("changes", "error", "remedy"),
    [
        ({"device": "Dev2"}, InstrumentError, "its name in NI MAX"),
        ({"inputs": {"amr_v": "ai40"}, "outputs": {}}, InstrumentError, "no such channel"),
        ({"inputs": {"amr_v": "ai0:3"}}, InputError, "inputs.amr_v"),
        ({"inputs": {"a_v": "ai0", "b_v": "AI0"}}, InputError, "a channel of their own"),
        ({"outputs": {"dwp": {"raw": "amr"}}}, InputError, "did you mean 'amr_v'"),
    ],
)
def test_wrong_settings_give_one_line(changes, error, remedy):
    with pytest.raises(error, match=remedy) as caught:
        connected(**changes)
    assert "\n" not in str(caught.value)


def test_the_emulator_lets_one_task_hold_the_outputs(coils):
    with coils.device._output_task() as first, coils.device._output_task() as second:
        first.cfg_samp_clk_timing(
            100, sample_mode=nidaqmx.constants.AcquisitionType.FINITE, samps_per_chan=9
        )
        first.regen_mode = nidaqmx.constants.RegenerationMode.DONT_ALLOW_REGENERATION
        first.write(np.ones((2, 9)))
        with pytest.raises(DaqError) as caught:
            second.write([0.0, 0.0])
    assert caught.value.error_code == -50103


def test_the_stand_in_has_only_names_and_arguments_that_nidaqmx_has():
    from nidaqmx.task import InStream, OutStream, Timing, collections, triggering

    real = [nidaqmx.Task, Timing, InStream, OutStream, triggering.StartTrigger]
    real += [collections.AIChannelCollection, collections.AOChannelCollection]
    for name, ours in vars(LinkedTask).items():
        if not name.startswith("_"):
            theirs = next(getattr(owner, name) for owner in real if hasattr(owner, name))
            assert callable(ours) == callable(theirs)
            if callable(ours):
                arguments = inspect.signature(theirs).parameters
                assert set(inspect.signature(ours).parameters) <= set(arguments), name
