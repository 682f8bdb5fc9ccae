"""Watch oxygen move in the image: brightness by region, and a dark front, through a staircase."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from labrc.arrays import Floats, Pixels
from labrc.bench.capabilities import Camera, Region, Timeline, VoltageSource
from labrc.bench.clock import Clock
from labrc.bench.devices import Description
from labrc.errors import InputError
from labrc.recipes.parameters import Drives, Parameters
from labrc.recipes.protocol import Recorder, Schedule, protocol
from labrc_protocols.mi import figures, view
from labrc_protocols.mi.gate import constant, each_start, play_gate, release_gate, step_times

_GATE_STEP_S = 1.0
# By default the overlap is taken to lie in the middle, and to span this share of the view.
_OVERLAP_SHARE = 5 / 12
_SHORTEST_STRIP_PX = 8


class Migration(Parameters):
    peak_v: Annotated[float, Drives("gate")] = -7.0
    """The gate goes from 0 V to this and back."""
    stairs: int = Field(default=7, ge=1, le=1000)
    """Equal steps each way."""
    dwell_s: float = Field(default=90.0, gt=0, le=86_400)
    """The length of each step."""
    rest_steps: int = Field(default=4, ge=1, le=10_000)
    """Steps at 0 V after release."""
    frames: int = Field(default=3, ge=1, le=1000)
    """Frames in each step."""
    exposure_s: float | None = Field(default=None, gt=0, le=10)
    """The camera's exposure. By default the rig's."""
    overlap: view.Box | None = None
    """The whole overlap: [x, y, width, height]. By default a square in the middle of the view."""
    overlap_um: float = Field(default=50.0, gt=0)
    """The overlap's width, which gives the scale."""
    electrode: view.Box | None = None
    """A strip of electrode, from the overlap's edge to beyond the front. By default to its left."""
    darkening: float = Field(default=0.03, gt=0, lt=1)
    """The front is where the strip has darkened by this share of its first brightness."""


@protocol(figure=figures.migration)
def migration(
    p: Migration,
    gate: VoltageSource,
    camera: Camera,
    timeline: Timeline,
    clock: Clock,
    recorder: Recorder,
    schedule: Schedule,
    devices: Mapping[str, Description],
) -> dict[str, object]:
    described = view.exposed(camera, devices["camera"], p.exposure_s)
    shape, snap_s = described.shape, described.snap_s
    overlap, electrode = _regions(p, shape)
    interval_s = p.dwell_s / p.frames
    if interval_s < 2 * (snap_s + _GATE_STEP_S):
        raise InputError(
            f"frames {interval_s:.3g} s apart are too close: raise dwell_s, or lower frames"
        )
    if recorder.read("regions"):
        raise InputError("a migration is measured against its first frame, so cannot be resumed")
    out_v = np.linspace(0, p.peak_v, p.stairs + 1).tolist()
    levels_v = out_v + out_v[-2:0:-1] + [0.0] * p.rest_steps
    held_s = step_times([0, interval_s - snap_s], _GATE_STEP_S)

    follower, first_profile = view.Follower(shape), None
    for step, start_s in each_start(schedule, clock, [p.dwell_s] * len(levels_v)):
        gate_v = levels_v[step]
        for begin_s in start_s + interval_s * np.arange(p.frames):
            play_gate(timeline, recorder, constant(gate_v), begin_s, held_s)
            frame = camera.snap()
            follower.see(frame)
            inner, strip = _inset(follower.moved(overlap)), follower.moved(electrode)
            recorder.add_frame("frames", frame, gate_v=gate_v, **view.columns(inner))
            profile = _outwards(view.crop(frame, strip), electrode, overlap)
            first_profile = profile if first_profile is None else first_profile
            front_px = _front_px(profile / np.maximum(first_profile, 1.0), p.darkening)
            recorder.add(
                "regions",
                gate_v=gate_v,
                overlap=float(view.brightness(view.crop(frame, inner))),
                electrode=profile.mean(),
                front_um=front_px * p.overlap_um / overlap.width,
                step=step,
            )
    release_gate(timeline, recorder, clock)

    rows = recorder.read("regions")
    at_ends = {name: rows[name][p.frames - 1 :: p.frames] for name in rows}
    started = at_ends["gate_v"][at_ends["front_um"] > 0]
    return {
        "onset_v": started[0] if len(started) else None,
        **{name: at_ends[name] for name in ("gate_v", "overlap", "electrode", "front_um")},
    }


def _regions(p: Migration, shape: tuple[int, int]) -> tuple[Region, Region]:
    middle = view.centred(shape, round(_OVERLAP_SHARE * min(shape)))
    overlap = view.checked("overlap", Region(*p.overlap) if p.overlap else middle, shape)
    length, inner = min(overlap.x, round(0.65 * overlap.width)), _inset(overlap)
    left = Region(overlap.x - length, inner.y, length, inner.height)
    electrode = view.checked("electrode", Region(*p.electrode) if p.electrode else left, shape)
    if min(electrode.width, electrode.height) < _SHORTEST_STRIP_PX:
        raise InputError(f"electrode must be {_SHORTEST_STRIP_PX} pixels or more each way")
    return overlap, electrode


def _inset(region: Region) -> Region:
    """Clear of the edges."""
    across, down = region.width // 8, region.height // 8
    x, y, width, height = region
    return Region(x + across, y + down, width - 2 * across, height - 2 * down)


def _outwards(strip: Pixels, electrode: Region, overlap: Region) -> Floats:
    """The strip's brightness at each distance from the overlap."""
    right = 2 * (electrode.x - overlap.x) + electrode.width - overlap.width
    down = 2 * (electrode.y - overlap.y) + electrode.height - overlap.height
    sideways = abs(right) / overlap.width >= abs(down) / overlap.height
    profile: Floats = strip.mean(axis=0 if sideways else 1)
    return profile if (right if sideways else down) > 0 else profile[::-1]


def _front_px(relative: Floats, darkening: float) -> float:
    """How far out the strip is dark. Its far end gives the lamp's drift: NaN if that is dark."""
    lamp = relative[-max(2, len(relative) // 8) :].mean()
    if lamp < 1 - darkening:
        return np.nan
    excess = 1 - darkening - relative / lamp
    # The first pixel may straddle the overlap's edge, and so change with the least drift.
    dark = np.flatnonzero(excess[1:-1] > 0) + 1
    if not len(dark):
        return 0.0
    last = dark[-1]
    return float(last + 0.5 + min(1.0, excess[last] / (excess[last] - min(excess[last + 1], 0))))
