"""Having the 2636B switch itself off when the host goes quiet.

It has no watchdog, and its trigger model cannot stand in for one, since a level held by a sweep
cannot be changed without ending that sweep. But `abort` stops a running script. So each message
ends with a script that waits and then ramps down, and the next message begins with `abort`.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from labrc.errors import InstrumentError
from labrc_instruments.link import Link

GONE_QUIET = "quiet"
_SWITCH_OFF = (
    "function labrc_off(smu,slew) local v=smu.source.levelv "
    "local n=smu.source.func*math.ceil(math.abs(v)/slew/0.05) "
    "for k=n-1,0,-1 do delay(0.05) smu.source.levelv=v*k/n end "
    "smu.source.leveli=0 smu.source.output=0 end"
)


class Fallback:
    """Passes messages to the link as they are, until a channel is watched."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._quiet_s = 0.0
        self._shutdowns: dict[str, str] = {}
        """The arguments of `labrc_off` for each watched channel."""
        self._counting_down = False
        self._suspended = False
        self._renewed = False
        self._closed = threading.Event()
        self._renewer: threading.Thread | None = None

    def ask(self, message: str, takes_s: float, regardless: bool) -> str:
        """Unless `regardless`, the reply is GONE_QUIET, and nothing is done, after a fallback."""
        link = self._link
        with link:
            if self._counting_down:
                link.write("abort")
            self._counting_down = bool(self._shutdowns) and not self._suspended
            if self._shutdowns:
                message = self._guarded(message, regardless)
            self._renewed = True
            return link.ask(message, takes_s)

    def _guarded(self, message: str, regardless: bool) -> str:
        switch_off = " ".join(f"labrc_off({each})" for each in self._shutdowns.values())
        if self._counting_down:
            message += f" delay({self._quiet_s:g}) labrc_quiet=true {switch_off}"
        if regardless:
            return message
        # Our `abort` may have cut the meter's own ramp short, so it is taken up again.
        return f'if labrc_quiet then print("{GONE_QUIET}") {switch_off} else {message} end'

    def watch(self, smu: str, quiet_s: float, slew_v_per_s: float) -> None:
        """From the next message on, this channel goes off after `quiet_s` without one."""
        with self._link:
            if not self._shutdowns:
                self.ask(f"labrc_quiet=nil {_SWITCH_OFF} print(0)", 0.0, regardless=True)
            self._quiet_s = min(quiet_s, self._quiet_s or quiet_s)
            self._shutdowns[smu] = f"{smu},{slew_v_per_s:g}"
        if self._renewer is None:
            self._renewer = threading.Thread(target=self._renew, name="fallback", daemon=True)
            self._renewer.start()

    def release(self, smu: str) -> None:
        """Stop watching this channel, from the next message on."""
        if smu in self._shutdowns:
            with self._link:
                del self._shutdowns[smu]

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """For a sweep, since the manual does not say whether `abort` would end it."""
        self._suspended = True
        try:
            yield
        finally:
            self._suspended = False

    def close(self) -> None:
        self._closed.set()
        if self._renewer is not None:
            self._renewer.join()

    def _renew(self) -> None:
        """A protocol may hold a level for an hour without a word."""
        while not self._closed.wait(self._quiet_s / 4):
            renewed, self._renewed = self._renewed, False
            # The run's own next message meets the same failure, and reports it.
            with suppress(InstrumentError), self._link:
                if self._shutdowns and not (renewed or self._suspended):
                    self.ask("print(0)", 0.0, regardless=False)
