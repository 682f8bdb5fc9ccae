"""`labrc list`: what is installed, and what a recipe's parameters are."""

from typing import TYPE_CHECKING, Annotated

import typer

from labrc.cli.output import JsonFlag, print_json
from labrc.cli.summary import aligned

if TYPE_CHECKING:
    from labrc.plugins import Kind

_KINDS: "tuple[Kind, ...]" = ("recipes", "samples", "rigs", "drivers")
_WITH_SETTINGS: "tuple[Kind, ...]" = ("samples", "drivers")


def list_(
    name: Annotated[
        str | None, typer.Argument(help="Show the parameters of this recipe, sample or driver.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """List recipes, samples, rigs and drivers, or the parameters of one."""
    from labrc import plugins

    if name:
        _list_parameters(name, json)
        return
    for kind in _KINDS:
        rows = [
            (key, plugins.summary(entry)) for key, entry in sorted(plugins.installed(kind).items())
        ]
        if json:
            for key, summary in rows:
                print_json({"kind": kind[:-1], "name": key, "summary": summary})
        else:
            print(f"{kind.capitalize()}\n{aligned(rows)}")


def _list_parameters(name: str, json: bool) -> None:
    from labrc import plugins
    from labrc.plain import to_json
    from labrc.recipes.parameters import dotted_fields
    from labrc.recipes.recipe import load_draft
    from labrc.recipes.units import unit_of

    kinds = [kind for kind in _WITH_SETTINGS if name in plugins.installed(kind)]
    model = plugins.load(kinds[0], name) if kinds else load_draft(name).procedure.model
    rows = []
    for key, field, default in dotted_fields(model):
        help_text = " ".join((field.description or "").split())
        if json:
            print_json({"key": key, "default": default, "unit": unit_of(key), "help": help_text})
        shown = "(required)" if field.is_required() else to_json(default).replace("null", "(unset)")
        rows.append((f"{key} = {shown if len(shown) < 24 else shown[:20] + ' ...'}", help_text))
    if not json:
        print(aligned(rows))
