"""An instrument as seen from its connector: lines in, lines out, and the time that they take.

An emulator never sleeps. It says how long each thing takes, and a transport lets that time pass:
`in_process` on the rig's clock, `sockets` in real time. Transports call one emulator at a time,
so those of one rig can share a sample model with no lock of their own.
"""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from labrc.bench.clock import Clock

Work = Iterator[float | str]
"""What a message causes, in order: a number is seconds spent, and a text is a line of reply."""


@dataclass(eq=False)
class Connection:
    open: bool = True
    replies: deque[tuple[float, str]] = field(default_factory=deque)
    """Each line, after the time from which it can be read."""


class Emulator(ABC):
    message_s = 0.003
    """From sending a message until the instrument starts on it."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.time_s = clock.now()
        """The instrument's own time: the one to give to a sample model."""
        self.heard: deque[str] = deque(maxlen=1000)
        """The latest messages."""
        self.unread: list[str] = []
        """Replies whose connection has gone. The next one to be served gets them."""
        self.half_sent = ""
        """Fault: the start of a message whose end never came. The next one is joined to it."""
        self.caller = Connection(open=False)
        """Where the message in hand came from."""
        self._connections: list[Connection] = []
        self._waiting: deque[tuple[float, Connection, str]] = deque()
        self._work: Work | None = None
        self._resume_s = 0.0
        self._late_s = 0.0
        self._down_until_s = -math.inf

    @abstractmethod
    def respond(self, line: str) -> Work:
        """Obey one message. Later ones wait until it is done."""

    def catch_up(self, time_s: float) -> None:  # noqa: B027
        """Do what the instrument does by itself, such as a sweep, up to `time_s`."""

    def admits(self, connection: Connection, line: str) -> bool:
        """Look at a message as it arrives, even in the middle of another. False ignores it."""
        return True

    def delay_reply(self, delay_s: float) -> None:
        """Fault: the next reply is late, and holds up those behind it on its connection."""
        self._late_s = delay_s

    def drop_link(self, duration_s: float = 0.0) -> None:
        """Fault: cut every connection, and refuse new ones for a while. No output changes."""
        self._down_until_s = self.clock.now() + duration_s
        for connection in list(self._connections):
            self.disconnect(connection)

    def connect(self) -> Connection:
        """A new connection, which is closed from the start while the link is down."""
        connection = Connection(open=self.clock.now() >= self._down_until_s)
        if connection.open:
            self._connections.append(connection)
        return connection

    def disconnect(self, connection: Connection) -> None:
        connection.open = False
        self._connections = [other for other in self._connections if other.open]

    def receive(self, connection: Connection, line: str, time_s: float) -> None:
        """Queue a message, to be started at `time_s` or later."""
        line, self.half_sent = self.half_sent + line, ""
        if self.admits(connection, line):
            self.heard.append(line)
            self._waiting.append((time_s, connection, line))

    def abandon(self) -> None:
        """Stop the message in hand and forget those that wait."""
        self._work = None
        self._waiting.clear()

    @property
    def next_event_s(self) -> float:
        """When `advance` next has a message to start or to go on with."""
        if self._work:
            return self._resume_s
        return self._waiting[0][0] if self._waiting else math.inf

    def advance(self, now_s: float) -> None:
        """Do all that is due by `now_s`, each thing at its own time."""
        while (self._work or self._waiting) and (due_s := self.next_event_s) <= now_s:
            if due_s > self.time_s:
                self.catch_up(due_s)
                self.time_s = due_s
            if self._work is None:
                _, self.caller, line = self._waiting.popleft()
                if self.unread and self.caller.open:
                    self.caller.replies.extend((due_s, stale) for stale in self.unread)
                    self.unread.clear()
                self._work = self.respond(line)
            for item in self._work:
                if not isinstance(item, str):
                    self._resume_s = self.time_s + item
                    break
                self._reply(item)
            else:
                self._work = None
        if now_s > self.time_s:
            self.catch_up(now_s)
            self.time_s = now_s

    def _reply(self, line: str) -> None:
        if self.caller.open:
            self.caller.replies.append((self.time_s + self._late_s, line))
            self._late_s = 0.0
        else:
            self.unread.append(line)
