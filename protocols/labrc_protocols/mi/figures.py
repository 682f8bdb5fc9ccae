"""The figure that each recipe saves beside its run."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from labrc.arrays import Array
from labrc.reservoir.pulses import pulse_states
from labrc_protocols.mi.histories import HISTORIES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from labrc.store.run import Run

_NAMES, _COLOURS = ("square", "sine"), ("tab:orange", "tab:blue")
_MOST_LOOPS = 12


def loops(run: Run, figure: Figure) -> None:
    several = run.rows.get("coercivity", 0) > 1
    axes = figure.subplots(1, 1 + several, squeeze=False)[0]
    points = run["loops"]
    number, field_mt, signal = points["loop"], points["field_mt"], points["signal"]
    for shown in np.unique(np.linspace(0, number.max(), _MOST_LOOPS).round()):
        rows = number == shown
        axes[0].plot(field_mt[rows], signal[rows], ".-", ms=3, lw=0.8, label=f"loop {shown:.0f}")
    axes[0].set(xlabel="Field (mT)", ylabel="Signal, as measured")
    if (coercivity_mt := run.results.get("coercivity_mt")) is not None:
        axes[0].set_title(f"Coercivity {coercivity_mt:.2f} mT")
        for side in (-1, 1):
            axes[0].axvline(run.results["shift_mt"] + side * coercivity_mt, c="0.5", lw=0.8, ls=":")
    if several:
        axes[0].legend(fontsize="small")
        _coercivity(run, axes[1])
        axes[1].set_xlabel(f"Time ({_time_unit(run)[0]})")


def pulse_train(run: Run, figure: Figure) -> None:
    has_loops = "coercivity" in run.rows
    axes = figure.subplots(2 + has_loops, sharex=True)
    _gate(run, axes[0])
    unit, unit_s = _time_unit(run)
    time_s, current_a = run["gate"]["time_s"], run["gate"]["current_a"]
    read = np.isfinite(current_a)
    style = "." if read.sum() < 500 or not read.all() else "-"
    axes[1].plot(time_s[read] / unit_s, 1e9 * current_a[read], style, c="tab:red", lw=0.8, ms=3)
    axes[1].set_ylabel("Gate current (nA)")
    if has_loops:
        _coercivity(run, axes[2])
    axes[-1].set_xlabel(f"Time ({unit})")


def relaxation(run: Run, figure: Figure) -> None:
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[1, 2.5])
    _gate(run, top)
    _coercivity(run, bottom)
    unit, unit_s = _time_unit(run)
    history = run.parameters["history"]
    minutes, paper_mt = np.array(list(HISTORIES[history].reported_mt.items())).T
    bottom.plot(60 * minutes / unit_s, paper_mt, "o", mfc="none", c="k", ms=8, label="paper")
    bottom.set_xlabel(f"Time ({unit})")
    bottom.legend()
    if (rms_mt := run.results.get("rms_mt")) is not None:
        top.set_title(f"History {history}: {rms_mt:.2f} mT RMS from the paper's points")


def waveforms(run: Run, figure: Figure) -> None:
    """The train, and each pair of past and present pulse, as in the paper's Fig. 4."""
    if "coercivity" not in run.rows:
        pulse_train(run, figure)
        return
    # Fixed margins: a layout engine would draw these six panels twice.
    figure.set_layout_engine(None)
    figure.set_size_inches(10, 7)
    sides = {"left": 0.07, "right": 0.98}
    top, train = figure.subplots(
        2, sharex=True, height_ratios=[1, 2.5], gridspec_kw={**sides, "top": 0.95, "bottom": 0.49}
    )
    panels = figure.subplots(
        1, 4, sharey=True, gridspec_kw={**sides, "top": 0.36, "bottom": 0.1, "wspace": 0.08}
    )
    _gate(run, top)
    if (accuracy := run.results.get("cv_accuracy")) is not None:
        top.set_title(f"Sine or square: {accuracy:.0%} right, cross-validated", y=1)
    rows = run["coercivity"]
    unit, unit_s = _time_unit(run)
    time, coercivity_mt = rows["time_s"] / unit_s, rows["coercivity_mt"]
    train.plot(time, coercivity_mt, c="0.7", lw=0.6)
    for label, (name, colour) in enumerate(zip(_NAMES, _COLOURS, strict=True)):
        own = rows["label"] == label
        train.plot(time[own], coercivity_mt[own], ".", ms=3, c=colour, label=name)
    train.set(xlabel=f"Time ({unit})", ylabel="Coercivity (mT)")
    train.legend(loc="lower right", ncols=2, markerscale=3)

    pulses = pulse_states(rows, gaps=run.gaps, cut_short=run.cut_short)
    before = np.r_[np.nan, pulses.labels[:-1]]
    nodes = np.arange(1, pulses.states.shape[1] + 1)
    for axes, (past, present) in zip(panels, ((0, 0), (1, 0), (1, 1), (0, 1)), strict=True):
        states = pulses.states[pulses.usable & (before == past) & (pulses.labels == present)]
        if len(states):
            axes.plot(nodes, _normalised(states).T, c=_COLOURS[present], lw=0.7, alpha=0.7)
        axes.set(xlabel="Node", xlim=(0, nodes[-1] + 1), xticks=nodes[-1] * np.arange(1, 4) // 3)
        axes.set_title(f"{_NAMES[present]} after {_NAMES[past]}", fontsize="medium", y=1)
    panels[0].set_ylabel("Normalised coercivity")


def migration(run: Run, figure: Figure) -> None:
    figure.set_size_inches(10, 6.5)
    axes = figure.subplot_mosaic("aabbcc;tttfff")
    course, front = axes["t"], axes["f"]
    rows, frames = run["regions"], run["frames"]["frame"]
    unit, unit_s = _time_unit(run)
    time, gate_v = rows["time_s"] / unit_s, rows["gate_v"]
    turn = len(gate_v) - 1 - int(np.abs(gate_v)[::-1].argmax())
    low, high = np.percentile(frames[turn], [30, 99.5])
    for name, row in zip("abc", (0, turn, len(gate_v) - 1), strict=True):
        axes[name].imshow(frames[row], cmap="gray", vmin=low - (high - low) / 2, vmax=high)
        axes[name].set_title(f"{gate_v[row]:g} V at {time[row]:.0f} {unit}", fontsize="medium")
        axes[name].set_axis_off()
    for name in ("overlap", "electrode"):
        course.plot(time, rows[name], ".-", ms=3, lw=0.8, label=name)
    course.set(xlabel=f"Time ({unit})", ylabel="Brightness (counts)")
    course.legend()
    ends = np.flatnonzero(np.diff(rows["step"], append=np.inf))
    for name, part in (("out", ends[ends <= turn]), ("back", ends[ends >= turn])):
        front.plot(gate_v[part], rows["front_um"][part], "o-", ms=4, label=name)
    front.set(xlabel="Gate (V)", ylabel="Distance of the front (µm)")
    front.legend()


def _normalised(states: Array) -> Array:
    """Each row from 0 to 1."""
    raised = states - states.min(axis=1, keepdims=True)
    scaled: Array = raised / np.maximum(raised.max(axis=1, keepdims=True), 1e-12)
    return scaled


def _time_unit(run: Run) -> tuple[str, float]:
    if run.duration_s > 15 * 3600:
        return "h", 3600.0
    return ("min", 60.0) if run.duration_s > 600 else ("s", 1.0)


def _gate(run: Run, axes: Axes) -> None:
    # It imports matplotlib, which a dry run has no need of.
    from labrc.report.figure import extremes

    rows = run["gate"]
    kept = np.r_[extremes(rows["gate_v"]), -1]
    time, gate_v = rows["time_s"][kept] / _time_unit(run)[1], rows["gate_v"][kept]
    axes.plot(time, gate_v, drawstyle="steps-post", c="0.25", lw=0.8)
    axes.set_ylabel("Gate (V)")


def _coercivity(run: Run, axes: Axes) -> None:
    rows = run["coercivity"]
    time = rows["time_s"] / _time_unit(run)[1]
    axes.plot(time, rows["coercivity_mt"], ".-", ms=3, lw=0.6, label="this run")
    axes.set_ylabel("Coercivity (mT)")
