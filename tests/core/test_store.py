import csv
import shutil
from itertools import count
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import labrc
from labrc.store import nexus_writer
from labrc.store.layout import FORMAT_VERSION, journal_folder

FRAMES = np.random.default_rng(0).integers(0, 4096, (7, 100, 90), dtype=np.uint16)
NUMBERS = count()


def record(write, **options):
    def protocol(p: labrc.Parameters, recorder, clock):
        return write(recorder, clock)

    return labrc.run(protocol, out=f"{next(NUMBERS)}.h5", figure=False, **options)


def everything(recorder, clock):
    for number, frame in enumerate(FRAMES):
        clock.sleep(1)
        recorder.add("mixed", level_v=number, index=number, odd=number % 2 == 1, word=f"={number}")
        recorder.add_frame("large", frame, index=number)
        recorder.add_frame("small", frame[:3, :2].astype(np.float32))
    return {"score": np.float32(0.5), "undefined": np.nan, "list": np.arange(2)}


def assert_whole(run):
    assert run.rows == {"mixed": 7, "large": 7, "small": 7}
    assert np.array_equal(run["large"]["frame"], FRAMES)
    assert np.array_equal(run["small"]["frame"], FRAMES[:, :3, :2])
    assert list(run["mixed"]["word"]) == [f"={number}" for number in range(7)]
    assert [run["mixed"][c].dtype.kind for c in ("level_v", "index", "odd")] == ["f", "i", "b"]
    assert run.results == {"score": 0.5, "undefined": None, "list": [0, 1]}


def test_what_is_recorded_is_read_back():
    run = record(everything)
    assert_whole(run)
    assert not journal_folder(run.file).exists()
    assert np.array_equal(run["large"]["frame"][::3, 5, :4], FRAMES[::3, 5, :4])
    assert np.array_equal(run.read("large", 5)["frame"][0], FRAMES[5])
    assert list(run.read("mixed", 5)["index"]) == [5, 6]


cells = st.floats() | st.integers(-(2**53), 2**53) | st.booleans() | st.none()


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(cells, min_size=1, max_size=6), st.lists(st.text(max_size=5), min_size=1))
def test_a_column_loses_nothing_whatever_it_began_with(values, words):
    def write(recorder, clock):
        for value in values:
            recorder.add("numbers", value=value)
        for word in words:
            recorder.add("words", word=word)

    run = record(write)
    np.testing.assert_array_equal(run["numbers"]["value"], np.array(values, float))
    assert [w.rstrip("?") for w in run["words"]["word"]] == [
        word.replace("\0", "?").rstrip("?") for word in words
    ]


def test_the_file_is_nexus_and_needs_only_h5py():
    run = record(everything, seed=3, operator="A", notes="first try")
    with h5py.File(run.file) as file:
        entry = file[file.attrs["default"]]
        assert (entry.attrs["NX_class"], file.attrs["format_version"]) == (
            "NXentry",
            FORMAT_VERSION,
        )
        for stream in run.streams:
            group = entry[stream]
            assert group.attrs["NX_class"] == "NXdata"
            assert group[group.attrs["signal"]].ndim == len(group.attrs["axes"])
        names = []
        file.visit(names.append)
        datasets = [file[name] for name in names if isinstance(file[name], h5py.Dataset)]
        assert all("units" in dataset.attrs for dataset in datasets)
        assert entry["mixed/level_v"].attrs["units"] == "V"
        assert np.array_equal(entry["large/frame"], FRAMES)
        assert {"recipe", "rig", "seed", "instruments", "versions", "status"} <= set(entry["labrc"])
        assert labrc.open(run.file).meta["notes"] == "first try"


def test_notebooks_get_units():
    run = record(everything)
    assert run.to_pandas("mixed").attrs["units"]["level_v"] == "V"
    data = run.to_xarray("large")
    assert data["frame"].dims == ("time_s", "y", "x")
    assert data["time_s"].attrs["units"] == "s"


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda r: (r.add("s", x=1), r.add("s", y=1)), "has the columns time_s, x"),
        (lambda r: (r.add("s", x=1), r.add("s", x="a")), "real numbers only"),
        (lambda r: r.add("s", x=1j), "real numbers only"),
        (lambda r: r.add("s", x=[1, 2]), "single values"),
        (lambda r: r.extend("s", x=[1, 2], y=[1]), "one length"),
        (lambda r: r.add("../s", x=1), "cannot name"),
        (lambda r: r.add("sample", x=1), "reserved"),
        (lambda r: (r.add_frame("s", np.ones(2)), r.add_frame("s", np.ones(3))), "like its first"),
    ],
)
def test_a_row_that_does_not_fit_is_refused(write, words):
    with pytest.raises(labrc.InputError, match=words):
        record(lambda recorder, clock: write(recorder) and None)


def test_an_existing_file_is_never_overwritten():
    Path("taken.h5").write_text("precious")
    with pytest.raises(labrc.InputError, match="never overwritten"):
        labrc.run("loop", out="taken.h5")
    assert Path("taken.h5").read_text() == "precious"


@pytest.mark.parametrize("step", ["_head_for_frames", "_write_entry", "_mark_plot", "_rename"])
def test_a_crash_in_the_final_write_loses_nothing(step, monkeypatch):
    def crash(*arguments):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(nexus_writer, step, crash)
        record(everything)
    [journal] = Path().glob("*.journal")
    assert not journal.with_suffix("").exists()
    assert_whole(labrc.open(journal))
    assert_whole(labrc.finish(journal))
    assert [path.suffix for path in Path().iterdir()] == [".h5"]


def test_a_run_that_would_not_fit_is_refused(monkeypatch):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=3_000_000))
    with pytest.raises(labrc.InputError, match=r"needs \d+ MB.*3 MB free"):
        labrc.run("loop", rig="emulated", set={"every_frame": True})
    assert not list(Path().iterdir())


def test_export_keeps_every_digit_and_runs_no_formula():
    def write(recorder, clock):
        recorder.extend("s", x=[0.1 + 0.2, -1e-300], word=["=1+1", 'a,"b"'])

    run = record(write)
    [path] = labrc.export(run)
    with path.open(newline="") as file:
        assert list(csv.reader(file)) == [
            ["time_s", "x", "word"],
            ["0.0", "0.30000000000000004", "'=1+1"],
            ["0.0", "-1e-300", 'a,"b"'],
        ]
    with pytest.raises(labrc.InputError, match="never overwritten"):
        labrc.export(run)


def test_the_report_stands_alone_and_users_text_stays_text():
    run = record(everything, notes="<script>alert(1)</script> $x^$")
    page = labrc.write_report(run).read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert page.count('src="') == page.count('src="data:image/png;base64,') == 1
    assert "Results (simulated)" in page
    assert "numpy" in page


def test_a_simulation_goes_on_from_an_earlier_state():
    first = labrc.run("pulse-train", set={"levels_v": [-8], "period_s": 1200}, figure=False)
    Path("aged.toml").write_text(f"name = 'aged'\nstart_from = '{first.file}'")
    fresh, aged = (
        labrc.run("loop", sample=sample, figure=False).results["coercivity_mt"]
        for sample in (None, "aged.toml")
    )
    assert aged < fresh - 1
