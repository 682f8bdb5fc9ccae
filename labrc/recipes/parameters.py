"""The frozen model behind every table that a user writes: recipes, rigs and samples."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from labrc.errors import InputError
from labrc.recipes.units import magnitude, unit_of


class Parameters(BaseModel):
    """Validated values. A field named with a unit, such as `width_s`, also takes "36 min".

    The string under a field is its help text.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _convert_units(cls, value: object, info: ValidationInfo) -> object:
        name = info.field_name or ""
        if isinstance(value, bool) and cls.model_fields[name].annotation in (int, float):
            raise ValueError("expected a number")
        unit = unit_of(name)
        return _in_unit(value, unit) if unit else value


def _in_unit(value: object, unit: str) -> object:
    if isinstance(value, list | tuple):
        return [_in_unit(item, unit) for item in value]
    if isinstance(value, bool):
        raise ValueError(f"expected a number in {unit}")
    return magnitude(value, unit) if isinstance(value, str) else value


@dataclass(frozen=True)
class Drives:
    """Marks a parameter that is sent to a role as it is, so that a refusal can name it.

    `amplitude_v: Annotated[float, Drives("gate")]`; lists work too. The guard checks every value
    whether or not it is marked.
    """

    role: str


def _beside_its_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).resolve()


UserPath = Annotated[Path, AfterValidator(_beside_its_file)]
"""A path. If it is relative, it starts from the folder of the file that names it."""

P = TypeVar("P", bound=BaseModel)


def validate(model: type[P], values: Mapping[str, Any], where: str, folder: Path = Path()) -> P:
    """Build `model`, or raise an InputError that names each bad key."""
    try:
        return model.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        found = "; ".join(list(problems(model, error).values())[:8])
        raise InputError(f"{where}: {found}") from None


def problems(model: type[BaseModel], error: ValidationError) -> dict[str, str]:
    """One sentence for each bad dotted key. A fault of the whole table has the key ""."""
    found: dict[str, str] = {}
    for item in error.errors():
        key = ".".join(str(part) for part in item["loc"])
        reason = item["msg"].removeprefix("Value error, ")
        if item["type"] == "extra_forbidden":
            sentence = f"unknown key '{key}'{suggestion(key, dotted_keys(model))}"
        elif item["type"] == "missing":
            sentence = f"{key} is missing"
        elif not key or isinstance(item["input"], Mapping):
            sentence = f"{key}: {reason}" if key else reason
        else:
            sentence = f"{key} = {item['input']!r:.60}: {reason[:1].lower()}{reason[1:]}"
        found.setdefault(key, sentence)
    return found


def dotted_keys(model: type[BaseModel]) -> list[str]:
    """Every key that `--set` accepts for this model."""
    keys: list[str] = []
    for name, field in model.model_fields.items():
        inner = field.annotation
        if isinstance(inner, type) and issubclass(inner, BaseModel):
            keys += [f"{name}.{key}" for key in dotted_keys(inner)]
        else:
            keys.append(name)
    return keys


def suggestion(word: str, known: list[str]) -> str:
    """The end of a sentence about an unknown word: the nearest known one, or all of them."""
    near = get_close_matches(word.lower(), known, n=1) or [
        key for key in known if key.endswith(f".{word}")
    ]
    return f" (did you mean '{near[0]}'?)" if near else f" (known: {', '.join(known) or 'none'})"
