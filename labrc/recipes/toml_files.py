"""Reading the TOML that users write, in files and after `--set`."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from labrc.errors import InputError

MAX_BYTES = 2_000_000
# The parser's cost grows with the square of a dotted key's length.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*[\w"'-]+[ \t]*){32}""")


def read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 10**6} MB")
    try:
        return _parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def _parse(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):
        raise ValueError("a key is nested too deeply")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("a value is nested too deeply") from None


def parse_settings(items: Iterable[str]) -> dict[str, Any]:
    """Read `key=value` items. A value is TOML, and anything else is text."""
    settings: dict[str, Any] = {}
    for item in items:
        key, equals, text = item.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {item:.60}: expected key=value")
        settings[key.strip()] = parse_value(text)
    return settings


def parse_value(text: str) -> Any:
    try:
        return _parse(f"value = {text}")["value"]
    except ValueError:
        return text.strip()


def with_settings(table: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `table` with each dotted key set."""
    result = dict(table)
    for key, value in settings.items():
        *parents, last = key.split(".", 8)
        inner = result
        for parent in parents:
            found = inner.get(parent)
            inner[parent] = dict(found) if isinstance(found, Mapping) else {}
            inner = inner[parent]
        inner[last] = value
    return result
