"""The failures that labrc reports in one line, with no traceback."""

import traceback
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from labrc.store.run import Run


class LabrcError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""


class InputError(LabrcError, ValueError):
    """Input was refused. The command exits with 2 if nothing had been touched."""


class LimitError(InputError):
    """A value or a timing was past a limit, and did not reach the device."""


class InstrumentError(LabrcError):
    """An instrument is missing, unreachable, or reported an error. The message names it."""


class TransientError(InstrumentError):
    """A reading failed and the link is in step again, so asking once more is harmless."""


class TripError(LabrcError):
    """A reading says that the sample or the bench is in trouble."""


class StorageError(LabrcError):
    """Rows can no longer be written."""


class RunError(LabrcError):
    """A run failed. Its outputs were dealt with and its data kept before this was raised."""

    def __init__(self, message: str, run: "Run") -> None:
        super().__init__(message)
        self.run = run


class Aborted(BaseException):
    """Raised at a wait to stop a run. `except Exception` in a protocol does not swallow it."""


def suggestion(word: str, known: list[str]) -> str:
    """The end of a sentence about an unknown word: the nearest known one, or all of them."""
    near = get_close_matches(word.lower(), known, n=1) or [
        key for key in known if key.endswith(f".{word}")
    ]
    return f" (did you mean '{near[0]}'?)" if near else f" (known: {', '.join(known) or 'none'})"


def one_line(error: BaseException) -> str:
    """What went wrong. A bug, unlike one of our own errors, also says where."""
    if isinstance(error, LabrcError | Aborted):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    core = str(Path(__file__).parent)
    theirs = [
        f for f in frames if not f.filename.startswith(core) and "-packages" not in f.filename
    ]
    place = "".join(f" ({Path(f.filename).name}, line {f.lineno})" for f in (theirs or frames)[-1:])
    return f"{type(error).__name__}: {error}{place}"
