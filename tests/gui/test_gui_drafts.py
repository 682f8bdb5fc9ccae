"""What typed text makes of a recipe."""

import tomllib

import pytest

from labrc import plugins
from labrc.recipes.recipe import load_recipe
from labrc_gui.planning.drafts import check, describe


def verdict(source, seed="", **edits):
    dotted = {key.replace("__", "."): text for key, text in edits.items()}
    return check(describe(str(source)), dotted, "sim", None, seed)


def values(source, **edits):
    found = verdict(source, **edits)
    assert not found.errors
    return tomllib.loads(found.recipe_toml)["parameters"]


@pytest.mark.parametrize("name", sorted(plugins.installed("recipes")))
def test_retyping_what_a_form_shows_changes_nothing(name):
    blueprint = describe(name)
    assert all(field.help for field in blueprint.fields)
    retyped = {field.key: field.text for field in blueprint.fields}
    untouched, typed = (check(blueprint, edits, "sim", None, "") for edits in ({}, retyped))
    assert (typed.errors, typed.recipe_toml) == (untouched.errors, untouched.recipe_toml)


def test_units_and_lists_are_understood():
    typed = values(
        "pulse-train", period_s="36 min", levels_v="1, 500 mV; -2", loop__field_mt="200 Oe"
    )
    assert (typed["period_s"], typed["levels_v"]) == (2160, [1, 0.5, -2])
    assert typed["loop"]["field_mt"] == 20
    assert values("loop", loop__region="1,2,30,40")["loop"]["region"] == [1, 2, 30, 40]


@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        ("amplitude_v", "1,5", "decimal point"),
        ("levels_v", "1,5; 2,5", "decimals with a point"),
        ("amplitude_v", "3 s", "not a unit"),
        ("amplitude_v", "nan", "finite"),
        ("amplitude_v", "25", "past the limit"),
        ("pulses", "0", "greater than or equal to 1"),
    ],
)
def test_a_bad_value_is_refused_under_its_own_key(key, text, words):
    found = verdict("pulse-train", **{key: text})
    assert found.order is None
    assert words in found.errors[key]


@pytest.mark.parametrize("seed", ["-1", "1.5", "9" * 19, "x"])
def test_a_bad_seed_is_refused(seed):
    assert "seed" in verdict("loop", seed=seed).errors[""]


def test_a_loaded_file_keeps_what_is_not_edited_and_an_empty_box_is_the_default(tmp_path):
    levels_v = [n / 1000 for n in range(3000)]
    path = tmp_path / "long.toml"
    path.write_text(
        f'protocol = "pulse-train"\n[parameters]\nlevels_v = {levels_v}\n'
        "loop.steps = 50\nstairs = 3"
    )
    typed = values(path, loop__steps="", period_s="9")
    assert (typed["levels_v"], typed["stairs"], typed["period_s"]) == (levels_v, 3, 9)
    assert typed["loop"]["steps"] == load_recipe("pulse-train").parameters.loop.steps
