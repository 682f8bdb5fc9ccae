import json

import pytest

from analysis import layouts
from analysis.layouts import COERCIVITY_MT, LAYOUTS, MT, NOISE, SHIFT_MT, SIGNAL, rows
from labrc.analysis.loop import analyse_loop
from labrc.analysis.loop_files import read_loop
from labrc.errors import InputError


def assert_is_the_loop(data):
    result = analyse_loop(data.field, data.signal)
    assert data.unit == "mT"
    assert (result.coercivity, result.shift) == pytest.approx((COERCIVITY_MT, SHIFT_MT), abs=0.1)


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_needs_no_option(write, name):
    assert_is_the_loop(read_loop(write(LAYOUTS[name].replace("\n", "\r\n"))))


def test_unnamed_columns_are_listed_and_can_be_chosen(write):
    path = write(layouts.LABVIEW)
    with pytest.raises(InputError, match=r"'Untitled 1' \(3\).*--field-column"):
        read_loop(path)
    assert_is_the_loop(read_loop(path, "Untitled 1", "4", "Oe"))


def test_two_detectors_are_not_guessed_between(write):
    path = write("B (mT),Kerr polar,Kerr longitudinal\n" + rows("{},{},{}", MT, NOISE, SIGNAL))
    with pytest.raises(
        InputError, match=r"'Kerr polar' \(2\), 'Kerr longitudinal' \(3\) with --si"
    ):
        read_loop(path)
    assert_is_the_loop(read_loop(path, signal_column="kerr longitudinal"))


def test_a_unit_is_never_guessed(write):
    path = write(layouts.MICROMAG_2900)
    assert read_loop(path).unit is None
    assert_is_the_loop(read_loop(path, field_unit="Oe"))
    coil = read_loop(write(layouts.COIL_CURRENT))
    assert (coil.unit, coil.field.max()) == ("A", 2.5)


@pytest.mark.parametrize(
    ("unit", "mt"),
    [("T", 1000), ("µT", 1e-3), ("Oe", 0.1), ("kOe", 100), ("G", 0.1), ("kA/m", 1.256637)],
)
def test_units_convert_to_millitesla(write, unit, mt):
    assert read_loop(write(f"H ({unit}),M\n1,2\n0.5,3\n")).field[0] == pytest.approx(mt)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("H,M\n1,2\n3,4\n", {"field_unit": "V/m"}, "Unknown field unit 'V/m'"),
        ("H,M\n1,2\n3,4\n", {"field_column": "1", "signal_column": "H"}, "both the field and"),
        ("H\n1\n2\n3\n", {}, "needs two columns"),
        ("H,M\n1 mT,2\n3 mT,4\n", {}, "'H' holds text, such as '1 mT'"),
        ("H,Time (s),M\n1,2,\n3,4,\n", {}, "which column is the signal"),
        ("H (A/m),B (T)\n1,1\n2,1.1\n-1,-1\n", {}, "which column is the field"),
        ("Time (s),Moment\n1,2\n3,4\n", {}, "which column is the field"),
    ],
)
def test_refusals_name_the_cause(write, text, options, message):
    with pytest.raises(InputError, match=message):
        read_loop(write(text), **options)


def test_a_run_file_is_sent_to_the_commands_that_read_it(write):
    with pytest.raises(InputError, match="labrc export"):
        read_loop(write(b"\x89HDF\0", "run.h5"))


def test_the_real_files_give_their_values_and_flags(shared, command):
    folder = shared / "data" / "loops"
    entries = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
    assert entries
    for entry in entries:
        options = [word for need in entry["needs"] for word in need]
        status, (found,), _ = command("loop", folder / entry["file"], *options, "--json")
        assert (status, found["unit"]) == (0, entry["unit"]), entry["file"]
        assert bool(found["flags"]) == (entry["expect"] == "flag"), entry["file"]
        for key in ("coercivity", "shift"):
            assert found[key] == pytest.approx(entry[key], abs=entry["tolerance"]), entry["file"]


def test_a_folder_is_read_in_natural_order_past_a_bad_file(write, command, tmp_path):
    for name in ("loop10.txt", "loop2.txt"):
        write(LAYOUTS["kerrlab"], name)
    write("no numbers here", "loop5.txt")
    for source in (tmp_path, tmp_path / "loop*.txt"):
        status, found, messages = command("loop", source, "--json")
        assert [row["file"] for row in found] == [str(tmp_path / f"loop{n}.txt") for n in (2, 10)]
        assert status == 2
        assert "loop5.txt: it holds no rows of numbers" in messages


def test_the_table_explains_its_flags_and_columns(write, command):
    noise = write("H (mT),M\n" + rows("{},{}", MT, NOISE), "noise.csv")
    status, text, _ = command("loop", write(LAYOUTS["ppms"]), noise)
    assert status == 0
    assert "11.99 ± 0.50 mT" in text
    assert "no-switching: no switch stands clear of the noise." in text
    assert "Read 'Moment (emu)' against 'Magnetic Field (Oe)'." in text


@pytest.mark.parametrize("count", [1, 17])
def test_a_plot_is_saved_and_never_overwritten(write, command, tmp_path, count):
    files = [write(LAYOUTS["kerrlab"], f"$^{number}$_$.txt") for number in range(count)]
    plot = tmp_path / "loops.png"
    assert command("loop", *files, "--plot", plot)[0] == 0
    drawn = plot.read_bytes()
    assert drawn.startswith(b"\x89PNG")
    status, text, messages = command("loop", *files, "--plot", plot)
    assert (status, text, plot.read_bytes()) == (2, "", drawn)
    assert "never overwritten" in messages
