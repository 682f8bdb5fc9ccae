"""Units: a name's suffix gives its unit, and typed quantities are converted at the boundary."""

import math
import re
from contextlib import suppress
from functools import cache
from typing import Any

# Longer suffixes come first, so that `_v_per_s` is not taken for `_s`.
_SUFFIXES = {
    "_mt_per_s": "mT/s",
    "_mt_per_a": "mT/A",
    "_mt_per_v": "mT/V",
    "_um_per_s": "um/s",
    "_v_per_s": "V/s",
    "_a_per_s": "A/s",
    "_a_per_v": "A/V",
    "_per_s": "1/s",
    "_ohm": "ohm",
    "_mt": "mT",
    "_hz": "Hz",
    "_ev": "eV",
    "_um": "um",
    "_px": "pixel",
    "_s": "s",
    "_v": "V",
    "_a": "A",
    "_k": "K",
}
# A field in air is quoted as B or as H, in SI or in Gaussian units; pint keeps the three apart.
_MT_PER = {"mT": 1.0, "gauss": 0.1, "kA/m": 0.4 * math.pi}
_QUANTITY = re.compile(
    r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\W\d][\w/ ]{0,30}|°C)?\s*"
)


def unit_of(name: str) -> str:
    """The unit that a parameter's or column's name states, or "" if it states none."""
    return _SUFFIXES.get(_suffix(name), "")


def magnitude(text: str, unit: str) -> float:
    """Convert text such as "36 min" or "50 Oe" to a number in `unit`. Raises ValueError."""
    # Only a number and a unit: pint would also evaluate arithmetic, and read "1,5 V" as 15 V.
    match = _QUANTITY.fullmatch(text)
    if match is None:
        raise ValueError(f'expected a number with a decimal point and a unit, such as "1.5 {unit}"')
    number, typed = float(match[1]), (match[2] or unit).strip()
    if typed == unit:
        return number
    import pint

    for target, factor in _MT_PER.items() if unit.startswith("mT") else [("mT", 1.0)]:
        with suppress(pint.PintError, ValueError, TypeError, AssertionError):
            converted = _registry().Quantity(number, typed).m_as(unit.replace("mT", target))
            # Twelve digits, so that "200 Oe" is exactly a limit of 20 mT and not just past it.
            return float(f"{converted * factor:.12g}")
    raise ValueError(f'"{typed}" is not a unit that converts to {unit}')


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def label_of(name: str) -> str:
    """`coercivity_mt` as "coercivity (mT)"."""
    suffix = _suffix(name)
    words = name.removesuffix(suffix).replace("_", " ")
    return f"{words} ({_SUFFIXES[suffix]})" if suffix else words


def _suffix(name: str) -> str:
    return next((suffix for suffix in _SUFFIXES if name.endswith(suffix)), "")
