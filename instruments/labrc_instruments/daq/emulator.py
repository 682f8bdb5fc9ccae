"""An X Series device: two outputs that drive coils around a sample, and inputs that read it."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from labrc.arrays import Floats
from labrc.bench.clock import Clock
from labrc_instruments.daq.ring_stage import SENSORS, RingStage
from labrc_instruments.emulation.calls import Answer, CallEmulator, CallError, pack, unpack
from labrc_instruments.emulation.wire import Connection, Work

DEVICE = "Dev1"
_OUTPUTS = ("ao0", "ao1")
_INPUTS = (*(f"ai{n}" for n in range(16)), "_ao0_vs_aognd", "_ao1_vs_aognd")
_TIMEBASE_HZ = 20e6
_START_S = 0.01
_NOISE_V = 1e-4
# The converter reaches a little past its nominal range.
_OVERRANGE = 1.05
_UNDERFLOW = "The generation stopped rather than repeat old samples.", -200290


@dataclass
class _Task:
    owner: Connection
    is_output: bool = False
    channels: list[str] = field(default_factory=list)
    range_v: float = 10.0
    rate_hz: float = 0.0
    """Zero if it works on demand."""
    finite: bool = False
    length: int = 0
    triggered: bool = False
    began_s: float = math.inf
    error: tuple[str, int] | None = None
    done: int = 0
    """Samples generated, or read."""

    def due(self, time_s: float) -> int:
        """How many ticks its clock has given."""
        if time_s < self.began_s:
            return 0
        ticks = int((time_s - self.began_s) * self.rate_hz + 1e-6) + 1
        return min(ticks, self.length) if self.finite else ticks


class EmulatedBoard(CallEmulator):
    identity = "labrc emulated DAQ device"

    def __init__(self, clock: Clock, stage: RingStage) -> None:
        super().__init__(clock)
        self.stage = stage
        self.outputs_v = np.zeros(2)
        """The true outputs. They hold until something else is written."""
        self._tasks: dict[int, _Task] = {}
        self._handles = itertools.count(1)
        self._running: dict[bool, _Task] = {}
        """The task that holds the outputs (True) or the inputs (False)."""
        self._buffer = np.empty((2, 0))
        """Written, and not yet generated."""
        self._sensed = np.empty((len(SENSORS), 0))
        """What the inputs have sampled, and nobody has read."""
        self._held_since_s = self.time_s
        self._room: int | None = None
        self._noise = np.random.default_rng(0)

    @property
    def field_mt(self) -> Floats:
        """The true x and y fields, once the coils have settled."""
        return self.stage.fields_mt(self.outputs_v[:, None])[:, 0]

    def underflow(self) -> None:
        """Fault: the output that is running, if any, runs dry now."""
        self._buffer = self._buffer[:, :0]

    def shorten_write(self, samples: int) -> None:
        """Fault: the next write to a running output takes only so many samples, and fails."""
        self._room = samples

    def respond(self, line: str) -> Work:
        # NI's driver frees the tasks of a process that has gone. The outputs stay.
        for handle in [key for key, task in self._tasks.items() if not task.owner.open]:
            self.on_close(handle)
        return super().respond(line)

    def catch_up(self, time_s: float) -> None:
        task = self._running.get(True)
        if task is None or task.error or not task.owner.open:
            return
        count = min(task.due(time_s) - task.done, self._buffer.shape[1])
        if count:
            sensed = self.stage.play(self._volts(task, self._buffer), count, task.rate_hz)
            if False in self._running:
                self._sensed = np.hstack([self._sensed, sensed])
            self.outputs_v = self._volts(task, self._buffer[:, count - 1 : count])[:, 0]
            self._buffer, self._held_since_s = self._buffer[:, count:], time_s
            task.done += count
        if task.done < task.due(time_s):
            task.error = _UNDERFLOW

    def on_create(self) -> int:
        handle = next(self._handles)
        self._tasks[handle] = _Task(self.caller)
        return handle

    def on_close(self, handle: int) -> None:
        task = self._tasks.get(handle)
        if task and self._running.get(task.is_output) is task:
            del self._running[task.is_output]
        # Last, so that a close that Ctrl-C cuts short can be done again.
        self._tasks.pop(handle, None)

    def on_add(self, handle: int, name: str, is_output: bool, range_v: float) -> int:
        task = self._task(handle)
        device, _, channel = name.lower().partition("/")
        if device != DEVICE.lower():
            raise CallError("The device identifier is not valid.", -200220)
        if channel not in (_OUTPUTS if is_output else _INPUTS):
            raise CallError("The physical channel does not exist on this device.", -200170)
        if task.channels and task.is_output != is_output:
            raise CallError("A task cannot hold both inputs and outputs.", -200559)
        task.is_output, task.range_v = is_output, range_v
        task.channels.append(channel)
        return len(task.channels)

    def on_time(self, handle: int, rate_hz: float, finite: bool, length: int) -> float:
        task = self._task(handle)
        task.rate_hz = _TIMEBASE_HZ / round(_TIMEBASE_HZ / rate_hz)
        task.finite, task.length = finite, length
        return task.rate_hz

    def on_trigger(self, handle: int, source: str) -> None:
        if source.lower() != f"/{DEVICE}/ai/StartTrigger".lower():
            raise CallError("The source terminal cannot be found on the device.", -89120)
        self._task(handle).triggered = True

    def on_write(self, handle: int, data: str, rows: int, capacity: int, repeats: bool) -> int:
        task, volts = self._task(handle), unpack(data, float, rows)
        if rows != len(task.channels):
            raise CallError("The data and the task differ in their number of channels.", -200524)
        if not np.abs(volts).max() <= task.range_v:
            raise CallError("A value is outside the channel's range.", -200561)
        if not task.rate_hz:
            self._check_free(task)
            self.stage.hold(self.outputs_v, self.time_s - self._held_since_s)
            self.outputs_v, self._held_since_s = self._volts(task, volts)[:, -1], self.time_s
            return int(volts.shape[1])
        if repeats:
            raise CallError("This emulator does not regenerate samples.", -200452)
        if self._running.get(True) is not task:
            self._check_free(task)
            self._running[True], self._buffer = task, volts[:, :0]
        room = (capacity or task.length) - self._buffer.shape[1]
        if task.done and self._room is not None:
            room, self._room = min(room, self._room), None
        self._buffer = np.hstack([self._buffer, volts[:, :room]])
        return min(room, int(volts.shape[1]))

    def on_start(self, handle: int) -> Answer:
        task = self._task(handle)
        yield _START_S
        self._check_free(task)
        if task.is_output and self._running.get(True) is not task:
            raise CallError("The generation cannot start with an empty buffer.", -200462)
        if not task.triggered:
            task.began_s = self.time_s
        if not task.is_output:
            # An input sample is taken as the output changes, so it sees the sample before.
            self._running[False], self._sensed = task, self.stage.sensors_v[:, None]
            if (output := self._running.get(True)) and output.triggered and not output.done:
                output.began_s = self.time_s
        return None

    def on_read(self, handle: int, count: int, timeout_s: float) -> Answer:
        task = self._task(handle)
        self._check_free(task)
        if task.rate_hz:
            ready_s = task.began_s + (task.done + count - 1) / task.rate_hz
            yield min(max(ready_s - self.time_s, 0.0), timeout_s)
            if self.on_available(handle) < count:
                raise CallError("The samples have not been acquired yet.", -200284)
            if self.on_available(handle) > task.length:
                raise CallError("Samples were overwritten before they were read.", -200279)
            sensed, self._sensed = self._sensed[:, :count], self._sensed[:, count:]
            task.done += count
        else:
            sensed = self._sensed[:, :0]
        volts = np.zeros((len(_INPUTS), count))
        volts[: len(SENSORS)] = self.stage.sensors_v[:, None]
        volts[: len(SENSORS), : sensed.shape[1]] = sensed
        volts[-2:] = self.outputs_v[:, None]
        volts = volts[[_INPUTS.index(channel) for channel in task.channels]]
        volts += self._noise.normal(0.0, _NOISE_V, volts.shape)
        return pack(np.clip(volts, -_OVERRANGE * task.range_v, _OVERRANGE * task.range_v))

    def on_done(self, handle: int, timeout_s: float) -> Answer:
        task = self._task(handle)
        end_s = task.began_s + (task.length - 1) / task.rate_hz
        yield min(max(end_s - self.time_s, 0.0), timeout_s)
        return self._task(handle).done >= task.length

    def on_generated(self, handle: int) -> int:
        return self._task(handle, healthy=False).done

    def on_available(self, handle: int) -> int:
        task = self._task(handle)
        return task.due(self.time_s) - task.done

    def _task(self, handle: int, healthy: bool = True) -> _Task:
        task = self._tasks.get(handle)
        if task is None:
            raise CallError("The task is not valid.", -200088)
        if healthy and task.error:
            raise CallError(*task.error)
        return task

    def _check_free(self, task: _Task) -> None:
        if self._running.get(task.is_output, task) is not task:
            raise CallError("The resource is reserved.", -50103)

    def _volts(self, task: _Task, data: Floats) -> Floats:
        """Both outputs, given the samples of the task's own channels."""
        volts = np.repeat(self.outputs_v[:, None], data.shape[1], axis=1)
        volts[[_OUTPUTS.index(channel) for channel in task.channels]] = data
        return volts
