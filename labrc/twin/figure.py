"""The figure of a fit: for each curve the data and the model, the residuals, and the drive."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from labrc.arrays import Floats
from labrc.recipes.units import label_of
from labrc.report.figure import extremes
from labrc.twin.solver import Solution
from labrc.twin.study import Study

_MOST_CURVES, _MOST_COLUMNS = 9, 3


def fit_figure(study: Study, solution: Solution, control: Sequence[Floats]) -> Figure:
    curves = study.curves[:_MOST_CURVES]
    columns = min(len(curves), _MOST_COLUMNS)
    rows = math.ceil(len(curves) / columns)
    figure = Figure(figsize=(7 + 2.2 * columns, 1 + 4.6 * rows), layout="constrained")
    heights = [3, 1, 1] if curves[0].drive else [3, 1]
    grid = figure.add_gridspec(rows * len(heights), columns, height_ratios=heights * rows)
    for number, curve in enumerate(curves):
        row, column = divmod(number, columns)
        top = figure.add_subplot(grid[row * len(heights), column])
        panels = [top] + [
            figure.add_subplot(grid[row * len(heights) + below, column], sharex=top)
            for below in range(1, len(heights))
        ]
        timed = curve.x_name == "time_s"
        unit, seconds = ("h", 3600) if timed and curve.x.max() > 18_000 else ("min", 60)
        per_unit = seconds if timed else 1
        x, fitted, far = curve.x / per_unit, solution.predicted[number], solution.outliers[number]
        # Between sparse points the model was not worked out, so no line is drawn there.
        line, size = ("_", 5) if timed and len(x) < 30 else ("-", 5 if len(x) < 100 else 2.5)
        top.plot(x, control[number], line, color="0.65", lw=1, ms=14, label="before the fit")
        top.plot(x, curve.y, "o", color="C0", ms=size, mew=0, label="data")
        top.plot(x, fitted, line, color="C1", lw=1.1, ms=14, label="twin")
        top.set_ylabel(label_of(curve.y_name))
        top.set_title(curve.source, fontsize=10, parse_math=False)
        panels[1].axhline(0, color="C1", lw=0.8)
        panels[1].plot(x, curve.y - fitted, "o", color="C0", ms=size, mew=0)
        panels[1].plot(x[far], (curve.y - fitted)[far], "x", color="C3")
        panels[1].set_ylabel("residual")
        if curve.drive:
            name, at, values = curve.drive
            kept = extremes(values)
            at = np.r_[at[kept], max(curve.x.max(), at[-1])] / per_unit
            panels[2].step(at, np.r_[values[kept], values[-1]], "0.3", where="post", lw=0.8)
            panels[2].set_ylabel(label_of(name))
        for panel in panels[:-1]:
            panel.tick_params(labelbottom=False)
        panels[-1].set_xlabel(f"time ({unit})" if timed else label_of(curve.x_name))
    more = len(study.curves) - len(curves)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside upper center",
        ncols=3,
        title=f"{more} more curves are not drawn" if more else None,
    )
    return figure
