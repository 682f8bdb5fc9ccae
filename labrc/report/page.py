"""One HTML page of a run, which needs no other file and runs no script."""

import base64
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from labrc.errors import InputError
from labrc.plain import to_json
from labrc.recipes.units import label_of
from labrc.report.figure import run_figure
from labrc.report.text import duration_text, origin_of, result_rows, value_text
from labrc.store.run import Run, as_run

_LOG_ENDS = 250
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body {font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff;
      max-width: 62rem; margin: 2rem auto; padding: 0 1rem}
h1 {margin-bottom: .2rem} h2 {margin: 1.8rem 0 .4rem; font-size: 1.15rem}
.badge {padding: .15rem .6rem; border-radius: 1rem; background: #dbeafe; font-weight: 600}
.badge.warn {background: #fde3c8}
table {border-collapse: collapse; width: 100%} img {max-width: 100%}
td {padding: .2rem .8rem .2rem 0; border-top: 1px solid #e3e6ea; vertical-align: top;
    white-space: pre-wrap; overflow-wrap: break-word}
td:first-child {width: 17rem; color: #57606a}
pre {background: #f4f6f8; padding: .8rem; overflow-x: auto}
</style>
"""


def write_report(run: Run | str | Path, out: str | Path | None = None) -> Path:
    """Write a run's results, figure and provenance as one page: by default, beside the run."""
    run = as_run(run)
    path = Path(out) if out else run.file.with_suffix(".html")
    if path.exists():
        raise InputError(f"{path} exists, and is never overwritten: choose another --out")
    page = "\n".join(_parts(run))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8", errors="replace") as file:
        file.write(page)
    return path


def _parts(run: Run) -> Iterator[str]:
    meta, origin = run.meta, origin_of(run.meta)
    title = escape(f"{meta['recipe']['name']}: {meta['sample']['name']}")
    warn = "" if meta["status"] == "complete" else " warn"
    yield f"{_HEAD}<title>{title}</title><h1>{title}</h1>"
    yield f'<p><span class="badge">{escape(origin)}</span>'
    yield f'<span class="badge{warn}">{escape(meta["status"])}</span></p>'
    about = {
        "file": run.file.name,
        "started": meta.get("start_time"),
        "duration": duration_text(meta["duration_s"]),
        **{key: meta.get(key) for key in ("operator", "notes", "seed", "error", "resumed_from")},
    }
    yield _table("", [(key, str(value)) for key, value in about.items() if value not in (None, "")])
    image = io.BytesIO()
    run_figure(run).savefig(image, format="png", dpi=130)
    data = base64.b64encode(image.getvalue()).decode()
    yield f'<p><img alt="The figure of the run" src="data:image/png;base64,{data}"></p>'
    yield _table(f"Results ({origin})", list(result_rows(run.results)))
    streams = [
        (name, f"{count:,}\N{NO-BREAK SPACE}rows", ", ".join(map(label_of, run[name])))
        for name, count in run.rows.items()
    ]
    yield _table("Streams", streams)
    yield _table("Parameters", list(_flat(run.parameters)))
    for key in (
        "sweep",
        "peaks",
        "outputs",
        "lateness",
        "sample",
        "rig",
        "instruments",
        "versions",
    ):
        yield _table(key.capitalize(), list(_flat(meta.get(key) or {})))
    if source := meta["recipe"].get("source"):
        yield f"<h2>Protocol</h2><pre>{escape(source)}</pre>"
    for part, recipe in enumerate(meta.get("earlier_recipes", []), 1):
        if (earlier := recipe.get("source", source)) != source:
            yield f"<h2>Protocol as it was in part {part}</h2><pre>{escape(earlier)}</pre>"
    log = [(f"{value_text(time_s)} s", message) for time_s, message in run.log]
    if (more := len(log) - 2 * _LOG_ENDS) > 0:
        log[_LOG_ENDS:-_LOG_ENDS] = [("", f"({more:,} more lines are in the run file)")]
    yield _table("Log", log)


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Dotted keys with their exact values."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        elif value not in (None, ""):
            yield prefix + key, value if isinstance(value, str) else to_json(value)


def _table(title: str, rows: Sequence[Iterable[str]]) -> str:
    if not rows:
        return ""
    lines = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows)
    heading = f"<h2>{escape(title)}</h2>" if title else ""
    return heading + "<table>" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"
