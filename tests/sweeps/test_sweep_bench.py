"""On instruments: the emulated rig, and emulators on loopback that labrc takes for hardware."""

import json
from pathlib import Path

import pytest

import labrc
from labrc.running.control import control_of
from labrc.running.rescue import make_rig_safe
from labrc_instruments.emulation.serve import serve
from sweeps.sweep_toys import FILE, Hold, hold, started, until

RIG = Path("rig.toml")


@pytest.fixture
def bench():
    with serve(RIG) as bench:
        patient = 'visa_library = "@py"\ntimeout_s = 10'
        RIG.write_text(RIG.read_text().replace('visa_library = "@py"', patient))
        yield bench


def test_each_cell_is_a_recorded_run_and_they_follow_one_another():
    swept = labrc.sweep(hold, {"level_v": [1, -2]}, rig="emulated", out="s.h5", figure=False)
    first, second = (labrc.open(outcome.file) for outcome in swept.outcomes())
    assert second.file == Path("s-cells/cell-001.h5")
    assert (second.status, second.rows, second.meta["peaks"]) == (
        "complete",
        {"gate": 1},
        {"gate_v": 2},
    )
    assert first.meta["end_time"] <= second.meta["start_time"]
    assert swept.map("asked_v").tolist() == [1, -2]


def test_a_dry_run_adds_up_the_cells():
    forecast = labrc.sweep(hold, {"level_v": [1, -2], "hold_s": "1,2 h"}, dry_run=True)
    assert forecast.duration_s == pytest.approx(6 * 3600, abs=5)
    assert forecast.peaks == {"gate_v": 2}
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("over", "options", "message"),
    [
        ({"level_v": [1, 500]}, {}, "At level_v = 500.*past the limit"),
        ({"level_v": [1, 2]}, {"workers": 2}, "one cell at a time"),
        ({"sample.kind": ["magneto-ionic"]}, {}, "only a simulation"),
    ],
)
def test_what_only_a_dry_run_finds_stops_the_first_cell_too(bench, over, options, message):
    with pytest.raises(labrc.InputError, match=message):
        labrc.sweep(hold, over, rig=RIG, **options)
    assert list(Path().iterdir()) == [RIG]


def test_a_fault_ends_the_sweep_there():
    played = []

    def faulty(p: Hold, gate):
        gate.set_voltage(p.level_v)
        played.append(p.level_v)
        # Each cell is rehearsed with the sweep, and again as its run begins.
        if played.count(2) == 3:
            raise OSError("a cable came loose")

    with pytest.raises(labrc.RunError, match=r"cable came loose.*cell-001.h5") as caught:
        labrc.sweep(faulty, {"level_v": [1, 2, 3]}, rig="emulated", out="s.h5", figure=False)
    assert caught.value.run.rows["cells"] == 1
    assert not Path("s-cells/cell-002.h5").exists()


@pytest.mark.parametrize("how", ["abort", "safe"])
def test_stopping_the_sweep_stops_its_cell_and_makes_the_bench_safe(bench, how):
    options = ["--over", "hold_s=600,601", "--rig", str(RIG), "--out", "s.h5", "--json"]
    with started("sweep", f"{FILE}:hold", *options) as process:
        until(lambda: bench.outputs()["gate"].level == 1)
        control_of(Path("s.h5")).abort() if how == "abort" else make_rig_safe(RIG)
        out, _ = process.communicate(timeout=240)
    assert (process.returncode, json.loads(out)["status"]) == (130, "aborted")
    assert tuple(bench.outputs()["gate"]) == (0, False)
    assert [path.name for path in Path("s-cells").iterdir()] == ["cell-000.h5"]
