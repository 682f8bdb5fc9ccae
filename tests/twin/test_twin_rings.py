"""RingSim fitted to equilibrium curves."""

import numpy as np
import pytest

import labrc
from labrc.bench.sample import Sample
from labrc.store.export import export
from labrc_protocols.ring_equilibrium import AUTHORS_CURVES, AUTHORS_FIELDS_MT
from labrc_sims.fitting.pinning import Pinning
from labrc_sims.rings.model import RingSim
from twin.twin_data import levels_table, write_table

MODEL = {"h0_mt": 19.0, "h0_spread_mt": 2.4, "e0_ev": 1.15, "alpha": 1.0}
DEVICE = Sample(name="array", model={"kind": "ringsim", **MODEL}, limits={"rotating_field_mt": 35})


def curve(path, sample, **settings):
    return labrc.run("ring-equilibrium", sample=sample, set=settings, out=path, figure=False)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    path = tmp_path_factory.mktemp("rings") / "curve.h5"
    return curve(path, DEVICE, fields_mt=list(range(3, 15)), turns=20)


def test_a_twin_predicts_the_curve_at_another_frequency(measured, tmp_path):
    twin = labrc.fit(measured, out=tmp_path / "twin.toml", plot=tmp_path / "twin.svg")
    assert twin.rms < 0.03 and twin.control_rms > 0.25
    assert twin.sample.limits == DEVICE.limits
    other = {"fields_mt": np.arange(4.5, 14).tolist(), "turns": 5, "frequency_hz": 40}
    true, predicted, unfitted = (
        np.array(curve(tmp_path / f"{n}.h5", sample, **other).results["my"])
        for n, sample in enumerate([DEVICE, tmp_path / "twin.toml", None])
    )
    assert np.std(predicted - true) < 0.05 < 0.25 < np.std(unfitted - true)


def test_a_fit_that_starts_near_the_truth_still_moves(tmp_path):
    nearby = Sample(name="nearby", model={"kind": "ringsim", "h0_spread_mt": 2.0})
    twin = labrc.fit(curve(tmp_path / "curve.h5", nearby))
    assert twin.rms < 0.7 * twin.control_rms


def test_one_curve_fixes_three_combinations_and_one_known_parameter_the_rest(measured):
    twin, model = labrc.fit(measured), RingSim(**MODEL)
    assert {"h0_mt", "alpha"} <= set(twin.unfixed)
    traits = Pinning(model, 5.0).traits(model)._asdict()
    for name, found in twin.solution.combinations.items():
        assert found.value == pytest.approx(traits[name], abs=3 * found.uncertainty)
    held = labrc.fit(measured, set={"sample.alpha": 1.0})
    assert held.unfixed == []
    for name, found in held.parameters.items():
        assert found.value == pytest.approx(MODEL[name], abs=3 * found.uncertainty)


def test_an_exported_run_gives_the_same_twin(measured, tmp_path):
    [table] = export(measured, tmp_path / "curve.csv", ["ring_state"])
    assert labrc.fit(table).sample.model == labrc.fit(measured).sample.model


def test_the_authors_table_in_oersted(tmp_path):
    columns = 10 * np.array(AUTHORS_FIELDS_MT), AUTHORS_CURVES["dwp"], AUTHORS_CURVES["my"]
    twin = labrc.fit(write_table(tmp_path / "a.csv", "H (Oe),DWP,My", *columns))
    assert twin.rms < 0.035 < 0.05 < twin.control_rms
    assert "50 turns at 5 Hz" in twin.notes[0]


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        ("angle,my\n1,1\n2,0\n3,1\n", {}, "needs a column field_mt"),
        ("field_mt,my\n1,1\n2,1\n3,0.99\n", {}, "dips below"),
        ("field_mt,my\n1,1\n2,0.1\n", {}, "three fields"),
        ("field_mt,my\n1,\n2,\n3,\n", {}, "three fields"),
        ("field_mt,my\n1,96\n2,10\n3,99\n", {}, "line 2.*saturated value"),
        ("field_mt,my\n1,1\n-2,0\n3,1\n", {}, "line 3.*from 0"),
        ("field_mt,my\n1,1\n2,0\n3,1\n", {"turns": 100_000}, "turns in all"),
    ],
)
def test_bad_curves_are_refused_by_cause(tmp_path, text, settings, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(labrc.InputError, match=cause):
        labrc.fit(tmp_path / "a.csv", set=settings)


def test_two_kinds_of_data_are_not_mixed(measured, tmp_path):
    with pytest.raises(labrc.InputError, match="fit them apart"):
        labrc.fit([measured, levels_table(tmp_path / "a.csv")])
