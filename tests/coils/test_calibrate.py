import json
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import labrc
from coils.benches import all_off
from labrc.bench.limits import Limits
from labrc.bench.rig_file import load_driver
from labrc.bench.setup import mount
from labrc.errors import InputError, InstrumentError
from labrc_instruments.coils.calibrate import calibrate
from labrc_instruments.coils.calibration import CoilCurve
from labrc_instruments.coils.fitting import fit_coil
from labrc_instruments.emulation.bench import PROBE_MT_PER_V, hall_readout, rig_tables
from labrc_instruments.emulation.rig import ADDRESSES, emulated_rig

RIGS = Path(__file__).parents[2] / "examples" / "rigs"


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("labrc.report.figure.save_figure", lambda *arguments: None)


def swept(mt_of_a, benches=None, **options):
    """Calibrate a coil that the rig takes for 25 mT/A, under the sample's limit of 40 mT."""

    def on_start(bench):
        bench.stage.mt_of_a = mt_of_a
        bench.mount_probe()
        (benches if benches is not None else []).append(bench)

    return calibrate(emulated_rig(mount().model, on_start), probe_scale=PROBE_MT_PER_V, **options)


@pytest.mark.parametrize("gain", [21.7, -26.0])
def test_gain_and_offset_are_recovered_and_the_gate_is_left_alone(gain):
    benches = []
    result = swept(lambda amps: gain * amps + 0.4, benches, out=Path("coil.toml"))
    expected = pytest.approx({"gain_mt_per_a": gain, "offset_mt": 0.4}, abs=0.01)
    assert result.values == expected
    assert tomllib.loads(Path("coil.toml").read_text())["field"] == expected
    assert not any("smua" in line for line in benches[0].meter.heard)
    assert all(not output.on for output in benches[0].outputs().values())


def test_a_saturating_core_gets_a_table_that_the_rig_file_takes():
    def core(amps):
        return 40 * np.tanh(amps * 25 / 40)

    table = rig_tables(Limits(field_mt=1), ADDRESSES)["field"]
    del table["gain_mt_per_a"]
    written = tomllib.loads(swept(core).to_toml())["field"]
    curve = CoilCurve(load_driver("field", table | written, "rig"))
    for field_mt in np.linspace(-28, 28, 15):
        assert core(curve.current_a(field_mt)) == pytest.approx(field_mt, abs=0.05)


def test_a_coil_three_times_as_strong_as_stated_stays_within_the_limit():
    result = swept(lambda amps: 75 * amps)
    assert result.values["gain_mt_per_a"] == pytest.approx(75, abs=0.05)
    assert 25 < np.abs(labrc.open(result.runs[0])["probe"]["probe_mt"]).max() <= 40


@pytest.mark.parametrize(
    ("gain", "reason"), [(0, "does not follow the field coil"), (1000, "had to turn back")]
)
def test_a_sweep_that_shows_no_calibration_writes_none(gain, reason):
    benches = []
    with pytest.raises(InstrumentError, match=reason):
        swept(lambda amps: gain * amps, benches, out=Path("coil.toml"))
    assert not Path("coil.toml").exists()
    assert np.abs(labrc.open(*Path("runs").glob("*.h5"))["probe"]["probe_mt"]).max() <= 40
    assert all_off(benches[0].outputs())


def test_a_magnetic_sample_is_not_taken_for_a_probe():
    with pytest.raises(InstrumentError, match="a field probe and not the sample"):
        calibrate(emulated_rig(mount().model), probe_scale=PROBE_MT_PER_V)


def test_a_noisy_plateau_leaves_the_table_in_order():
    currents_a = np.tile(np.linspace(-2, 2, 21), 2)
    noise_mt = np.random.default_rng(0).normal(0, 0.05, 42)
    table = fit_coil(currents_a, -np.clip(20 * currents_a, -25, 25) + noise_mt).table
    assert 13 <= len(table) < 21
    assert (np.diff(table, axis=0)[:, 1] < 0).all()


@pytest.mark.parametrize(
    ("along", "expected"), [("x", [4.4, 0.5, 0.3]), ("y", [-5.2, -0.25, -0.1])]
)
def test_cross_coupling_is_recovered(along, expected):
    def on_start(bench):
        bench.daq.stage.mt_per_a = np.array([[4.4, 0.5], [-0.25, -5.2]])
        bench.daq.stage.offset_mt = np.array([0.3, -0.1])
        bench.mount_probe(along)

    model = mount(sample="ringsim").model
    rig = emulated_rig(model, on_start, {"readout": hall_readout(ADDRESSES["meter"])})
    result = calibrate(rig, "ringsim", probe_scale=PROBE_MT_PER_V, along=along)
    assert result.section == f"rotating_field.{along}"
    assert [*result.values] == ["gain_mt_per_a", "cross_mt_per_a", "offset_mt"]
    assert [*result.values.values()] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"rig": "sim"}, "no coil to calibrate"),
        ({"settings": {"field_mt": 41}}, "past the limit of 40 mT"),
        ({"settings": {"probe": "hall"}}, "did you mean 'hall_v'"),
        ({"settings": {"step": 5}}, "did you mean 'steps'"),
        ({"settings": {"limit_mt": 500}}, "limit_mt"),
        ({"sample": "ringsim"}, "--along x"),
        ({"sample": "magneto-ionic", "along": "x"}, "no coil to calibrate"),
        ({"out": Path(__file__)}, "never overwritten"),
        ({"out": Path("no/coil.toml")}, "no folder"),
        ({"rig": RIGS / "magneto-ionic-bench.toml"}, "needs the sample's limits"),
        (
            {"rig": RIGS / "ring-bench.toml", "sample": RIGS / "ring-sample.toml", "along": "x"},
            r"needs a \[readout\]",
        ),
    ],
)
def test_bad_input_is_refused_before_any_sweep(options, reason):
    with pytest.raises(InputError, match=reason):
        calibrate(**{"rig": "emulated"} | options)
    assert not Path("runs").exists()


def test_the_command_rehearses_on_the_emulated_rig():
    line = "calibrate --rig emulated --along y --set steps=4 --json"
    found = json.loads(subprocess.check_output([sys.executable, "-m", "labrc", *line.split()]))
    assert found["values"]["gain_mt_per_a"] == pytest.approx(5, abs=0.01)
    assert [labrc.open(run).status for run in found["runs"]] == ["complete"] * 2
