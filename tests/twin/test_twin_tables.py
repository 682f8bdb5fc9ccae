"""Coercivities from users' tables."""

import numpy as np
import pytest

import labrc
from labrc_protocols.mi.histories import DWELL_S, HISTORIES
from labrc_sims.magneto_ionic.ions import Oxygen
from twin.twin_data import (
    DEVICE,
    LABELS,
    NODES,
    PERIOD_S,
    levels_table,
    measure,
    prediction_error,
    random_levels,
    waveforms,
    write_table,
)

HEADER = "time_s,gate_v,coercivity_mt"


@pytest.fixture
def csv(tmp_path):
    return tmp_path / "data.csv"


def test_a_table_gives_back_its_device(csv):
    twin = labrc.fit(levels_table(csv))
    assert twin.rms < 0.025 < 1 < twin.control_rms
    assert prediction_error(twin) < 0.01
    assert twin.notes == []
    fixed = {name: e for name, e in twin.parameters.items() if name not in twin.unfixed}
    assert "peak_mt" in fixed and "fill_s" in twin.unfixed
    for name, found in fixed.items():
        assert found.value == pytest.approx(getattr(DEVICE, name), abs=3.5 * found.uncertainty)


def test_units_decimal_commas_and_order_change_nothing(csv, tmp_path):
    time_s, gate_v, coercivity_mt = random_levels()
    columns = (10 * coercivity_mt, 1000 * gate_v, time_s / 60 + 500)
    other = write_table(
        tmp_path / "other.csv", "HC [Oe],Gate voltage (mV),Time_min", *(c[::-1] for c in columns)
    )
    other.write_text("Wafer 3\n\n" + other.read_text().replace(",", ";").replace(".", ","))
    values = labrc.fit(levels_table(csv)).solution.values
    assert labrc.fit(other).solution.values == pytest.approx(values, rel=1e-3)


def test_loops_taken_at_the_end_of_each_level_are_recognised(csv):
    start_s = 300.0 * np.arange(120)
    gate_v = np.random.default_rng(0).uniform(-10, 10, 120)
    write_table(csv, HEADER, start_s + 290, gate_v, measure(start_s, gate_v, start_s + 290))
    twin = labrc.fit(csv)
    assert twin.solution.values["gate timing"] == pytest.approx(290 / 300, abs=0.03)
    assert prediction_error(twin) < 0.02


def test_a_waveform_noted_at_each_loop_or_logged_apart(csv, tmp_path):
    gate_time_s, gate_v, time_s, coercivity_mt = waveforms()
    write_table(csv, HEADER, time_s, np.interp(time_s, gate_time_s, gate_v), coercivity_mt)
    assert labrc.fit(csv).rms < 0.025
    write_table(csv, "time_s,hc_mt", time_s, coercivity_mt)
    log = write_table(tmp_path / "log.csv", "time_s,gate_v", gate_time_s, gate_v)
    twin = labrc.fit(csv, set={"gate_file": log})
    assert twin.rms < 0.025 and twin.notes == []


@pytest.mark.parametrize("layout", ["loops", "pulses", "columns"])
def test_the_layouts_of_labrc_train(csv, layout):
    coercivity_mt = waveforms()[3]
    grid, shapes = coercivity_mt.reshape(-1, NODES), np.array(["square", "sine"])[LABELS]
    if layout == "loops":
        pulse = np.arange(len(coercivity_mt)) // NODES
        write_table(csv, "pulse,label,coercivity", pulse, LABELS[pulse], coercivity_mt)
    elif layout == "pulses":
        write_table(csv, "shape," + ",".join(f"Hc{n}" for n in range(NODES)), shapes, *grid.T)
    else:
        write_table(csv, ",".join(shapes), *grid)
    with pytest.raises(labrc.InputError, match="period_s"):
        labrc.fit(csv)
    with pytest.raises(labrc.InputError, match="amplitude_v"):
        labrc.fit(csv, set={"period_s": PERIOD_S})
    twin = labrc.fit(csv, set={"period_s": "36 min", "amplitude_v": 8})
    assert twin.rms < 0.025 and prediction_error(twin) < 0.03


def test_a_reversed_gate_is_pointed_out_and_can_be_put_right(csv):
    time_s, gate_v, coercivity_mt = random_levels()
    write_table(csv, HEADER, time_s, -gate_v, coercivity_mt)
    assert any("reverse_gate" in note for note in labrc.fit(csv).notes)
    twin = labrc.fit(csv, set={"reverse_gate": True})
    assert twin.sample.polarity == -1 and twin.notes == [] and prediction_error(twin) < 0.01


def test_a_sample_that_was_not_at_rest(csv, tmp_path):
    second = levels_table(tmp_path / "second.csv", seed=1, start=Oxygen(0.5, 0.02, 0.3))
    twin = labrc.fit([levels_table(csv), second])
    assert any("not to have been at rest" in note for note in twin.notes)
    assert twin.rms < 0.025 and prediction_error(twin) < 0.02
    assert labrc.fit([csv, second], set={"used": False}).rms > 0.1


def test_data_that_the_model_cannot_explain_are_not_trusted(csv):
    time_s, gate_v, _ = random_levels()
    write_table(csv, HEADER, time_s, gate_v, 8 + np.sin(time_s / 500))
    assert any("Do not trust" in note for note in labrc.fit(csv).notes)


def test_the_papers_fourteen_points(tmp_path):
    files = []
    for name, (levels_v, reported_mt) in HISTORIES.items():
        gate_v = {round(step * DWELL_S / 60): volts for step, volts in enumerate(levels_v)}
        minutes = sorted({*gate_v, *reported_mt})
        columns = ([known.get(at, np.nan) for at in minutes] for known in (gate_v, reported_mt))
        header = "time_min,gate_v,coercivity_mt"
        files.append(write_table(tmp_path / f"{name}.csv", header, minutes, *columns))
    # The defaults come from these points, so the fit is started elsewhere.
    start = tmp_path / "start.toml"
    start.write_text('name = "far"\n[model]\npeak_mt = 6\ndrive_s = 150000\nfill_s = 1500\n')
    twin = labrc.fit(files, sample=start)
    assert sum(map(len, twin.residuals)) == 14
    assert twin.rms < 0.6 and twin.control_rms > 3
    assert len(twin.unfixed) > 7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n3,4\n", "needs the columns time_s"),
        ("time_s,coercivity_mt\n0,7\n9,8\n", "needs the columns time_s"),
        (f"{HEADER}\n0,1,7\n20,1,8\n10,1,9\n", "line 4.*goes back"),
        (f"{HEADER}\n0,1,7\n,1,8\n20,1,9\n", "line 3.*needs a number"),
        (f"{HEADER}\n0,0,7\n10,0,8\n", "stayed at 0 V"),
        (f"{HEADER}\n0,1,7\n10,1,-8\n", "not -8"),
        (f"{HEADER}\n0,1,7\n10,5000,8\n", "not 5000"),
        (f"{HEADER}\n0,1,7\n1e30,1,8\n", "not 1e\\+30"),
        (f"{HEADER}\n0,1,\n10,2,\n", "no coercivity"),
        (f"{HEADER}\n0,1,7\n", "from 2 to"),
        (f"{HEADER}\n0,1,7\n0,2,8\n", "same time"),
        (f"{HEADER}\n0,1,0\n10,2,0\n", "never changes"),
        (f"{HEADER}\n10:00,1,7\n10:05,1,8\n", "time elapsed"),
        ("time_s,gate (A),coercivity_mt\n0,1,7\n9,1,8\n", "converts to V"),
        ("time_s,gate_v,Hc,coercivity\n0,1,7,7\n9,1,8,8\n", "keep only one"),
    ],
)
def test_bad_tables_are_refused_by_cause(csv, text, cause):
    csv.write_text(text)
    with pytest.raises(labrc.InputError, match=cause):
        labrc.fit(csv, out=csv.with_suffix(".toml"))
    assert list(csv.parent.iterdir()) == [csv]
