"""Units: a name's suffix gives its unit, and typed quantities are converted at the boundary."""

import math
import re
from contextlib import suppress
from functools import cache
from typing import Any

_SYMBOLS = "s ms us V mV uV A mA uA nA mT ohm Hz kHz eV K um nm"
_UNITS = {symbol.lower(): symbol for symbol in _SYMBOLS.split()} | {"px": "pixel"}
_ENDING = re.compile(
    "(?:_({0}))?(?:_per_({0}))?$".format("|".join(_UNITS)), re.IGNORECASE | re.ASCII
)
# A field in air is quoted as B or as H, in SI or in Gaussian units; pint keeps the three apart.
_MT_PER = {"mT": 1.0, "gauss": 0.1, "kA/m": 0.4 * math.pi}
_QUANTITY = re.compile(
    r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\W\d][\w/ ]{0,30}|°C)?\s*"
)


def unit_of(name: str) -> str:
    """The unit that a parameter's or column's name states, or "" if it states none."""
    return _split(name)[1]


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
    stem, unit = _split(name)
    return stem.replace("_", " ") + (f" ({unit})" if unit else "")


@cache
def _split(name: str) -> tuple[str, str]:
    """`slew_mt_per_s` as "slew" and "mT/s"."""
    ending = _ENDING.search(name)
    assert ending, "every part of the pattern is optional"
    above, below = (_UNITS[part.lower()] if part else "" for part in ending.groups())
    return name[: ending.start()], f"{above or 1}/{below}" if below else above
