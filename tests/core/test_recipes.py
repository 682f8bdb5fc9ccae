import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import labrc
from core.helpers import EXAMPLES
from labrc.recipes import units
from labrc.recipes.recipe import load_recipe
from labrc.recipes.toml_files import parse_settings
from labrc.recipes.units import label_of, magnitude


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("36 min", "s", 2160),
        ("1.5h", "s", 5400),
        ("50 Oe", "mT", 5),
        ("200 G", "mT", 20),
        ("0.02 T", "mT", 20),
        ("10 kA/m", "mT", 12.566370614),
        ("100 nA", "A", 1e-7),
        ("2 µA", "A", 2e-6),
        ("-500 mV", "V", -0.5),
        ("20 °C", "K", 293.15),
        ("100 Oe/s", "mT/s", 10),
        ("3", "V", 3),
    ],
)
def test_quantities_are_converted(text, unit, expected):
    assert magnitude(text, unit) == pytest.approx(expected)


@pytest.mark.parametrize("text", ["8 mT", "1,5 V", "2**99**99 V", "V", "nan", "5 V + 3 V", ""])
def test_what_is_not_a_voltage_is_refused(text):
    with pytest.raises(ValueError, match="V"):
        magnitude(text, "V")


@given(st.text(max_size=30) | st.from_regex(r"\A[-0-9.e]{1,6} ?[a-zA-Z/ ]{0,8}\Z"))
def test_any_text_is_a_number_or_a_value_error(text):
    try:
        assert isinstance(magnitude(text, "mT"), float)
    except ValueError as error:
        assert "mT" in str(error)


def test_a_name_gives_its_label():
    assert [label_of(name) for name in ("slew_mt_per_s", "gate_v", "dwp")] == [
        "slew (mT/s)",
        "gate (V)",
        "dwp",
    ]


def test_settings_are_toml_and_a_bare_word_is_text():
    items = ["a=1", "b.c=[1, 2.5]", "d=sine", "e=36 min", "f=true", "g=x=y", r"h=C:\data"]
    assert list(parse_settings(items).values()) == [
        *(1, [1, 2.5], "sine", "36 min", True, "x=y", r"C:\data")
    ]


def test_a_saved_recipe_loads_the_same():
    recipe = load_recipe("mi-waveforms", {"period_s": "30 min", "loop.field_mt": "200 Oe"})
    Path("mine.toml").write_text(recipe.to_toml())
    again = load_recipe("mine.toml")
    assert again.parameters == recipe.parameters
    assert (again.parameters.period_s, again.parameters.loop.field_mt) == (1800, 20)


def test_a_recipe_saved_by_notepad_loads():
    text = 'protocol = "loop"\r\n\r\n[parameters]\r\nloops = 3\r\n'
    Path("mine.TOML").write_bytes(text.encode("utf-8-sig"))
    assert load_recipe("mine.TOML").parameters.loops == 3


def test_paths_start_from_the_recipe_and_settings_from_the_working_folder(tmp_path):
    Path("lab").mkdir()
    Path("lab/r.toml").write_text('protocol = "pulse-train"\n[parameters]\nfile = "a.csv"')
    assert load_recipe("lab/r.toml").parameters.file == tmp_path / "lab" / "a.csv"
    assert load_recipe("lab/r.toml", {"file": "b.csv"}).parameters.file == tmp_path / "b.csv"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"pulse": 3}, "unknown key 'pulse'.*did you mean 'pulses'"),
        ({"field_mt": 3}, "did you mean 'loop.field_mt'"),
        ({"amplitude_v": "8 mT"}, "amplitude_v.*mT"),
        ({"amplitude_v": float("nan")}, "amplitude_v.*finite"),
        ({"amplitude_v": True}, "amplitude_v.*number"),
        ({"amplitude_v": 20.001}, "amplitude_v = 20.001 V is past the limit of 20 V"),
        ({"loop.field_mt": "1 T"}, "loop.field_mt = 1000 mT is past"),
        ({"pulses": 2.5}, "pulses"),
        ({"sample.peak": 1}, "unknown key 'peak'"),
    ],
)
def test_a_bad_value_is_named_and_leaves_no_file(settings, words):
    with pytest.raises(labrc.InputError, match=words):
        labrc.run("mi-waveforms", set=settings)
    assert not list(Path().rglob("*.h5*"))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = (", "SyntaxError"),
        ("import labrc\n\n1 / 0", r"ZeroDivisionError.*mine.py, line 3"),
        ("def f(p): ...", "no function here takes"),
        ("import labrc\ndef f(p: labrc.Parameters, gates): ...", "'gates'.*did you mean 'gate'"),
        (
            "from labrc import Parameters as P\ndef f(p: P): ...\ndef g(p: P): ...",
            "choose one of mine.py:f, mine.py:g",
        ),
    ],
)
def test_a_faulty_protocol_file_is_explained(source, words):
    Path("mine.py").write_text(source)
    with pytest.raises(labrc.InputError, match=words):
        labrc.run("mine.py")


def test_a_users_protocol_is_checked_forecast_and_saved_with_its_source():
    leakage = EXAMPLES / "leakage.py"
    forecast = labrc.run(leakage, set={"hold_s": "1 min"}, dry_run=True)
    assert forecast.duration_s == pytest.approx(13 * 60, abs=1)
    assert forecast.peaks == {"gate_v": 6}
    with pytest.raises(labrc.InputError, match=r"22\.5 V is past the limit"):
        labrc.run(leakage, set={"peak_v": 30})
    run = labrc.run(leakage)
    assert run.results["peak_current_a"] == pytest.approx(6 / 2e9)
    assert run.meta["recipe"]["source"] == leakage.read_text()
    assert run.file.with_suffix(".png").exists()


def test_an_adaptive_protocol_is_an_estimate_and_stops_at_its_longest():
    reach = EXAMPLES / "reach_coercivity.py"
    assert labrc.run(reach, dry_run=True).summary()["estimate"] is True
    assert labrc.run(reach, figure=False).results["coercivity_mt"] >= 9
    with pytest.raises(labrc.RunError, match="longest duration") as failure:
        labrc.run(reach, set={"target_mt": 30, "longest_s": 600}, figure=False)
    assert failure.value.run.duration_s == pytest.approx(600, abs=1)
    assert failure.value.run.meta["outputs"]["gate"] == "off"


def test_installed_names_take_any_letter_case():
    meta = labrc.run("LOOP", rig="Sim", sample="Magneto-Ionic", figure=False).meta
    assert (meta["recipe"]["protocol"], meta["sample"]["name"]) == ("loop", "magneto-ionic")


@pytest.mark.parametrize(
    ("name", "unit"),
    [("slope_mt_per_k", "mT/K"), ("r_per_v", "1/V"), ("current_nA", "nA"), ("per_digit", "")],
)
def test_a_name_gives_its_unit(name, unit):
    assert units.unit_of(name) == unit


def test_a_dry_run_cannot_change_what_is_played_or_where_it_is_saved(tmp_path):
    class Levels(labrc.Parameters):
        levels_v: list[float] = [1, 2]  # noqa: RUF012

    def meddling(p: Levels, recorder):
        p.levels_v.reverse()
        recorder.extend("rows", gate_v=p.levels_v)

    def wandering(p: Levels):
        os.chdir("runs")

    run = labrc.run(meddling, rig="emulated", figure=False)
    assert (list(run["rows"]["gate_v"]), run.parameters["levels_v"]) == ([2, 1], [1, 2])
    assert labrc.run(wandering, out="here.h5", figure=False).file == tmp_path / "here.h5"
