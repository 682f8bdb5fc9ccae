"""Hysteresis loops under a moving gate: the `loops`, `coercivity` and `frames` streams."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from labrc.analysis.loop import LoopResult, analyse_loop
from labrc.arrays import Floats, Pixels
from labrc.bench.capabilities import Camera, Played, Region, Steps, Timeline
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.errors import InputError, LimitError, suggestion
from labrc.recipes.parameters import Drives, Parameters
from labrc.recipes.protocol import Recorder
from labrc_protocols.mi import view
from labrc_protocols.mi.gate import Waveform, constant, gate_step_s, play_gate, record_gate

Cell = float | str | None

_REGION_PX = 16
# The field's way to and from zero is cut into steps this long, so that the gate keeps moving.
_RAMP_STEP_S = 0.5
_RAMP_MARGIN = 1.5
_NEAR_FULL_SCALE = 0.98


class Loop(Parameters):
    """How each hysteresis loop is measured."""

    field_mt: Annotated[float, Drives("field")] = Field(default=25.0, gt=0)
    """The field goes from this to its negative and back. It must saturate the sample."""
    steps: int = Field(default=200, ge=20, le=100_000)
    """Field steps in a loop."""
    step_s: float = Field(default=0.2, ge=1e-4, le=3600)
    """The time of one field step."""
    rest_step_s: float = Field(default=1.0, ge=0.01, le=3600)
    """Between loops, the gate is set and read this often."""
    signal: str | None = None
    """camera, readout, or an output of the readout. By default the camera, if there is one."""
    region: view.Box | None = None
    """The pixels to average: [x, y, width, height]. By default the middle 16 x 16."""
    exposure_s: float | None = Field(default=None, gt=0, le=10)
    """The camera's exposure. By default the rig's."""
    follow_drift: bool = True
    """Move the region with the sample between loops."""


class LoopMeter:
    """Measures and records loops. Each starts and ends with the field at zero.

    The protocol that makes one must also name `field` among its arguments, `gate` if it gives
    gate voltages, and `readout` if loops may be read from it.
    """

    def __init__(
        self,
        loop: Loop,
        timeline: Timeline,
        clock: Clock,
        recorder: Recorder,
        devices: Mapping[str, Description],
        camera: Camera | None = None,
        *,
        every_frame: bool = False,
    ) -> None:
        if "field" not in devices:
            raise InputError("loops need a rig with a 'field'")
        self._loop, self._timeline, self._clock, self._recorder = loop, timeline, clock, recorder
        self._output = _readout_output(loop.signal, camera, devices)
        self._frames = None
        if camera is not None and self._output is None:
            self._frames = _Frames(loop, camera, devices["camera"], recorder, every_frame)
        elif every_frame:
            raise InputError("every_frame needs loops that are read from a camera")
        self._count = next_loop_number(recorder)

        field = devices["field"]
        sense_s = self._frames.snap_s if self._frames else devices["readout"].read_s
        others_s = gate_step_s(devices) + field.read_s + sense_s
        self._hurried = others_s + field.move_s(4 * loop.field_mt / loop.steps) > loop.step_s
        ramp_steps = max(1, math.ceil(loop.field_mt / field.slew_per_s / _RAMP_STEP_S))
        busy_s = others_s + field.move_s(loop.field_mt / ramp_steps)
        ramp_step_s = max(loop.step_s, _RAMP_MARGIN * busy_s)
        ramp_s, sweep_s = ramp_steps * ramp_step_s, loop.steps * loop.step_s
        ramp_times_s = ramp_step_s * np.arange(ramp_steps)
        ramp_mt = np.linspace(0, loop.field_mt, ramp_steps + 1)
        sweep_times_s = ramp_s + loop.step_s * np.arange(loop.steps)
        sweep_mt = loop.field_mt * (np.abs(np.linspace(-2, 2, loop.steps + 1)[1:]) - 1)
        self._times_s = np.r_[ramp_times_s, sweep_times_s, ramp_s + sweep_s + ramp_times_s]
        self._fields_mt = np.r_[ramp_mt[1:], sweep_mt, ramp_mt[-2::-1]]
        self._sweep = slice(ramp_steps, ramp_steps + loop.steps)
        self.duration_s = 2 * ramp_s + sweep_s + (sense_s if self._frames else 0)
        """One loop, with the field's way from zero and back, and the full frame."""
        self._longest_step_s = self.duration_s - self._times_s[-1] + 2 * loop.rest_step_s

    def check_interval(self, interval_s: float, remedy: str = "allow longer") -> None:
        """Refuse to start loops closer together than they can be measured.

        `remedy` names the protocol's own parameters, as in "raise period_s".
        """
        if interval_s < self.duration_s:
            raise InputError(
                f"a loop takes {self.duration_s:.4g} s with its ramps, but has only "
                f"{max(interval_s, 0):.4g} s: {remedy}, or lower loop.steps or loop.step_s"
            )

    def check_hold(self, hold_s: float) -> None:
        """Refuse a level so brief that it could fall between two settings of the gate."""
        if hold_s < self._longest_step_s:
            raise InputError(
                f"a level of {hold_s:g} s could be missed: around loops the gate is set as seldom "
                f"as every {self._longest_step_s:.3g} s. Hold it longer, lower loop.rest_step_s, "
                "or leave out loop_interval_s"
            )

    def measure(self, gate_v: float | None = None, **columns: Cell) -> LoopResult:
        """Measure one loop now. The gate is put at `gate_v` and left there; None leaves it alone.

        `columns` are added to the loop's row in `coercivity`.
        """
        waveform = None if gate_v is None else constant(gate_v)
        return self._measure(waveform, self._clock.now(), 0.0, columns)

    def play(
        self,
        waveform: Waveform | None,
        duration_s: float,
        loops: int,
        start_s: float | None = None,
        **columns: Cell,
    ) -> list[LoopResult]:
        """Play a waveform from `start_s` (or now), with `loops` evenly spaced loops within it.

        Each row in `coercivity` gets `columns`, and its place in the waveform as `node`.
        """
        interval_s = duration_s / loops
        self.check_interval(interval_s)
        start_s = self._clock.now() if start_s is None else start_s
        step_s = self._loop.rest_step_s
        rest_s = step_s * np.arange(math.ceil(self.duration_s / step_s), interval_s // step_s)
        results = []
        for node in range(loops):
            offset_s = node * interval_s
            results.append(self._measure(waveform, start_s, offset_s, {**columns, "node": node}))
            if waveform:
                play_gate(self._timeline, self._recorder, waveform, start_s, offset_s + rest_s)
        self._clock.wait_until(start_s + duration_s)
        return results

    def _measure(
        self,
        waveform: Waveform | None,
        start_s: float,
        offset_s: float,
        columns: Mapping[str, Cell],
    ) -> LoopResult:
        recorder, frames, number, sweep = self._recorder, self._frames, self._count, self._sweep
        self._count += 1
        planned_s = offset_s + self._times_s
        gate_v = waveform(planned_s) if waveform else None
        region = frames.region_to_snap() if frames else None
        steps = Steps(start_s + planned_s, gate_v, self._fields_mt, region, readout=not frames)
        times_s, signal = np.empty((2, len(planned_s)))
        done = 0
        for played in self._checked(steps):
            record_gate(recorder, played)
            first, done = done, done + len(played.time_s)
            times_s[first:done], signal[first:done] = played.time_s, self._signal(played)
            # The ways from and to zero are no part of the loop.
            rows = slice(max(first, sweep.start), min(done, sweep.stop))
            if rows.start < rows.stop:
                record_points(recorder, number, times_s[rows], self._fields_mt[rows], signal[rows])
                if frames:
                    frames.keep(played, range(rows.start - first, rows.stop - first), number)
        if frames:
            frames.finish_loop(number)

        result = analyse_loop(self._fields_mt[sweep], signal[sweep])
        if result.flags and frames and signal.max() > _NEAR_FULL_SCALE * frames.full_scale:
            result = replace(result, flags=("overexposed",))
        middle = len(times_s) // 2
        middle_v = math.nan if gate_v is None else gate_v[middle]
        record_result(recorder, number, times_s[middle], middle_v, result, columns)
        return result

    def _checked(self, steps: Steps) -> Iterator[Played]:
        try:
            return self._timeline.play(steps)
        except LimitError as error:
            if self._hurried:
                raise LimitError(f"loop.step_s = {self._loop.step_s:g}: {error}") from None
            raise

    def _signal(self, played: Played) -> Floats:
        if self._frames:
            return self._frames.signal(played)
        assert played.readings is not None and self._output is not None
        return played.readings[self._output]


class _Frames:
    """The camera's part in a loop."""

    def __init__(
        self, loop: Loop, camera: Camera, described: Description, recorder: Recorder, every: bool
    ) -> None:
        self._camera, self._recorder, self._every = camera, recorder, every
        shape = described.shape
        self._whole = Region(0, 0, shape[1], shape[0])
        first = Region(*loop.region) if loop.region else view.centred(shape, _REGION_PX)
        if len((earlier := recorder.read("frames")).get("x_px", ())):
            first = first._replace(x=int(earlier["x_px"][-1]), y=int(earlier["y_px"][-1]))
        self._first = self._region = view.checked("loop.region", first, shape)
        self._follower = view.Follower(shape) if loop.follow_drift else None
        self._latest: Pixels | None = None
        self.snap_s = view.exposed(camera, described, loop.exposure_s).snap_s
        self.full_scale = described.full_scale

    def region_to_snap(self) -> Region:
        return self._whole if self._every else self._region

    def signal(self, played: Played) -> Floats:
        assert played.images is not None
        images = view.crop(played.images, self._region) if self._every else played.images
        return view.brightness(images)

    def keep(self, played: Played, rows: range, number: int) -> None:
        """Record these steps' frames, if every frame is to be."""
        assert played.images is not None and played.steps.field_mt is not None
        for row in rows if self._every else ():
            time_s, field_mt = played.time_s[row], played.steps.field_mt[row]
            self._record(played.images[row], time_s=time_s, loop=number, field_mt=field_mt)

    def finish_loop(self, number: int) -> None:
        if not self._every:
            self._record(self._camera.snap(), loop=number, field_mt=0.0)
        if self._follower and self._latest is not None:
            self._follower.see(self._latest)
            self._region = self._follower.moved(self._first)

    def _record(self, frame: Pixels, **columns: float) -> None:
        self._latest = frame
        self._recorder.add_frame("frames", frame, **columns, **view.columns(self._region))


def next_loop_number(recorder: Recorder) -> int:
    """0, unless the run is resumed."""
    return int(np.max(recorder.read("loops").get("loop", ()), initial=-1)) + 1


def record_points(
    recorder: Recorder, number: int, time_s: Floats, field_mt: Floats, signal: Floats
) -> None:
    recorder.extend("loops", time_s=time_s, loop=number, field_mt=field_mt, signal=signal)


def record_result(
    recorder: Recorder,
    number: int,
    time_s: float,
    gate_v: float,
    result: LoopResult,
    columns: Mapping[str, Cell],
) -> None:
    recorder.add(
        "coercivity",
        time_s=float(time_s),
        gate_v=float(gate_v),
        coercivity_mt=result.coercivity,
        uncertainty_mt=result.uncertainty,
        shift_mt=result.shift,
        remanence=result.remanence,
        flags=" ".join(result.flags),
        loop=number,
        **columns,
    )


def loop_counts(recorder: Recorder) -> dict[str, object]:
    """For a run's results: how many loops there are, how many gave no coercivity, and why."""
    flags = recorder.read("coercivity").get("flags", ())
    return {
        "loops": len(flags),
        "flagged_loops": sum(map(bool, flags)),
        "flags": sorted({flag for listed in flags for flag in listed.split()}),
    }


def coercivity_span(recorder: Recorder) -> dict[str, float]:
    """For a run's results: the lowest and the highest coercivity, or NaN."""
    coercivity_mt = np.r_[np.nan, recorder.read("coercivity").get("coercivity_mt", ())]
    return {"lowest_mt": np.fmin.reduce(coercivity_mt), "highest_mt": np.fmax.reduce(coercivity_mt)}


def _readout_output(
    signal: str | None, camera: Camera | None, devices: Mapping[str, Description]
) -> str | None:
    """The readout's output that loops are read from, or None for the camera."""
    outputs = devices["readout"].outputs if "readout" in devices else ()
    choices: dict[str, str | None] = {} if camera is None else {"camera": None}
    choices |= {"readout": outputs[0], **{name: name for name in outputs}} if outputs else {}
    if not choices:
        raise InputError("loops need a rig with a 'camera' or a 'readout'")
    if signal is not None and signal not in choices:
        raise InputError(f"loop.signal: the rig has no '{signal}'{suggestion(signal, [*choices])}")
    return choices[signal or next(iter(choices))]
