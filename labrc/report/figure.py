"""The figure of a run: the protocol's own, or a plot of every stream."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from labrc import plugins
from labrc.arrays import Array
from labrc.errors import one_line
from labrc.recipes.protocol import read_signature
from labrc.recipes.units import label_of
from labrc.report.text import origin_of
from labrc.store.layout import FRAME
from labrc.store.run import Run

Draw = Callable[[Run, Figure], None]

_MOST_PANELS = 8
_MOST_POINTS = 4000


def run_figure(run: Run, draw: Draw | None = None) -> Figure:
    """Only installed recipes draw their own here: opening a run never runs a file that it names."""
    protocol = run.meta["recipe"]["protocol"]
    if draw is None and "sweep" not in run.meta and protocol in plugins.installed("recipes"):
        draw = read_signature(plugins.load("recipes", protocol)).traits.figure
    figure = Figure(figsize=(10, 7), layout="constrained")
    if "sweep" in run.meta:
        from labrc.sweeping.figure import draw_maps

        draw_maps(run, figure)
    else:
        (draw if draw and run.status == "complete" else _draw_streams)(run, figure)
    footer = f"{run.file.name}: {origin_of(run.meta)}, {run.status}"
    figure.supxlabel(footer, x=0.995, ha="right", fontsize=8, color="0.4", parse_math=False)
    return figure


def save_figure(run: Run, draw: Draw | None = None) -> Path | None:
    """Save it beside the run. The data are already safe, so a failure here is only a warning."""
    path = run.file.with_suffix(".png")
    if path.exists():
        warnings.warn(f"{path} exists, so no figure was saved", stacklevel=1)
        return None
    try:
        run_figure(run, draw).savefig(path, dpi=110, pil_kwargs={"compress_level": 3})
    except Exception as error:
        warnings.warn(f"no figure was saved: {one_line(error)}", stacklevel=1)
        return None
    return path


def _draw_streams(run: Run, figure: Figure) -> None:
    streams = {name: run[name] for name in run.streams}
    numeric = {
        name: [c for c in stream if c not in ("time_s", FRAME) and stream[c].dtype.kind != "O"]
        for name, stream in streams.items()
    }
    # Every stream shows its first column before any shows its second.
    ranked = sorted(
        (streams[name][column].dtype.kind != "f", rank, name, column)
        for name, columns in numeric.items()
        for rank, column in enumerate(columns)
    )
    panels = sorted(ranked[:_MOST_PANELS], key=lambda panel: (panel[2], panel[1]))
    if not panels:
        figure.text(0.5, 0.5, "No rows were recorded", ha="center")
        return
    figure.set_figheight(1.5 + 1.3 * len(panels))
    axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    unit, seconds = (
        ("h", 3600) if run.duration_s > 7200 else ("min", 60) if run.duration_s > 300 else ("s", 1)
    )
    for plot, (*_, name, column) in zip(axes, panels, strict=True):
        values = streams[name][column]
        kept = extremes(values)
        plot.plot(
            streams[name]["time_s"][kept] / seconds,
            values[kept],
            ".-" if len(kept) < 200 else "-",
            lw=0.8,
        )
        plot.set_ylabel(label_of(column), fontsize=9)
        plot.set_title(name, loc="left", fontsize=9, pad=2)
    axes[-1].set_xlabel(f"time ({unit})")


def extremes(values: Array) -> Array:
    """The indices of each stretch's lowest and highest value, so that spikes survive."""
    width = 2 * len(values) // _MOST_POINTS
    if width <= 2:
        return np.arange(len(values))
    whole = len(values) // width * width
    stretches = values[:whole].reshape(-1, width)
    starts = np.arange(0, whole, width)
    picked = [
        starts + stretches.argmin(1),
        starts + stretches.argmax(1),
        np.arange(whole, len(values)),
    ]
    return np.unique(np.concatenate(picked))
