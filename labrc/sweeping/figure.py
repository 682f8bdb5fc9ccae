"""A sweep's figure: heat maps over its first two axes, or curves if it has one."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from labrc.arrays import Array, Bools, Floats
from labrc.plain import to_json
from labrc.recipes.units import label_of, unit_of
from labrc.report.text import value_text
from labrc.store.run import Run
from labrc.sweeping.grid import SEED
from labrc.sweeping.scoring import best_place, over_seeds
from labrc.sweeping.screening import METRICS
from labrc.sweeping.stored import Sweep

_MOST_PANELS = 4
_MOST_SLICES = 4
_MOST_CURVES = 12
_RANK_COLOUR, _MEMORY_COLOUR = "#e4003a", "#ff9500"

Place = tuple[int | slice, ...]


def draw_maps(run: Run, figure: Figure) -> None:
    sweep = Sweep(run.file)
    names = _telling(sweep)
    if names:
        _Maps(sweep, figure).draw(names)
    elif not _draw_lists(sweep, figure):
        figure.text(0.5, 0.5, "No cell has a number among its results", ha="center")


def _telling(sweep: Sweep) -> list[str]:
    """The metrics, or the goal for all outputs and for each, or else the first few results."""
    names, goal = sweep.names, sweep.goal
    if set(METRICS) <= set(names) and (goal is None or goal.result in METRICS):
        return [name for name in METRICS if not np.isnan(sweep.map(name)).all()]
    if goal:
        names = [n for n in names if n == goal.result or n.startswith(f"{goal.result}_per_output")]
    return names[:_MOST_PANELS]


class _Maps:
    """Seeds are averaged. A third axis gives rows; any other is held at the best cell."""

    def __init__(self, sweep: Sweep, figure: Figure) -> None:
        self._sweep, self._figure, self._keys = sweep, figure, list(sweep.axes)
        grid, goal = sweep.grid, sweep.goal
        free = [n for n, key in enumerate(self._keys) if key != SEED and grid.shape[n] > 1]
        self._only_seeds = not free and SEED in self._keys
        free = free or [self._keys.index(SEED) if self._only_seeds else 0]
        self._shown, self._held = free[:2], free[2:]
        self._best = (
            best_place(grid, sweep.map(goal.result), goal)
            if goal and not self._only_seeds
            else None
        )
        metrics = {name: self._mean(values) for name, values in sweep.metrics().items()}
        self._verdicts = sweep.screening.verdicts(metrics) if metrics else ()

    def draw(self, names: list[str]) -> None:
        figure, places = self._figure, self._places()
        # The four panels of a single slice are easier to read two by two.
        rows, columns = (2, 2) if (len(places), len(names)) == (1, 4) else (len(places), len(names))
        figure.set_size_inches(max(6.5, 4.5 * columns), 0.9 + (3.5 if columns > 1 else 4.4) * rows)
        panels = figure.subplots(rows, columns, squeeze=False).reshape(len(places), len(names))
        for name, column in zip(names, panels.T, strict=True):
            values = self._mean(self._sweep.map(name))
            for place, panel in zip(places, column, strict=True):
                (self._heat_map if len(self._shown) == 2 else self._curve)(
                    panel, name, values, place
                )
                panel.set_title(self._title(name, place), fontsize=10, parse_math=False)
        self._legend()

    def _mean(self, values: Floats) -> Floats:
        return values if self._only_seeds else over_seeds(self._sweep.grid, values)

    def _places(self) -> list[Place]:
        shape = self._sweep.grid.shape
        place: list[int | slice] = list(self._best or [0] * len(shape))
        for axis in self._shown:
            place[axis] = slice(None)
        if not self._held or shape[third := self._held[0]] > _MOST_SLICES:
            return [tuple(place)]
        return [(*place[:third], n, *place[third + 1 :]) for n in range(shape[third])]

    def _title(self, name: str, place: Place) -> str:
        words = [_label(name)]
        if f"control_{name}" in self._sweep.names:
            control = self._mean(self._sweep.map(f"control_{name}"))[place]
            if not np.isnan(control).all():
                low, high = value_text(np.nanmin(control)), value_text(np.nanmax(control))
                words[0] += f" (control {low if low == high else f'{low} to {high}'})"
        for axis in self._held:
            key = self._keys[axis]
            words.append(f"{key} = {_tick(self._sweep.axes[key][place[axis]])}")
        return "\n".join(words)

    def _heat_map(self, panel: Axes, name: str, values: Floats, place: Place) -> None:
        known = values[~np.isnan(values)]
        low, high = (known.min(), known.max()) if known.size else (0, 1)
        # Colours start at the control's accuracy, or a few dead cells would flatten all the rest.
        control = math.nan
        if name.startswith("accuracy") and "control_accuracy" in self._sweep.names:
            control = np.fmin.reduce(self._mean(self._sweep.map("control_accuracy")), axis=None)
        cut = low < control < high
        limits = (control if cut else low, high)
        panel.set_facecolor("0.88")
        image = panel.imshow(
            values[place].T, origin="lower", aspect="auto", interpolation="nearest", clim=limits
        )
        self._figure.colorbar(image, ax=panel, extend="min" if cut else "neither")
        for axis, ruler in zip(self._shown, (panel.xaxis, panel.yaxis), strict=True):
            self._mark_values(ruler, axis)
        for verdict, colour, dashes in zip(
            self._verdicts, (_RANK_COLOUR, _MEMORY_COLOUR), ("solid", (0, (2, 1.5))), strict=False
        ):
            outline = LineCollection(
                _edges(verdict[place]), colors=colour, linestyles=[dashes], lw=2
            )
            panel.add_collection(outline, autolim=False).set_clip_on(False)
        if self._best and all(place[axis] == self._best[axis] for axis in self._held):
            panel.plot(*(self._best[axis] for axis in self._shown), "k*", ms=14, mec="w")

    def _curve(self, panel: Axes, name: str, values: Floats, place: Place) -> None:
        [axis] = self._shown
        key, y = self._keys[axis], values[place]
        given = self._sweep.axes[key]
        numeric = all(type(value) in (int, float) for value in given)
        x = np.array(given) if numeric else np.arange(len(given))
        order = np.argsort(x)
        panel.plot(x[order], y[order], "o-" if numeric else "o", ms=4)
        if f"control_{name}" in self._sweep.names:
            control = self._mean(self._sweep.map(f"control_{name}"))[place]
            panel.plot(x[order], control[order], ".:", color="0.5")
        for verdict, colour, size in zip(
            self._verdicts, (_RANK_COLOUR, _MEMORY_COLOUR), (9, 14), strict=False
        ):
            panel.plot(x[verdict[place]], y[verdict[place]], "o", mfc="none", mec=colour, ms=size)
        if self._best:
            panel.plot(x[self._best[axis]], y[self._best[axis]], "k*", ms=14, mec="w")
        panel.set_xlabel(_label(key)) if numeric else self._mark_values(panel.xaxis, axis)

    def _mark_values(self, ruler: Any, axis: int) -> None:
        """Cells are drawn alike in size, so that any list of values makes an axis."""
        key = self._keys[axis]
        ticks = dict(enumerate(map(_tick, self._sweep.axes[key])))
        ruler.set_label_text(_label(key))
        ruler.set_major_locator(MaxNLocator(9, integer=True, min_n_ticks=1))
        ruler.set_major_formatter(FuncFormatter(lambda place, _: ticks.get(place, "")))

    def _legend(self) -> None:
        sweep, entries = self._sweep, {}
        if self._best and (goal := sweep.goal):
            entries[f"best {_label(goal.result)}"] = Line2D([], [], c="k", marker="*", ms=11, ls="")
        if self._verdicts:
            screening = sweep.screening
            entries[f"KR − GR > {screening.min_rank_gap:g}"] = Line2D([], [], c=_RANK_COLOUR, lw=2)
            entries[f"MC > {screening.min_mc:g}"] = Line2D([], [], c=_MEMORY_COLOUR, lw=2, ls="--")
        title = sweep.meta["recipe"]["name"]
        if SEED in self._keys and not self._only_seeds:
            title += f", mean of {len(sweep.axes[SEED])} seeds"
        legend = self._figure.legend(
            entries.values(), entries, loc="outside upper center", ncols=3, frameon=False
        )
        legend.set_title(title.replace("$", r"\$"))


def _draw_lists(sweep: Sweep, figure: Figure) -> bool:
    """For results that are curves, such as an equilibrium: one line for each of a few cells."""
    complete = [outcome for outcome in sweep.outcomes() if outcome.status == "complete"]
    shown = complete[:: math.ceil(len(complete) / _MOST_CURVES) or 1]
    names = [name for o in shown[:1] for name, value in o.results.items() if _is_curve(value)]
    if not names:
        return False
    x_name = names.pop(0) if len(names) > 1 and unit_of(names[0]) else None
    names = names[:_MOST_PANELS]
    figure.set_size_inches(3 + 4 * len(names), 4.5)
    for name, panel in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        for outcome in shown:
            y, x = outcome.results.get(name, []), outcome.results.get(x_name or "", [])
            label = sweep.grid.describe(outcome.cell).replace("$", r"\$")
            panel.plot(x if len(x) == len(y) else range(len(y)), y, ".-", label=label)
        panel.set(xlabel=_label(x_name or "index"), ylabel=_label(name))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper")
    return True


def _is_curve(value: object) -> bool:
    items = value if isinstance(value, list) else []
    return bool(items) and all(isinstance(item, int | float | None) for item in items)


def _edges(inside: Bools) -> list[Array]:
    """The sides that part a cell inside from one outside."""
    padded = np.pad(inside, 1)
    upright = np.argwhere(padded[1:, 1:-1] != padded[:-1, 1:-1]) - 0.5
    level = np.argwhere(padded[1:-1, 1:] != padded[1:-1, :-1]) - 0.5
    return [np.array([a, np.add(a, (0, 1))]) for a in upright] + [
        np.array([a, np.add(a, (1, 0))]) for a in level
    ]


def _label(name: str) -> str:
    return name.upper() if name in METRICS else label_of(name.replace("_per_output_", "_from_"))


def _tick(value: Any) -> str:
    text = f"{value:g}" if type(value) is float else value if type(value) is str else to_json(value)
    return (text if len(text) <= 16 else f"…{text[-15:]}").replace("$", r"\$")
