"""Progress on standard error: one line redrawn on a terminal, or an occasional line in a log."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from labrc.cli.output import printing_aside
from labrc.report.text import duration_text

_BAR = 24
_LOG_EVERY_S = 10.0


class ProgressLine:
    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._shown_s = time.monotonic()
        self._width = 0

    def show(self, fraction: float, left_s: float, note: str) -> None:
        text = note
        if not math.isnan(fraction):
            bar = ("#" * round(fraction * _BAR)).ljust(_BAR, ".")
            text = f"[{bar}] {fraction:4.0%}  {note}"
        if not math.isnan(left_s):
            text += f", {duration_text(round(left_s))} left"
        if self._terminal:
            self._width = max(self._width, len(text))
            print(f"\r{text.ljust(self._width)}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self._shown_s > _LOG_EVERY_S:
            self._shown_s = time.monotonic()
            print(text, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)
            self._width = 0


@contextmanager
def playing() -> Iterator[ProgressLine]:
    """A progress line for as long as users' code plays, whose prints go aside."""
    line = ProgressLine()
    try:
        with printing_aside():
            yield line
    finally:
        line.clear()
