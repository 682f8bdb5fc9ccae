"""Emulators of instruments that are reached through a vendor's library, with no wire language.

A stand-in for the library sends each call over an ordinary link, as one line of JSON, so that
these emulators are served, timed and broken in the same ways as the others.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Generator
from typing import Any, ClassVar

import numpy as np

from labrc.arrays import Array
from labrc_instruments.emulation.wire import Emulator, Work
from labrc_instruments.link import Link

Answer = Generator[float, None, object]
"""A call that takes time: it yields the seconds that it spends, and returns its result."""


class CallError(Exception):
    """An error of the vendor's library. Its arguments cross the link."""


class CallEmulator(Emulator):
    """A call to `name` is served by the method `on_name`."""

    message_s = 0.0
    identity: ClassVar[str]

    def respond(self, line: str) -> Work:
        if line == "*IDN?":
            yield self.identity
            return
        try:
            name, *arguments = json.loads(line)
            method: Callable[..., object] = getattr(self, f"on_{name}")
            result = method(*arguments)
            if isinstance(result, Generator):
                result = yield from result
            yield json.dumps({"result": result})
        except CallError as error:
            yield json.dumps({"error": error.args})
        # Anything can connect to a served emulator, and none of it may stop the bench.
        except (ValueError, TypeError, AttributeError, LookupError) as error:
            yield json.dumps({"error": [f"not a valid call: {error}"]})


def call(link: Link, name: str, *arguments: object, takes_s: float = 0.0) -> Any:
    reply = json.loads(link.ask(json.dumps([name, *arguments]), takes_s))
    if "error" in reply:
        raise CallError(*reply["error"])
    return reply["result"]


def pack(array: Array) -> str:
    return b64encode(array.tobytes()).decode()


def unpack(text: str, dtype: type, rows: int) -> Array:
    return np.frombuffer(b64decode(text), dtype).reshape(rows, -1)
