"""`labrc emulate`."""

import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from labrc.cli.output import JsonFlag, print_json, tell


def emulate(
    write_rig: Annotated[Path, typer.Option(metavar="FILE", help="The rig file to write.")],
    sample: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="The sample on the bench: magneto-ionic by default."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the simulated sample.")] = 0,
    json: JsonFlag = False,
) -> None:
    """Serve emulated instruments on loopback until stopped, and write a rig file for them."""
    from labrc import plugins

    # Stopping is how this command ends, whichever way it is asked to.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        plugins.load("tools", "emulate")(write_rig, sample, seed) as served,
    ):
        for name, address in served.server.addresses.items():
            tell(f"{name:8}{address}")
        tell(f"Try `labrc check --rig {write_rig}` in another terminal. Ctrl-C stops this one.")
        if json:
            print_json({"file": write_rig, "addresses": served.server.addresses})
        while True:
            time.sleep(1)
