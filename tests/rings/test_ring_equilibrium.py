import numpy as np
import pytest
from matplotlib.figure import Figure

import labrc
from labrc.bench.devices import Description
from labrc.errors import InputError
from labrc.recipes.protocol import read_signature
from labrc_protocols.ring_equilibrium import AUTHORS_CURVES, ring_equilibrium
from labrc_sims.rig import simulated_rig
from labrc_sims.rings.model import RingSim


def figure_of(run):
    figure = Figure(layout="constrained")
    read_signature(ring_equilibrium).traits.figure(run, figure)
    return figure


@pytest.mark.parametrize("seed", range(3))
def test_the_curve_follows_the_authors_table(tmp_path, seed):
    results = labrc.run("ring-equilibrium", seed=seed, out=tmp_path / "run.h5").results
    for name, theirs in AUTHORS_CURVES.items():
        assert np.sqrt(np.mean(np.subtract(results[name], theirs) ** 2)) < 0.10


def test_every_turn_an_image_and_the_counts_are_recorded(tmp_path):
    settings = {"fields_mt": ["50 Oe", 9, 9], "turns": 20, "sample.rows": 10}
    run = labrc.run("ring-equilibrium", set=settings, out=tmp_path / "run.h5")
    assert run.rows == {"ring_state": 60, "frames": 3, "readout": 3}
    assert run.results["field_mt"] == [5, 9, 9]
    assert run.results["my"] == run["ring_state"]["my"][19::20].tolist()
    assert run["ring_state"]["time_s"][:2] == pytest.approx([0.4, 0.6])
    assert run["readout"]["vortices"] == pytest.approx(250 * (1 - np.array(run.results["dwp"])))
    assert len(figure_of(run).axes) == 2


@pytest.mark.parametrize("output", ["dwp", "amr_v"])
def test_a_bench_with_one_output_and_no_camera_will_do(tmp_path, output):
    rig = simulated_rig(RingSim(), like={"rotating_field": Description(outputs=(output,))})
    run = labrc.run("ring-equilibrium", rig=rig, set={"turns": 2}, out=tmp_path / "run.h5")
    assert list(run.results) == ["field_mt", output]
    assert list(run.rows) == ["ring_state"]
    assert len(figure_of(run).axes) == 1


@pytest.mark.parametrize("fields_mt", [[], [-1], [5, 500]])
def test_bad_fields_are_refused_by_name_before_anything_is_written(tmp_path, fields_mt):
    with pytest.raises(InputError, match="fields_mt"):
        labrc.run("ring-equilibrium", set={"fields_mt": fields_mt}, out=tmp_path / "run.h5")
    assert not list(tmp_path.iterdir())
