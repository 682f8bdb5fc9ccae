"""Discovery by entry points. labrc's own recipes, samples, rigs and drivers come this way too."""

import ast
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from labrc.errors import InputError, suggestion

Kind = Literal["recipes", "samples", "rigs", "drivers", "tools"]


@cache
def installed(kind: Kind) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=f"labrc.{kind}")}


def find(kind: Kind, name: str) -> EntryPoint:
    """The entry of that name, in any letter case."""
    entries = installed(kind)
    found = entries.get(name) or {key.lower(): e for key, e in entries.items()}.get(name.lower())
    if found is None:
        raise InputError(f"unknown {kind[:-1]} '{name}'{suggestion(name, sorted(entries))}")
    return found


def load(kind: Kind, name: str) -> Any:
    try:
        return find(kind, name).load()
    except ImportError as error:
        raise InputError(f"the {kind[:-1]} '{name}' cannot be loaded: {error}") from error


def summary(entry: EntryPoint) -> str:
    """The first line of its module's docstring, read without the cost of importing it."""
    package, *inner = entry.module.split(".")
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        return ""
    source = Path(spec.origin)
    if inner:
        stem = source.parent.joinpath(*inner)
        source = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if not source.is_file():
        return ""
    return (ast.get_docstring(ast.parse(source.read_bytes())) or "").partition("\n")[0]
