"""Emulators behind PyVISA-sim. Messages, replies and timeouts all take the rig's clock's time."""

import itertools
import math
import threading
from collections.abc import Mapping
from typing import Any

import pyvisa
from pyvisa.constants import ResourceAttribute, StatusCode
from pyvisa_sim.highlevel import SimVisaLibrary

from labrc.bench.clock import Clock
from labrc.bench.rig import Wiring
from labrc_instruments.emulation.wire import Connection, Emulator
from labrc_instruments.link import canonical, manager_key

# PyVISA keeps one library per path, so each rig's gets a path of its own.
_NUMBERS = itertools.count()
_TIMEOUT_MS = ResourceAttribute.timeout_value
_END_OF_LINE = StatusCode.success_termination_character_read


def attach(wiring: Wiring, emulators: Mapping[str, Emulator]) -> pyvisa.ResourceManager:
    """Make this rig's drivers reach these emulators at these addresses, and no instrument."""
    library = _Library(f"emulated-{next(_NUMBERS)}")
    library.plug_in(wiring.clock, emulators)
    manager = pyvisa.ResourceManager(library)
    wiring.on_close.callback(manager.close)
    for address in emulators:
        wiring.shared(manager_key(address), lambda: manager)
    return manager


class _Library(SimVisaLibrary):  # type: ignore[misc]
    """PyVISA-sim's sessions, read by the line: its own read goes by the byte, in real time."""

    def _init(self) -> None:
        self.sessions: dict[int, Any] = {}
        self._connections: dict[int, Connection] = {}
        self._lock = threading.Lock()

    def plug_in(self, clock: Clock, emulators: Mapping[str, Emulator]) -> None:
        self._clock = clock
        self._emulators = list(emulators.values())
        self.devices = {canonical(address): found for address, found in emulators.items()}

    def open(self, *arguments: Any, **options: Any) -> tuple[int, StatusCode]:
        session, status = super().open(*arguments, **options)
        if status != StatusCode.success:
            raise pyvisa.VisaIOError(status)
        with self._lock:
            self._connections[session] = self.sessions[session].device.connect()
        return session, status

    def close(self, session: int) -> StatusCode:
        if connection := self._connections.pop(session, None):
            with self._lock:
                self.sessions[session].device.disconnect(connection)
        status: StatusCode = super().close(session)
        return status

    def clear(self, session: int) -> StatusCode:
        with self._lock:
            self._connections[session].replies.clear()
            self.sessions[session].device.unread.clear()
        return StatusCode.success

    def write(self, session: int, data: bytes) -> tuple[int, StatusCode]:
        emulator, connection = self.sessions[session].device, self._connections[session]
        self._clock.sleep(emulator.message_s)
        # As on a socket, a write to a dropped link seems to succeed.
        if connection.open:
            with self._lock:
                now_s = self._clock.now()
                for other in self._emulators:
                    other.advance(now_s)
                for line in data.decode("latin-1").splitlines():
                    emulator.receive(connection, line, now_s)
                emulator.advance(now_s)
        return len(data), StatusCode.success

    def read(self, session: int, count: int) -> tuple[bytes, StatusCode]:
        state, replies = self.sessions[session], self._connections[session].replies
        emulator, clock = state.device, self._clock
        now_s = clock.now()
        deadline_s = now_s + state.attrs.get(_TIMEOUT_MS, 2000) / 1000
        while True:
            with self._lock:
                ready_s = replies[0][0] if replies else math.inf
                if ready_s <= now_s:
                    return f"{replies.popleft()[1]}\n".encode("latin-1"), _END_OF_LINE
                wake_s = min(ready_s, emulator.next_event_s, deadline_s)
            if now_s >= deadline_s:
                raise pyvisa.VisaIOError(StatusCode.error_timeout)
            clock.wait_until(wake_s)
            with self._lock:
                now_s = clock.now()
                emulator.advance(now_s)
