"""`labrc fit`: a twin of the user's sample."""

import math
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from labrc.cli.output import JsonFlag, print_json
from labrc.cli.progress import ProgressLine


def fit(
    files: Annotated[
        list[Path],
        typer.Argument(help="Runs or tables: coercivities, or a ring array's equilibrium curve."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="SAMPLE.toml", help="The new sample file; by default, by the data."),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The new figure; by default, by the sample file."),
    ] = None,
    sample: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="The values to start from, and the limits to keep."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="sample.KEY holds a parameter. For coercivities: gate_file, reverse_gate,"
            " used, period_s, amplitude_v, nodes. For rings: turns, frequency_hz.",
        ),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Fit a sample model to measurements, and write a sample file for --sample."""
    from labrc.recipes.toml_files import parse_settings
    from labrc.twin.fitting import fit as fit_twin

    out = out or _unused(files[0].parent / f"{files[0].stem}-twin", ".toml", ".png")
    plot = plot or _unused(out.parent / out.stem, ".png")
    line = ProgressLine()
    try:
        twin = fit_twin(
            files,
            sample=sample,
            set=parse_settings(settings or []),
            out=out,
            plot=plot,
            progress=lambda fraction, note: line.show(fraction, math.nan, note),
        )
    finally:
        line.clear()
    summary = {"file": out, "figure": plot} | twin.summary()
    if json:
        print_json(summary)
    else:
        _print(summary, twin.study.scope)


def _unused(stem: Path, *suffixes: str) -> Path:
    """A name with the first suffix, that is free with each of them."""
    names = (f"{stem}-{number}" if number > 1 else str(stem) for number in count(1))
    free = next(name for name in names if not any(Path(name + end).exists() for end in suffixes))
    return Path(free + suffixes[0])


def _print(summary: Mapping[str, Any], scope: str) -> None:
    unit = "" if summary["unit"] == "1" else f" {summary['unit']}"
    print(f"Fitted the {summary['model']} model to {scope}.\n")
    _print_table(
        ["data", "quantity", "points", "RMS residual", "worst", "RMS before the fit"],
        [
            [curve["source"], curve["quantity"], str(curve["points"])]
            + [f"{curve[key]:.3g}{unit}" for key in ("rms", "worst", "control_rms")]
            for curve in summary["curves"]
        ],
    )
    _print_estimates("parameter", summary["parameters"])
    if summary["combinations"]:
        _print_estimates("combination", summary["combinations"])
    if summary["unfixed"]:
        print("Values that are not fixed fit these data, as others would. Do not quote them.")
    if (doubt := summary["prediction_uncertainty"]) is not None:
        print(f"Under another drive as strong, the twin is uncertain by {doubt:.1%} of its range.")
    for note in summary["notes"]:
        print(note)
    limits = ", ".join(f"{key} {value:g}" for key, value in summary["limits"].items())
    print(f"Limits: {limits or 'none are known; state them before you use it on hardware'}")
    print(f"Figure: {summary['figure']}\nSample: {summary['file']}")


def _print_estimates(heading: str, estimates: Mapping[str, Any]) -> None:
    ties = {
        name: ", ".join(found["tied_to"])
        for name, found in estimates.items()
        if found["uncertainty"] is None
    }
    _print_table(
        [heading, "value", "uncertainty", "before", "trades off with" * any(ties.values())],
        [
            [
                name,
                _number(found["value"], 4),
                "not fixed" if name in ties else f"± {_number(found['uncertainty'], 2)}",
                _number(found["start"], 4),
                ties.get(name, ""),
            ]
            for name, found in estimates.items()
        ],
    )


def _number(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):.9g}"


def _print_table(headings: list[str], rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in [headings, *rows]:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print()
