"""The `labrc` command, and its exit status: 0 done, 1 failed, 2 refused, 130 interrupted."""

import sys
import warnings
from contextlib import suppress

import typer

from labrc.cli import (
    calibrate,
    emulate,
    fit,
    gui,
    kerr,
    listing,
    loop,
    rig,
    run,
    stored,
    sweep,
    train,
)
from labrc.cli.output import tell
from labrc.errors import Aborted, InputError, LabrcError

app = typer.Typer(
    help="Instrument control and acquisition for physical reservoir computing."
    "\n\nStart with `labrc run mi-waveforms`, which is simulated, or with `labrc gui`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(listing.list_)
for command in (
    run.run,
    run.pause,
    run.resume,
    run.abort,
    stored.show,
    stored.export,
    stored.report,
    stored.finish,
    rig.check,
    rig.safe,
    loop.loop,
    kerr.kerr,
    train.train,
    sweep.sweep,
    fit.fit,
    calibrate.calibrate,
    emulate.emulate,
    gui.gui,
):
    app.command()(command)


def main() -> None:
    warnings.showwarning = lambda message, *_, **__: tell(f"labrc: warning: {message}")
    try:
        app(prog_name="labrc")
    except (LabrcError, Aborted, OSError) as error:
        with suppress(OSError):
            tell(f"labrc: {error}")
        sys.exit(130 if isinstance(error, Aborted) else 2 if isinstance(error, InputError) else 1)
