"""The failures that labrc reports in one line, with no traceback."""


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


class Aborted(BaseException):
    """Raised at a wait to stop a run. `except Exception` in a protocol does not swallow it."""
