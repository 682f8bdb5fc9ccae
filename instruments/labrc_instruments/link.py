"""The line to a VISA instrument: bounded waits, a checked identity, and a way back after a fault.

A query that times out or is interrupted leaves a reply owing, which would answer the next query.
A link that the other end has dropped looks the same. So after any failure the link is opened
afresh and read up to a known line before it is used again. No command is ever sent twice, bar
those given to `insist`.
"""

import re
import secrets
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import pyvisa
from pydantic import Field, field_validator
from pymeasure.adapters import Adapter
from pyvisa import rname
from pyvisa.constants import StatusCode

from labrc.bench.rig import Driver, Wiring
from labrc.errors import InstrumentError, TransientError

T = TypeVar("T")

_MOST_STALE_LINES = 1000
_MORE = StatusCode.success_max_count_read
# A timeout that is this much too long is left as it is, which saves setting it for every message.
_SLACK_S = 0.05
_REMEDY = "check the address, the cable and the power, and that no other program is using it"
# By a phrase in PyVISA's reason for not opening a link.
_OPENING_REMEDIES = {
    "install": "install that, or the VISA library from the maker of the interface",
    "not a valid attribute": "correct visa_options, or give an address of the right kind",
}


class LinkError(InstrumentError):
    """The instrument did not answer, so the last command may or may not have been obeyed."""


@dataclass(frozen=True)
class Dialect:
    """How to recognise one kind of instrument and get in step with it."""

    name: str
    identity: str
    """A regular expression found in its reply to `*IDN?`."""
    seize: str = ""
    """A command that takes it from a running script or from a dead connection."""
    greeting: tuple[str, ...] = ()
    """Sent once it is recognised. They change no output and have no reply."""
    echo: str = ""
    """A query whose reply is the text put in for `{}`."""
    identify: str = "*IDN?"


class Link(Adapter):  # type: ignore[misc]
    """A PyMeasure adapter that any thread may use.

    `with link:` keeps other threads out for several messages. Leave the block before any long
    wait, so that another role can be made safe meanwhile.
    """

    def __init__(
        self,
        manager: pyvisa.ResourceManager,
        address: str,
        dialect: Dialect,
        timeout_s: float,
        options: Mapping[str, object],
    ) -> None:
        super().__init__()
        self.manager = manager
        self.address = address
        self.dialect = dialect
        self.label = f"{dialect.name} at {address}"
        self.identity = ""
        self.connection: Any = None
        self._timeout_s = timeout_s
        self._takes_s = 0.0
        # Latin-1 decodes any byte, so noise on the line is a wrong reply like any other.
        self._options: dict[str, Any] = {
            "read_termination": "\n",
            "write_termination": "\n",
            "encoding": "latin-1",
            **options,
        }
        self._lock = threading.RLock()
        self._in_step = False

    # The lock's own methods, which run no Python. Ctrl-C could land inside methods of ours and
    # leave the lock held, and then the thread that makes the output safe would wait for ever.
    @property
    def __enter__(self) -> Callable[..., object]:
        return self._lock.__enter__

    @property
    def __exit__(self) -> Callable[..., None]:
        return self._lock.__exit__

    def ask(self, query: str, takes_s: float = 0.0) -> str:
        """Send one line and return its reply, allowing `takes_s` on top of the timeout."""
        with self._lock:
            self.allow(takes_s)
            self._in_step = False
            self._send(query)
            reply = self._receive()
            self._in_step = True
            return reply

    def allow(self, takes_s: float) -> None:
        """Get in step, and from now on wait this much longer than the timeout for a reply."""
        if not self._in_step:
            self.open(seize=True)
        self._extend_timeout(takes_s)

    def reading(self, read: Callable[[], T]) -> T:
        """Call `read`, which changes nothing. If asking again may help, raise TransientError."""
        try:
            return read()
        except LinkError as error:
            self.open(seize=True)
            raise TransientError(str(error)) from error

    def insist(self, action: Callable[[], T]) -> T:
        """Call `action`, which is harmless to repeat, and once more if the link fails under it."""
        try:
            return action()
        except LinkError:
            self.close()
        try:
            return action()
        except LinkError:
            self.close()
            raise

    def open(self, *, seize: bool = False) -> None:
        """Connect afresh, check the identity, and discard whatever was left unread."""
        with self:
            dialect, owed_s = self.dialect, self._takes_s
            self.close()
            self._connect()
            if seize and dialect.seize:
                self._send(dialect.seize)
            else:
                # It may still be busy with a slow reading that was given up on.
                self._extend_timeout(owed_s)
            try:
                self._greet()
            except LinkError:
                self._takes_s = 0.0
                self.close()
                raise
            self._in_step = True

    def close(self) -> None:
        """The next message opens it again."""
        with self:
            self._in_step = False
            connection, self.connection = self.connection, None
            if connection is not None:
                with suppress(pyvisa.Error, OSError):
                    connection.close()

    def flush_read_buffer(self) -> None:
        """Discard the replies that have arrived. Some of PyMeasure's classes start with this."""
        with self:
            self.allow(0.0)
            self._in_step = False
            usual_ms, self.connection.timeout = self.connection.timeout, 0
            with suppress(LinkError):
                for _ in range(_MOST_STALE_LINES):
                    self._receive()
            self.connection.timeout = usual_ms
            self._in_step = True

    def _greet(self) -> None:
        dialect = self.dialect
        if dialect.identify:
            self.identity = self._read_up_to(dialect.identify, dialect.identity)
        for line in dialect.greeting:
            self._send(line)
        if dialect.echo:
            token = f"labrc{secrets.token_hex(4)}"
            self._read_up_to(dialect.echo.format(token), token)

    def _extend_timeout(self, takes_s: float) -> None:
        if not takes_s <= self._takes_s <= takes_s + _SLACK_S:
            self._in_step, was_in_step = False, self._in_step
            self._takes_s = takes_s
            self.connection.timeout = 1000 * (self._timeout_s + takes_s)
            self._in_step = was_in_step

    def _connect(self) -> None:
        timeout_ms = round(1000 * self._timeout_s)
        try:
            self.connection = self.manager.open_resource(
                self.address, open_timeout=timeout_ms, **{**self._options, "timeout": timeout_ms}
            )
        # PyVISA-py raises a bare Exception for an unreachable host.
        except Exception as error:
            known = (text for phrase, text in _OPENING_REMEDIES.items() if phrase in str(error))
            remedy = next(known, _REMEDY)
            raise LinkError(f"cannot open {self.label} ({_one_line(error)}): {remedy}") from error
        self._takes_s = 0.0
        self.manager.visalib.issue_warning_on -= {_MORE, StatusCode.success_device_not_present}
        if not self.address.endswith("::SOCKET"):
            # A device clear empties the instrument's queues. Not every interface has one.
            with suppress(pyvisa.Error, NotImplementedError):
                self.connection.clear()
        # PyVISA-py cannot set VI_ATTR_TCPIP_NODELAY, and without it a query that follows a write
        # waits up to 0.2 s for an acknowledgement.
        session = getattr(self.manager.visalib, "sessions", {}).get(self.connection.session)
        if isinstance(raw := getattr(session, "interface", None), socket.socket):
            with suppress(OSError):
                raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _read_up_to(self, query: str, pattern: str) -> str:
        self._send(query)
        line = self._receive()
        with suppress(LinkError):
            for _ in range(_MOST_STALE_LINES):
                if re.search(pattern, line, re.IGNORECASE):
                    return line.strip()
                line = self._receive()
        self.close()
        raise InstrumentError(
            f"{self.address} answers {line.strip()!r:.100}, which is not a {self.dialect.name}: "
            "correct the address or the driver in the rig file"
        )

    def _send(self, line: str) -> None:
        try:
            self.connection.write(line)
        except (pyvisa.Error, OSError) as error:
            raise self._lost(error) from error

    def _receive(self) -> str:
        """The resource's own `read`, less the set-up that it repeats for every line."""
        resource, reply, status = self.connection, b"", _MORE
        try:
            while status == _MORE:
                chunk, status = resource.visalib.read(resource.session, resource.chunk_size)
                reply += chunk
        except (pyvisa.Error, OSError) as error:
            raise self._lost(error) from error
        return reply.decode("latin-1").rstrip("\r\n")

    def _transfer(self, method: str, *arguments: object, **options: object) -> Any:
        """A write or a read on its own, as PyMeasure makes them."""
        with self:
            if not self._in_step:
                self.open(seize=True)
            self._in_step = False
            try:
                result = getattr(self.connection, method)(*arguments, **options)
            except (pyvisa.Error, OSError) as error:
                raise self._lost(error) from error
            self._in_step = True
            return result

    def _write(self, command: str, **options: object) -> None:
        self._transfer("write", command, **options)

    def _read(self, **options: object) -> str:
        return str(self._transfer("read", **options))

    def _write_bytes(self, content: bytes, **options: object) -> None:
        self._transfer("write_raw", content, **options)

    def _read_bytes(self, count: int, break_on_termchar: bool, **options: object) -> bytes:
        if count < 0:
            return bytes(self._transfer("read_raw", **options))
        return bytes(self._transfer("read_bytes", count, break_on_termchar=break_on_termchar))

    def _lost(self, error: Exception) -> LinkError:
        if getattr(error, "error_code", None) == StatusCode.error_timeout:
            waited_s = self._timeout_s + self._takes_s
            return LinkError(f"{self.label} did not answer within {waited_s:.3g} s: {_REMEDY}")
        return LinkError(f"cannot reach {self.label} ({_one_line(error)}): {_REMEDY}")


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:200].rstrip(".")


def canonical(address: str) -> str:
    """The one spelling of a VISA address. Raises ValueError if it is not one."""
    try:
        return str(rname.parse_resource_name(address.strip()))
    except rname.InvalidResourceName:
        raise ValueError(
            'expected a VISA address, such as "GPIB0::26::INSTR", "ASRL3::INSTR" '
            'or "TCPIP0::192.168.0.2::5025::SOCKET"'
        ) from None


def manager_key(address: str) -> str:
    """Where a rig's Wiring keeps the resource manager that reaches this address."""
    return f"visa {canonical(address)}"


class VisaSettings(Driver):
    """The settings of a driver that has links."""

    visa_library: str = ""
    """By default the vendor's VISA if there is one, and otherwise PyVISA-py ("@py")."""
    visa_options: dict[str, int | float | str] = Field(default_factory=dict)
    """Attributes of the PyVISA resource, such as `baud_rate`."""
    timeout_s: float = Field(default=0.5, ge=0.01, le=60)
    """How late a reply may be. A dropped link takes this long to notice."""

    def link(
        self,
        address: str,
        dialect: Dialect,
        wiring: Wiring,
        options: Mapping[str, object] | None = None,
    ) -> Link:
        """The rig's one open link to this instrument, closed when the rig is."""

        def create() -> Link:
            manager = wiring.shared(manager_key(address), self._manager)
            merged = {**(options or {}), **self.visa_options}
            link = Link(manager, canonical(address), dialect, self.timeout_s, merged)
            wiring.on_close.callback(link.close)
            if wiring.rescue:
                # A dead controller's half-sent command spoils the first line that follows it.
                link.insist(lambda: link.open(seize=True))
            else:
                link.open()
            return link

        return wiring.shared(f"link to {dialect.name} at {canonical(address)}", create)

    def _manager(self) -> pyvisa.ResourceManager:
        try:
            return pyvisa.ResourceManager(self.visa_library)
        except (pyvisa.Error, OSError, ValueError) as error:
            raise InstrumentError(
                f"cannot load the VISA library ({_one_line(error)}): install your interface's "
                'VISA, or put visa_library = "@py" in the rig file'
            ) from error


class VisaDriver(VisaSettings):
    """The settings of a driver for one instrument."""

    address: str
    """Its VISA address."""

    @field_validator("address")
    @classmethod
    def _check_address(cls, address: str) -> str:
        return canonical(address)

    def resources(self) -> tuple[str, ...]:
        return (self.address,)
