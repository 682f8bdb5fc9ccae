"""A connected NI-DAQmx device. Its outputs hold their last sample, whatever becomes of the task."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

import numpy as np
from nidaqmx import Task
from nidaqmx.constants import AcquisitionType, RegenerationMode
from nidaqmx.error_codes import DAQmxErrors
from nidaqmx.errors import DaqError, DaqNotFoundError, DaqWriteError, Error

from labrc.arrays import Floats
from labrc.bench.rig import Wiring
from labrc.errors import InstrumentError
from labrc_instruments.coils.path import FieldPath
from labrc_instruments.coils.rotating import TwoCoils
from labrc_instruments.daq.driver import RANGE_V, NiDaq
from labrc_instruments.daq.waveform import Waveform

# The host may stall this long before the output runs dry.
_BUFFER_S = 30.0
# The device is looked at this often, so a fault is noticed this soon.
_POLL_S = 0.5
_TIMEOUT_S = 1.0
_RAMP_STEP_S = 0.02
# An output that reads back within this of 0 V counts as zero.
_ZERO_V = 0.02
_RATE_TOLERANCE = 0.002

_REMEDIES = {
    DAQmxErrors.INVALID_DEVICE_ID: "there is no such device. Set `device` to its name in NI MAX",
    DAQmxErrors.DEV_CANNOT_BE_ACCESSED: "it cannot be reached. Check its cable and its power",
    DAQmxErrors.PAL_RESOURCE_RESERVED: "another program is using it. Close that program",
    DAQmxErrors.PHYSICAL_CHAN_DOES_NOT_EXIST: (
        "it has no such channel. Check `channel` and `inputs`; if the device cannot read its own "
        "outputs, wire each to an input and name that as the axis's `monitor`"
    ),
}


class DaqCoils(TwoCoils):
    def __init__(self, settings: NiDaq, wiring: Wiring, new_task: Callable[[], Task]) -> None:
        super().__init__(settings, wiring)
        self._settings, self._new_task = settings, new_task
        axes = settings.x, settings.y
        self._outputs = [axis.channel for axis in axes]
        self._monitors = [axis.monitor or f"_{axis.channel}_vs_aognd" for axis in axes]
        self._a_per_v = np.array([axis.amplifier_a_per_v for axis in axes])
        self._open_tasks: dict[int, Task] = {}
        # In a rescue, a fault of the inputs must not keep the outputs from being zeroed.
        if not wiring.rescue:
            self.snapshot()

    def snapshot(self) -> Mapping[str, object]:
        with self._output_task() as output, self._input_task([*self._settings.inputs.values()]):
            board = output.devices[0]
            identity = f"NI {board.product_type}, serial {board.serial_num:X}"
        return {"identity": identity, "currents_a": self.measure_currents().tolist()}

    def switch_on(self) -> None:
        # The outputs have no switch.
        self.make_safe()

    def make_safe(self) -> None:
        # A signal can land just as a task is to be closed, and that task still holds the outputs.
        while self._open_tasks:
            with suppress(Error):
                self._open_tasks.popitem()[1].close()
        try:
            self.move_to(np.zeros(2))
        except InstrumentError:
            # With no read-back there is nowhere to ramp from, and a step beats a field left on.
            with self._output_task() as output:
                output.write([0.0, 0.0])
            raise
        left_v = self.measure_currents() / self._a_per_v
        if not np.abs(left_v).max() <= _ZERO_V:
            raise self._error(f"its outputs read {left_v[0]:.3f} and {left_v[1]:.3f} V, not zero")

    def measure_currents(self) -> Floats:
        """As programmed: the device sees its own outputs, and not the amplifiers'."""
        with self._input_task(self._monitors) as monitors:
            currents: Floats = np.array(monitors.read()) * self._a_per_v
            return currents

    def move_to(self, currents_a: Floats) -> None:
        self.pair.check(currents_a[:, None])
        start_a = self.measure_currents()
        with self._output_task() as output:

            def send(amps: Floats) -> None:
                output.write(list(amps / self._a_per_v))

            self._ramp(send, start_a, currents_a, _RAMP_STEP_S)

    def _play(self, path: FieldPath, frequency_hz: float) -> Mapping[str, Floats]:
        waveform = Waveform(path, frequency_hz, self.pair, self._settings.slew_mt_per_s)
        channels, range_v = self._settings.inputs, self._settings.input_range_v
        try:
            with (
                self._output_task() as output,
                self._input_task([*channels.values()], range_v) as inputs,
            ):
                readings = self._stream(waveform, output, inputs)
        except InstrumentError:
            with suppress(InstrumentError):
                self.make_safe()
            raise
        readings[np.abs(readings) >= range_v] = np.nan
        return dict(zip(channels, readings, strict=True))

    def _stream(self, waveform: Waveform, output: Task, inputs: Task) -> Floats:
        """Keep the output's buffer full and the input's empty, and pick out the readings."""
        ahead = min(waveform.length, round(_BUFFER_S * waveform.rate_hz))
        rate_hz = self._synchronise(waveform, output, inputs, ahead)
        readings = np.empty((len(self._settings.inputs), len(waveform.read_at)))
        written, taken = self._write(waveform, output, 0, ahead), 0
        output.start()
        inputs.start()
        began_s = self._clock.now()
        try:
            while taken < waveform.length:
                due = min(taken + round(_POLL_S * rate_hz), waveform.length)
                self._clock.wait_until(began_s + due / rate_hz)
                output.is_task_done()  # This is how an underflow comes to light.
                block = np.atleast_2d(inputs.read(due - taken, timeout=_TIMEOUT_S))
                first, last = waveform.read_at.searchsorted([taken, due])
                readings[:, first:last] = block[:, waveform.read_at[first:last] - taken]
                taken = due
                # The device's clock is not the computer's: a slower one is followed by the wait
                # in `read`, and a faster one here.
                if taken < waveform.length and (spare := inputs.in_stream.avail_samp_per_chan):
                    began_s = min(began_s, self._clock.now() - (taken + spare) / rate_hz)
                if written < waveform.length and written - taken < 0.9 * ahead:
                    written = self._write(waveform, output, written, taken + ahead)
            output.wait_until_done(timeout=_TIMEOUT_S)
        except DaqError as error:
            generated = f"at least {taken}"
            with suppress(DaqError):
                generated = str(output.out_stream.total_samp_per_chan_generated)
            raise self._error(
                f"the rotation stopped after {generated} of {waveform.length} samples: "
                f"{_explain(error)}"
            ) from None
        return readings

    def _synchronise(self, waveform: Waveform, output: Task, inputs: Task, ahead: int) -> float:
        """Give both tasks one rate and one start. Returns the rate as the device rounds it."""
        output.timing.cfg_samp_clk_timing(
            waveform.rate_hz, sample_mode=AcquisitionType.FINITE, samps_per_chan=waveform.length
        )
        output.out_stream.regen_mode = RegenerationMode.DONT_ALLOW_REGENERATION
        output.out_stream.output_buf_size = ahead
        rate_hz: float = output.timing.samp_clk_rate
        inputs.timing.cfg_samp_clk_timing(
            rate_hz,
            sample_mode=AcquisitionType.CONTINUOUS,
            samps_per_chan=round(2 * _BUFFER_S * rate_hz),
        )
        slip = abs(inputs.timing.samp_clk_rate / rate_hz - 1) * waveform.length
        if slip > 0.5 or abs(rate_hz / waveform.rate_hz - 1) > _RATE_TOLERANCE:
            raise self._error(
                f"its outputs and inputs cannot both run at {waveform.rate_hz:g} samples a second. "
                "Choose another frequency_hz"
            )
        trigger = f"/{self._settings.device}/ai/StartTrigger"
        output.triggers.start_trigger.cfg_dig_edge_start_trig(trigger)
        return rate_hz

    def _write(self, waveform: Waveform, output: Task, start: int, stop: int) -> int:
        """Returns the first sample that did not go in."""
        volts = waveform.currents_a(start, min(stop, waveform.length)) / self._a_per_v[:, None]
        try:
            count: int = output.write(
                np.ascontiguousarray(volts), auto_start=False, timeout=_TIMEOUT_S
            )
        except DaqWriteError as error:
            if error.error_code != DAQmxErrors.SAMPLES_CAN_NOT_YET_BE_WRITTEN:
                raise
            count = error.samps_per_chan_written
        return start + count

    @contextmanager
    def _output_task(self) -> Iterator[Task]:
        with self._task() as task:
            for channel in self._outputs:
                name = f"{self._settings.device}/{channel}"
                task.ao_channels.add_ao_voltage_chan(name, min_val=-RANGE_V, max_val=RANGE_V)
            yield task

    @contextmanager
    def _input_task(self, channels: list[str], range_v: float = RANGE_V) -> Iterator[Task]:
        with self._task() as task:
            for channel in channels:
                name = f"{self._settings.device}/{channel}"
                task.ai_channels.add_ai_voltage_chan(name, min_val=-range_v, max_val=range_v)
            yield task

    @contextmanager
    def _task(self) -> Iterator[Task]:
        try:
            task = self._new_task()
            self._open_tasks[id(task)] = task
            try:
                yield task
            finally:
                if id(task) in self._open_tasks:
                    task.close()
                    del self._open_tasks[id(task)]
        except Error as error:
            raise self._error(_explain(error)) from None

    def _error(self, what: str) -> InstrumentError:
        return InstrumentError(f"NI-DAQmx device {self._settings.device}: {what}")


def _explain(error: Error) -> str:
    """One line in place of NI's paragraphs."""
    if isinstance(error, DaqNotFoundError):
        return "NI's driver is missing. Run `python -m nidaqmx installdriver`"
    first_line = str(error).strip().partition("\n")[0]
    if not isinstance(error, DaqError):
        return first_line
    return f"{_REMEDIES.get(error.error_code, first_line)} (error {error.error_code})"
