"""`labrc check` and `labrc safe`: the commands that act on a rig outside a run."""

from pathlib import Path
from typing import Annotated

import typer

from labrc.cli.options import RigOption, SampleOption
from labrc.cli.output import JsonFlag, print_json, tell
from labrc.cli.summary import aligned
from labrc.report.text import value_text


def check(rig: RigOption = "sim", sample: SampleOption = None, json: JsonFlag = False) -> None:
    """Connect to a rig, verify its instruments and show the limits. Changes no output."""
    from labrc.bench.limits import LIMIT_OF_ROLE
    from labrc.bench.setup import mount
    from labrc.running.rescue import check_rig

    setup = mount(rig, sample)
    instruments = check_rig(setup)
    if json:
        print_json(
            {
                "rig": setup.rig.name,
                "sample": setup.sample.name,
                "instruments": instruments,
                "limits": setup.limits.model_dump(),
            }
        )
        return
    print(f"Rig {setup.rig.name} ({setup.rig.kind}) with sample {setup.sample.name}")
    print(aligned((role, value_text(found)) for role, found in instruments.items()))
    limits = []
    for role, key in LIMIT_OF_ROLE.items():
        if role in setup.descriptions:
            bound, source = setup.bound(role)
            limits.append((key, f"{bound:g} ({source})" if bound >= 0 else f"not driven: {source}"))
    if "gate" in setup.descriptions:
        limits.append(("gate_current_a", f"{setup.limits.gate_current_a:g}"))
    print(f"Limits\n{aligned(limits)}")


def safe(
    rig: Annotated[Path, typer.Option(metavar="FILE", help="The rig file.")], json: JsonFlag = False
) -> None:
    """End any run on a rig, and bring every output to zero and off."""
    from labrc.running.rescue import make_rig_safe
    from labrc.running.shutdown import unknown

    outputs = make_rig_safe(rig)
    print_json({"outputs": outputs}) if json else print(aligned(outputs.items()))
    if unsure := unknown(outputs):
        tell(f"labrc: the {' and the '.join(unsure)} could not be confirmed off: check by hand")
        raise typer.Exit(1)
