"""What every command shares: JSON on standard output, and messages on standard error."""

import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, redirect_stdout
from typing import Annotated

import typer

from labrc.plain import to_json

JsonFlag = Annotated[bool, typer.Option("--json", help="Print only JSON, one object a line.")]


def print_json(record: Mapping[str, object]) -> None:
    print(to_json(record), flush=True)


def printing_aside() -> AbstractContextManager[object]:
    """Around users' code: what it prints is a message, and must not mix with the result."""
    return redirect_stdout(sys.stderr)


def tell(message: str) -> None:
    """Say something that is not the command's result."""
    print(message, file=sys.stderr, flush=True)
