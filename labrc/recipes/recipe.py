"""A recipe is a protocol with values for its parameters."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import tomli_w

from labrc import plugins
from labrc.errors import InputError, one_line
from labrc.recipes.parameters import Parameters, validate
from labrc.recipes.protocol import Procedure, parameter_model, read_signature
from labrc.recipes.toml_files import read_toml, with_settings


class _RecipeFile(Parameters):
    protocol: str
    parameters: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)


@dataclass(frozen=True)
class Recipe:
    name: str
    protocol: str
    """An installed recipe's name, or `FILE.py:function`."""
    procedure: Procedure
    parameters: Parameters

    @property
    def values(self) -> dict[str, Any]:
        return self.parameters.model_dump(mode="json")

    def to_toml(self) -> str:
        values = self.parameters.model_dump(mode="json", exclude_none=True)
        return tomli_w.dumps({"protocol": self.protocol, "parameters": values})


@dataclass(frozen=True)
class Draft:
    """A recipe whose values have not been checked yet, and may be incomplete."""

    name: str
    protocol: str
    procedure: Procedure
    values: Mapping[str, Any]
    folder: Path = Path()


RecipeSource = str | Path | Callable[..., Any] | Draft


def load_recipe(source: RecipeSource, settings: Mapping[str, Any] | None = None) -> Recipe:
    draft = load_draft(source)
    values = with_settings(draft.values, settings or {})
    model = draft.procedure.model
    # A path given in `settings` starts from the working folder, not from the recipe's.
    for key in settings or {}:
        field = model.model_fields.get(key)
        if field and "Path" in str(field.annotation) and isinstance(values[key], str | Path):
            values[key] = Path(values[key]).expanduser().absolute()
    parameters = validate(model, values, draft.name, draft.folder)
    return Recipe(draft.name, draft.protocol, draft.procedure, parameters)


def load_draft(source: RecipeSource) -> Draft:
    """Take an installed recipe's name, a TOML file, a Python file, or a protocol function."""
    if isinstance(source, Draft):
        return source
    if callable(source):
        where = f"{inspect.getfile(source)}:{source.__name__}"
        return Draft(source.__name__, where, read_signature(source), {})
    path = Path(source)
    if path.suffix.lower() != ".toml":
        return _find_protocol(str(source), Path())
    file = validate(_RecipeFile, read_toml(path), f"{path} (values go under [parameters])")
    found = _find_protocol(file.protocol, path.parent)
    return Draft(path.stem, found.protocol, found.procedure, file.parameters, path.parent)


def _find_protocol(name: str, folder: Path) -> Draft:
    stem, python, function = name.rpartition(".py")
    if not python or function[:1] not in ("", ":"):
        name = plugins.find("recipes", name).name
        return Draft(name, name, read_signature(plugins.load("recipes", name)), {})
    path = (folder / f"{stem}.py").resolve()
    module = import_file(path)
    found = {
        key: value
        for key, value in vars(module).items()
        if inspect.isfunction(value)
        and value.__module__ == module.__name__
        and (key == function[1:] if function else not key.startswith("_"))
        and parameter_model(value)
    }
    if not found:
        raise InputError(f"{name}: no function here takes a labrc.Parameters class first")
    if len(found) > 1:
        raise InputError(f"{name}: choose one of {', '.join(f'{name}:{key}' for key in found)}")
    [(key, value)] = found.items()
    return Draft(path.stem, f"{path}:{key}", read_signature(value), {})


def import_file(path: Path, source: bytes | None = None) -> ModuleType:
    """Run a user's file as a module. With `source`, the file itself is not read."""
    if source is None:
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        source = path.read_bytes()
    module = ModuleType(f"labrc_user_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # As for any script, its neighbours can be imported.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        # Compiled afresh: cached bytecode can miss an edit made within the same second.
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{path.name} cannot be loaded: {one_line(error)}") from error
    return module
