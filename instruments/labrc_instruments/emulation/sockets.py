"""Emulators on loopback sockets, in real time, for any program that can open one."""

import select
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from labrc_instruments.emulation.wire import Connection, Emulator

_HOST = "127.0.0.1"
# How often sweeps are played on, and injected faults noticed, when nobody is talking.
_TICK_S = 0.01
_LONGEST_LINE_BYTES = 1 << 20


@dataclass
class _Client:
    emulator: Emulator
    connection: Connection
    received: bytes = b""
    unsent: bytes = b""


class SocketServer:
    """Serves each emulator on a free port, all from one thread, while its `with` block lasts.

    The emulators must be on a RealClock. Hold `lock` to look at them or at their sample.
    """

    def __init__(self, emulators: Mapping[str, Emulator]) -> None:
        self.lock = threading.RLock()
        self.addresses: dict[str, str] = {}
        """The VISA address of each emulator, by its name."""
        self._listeners: dict[socket.socket, Emulator] = {}
        self._clients: dict[socket.socket, _Client] = {}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="emulators", daemon=True)
        for name, emulator in emulators.items():
            listener = socket.create_server((_HOST, 0))
            self._listeners[listener] = emulator
            self.addresses[name] = f"TCPIP0::{_HOST}::{listener.getsockname()[1]}::SOCKET"

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _serve(self) -> None:
        try:
            while not self._stop.is_set():
                with self.lock:
                    idle_s = self._play_on()
                blocked = [end for end, client in self._clients.items() if client.unsent]
                # Clients come first, so that a hang-up is seen before the call that follows it.
                ready, _, _ = select.select([*self._clients, *self._listeners], blocked, [], idle_s)
                with self.lock:
                    for end in ready:
                        (self._accept if end in self._listeners else self._receive)(end)
        finally:
            for end in [*self._clients, *self._listeners]:
                end.close()

    def _play_on(self) -> float:
        """Do and send what is due, and return how long it is until more will be."""
        idle_s = _TICK_S
        for emulator in self._listeners.values():
            now_s = emulator.clock.now()
            emulator.advance(now_s)
            idle_s = min(idle_s, emulator.next_event_s - now_s)
        for end, client in list(self._clients.items()):
            replies, now_s = client.connection.replies, client.emulator.clock.now()
            while replies and replies[0][0] <= now_s:
                client.unsent += f"{replies.popleft()[1]}\n".encode("latin-1")
            if replies:
                idle_s = min(idle_s, replies[0][0] - now_s)
            if client.unsent:
                # A broken connection is noticed when it is next read.
                with suppress(OSError):
                    client.unsent = client.unsent[end.send(client.unsent) :]
            if not client.connection.open:
                self._hang_up(end)
        return max(idle_s, 0.0)

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            end, _ = listener.accept()
            end.setblocking(False)
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            emulator = self._listeners[listener]
            self._clients[end] = _Client(emulator, emulator.connect())

    def _receive(self, end: socket.socket) -> None:
        client = self._clients[end]
        try:
            data = end.recv(1 << 16)
        except OSError:
            data = b""
        *lines, client.received = (client.received + data).split(b"\n")
        emulator, connection = client.emulator, client.connection
        arrival_s = emulator.clock.now() + emulator.message_s
        for line in lines:
            if connection.open:
                emulator.receive(connection, line.decode("latin-1").rstrip("\r"), arrival_s)
        if not data or len(client.received) > _LONGEST_LINE_BYTES:
            self._hang_up(end)

    def _hang_up(self, end: socket.socket) -> None:
        client = self._clients.pop(end)
        client.emulator.disconnect(client.connection)
        end.close()
