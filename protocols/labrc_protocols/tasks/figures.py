"""The figure of a task's run: the drive and the response above, and the scores below."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from labrc.recipes.units import label_of
from labrc.reservoir.streams import RING_OUTPUTS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from labrc.store.run import Run

Results = Mapping[str, Any]

_SHOWN_LEVELS = 200
_MOST_WRITTEN_CLASSES = 15
_RESERVOIR, _CONTROL = "C0", "0.6"
_NAMES = {"dwp": "DWP", "mx": "Mx", "my": "My", "coercivity_mt": "Coercivity"}


def task(run: "Run", figure: "Figure") -> None:
    panels = figure.subplot_mosaic("DD;RR;AB", height_ratios=[1, 1.3, 3])
    _draw_response(run, panels["D"], panels["R"])
    results = run.results
    if "note" in results:
        panels["A"].text(0, 0.5, results["note"], wrap=True)
        for name in "AB":
            panels[name].set_axis_off()
    elif "confusion" in results:
        _draw_bars(panels["A"], results, "accuracy", "Test accuracy")
        _draw_confusion(panels["B"], results)
    elif "nrmse" in results:
        _draw_bars(panels["A"], results, "nrmse", "Test NRMSE (lower is better)")
        _draw_prediction(panels["B"], run)
    else:
        _draw_ranks(panels["A"], results)
        _draw_memory(panels["B"], results)


def _draw_response(run: "Run", above: "Axes", below: "Axes") -> None:
    stream = "ring_state" if "ring_state" in run else "coercivity"
    rows = run.read(stream, max(0, run.rows[stream] - _SHOWN_LEVELS))
    drive, unit, seconds = ("amplitude_mt", "s", 1) if "step" in rows else ("gate_v", "h", 3600)
    time = (rows["time_s"] - rows["time_s"][0]) / seconds
    above.step(time, rows[drive], "k", lw=0.8, where="pre" if "step" in rows else "mid")
    above.set(ylabel=label_of(drive).capitalize().replace("mt", "mT").replace("(v)", "(V)"))
    above.set_title(f"The last {len(time)} levels", loc="left", fontsize=10)
    above.tick_params(labelbottom=False)
    below.sharex(above)
    for name in ("my", "mx", "dwp", "coercivity_mt"):
        if name in rows:
            below.plot(time, rows[name], ".-", lw=0.4, ms=3, label=_NAMES[name])
    is_ring = any(name in rows for name in RING_OUTPUTS)
    below.set(xlabel=f"Time ({unit})", ylabel="Output" if is_ring else "Coercivity (mT)")
    if is_ring:
        below.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def _draw_bars(axes: "Axes", results: Results, key: str, label: str) -> None:
    ours = {_NAMES[name]: value for name, value in results[f"{key}_per_output"].items()}
    if len(ours) > 1:
        ours["All"] = results[key]
    by_nodes = results.get(f"control_{key}_per_nodes", {})
    controls = {f"Control\n({nodes})": value for nodes, value in by_nodes.items()}
    controls = controls or {"Control": results[f"control_{key}"]}
    for group, colour in ((ours, _RESERVOIR), (controls, _CONTROL)):
        bars = axes.bar(list(group), _numbers(list(group.values())), color=colour)
        axes.bar_label(bars, fmt="%.3f", padding=2, bbox={"fc": "w", "ec": "none", "pad": 0})
    axes.axhline(results.get("chance", 1.0), color="k", ls=":", lw=1, label="Guessing")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderpad=0)
    axes.set(ylabel=label)
    axes.margins(y=0.1)


def _draw_confusion(axes: "Axes", results: Results) -> None:
    counts, classes = np.array(results["confusion"]), results["classes"]
    shares = 100 * counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    axes.set(xlabel="Predicted (% of each true class)", ylabel="True")
    if len(classes) <= _MOST_WRITTEN_CLASSES:
        names = [name[:12] for name in classes]
        axes.set_xticks(range(len(names)), names, parse_math=False)
        axes.set_yticks(range(len(names)), names, parse_math=False)
        for row, column in np.argwhere(shares >= 0.5):
            share = shares[row, column]
            colour = "w" if share > 50 else "k"
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", c=colour, size=8)


def _draw_prediction(axes: "Axes", run: "Run") -> None:
    from labrc.reservoir.series import tested_series
    from labrc.reservoir.streams import stored_response

    target, predicted, control = (rows[:100] for rows in tested_series(stored_response(run)))
    axes.plot(target, "k", lw=1, label="Target")
    axes.plot(control, color=_CONTROL, lw=1, label="Control")
    axes.plot(predicted, color=_RESERVOIR, lw=1, label="Reservoir")
    axes.set(xlabel="Test step", ylabel="Value")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderpad=0, ncols=3)


def _draw_ranks(axes: "Axes", results: Results) -> None:
    outputs = [_NAMES[name] for name in results["kr_per_output"]]
    names = [*outputs, "All", "Control"]
    shown = [index for index, name in enumerate(names) if name != "All" or len(outputs) > 1]
    for shift, key in ((-0.2, "kr"), (0.2, "gr")):
        ranks = [*results[f"{key}_per_output"].values(), results[key], results[f"control_{key}"]]
        places = np.arange(len(shown)) + shift
        axes.bar_label(axes.bar(places, _numbers(ranks)[shown], 0.4, label=key.upper()))
    axes.set_xticks(range(len(shown)), [names[index] for index in shown])
    axes.set(ylabel=f"Rank (at most {results['largest_rank']})")
    axes.margins(y=0.1)
    axes.legend()


def _draw_memory(axes: "Axes", results: Results) -> None:
    curves = (
        ("mc", "Reservoir", ".-"),
        ("control_mc", "Control", ".-"),
        ("floor_mc", "Floor", ":"),
    )
    for (key, name, style), colour in zip(curves, (_RESERVOIR, _CONTROL, "k"), strict=True):
        recalled = _numbers([results[f"{key}_delay_0"], *results[f"{key}_per_delay"]])
        axes.plot(recalled, style, color=colour, label=f"{name}: MC {recalled[1:].sum():.2f}")
    axes.set(xlabel="Delay (inputs)", ylabel="Squared correlation", ylim=(-0.02, 1.02))
    axes.locator_params("x", integer=True)
    axes.legend()


def _numbers(values: list[float | None]) -> np.ndarray:
    """An undefined result is stored as None, and drawn as a gap."""
    return np.array(values, float)
