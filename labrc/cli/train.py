"""`labrc train`: fit a readout to stored measurements, or apply a saved one."""

from pathlib import Path
from typing import Annotated

import typer

from labrc.cli.output import JsonFlag, print_json, tell
from labrc.cli.summary import print_results
from labrc.errors import InputError


def train(
    file: Annotated[
        Path, typer.Argument(metavar="RUN.h5|TABLE.csv", help="A run, or measured coercivities.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="READOUT.json", help="Save the weights here.")
    ] = None,
    apply: Annotated[
        Path | None, typer.Option(metavar="READOUT.json", help="Use these weights; do not train.")
    ] = None,
    nodes: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Loops in a pulse, if a table does not say.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="method or washout_pulses for pulses; shuffles or step_weight for sequences; "
            "rank_threshold for metrics.",
        ),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Train a readout on a run or a CSV of coercivities, or apply a saved one."""
    from labrc.recipes.toml_files import parse_settings
    from labrc.reservoir import training

    if apply and (out or settings):
        raise InputError("--apply does not train, so it takes neither --out nor --set.")
    if out and out.exists():
        raise InputError(f"{out} exists, and is never overwritten: choose another --out")
    if apply:
        results = training.load_readout(apply).apply(file, nodes=nodes)
        origin = results.pop("origin")
    else:
        trained = training.train(file, nodes=nodes, set=parse_settings(settings or []))
        results, origin = trained.results, trained.origin
        if out:
            trained.save(out)
    if json:
        print_json({"file": file, "origin": origin, "readout": apply or out, "results": results})
        return
    print(f"{file} ({origin})")
    print_results(results)
    if not apply and trained.readout:
        tell(f"Weights: {out}" if out else "To keep the weights, add --out READOUT.json")
