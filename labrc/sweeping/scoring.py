"""Results as maps: which numbers there are, which one matters, and where it is best."""

import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from labrc.arrays import Floats
from labrc.errors import InputError
from labrc.sweeping.grid import SEED, Grid


class Goal(NamedTuple):
    result: str
    maximise: bool = True


_USUAL_GOALS = (Goal("cv_accuracy"), Goal("accuracy"), Goal("cv_nrmse", False), Goal("mc"))


def stated_goal(maximise: str | None, minimise: str | None) -> Goal | None:
    if maximise and minimise:
        raise InputError("give one result, either to maximise or to minimise")
    name = maximise or minimise
    return Goal(column_name(name), bool(maximise)) if name else None


def goal_among(names: Collection[str], stated: Goal | None) -> Goal | None:
    return next((g for g in ([stated] if stated else _USUAL_GOALS) if g.result in names), None)


def column_name(key: str) -> str:
    """A dotted key or a result's name, as a stream accepts it."""
    return re.sub(r"\W|^(?=\d|$)", "_", key, flags=re.ASCII)[:56]


def numbers_in(results: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float | None]]:
    """The single numbers, with those of inner tables as `table_key`."""
    for key, value in results.items():
        if isinstance(value, Mapping):
            yield from numbers_in(value, f"{prefix}{key}_")
        elif value is None or isinstance(value, int | float):
            yield column_name(prefix + key), value


def over_seeds(grid: Grid, values: Floats) -> Floats:
    """The mean along any seed axis, which keeps a length of 1: a lucky seed is no better cell."""
    if SEED not in grid.axes:
        return values
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty cells
        mean: Floats = np.nanmean(values, list(grid.axes).index(SEED), keepdims=True)
    return mean


def best_place(grid: Grid, values: Floats, goal: Goal) -> tuple[int, ...] | None:
    """An index into `over_seeds(grid, values)`."""
    means = over_seeds(grid, values)
    if np.isnan(means).all():
        return None
    best = np.nanargmax(means) if goal.maximise else np.nanargmin(means)
    return tuple(map(int, np.unravel_index(best, means.shape)))


def best_results(grid: Grid, maps: Mapping[str, Floats], goal: Goal | None) -> dict[str, Any]:
    """The best cell's values, and its score beside any control and floor."""
    if goal is None or (place := best_place(grid, maps[goal.result], goal)) is None:
        return {}
    values = grid.values(int(np.ravel_multi_index(place, grid.shape)))
    names = (goal.result, f"control_{goal.result}", f"floor_{goal.result}")
    return {"best": {key: value for key, value in values.items() if key != SEED}} | {
        name: float(over_seeds(grid, maps[name])[place]) for name in names if name in maps
    }
