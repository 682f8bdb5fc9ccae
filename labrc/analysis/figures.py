"""Figures of what the analysis found in loops and in Kerr stacks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from labrc.analysis.loop import LoopResult
from labrc.analysis.loop_files import LoopData
from labrc.analysis.paths import FIGURE_SUFFIXES, new_file

if TYPE_CHECKING:
    from labrc.analysis.kerr import KerrResult

_MAX_PANELS = 16
_MAX_OVERLAID = 60


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write a new .png, .svg or .pdf file."""
    path = Path(path)
    with new_file(path, FIGURE_SUFFIXES) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=110)


def loops_figure(loops: Sequence[tuple[str, LoopData, LoopResult]]) -> Figure:
    """A panel for each named loop, or for many of them an overlay beside their coercivities."""
    if len(loops) > _MAX_PANELS:
        return _series_figure(loops)
    columns = math.ceil(math.sqrt(len(loops)))
    rows = math.ceil(len(loops) / columns)
    figure = Figure(figsize=(1.5 + 4 * columns, 1 + 3.2 * rows), layout="constrained")
    for number, (name, data, result) in enumerate(loops, start=1):
        axes = figure.add_subplot(rows, columns, number)
        _draw_loop(axes, data, result)
        axes.set_title(f"{name}\n{result.describe(data.unit)}", fontsize=10, parse_math=False)
    figure.axes[0].legend(fontsize=8, loc="best")
    return figure


def kerr_figure(result: KerrResult) -> Figure:
    """The regions on the first frame, their loops, the coercivity map and the drift."""
    figure = Figure(figsize=(11, 8), layout="constrained")
    (picture, loops), (cells, drift) = figure.subplots(2, 2)
    height, width = result.picture.shape
    low, high = np.percentile(result.picture, [0.5, 99.5])
    extent = (0, width, result.top + height, result.top)
    picture.imshow(result.picture, cmap="gray", vmin=low, vmax=high, extent=extent)
    picture.set(title="First frame", xlabel="x (pixels)", ylabel="y (pixels)")
    for number, (name, region) in enumerate([("view", result.view), *result.regions.items()]):
        colour = f"C{number}"
        label = f"{name}: {region.loop.describe(result.unit)}".replace("$", r"\$")
        loops.plot(result.field, region.loop.corrected, ".-", color=colour, ms=3, label=label)
        x, y = np.arange(-0.5, width + 1), np.arange(-0.5, height + 1) + result.top
        picture.contour(x, y, np.pad(region.pixels, 1), [0.5], colors=colour)
    picture.set(xlim=extent[:2], ylim=extent[2:])
    _label_loop(loops, result.unit)
    loops.legend(fontsize=8, loc="lower left", bbox_to_anchor=(0, 1))
    _draw_map(figure, cells, result)
    drift.set(title="Drift", xlabel="Frame", ylabel="Shift (pixels)")
    if result.drift_px is None:
        drift.text(0.5, 0.5, "No landmarks: not registered", ha="center")
    else:
        drift.plot(result.drift_px[:, ::-1], label=["x", "y"])
        drift.legend()
    return figure


def _draw_map(figure: Figure, axes: Axes, result: KerrResult) -> None:
    cells = result.coercivity_map
    height, width = (size * result.binning for size in cells.shape)
    low, high = np.nanpercentile(cells, [1, 99]) if np.isfinite(cells).any() else (0, 1)
    extent = (0, width, result.top + height, result.top)
    image = axes.imshow(cells, vmin=low, vmax=high, extent=extent, interpolation="nearest")
    label = _with_unit("Coercivity", result.unit)
    figure.colorbar(image, ax=axes, shrink=0.8).set_label(label, parse_math=False)
    axes.set(xlabel="x (pixels)", ylabel="y (pixels)", facecolor="0.85")
    axes.set_title(f"Coercivity in {result.binning} × {result.binning} pixels (grey: no switch)")


def _draw_loop(axes: Axes, data: LoopData, result: LoopResult) -> None:
    taken = np.isfinite(data.field) & np.isfinite(data.signal)
    if taken.any():
        low, high = np.percentile(data.signal[taken], [1, 99])
        raw = (2 * data.signal[taken] - low - high) / (high - low or 1)
        axes.plot(data.field[taken], raw, color="0.75", lw=0.8, label="as measured, scaled")
    axes.plot(data.field[taken], result.corrected[taken], ".-", ms=3, lw=1, label="corrected")
    if result.crossings:
        axes.plot(result.crossings, (0, 0), "o", color="C3", mfc="none", label="crossings")
    axes.set_ylim(-1.4, 1.4)
    _label_loop(axes, data.unit)


def _series_figure(loops: Sequence[tuple[str, LoopData, LoopResult]]) -> Figure:
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    overlay, series = figure.subplots(1, 2)
    stride = math.ceil(len(loops) / _MAX_OVERLAID)
    for _, data, result in loops[::stride]:
        overlay.plot(data.field, result.corrected, color="C0", lw=0.6, alpha=0.4)
    units = {data.unit for _, data, _ in loops}
    unit = units.pop() if len(units) == 1 else "mixed units"
    _label_loop(overlay, unit)
    overlay.set_title("All loops" if stride == 1 else f"One loop in {stride}")
    numbers = np.arange(1, len(loops) + 1)
    values, errors = np.array([(r.coercivity, r.uncertainty) for *_, r in loops], dtype=float).T
    series.errorbar(numbers, values, errors, fmt=".", ms=4, ecolor="0.8")
    flagged = numbers[np.isnan(values)]
    series.plot(flagged, np.zeros(len(flagged)), "x", color="C3")
    series.set(xlabel="File, in order", title=f"{len(loops)} loops, {len(flagged)} flagged (×)")
    series.set_ylabel(_with_unit("Coercivity", unit), parse_math=False)
    series.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _label_loop(axes: Axes, unit: str | None) -> None:
    axes.axhline(0, color="0.85", lw=0.6, zorder=0)
    axes.set_xlabel(_with_unit("Field", unit), parse_math=False)
    axes.set_ylabel("Signal / saturation")


def _with_unit(quantity: str, unit: str | None) -> str:
    return f"{quantity} ({unit or 'unit not stated'})"
