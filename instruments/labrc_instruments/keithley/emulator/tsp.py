"""The Test Script Processor: Lua, the objects that it sees, and the error queue."""

import math
import re
from collections import deque
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from typing import Any

from lupa import lua51

from labrc_instruments.emulation.wire import Work

Waits = Generator[float, None, tuple[object, ...]]
"""A command that takes time: it yields the seconds, and returns its results to Lua."""

_MEMORY_BYTES = 24 << 20
_QUEUE_DEPTH = 100
_NUMBER = int | float
_CACHED_CHUNKS = 1024
_STRINGS_AND_COMMENTS = re.compile(
    r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\[\[.*?\]\]|--[^\n]*""", re.DOTALL
)
_FOREIGN = re.compile("[#%\x1b]")
_MESSAGES = {
    -363: "Input buffer overrun",
    -350: "Queue overflow",
    -286: "TSP Runtime error",
    -285: "TSP Syntax error",
    -225: "Out of memory",
    802: "OUTPUT blocked by interlock",
    1101: "Parameter too big",
    1102: "Parameter too small",
    5005: "Value too big for range",
    5007: "Operation would exceed safe operating area of the instrument",
    5028: "Operation not permitted while source autorange is enabled",
    5032: "Cannot change this setting unless buffer is cleared",
    5042: "Cannot perform requested action while an overlapped operation is in progress",
    5059: "Trigger source action enabled without configuration",
    5060: "Trigger measure action enabled without configuration",
    5069: "Autorange locked for HighC mode",
}


class ErrorQueue:
    def __init__(self) -> None:
        self.entries: deque[tuple[int, str]] = deque()

    def add(self, code: int, detail: str = "") -> None:
        if len(self.entries) == _QUEUE_DEPTH:
            self.entries.pop()
            code, detail = -350, ""
        message = _MESSAGES.get(code, "Error")
        self.entries.append((code, f"{message} at {detail}" if detail else message))

    def next(self) -> tuple[int, str, int, int]:
        """The oldest error's code, message, severity and node."""
        return (*self.entries.popleft(), 20, 1) if self.entries else (0, "Queue Is Empty", 0, 1)

    def accepts(self, value: object, low: float, high: float) -> bool:
        """Whether `value` is within bounds. If it is not, the script still goes on."""
        if not isinstance(value, _NUMBER) or isinstance(value, bool) != isinstance(low, bool):
            raise TypeError("bad argument type")
        if not low <= value <= high:
            self.add(1102 if value < low else 1101)
        return low <= value <= high


@dataclass(frozen=True)
class Attribute:
    get: Callable[[], object]
    set: Callable[[Any], None] | None = None


class Table:
    """A TSP object. Reading a name that it lacks gives nil, and writing one is an error."""

    def __init__(self, members: Mapping[str, object]) -> None:
        """Dotted names make nested tables, and a part that is a number is an index."""
        self.members: dict[str | int, object] = {}
        for path, member in members.items():
            *parents, name = (int(part) if part.isdigit() else part for part in path.split("."))
            table: Any = self
            for parent in parents:
                table = table.members.setdefault(parent, Table({}))
            table.members[name] = member

    def get(self, name: str | int) -> object:
        member = self.members.get(name)
        return member.get() if isinstance(member, Attribute) else member


# These two are all that Lua can do to a Python object, besides calling it.
def _get(table: object, name: str | int) -> object:
    return table.get(name) if isinstance(table, Table) else None


def _set(table: object, name: str | int, value: object) -> None:
    member = table.members.get(name) if isinstance(table, Table) else None
    if not isinstance(member, Attribute) or member.set is None:
        raise AttributeError(f"cannot set '{name}'")
    member.set(value)


def numbers(lua_table: Any) -> list[float]:
    return [float(lua_table[index + 1]) for index in range(len(lua_table))]


class Processor:
    def __init__(self, errors: ErrorQueue) -> None:
        self.errors = errors
        self.printed: list[str] = []
        """Lines that the running message has still to send."""
        runtime = lua51.LuaRuntime(
            encoding="latin-1",
            attribute_handlers=(_get, _set),
            register_eval=False,
            register_builtins=False,
            unpack_returned_tuples=True,
            max_memory=_MEMORY_BYTES,
        )
        source = files(__package__).joinpath("tsp.lua").read_text(encoding="utf-8")
        self.globals, self._load, self._start, self._blocking = runtime.execute(source)
        # A run sends the same few lines over and over.
        self._compile = lru_cache(maxsize=_CACHED_CHUNKS)(self._parse)

    def blocking(self, command: Callable[..., Waits]) -> object:
        """A Lua function that holds up its script while `command` waits."""
        return self._blocking(command)

    def compile(self, source: str) -> object:
        """A Lua function, or None after a syntax error."""
        chunk, problem = self._compile(source)
        if chunk is None:
            self.errors.add(-285, problem)
        return chunk

    def _parse(self, source: str) -> tuple[object, str]:
        # The runtime is Lua 5.1, which has two operators more, and would load bytecode too.
        if _FOREIGN.search(source) and _FOREIGN.search(_STRINGS_AND_COMMENTS.sub("", source)):
            return None, "line:1: unexpected symbol"
        chunk, problem = self._load(source)
        return chunk, problem

    def run(self, chunk: object) -> Work:
        outcome = self._start(chunk)
        while True:
            state, *details = outcome if isinstance(outcome, tuple) else (outcome,)
            printed, self.printed = self.printed, []
            yield from printed
            if state != "wait":
                break
            go_on, command, *arguments = details
            try:
                results = yield from command(*arguments)
            except (TypeError, ValueError) as error:
                state, details = "error", [error]
                break
            outcome = go_on(*results)
        if state == "endless":
            yield math.inf
        elif details == ["not enough memory"]:
            self.errors.add(-225)
        elif state == "error":
            # Lua catches whatever its calls into Python raise, Ctrl-C included.
            if isinstance(details[0], BaseException) and not isinstance(details[0], Exception):
                raise details[0]
            self.errors.add(-286, " ".join(str(details[0]).split()))
