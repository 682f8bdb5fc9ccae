"""Runs, forecasts and results as the terminal shows them."""

import shutil
import textwrap
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from labrc.plain import plain
from labrc.recipes.units import label_of
from labrc.report.text import duration_text, origin_of, result_rows, size_text, value_text

if TYPE_CHECKING:
    from labrc.running.dry_run import Forecast
    from labrc.store.run import Run


def aligned(rows: Iterable[tuple[str, str]]) -> str:
    """Names and values in two columns."""
    listed = list(rows)
    width = max((len(name) for name, _ in listed), default=0) + 4
    columns = max(shutil.get_terminal_size((100, 24)).columns, width + 30)
    return "\n".join(
        textwrap.fill(
            text,
            columns,
            initial_indent=f"  {name}".ljust(width),
            subsequent_indent=" " * width,
            break_long_words=False,
            break_on_hyphens=False,
        )
        or f"  {name}"
        for name, text in listed
    )


def print_results(results: Mapping[str, Any]) -> None:
    rows = result_rows(plain(results))
    print(
        aligned(
            (name, f"{value}   ({beside})" if beside else value) for name, value, beside in rows
        )
    )


def print_run(run: "Run") -> None:
    meta = run.meta
    rig, status = meta["rig"], meta["status"]
    print(f"{meta['recipe']['name']} on {rig['name']} ({rig['kind']}): {status}")
    rows = [
        ("file", str(run.file) + ("" if run.finished else " (still in its journal)")),
        ("sample", meta["sample"]["name"]),
        ("duration", duration_text(meta["duration_s"])),
        ("rows", value_text(run.rows) or "none"),
    ]
    if "error" in meta:
        rows.append(("reason", meta["error"]))
    if rig["kind"] != "simulated":
        rows += [(role, state) for role, state in meta.get("outputs", {}).items()]
    if rig["kind"] == "hardware" and "max_s" in (late := meta.get("lateness", {})):
        rows.append(
            (
                "lateness",
                f"median {late['median_s'] * 1e3:.2g} ms, worst {late['max_s'] * 1e3:.3g} ms",
            )
        )
    if status not in ("running", "complete") and meta.keys() & {"schedule", "sweep"}:
        rows.append(("to go on", f"labrc resume {run.file}"))
    if status != "running" and not run.finished:
        rows.append(("to write HDF5", f"labrc finish {run.file}"))
    print(aligned(rows))
    if run.results:
        print("Results" if origin_of(meta) == "measured" else "Results (simulated)")
        print_results(run.results)


def forecast_text(forecast: "Forecast") -> str:
    rows = [
        ("duration", duration_text(forecast.duration_s)),
        ("file size", size_text(forecast.bytes)),
    ]
    if forecast.longest_s is not None:
        rows.append(("at most", duration_text(forecast.longest_s)))
    rows += [(f"peak {label_of(key)}", value_text(peak)) for key, peak in forecast.peaks.items()]
    parts = {name: s for name, s in forecast.budget.items() if s and name != "interval"}
    if parts:
        listed = ", ".join(f"{name} {s * 1e3:.3g}" for name, s in parts.items())
        used = f"{sum(parts.values()) * 1e3:.4g} of {forecast.budget['interval'] * 1e3:.4g} ms"
        rows.append(("tightest step", f"{used} ({listed})"))
    title = (
        "Dry run" if forecast.longest_s is None else "Dry run (an estimate: the protocol adapts)"
    )
    return f"{title}: within every limit\n{aligned(rows)}"
