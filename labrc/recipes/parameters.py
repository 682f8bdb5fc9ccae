"""The frozen model behind every table that a user writes: recipes, rigs and samples."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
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
from pydantic.fields import FieldInfo

from labrc.errors import InputError, suggestion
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
            known = [name for name, _, _ in dotted_fields(model)]
            sentence = f"unknown key '{key:.60}'{suggestion(key[:60], known)}"
        elif item["type"] == "missing":
            sentence = f"{key} is missing"
        elif not key or isinstance(item["input"], Mapping):
            sentence = f"{key}: {reason}" if key else reason
        else:
            sentence = f"{key} = {item['input']!r:.60}: {reason[:1].lower()}{reason[1:]}"
        found.setdefault(key, sentence)
    return found


def dotted_fields(
    model: type[BaseModel], defaults: BaseModel | None = None
) -> Iterator[tuple[str, FieldInfo, Any]]:
    """Every key that `--set` accepts for this model, with its field and its default."""
    for name, field in model.model_fields.items():
        own = None if field.is_required() else field.get_default(call_default_factory=True)
        default, inner = getattr(defaults, name, own), field.annotation
        if isinstance(inner, type) and issubclass(inner, BaseModel):
            for key, inner_field, value in dotted_fields(inner, default):
                yield f"{name}.{key}", inner_field, value
        else:
            yield name, field, default
