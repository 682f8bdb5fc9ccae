"""Results, durations and sizes as short text, for the terminal, the GUI and the HTML page."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

_MOST_ITEMS = 14
_COMPANIONS = ("control", "floor")


def origin_of(meta: Mapping[str, Any]) -> str:
    """Where a run's numbers come from: "measured", "simulated" or "emulated"."""
    kind: str = meta["rig"]["kind"]
    if kind != "hardware":
        return kind
    # A rig file may name emulators, which are driven like hardware and say what they are.
    identities = [found.get("identity") for found in meta.get("instruments", {}).values()]
    return "emulated" if "emulated" in str(identities) else "measured"


def duration_text(seconds: float) -> str:
    if not math.isfinite(seconds):
        return "?"
    if seconds < 59.5:
        return f"{seconds:.3g} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, rest_s = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest_s} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min"


def size_text(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:.3g} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.3g} MB"


def value_text(value: Any) -> str:
    if value is None:
        return "undefined"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) >= 1 else f"{value:.3g}"
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {value_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        if any(isinstance(item, list | Mapping) for item in value):
            return f"({len(value)} rows; see --json)"
        more = f", ... ({len(value)} in all)" if len(value) > _MOST_ITEMS else ""
        return (", ".join(map(value_text, value[:_MOST_ITEMS])) + more) or "none"
    return str(value)


def result_rows(results: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """Each result's name and value, with its `control_` and `floor_` companions beside it."""
    for key, value in results.items():
        kind, _, rest = key.partition("_")
        if kind in _COMPANIONS and rest in results and not isinstance(value, Mapping):
            continue
        if isinstance(value, Mapping) and any(
            isinstance(v, list | Mapping) for v in value.values()
        ):
            yield from result_rows(value, f"{prefix}{key}.")
            continue
        beside = {
            kind: results[f"{kind}_{key}"] for kind in _COMPANIONS if f"{kind}_{key}" in results
        }
        shown = (
            ""
            if isinstance(value, Mapping)
            else "; ".join(f"{k} {value_text(v)}" for k, v in beside.items())
        )
        yield prefix + key, value_text(value), shown
