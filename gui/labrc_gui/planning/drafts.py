"""A recipe as a form: its fields, and what typed text makes of it. Runs in a Worker."""

import json
import re
import types
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import ValidationError

from labrc import plugins
from labrc.errors import InputError
from labrc.plain import plain
from labrc.recipes.parameters import dotted_fields, problems
from labrc.recipes.recipe import Recipe, load_draft
from labrc.recipes.toml_files import parse_value, with_settings
from labrc.report.text import value_text
from labrc_gui.planning.order import Order, Request

if TYPE_CHECKING:
    from labrc.running.job import Job

Kind = Literal["flag", "choice", "path", "text", "list", "region", "value"]

_LONGEST_TEXT = 2000


@dataclass(frozen=True)
class FormField:
    key: str
    kind: Kind
    help: str
    text: str
    """Its value, or "" if that is unset or too long to show."""
    placeholder: str
    choices: tuple[str, ...]
    required: bool


@dataclass(frozen=True)
class Blueprint:
    """A recipe as it was when it was loaded, whatever has become of its file."""

    name: str
    protocol: str
    summary: str
    fields: tuple[FormField, ...]
    values: Mapping[str, Any]
    folder: Path
    default_sample: str


@dataclass(frozen=True)
class Verdict:
    errors: Mapping[str, str] = field(default_factory=dict)
    """By dotted key. The key "" is for the recipe or the rig as a whole."""
    recipe_toml: str | None = None
    """Set if the recipe is sound, even if the rig refuses it."""
    order: Order | None = None


def describe(source: str) -> Blueprint:
    draft = load_draft(source)
    fields = []
    for key, info, default in dotted_fields(draft.procedure.model):
        value = _lookup(draft.values, key, default)
        kind, choices = _kind_of(info.annotation, info.metadata)
        text, placeholder = _text_of(value, kind), _text_of(default, kind)[:80]
        if len(text) > _LONGEST_TEXT:
            text, placeholder = "", f"{len(value)} values, as loaded"
        required = info.is_required()
        placeholder = placeholder or ("required" if required else "default")
        help_text = " ".join((info.description or "").replace("`", "").split())
        fields.append(FormField(key, kind, help_text, text, placeholder, choices, required))
    entry = plugins.installed("recipes").get(draft.protocol)
    summary = plugins.summary(entry) if entry else draft.procedure.function.__doc__ or ""
    return Blueprint(
        draft.name,
        draft.protocol,
        summary.strip().partition("\n")[0],
        tuple(fields),
        draft.values,
        draft.folder.resolve(),
        draft.procedure.default_sample,
    )


def check(
    blueprint: Blueprint, edits: Mapping[str, str], rig: str, sample: str | None, seed: str
) -> Verdict:
    """`edits` are the texts that the user has changed. An empty one stands for the default."""
    procedure = load_draft(blueprint.protocol).procedure
    values, errors = _edited(blueprint, edits)
    try:
        parameters = procedure.model.model_validate(values, context={"folder": blueprint.folder})
    except ValidationError as error:
        errors = problems(procedure.model, error) | errors
    if errors:
        return Verdict(errors)
    recipe = Recipe(blueprint.name, blueprint.protocol, procedure, parameters)
    if not re.fullmatch(r"[0-9]{0,19}", seed.strip()):
        return Verdict({"": f"the seed must be a whole number, not {seed:.30}"}, recipe.to_toml())
    request = Request(recipe.name, recipe.to_toml(), rig, sample, int(seed.strip() or 0))
    try:
        kind = job_of(request).setup.rig.kind
    except InputError as error:
        key = str(error).partition(" = ")[0]
        known = any(key == each.key for each in blueprint.fields)
        return Verdict({key if known else "": str(error)}, request.recipe_toml)
    return Verdict({}, request.recipe_toml, Order(request, kind, ", ".join(_changes(recipe))))


def job_of(request: Request) -> "Job":
    """By way of a recipe file, exactly as the run itself will read it."""
    from labrc.running.job import prepare

    with TemporaryDirectory() as folder:
        path = request.write_recipe(Path(folder))
        return prepare(path, rig=request.rig, sample=request.sample, seed=request.seed)


def _edited(
    blueprint: Blueprint, edits: Mapping[str, str]
) -> tuple[dict[str, Any], dict[str, str]]:
    kinds = {each.key: each.kind for each in blueprint.fields}
    values, errors = dict(blueprint.values), {}
    for key, text in edits.items():
        try:
            value = _value_of(text.strip(), kinds[key]) if text.strip() else None
        except ValueError as error:
            errors[key] = str(error)
            continue
        values = with_settings(values, {key: value})
        if value is None:
            parent, _, last = key.rpartition(".")
            del (_lookup(values, parent, {}) if parent else values)[last]
    return values, errors


def _value_of(text: str, kind: Kind) -> Any:
    if kind in ("text", "path"):
        return text
    if kind in ("list", "region") and not text.startswith("["):
        if kind == "list" and re.search(r"\d,\d", text):
            raise ValueError("write decimals with a point, and put a space after each comma")
        return [parse_value(item) for item in re.split(r"[,;\t\n]", text) if item.strip()]
    return parse_value(text)


def _text_of(value: Any, kind: Kind) -> str:
    value = plain(value.value if isinstance(value, Enum) else value)
    if value is None or isinstance(value, str):
        return value or ""
    flat = isinstance(value, list) and not any(isinstance(v, list | dict) for v in value)
    if flat and kind in ("list", "region"):
        return ", ".join(_text_of(item, "value") for item in value)
    return repr(value).removesuffix(".0") if isinstance(value, float) else _toml(value)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{_toml(k)} = {_toml(v)}" for k, v in value.items() if v is not None)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _kind_of(annotation: Any, marks: list[Any]) -> tuple[Kind, tuple[str, ...]]:
    origin, inner = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        inner_marks = [m for mark in inner[1:] for m in getattr(mark, "metadata", [mark])]
        return _kind_of(inner[0], marks + inner_marks)
    if origin in (typing.Union, types.UnionType):
        kinds = [_kind_of(option, marks) for option in inner if option is not type(None)]
        kind, choices = kinds[0] if len(kinds) == 1 else ("value", ())
        if kind in ("flag", "choice"):
            return "choice", ("", *(choices or ("true", "false")))
        return kind, choices
    if origin is Literal or (isinstance(annotation, type) and issubclass(annotation, Enum)):
        return "choice", tuple(_text_of(option, "value") for option in inner or annotation)
    if (origin or annotation) in (list, tuple):
        four = any(getattr(mark, "max_length", None) == 4 for mark in marks)
        item = inner[0] if inner else None
        return ("region" if four and int in (item, *typing.get_args(item)) else "list"), ()
    simple: dict[Any, Kind] = {bool: "flag", str: "text", Path: "path"}
    return simple.get(origin or annotation, "value"), ()


def _lookup(values: Any, key: str, default: Any) -> Any:
    for part in key.split("."):
        if not isinstance(values, Mapping) or part not in values:
            return default
        values = values[part]
    return values


def _changes(recipe: Recipe) -> Iterator[str]:
    values = recipe.values
    for key, _, default in dotted_fields(recipe.procedure.model):
        if (value := _lookup(values, key, None)) != plain(default):
            yield f"{key} = {value_text(value)}"
