"""Our versions of the nanoring paper's figures and scores, as docs/ring-paper.md shows them.

The maps take about 12 minutes of CPU. Those that are already in the folder are used again.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import labrc
from labrc.report.figure import run_figure
from labrc.running.dry_run import simulate
from labrc.running.job import prepare
from labrc.sweeping.screening import METRICS
from measuring import SHARED, table_head, table_row

OUTPUTS = {"dwp": "DWP", "mx": "Mx", "my": "My"}
METRIC_GRID = {"mean_mt": "3.5:9:0.5", "std_mt": "0.2:1.4:0.2"}
TASK_GRID = {"mean_mt": "4:9:0.5", "std_mt": "0.2:1.2:0.2", "seed": [1, 2]}
SEEDS = range(5)
DPI = 70


def swept(path, recipe, grid, **options):
    if not path.exists():
        labrc.sweep(recipe, grid, out=path, skip_refused=True, figure=False, **options)
    return labrc.Sweep(path)


def draw_metrics(sweep, path):
    """Figures 5 and 6: each metric from each output, and from all three."""
    figure = Figure(figsize=(14, 8.5), layout="constrained")
    columns = {f"_per_output_{key}": name for key, name in OUTPUTS.items()} | {"": "all outputs"}
    table_head("Peak", *columns.values())
    for metric, row in zip(METRICS, figure.subplots(3, 4, sharex=True, sharey=True), strict=True):
        maps = [sweep.map(metric + suffix) for suffix in columns]
        table_row(metric.upper(), *(f"{np.nanmax(values):.3g}" for values in maps))
        for name, values, panel in zip(columns.values(), maps, row, strict=True):
            figure.colorbar(panel.pcolormesh(*sweep.axes.values(), values.T), ax=panel)
            panel.set(title=f"{metric.upper()}, {name}", facecolor="0.88")
            panel.set(xlabel="Mean field (mT)", ylabel="Standard deviation (mT)")
            panel.label_outer()
    figure.savefig(path, dpi=DPI)


def show_search(name, sweep):
    """The best cell, and what the screening would have cost. Both go by the mean over seeds."""
    accuracy = sweep.map("accuracy").mean(axis=-1)
    metrics = {key: values.mean(axis=-1) for key, values in sweep.metrics().items()}
    kept = np.logical_and(*sweep.screening.verdicts(metrics))
    best = np.unravel_index(np.nanargmax(accuracy), accuracy.shape)
    table_row(
        name,
        " ± ".join(f"{axis[n]:g}" for axis, n in zip(sweep.axes.values(), best, strict=False)),
        f"{accuracy[best]:.1%}",
        f"{(metrics['kr'] - metrics['gr'])[best]:.0f}, {metrics['mc'][best]:.2f}",
        f"{kept.sum()} of {np.isfinite(accuracy).sum()}",
        f"{np.nanmax(accuracy[kept], initial=0):.1%}",
    )


def over_seeds(recipe, settings):
    return [simulate(prepare(recipe, set=settings, seed=seed)) for seed in SEEDS]


def show_scores(name, recipe, settings):
    runs = over_seeds(recipe, settings)
    each = [[run["accuracy_per_output"][key] for run in runs] for key in OUTPUTS]
    together = 100 * np.array([run["accuracy"] for run in runs])
    controls = [[run["control_accuracy_per_nodes"][key] for run in runs] for key in ("50", "150")]
    table_row(
        name,
        *(f"{100 * np.mean(values):.1f}" for values in each),
        f"{together.mean():.1f} ({together.min():.1f} to {together.max():.1f})",
        ", ".join(f"{100 * np.mean(values):.1f}" for values in controls),
    )


def show_memory(settings):
    runs = over_seeds("ring-metrics", settings | {"rank_sequences": 0})
    means = (np.mean([run[key] for run in runs]) for key in ("mc", "control_mc", "floor_mc"))
    table_row(" ".join(f"`{k}={v}`" for k, v in settings.items()), *(f"{m:.2f}" for m in means))


def main(folder, search, test):
    folder.mkdir(exist_ok=True)
    if not (path := folder / "equilibrium.h5").exists():
        labrc.run("ring-equilibrium", out=path, figure=False)
    figure = run_figure(labrc.open(path))
    figure.set_size_inches(10, 4)
    figure.savefig(folder / "ring-equilibrium.png", dpi=DPI)
    metrics = swept(folder / "metrics.h5", "ring-metrics", METRIC_GRID)
    draw_metrics(metrics, folder / "ring-metrics.png")

    table_head("Search", "Best cell (mT)", "Accuracy", "KR − GR, MC", "Cells kept", "Best kept")
    for name, data in ("spoken", {"data": search}), ("mnist", {"skip_images": 50}):
        options = {"set": data | {"shuffles": 20}, "screen": "overlay"}
        sweep = swept(folder / f"{name}.h5", f"ring-{name}", TASK_GRID, **options)
        run_figure(sweep).savefig(folder / f"ring-{name}.png", dpi=DPI)
        show_search(name, sweep)

    table_head("Accuracy (%)", *OUTPUTS.values(), "All", "Controls of 50 and 150 nodes")
    as_paper = {"mask": "binary", "step_weight": 1}
    show_scores("spoken", "ring-spoken", {"data": test})
    show_scores("spoken, paper's method", "ring-spoken", as_paper | {"data": test, "taper": 1})
    show_scores("mnist", "ring-mnist", {})
    show_scores("mnist, paper's method", "ring-mnist", as_paper | {"blur_px": 0})

    table_head("Drive", "MC", "Control", "Floor")
    show_memory({"mean_mt": 5, "std_mt": 0.4})
    show_memory({"centre_mt": 6.5, "range_mt": 1})
    show_memory({"centre_mt": 6.5, "range_mt": 1, "feedback": 0.6})
    show_memory({"centre_mt": 5.5, "range_mt": 2, "zones": 10, "quarter_turns": 1})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the maps and figures")
    data = SHARED / "data"
    parser.add_argument("--search", default=str(data / "fsdd-search"), help="WAVs to search on")
    parser.add_argument("--test", default=str(data / "fsdd"), help="other WAVs, to score on")
    main(**vars(parser.parse_args()))
