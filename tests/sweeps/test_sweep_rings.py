import numpy as np

import labrc
from labrc.report.figure import run_figure
from labrc.sweeping.grid import make_grid
from labrc.sweeping.plan import Request, make_plan
from labrc.sweeping.screening import Screening

SMALL = {"sample.rows": 8, "sample.columns": 8, "nodes": 10}
DIGITS = SMALL | {"images_per_digit": 5, "shuffles": 3, "std_mt": 0.8}


def test_a_cell_is_the_run_with_its_values_for_any_number_of_workers():
    over = {"centre_mt": [5, 6], "sample.preset": ["fitted", "printed"]}
    settings = SMALL | {"rank_sequences": 10, "memory_steps": 60}
    one, three = (
        labrc.sweep("ring-metrics", over, set=settings, seed=7, workers=n, figure=False)
        for n in (1, 3)
    )
    assert one.outcomes() == three.outcomes()
    assert len(np.unique(one.map("mc"))) == 4
    last = settings | {"centre_mt": 6, "sample.preset": "printed"}
    run = labrc.run("ring-metrics", set=last, seed=7, figure=False)
    assert one.outcomes()[-1].results == run.results
    assert (one.metrics()["kr"] == one.map("kr")).all()


def test_the_screening_drives_the_sample_as_the_task_does_with_a_mask_of_its_own():
    settings, grid = DIGITS | {"quarter_turns": 1}, make_grid({"mean_mt": [5.5]})
    request = Request("ring-mnist", grid, settings=settings, screening=Screening(mode="skip"))
    [cell] = make_plan(request, lambda *progress: None).cells
    values = cell.screen_job.recipe.values
    names = ("mean_mt", "std_mt", "centre_mt", "quarter_turns", "nodes", "mask")
    assert [values[name] for name in names] == [5.5, 0.8, None, 1, 10, "real"]
    assert cell.screen_job.setup.model == cell.job.setup.model


def test_a_saturated_array_is_outlined_or_skipped_and_the_best_cell_kept():
    over = {"mean_mt": [6, 25], "quarter_turns": [1, 2]}
    options = {"set": DIGITS, "min_rank_gap": -100, "min_mc": 0.05, "workers": 1, "figure": False}
    whole = labrc.sweep("ring-mnist", over, screen="overlay", **options)
    short = labrc.sweep("ring-mnist", over, screen="skip", **options)
    assert whole.passes().tolist() == short.passes().tolist() == [[True, True], [False, False]]
    assert (np.isnan(short.map("accuracy")) == ~short.passes()).all()
    assert short.results["cells"] == {"total": 4, "complete": 2, "skipped": 2}
    assert short.results["best"] == whole.results["best"]
    by_memory = run_figure(whole).axes[0].collections[1].get_segments()
    assert (len(by_memory), np.max(by_memory, axis=(0, 1)).tolist()) == (6, [0.5, 1.5])


def test_results_that_are_curves_are_drawn_as_curves():
    settings = {"fields_mt": [3, 5, 7], "sample.rows": 8, "sample.columns": 8}
    over = {"sample.temperature_k": "20,80 °C"}
    swept = labrc.sweep("ring-equilibrium", over, set=settings, workers=1, figure=False)
    cool, warm = run_figure(swept).axes[0].lines
    assert list(cool.get_xdata()) == [3, 5, 7]
    assert [list(cool.get_ydata()), list(warm.get_ydata())] == swept.map("dwp").tolist()
