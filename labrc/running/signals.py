"""Turning every request to stop into one call, so that none can cut the shutdown short."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_REASONS = {
    "SIGINT": "Ctrl-C",
    "SIGTERM": "SIGTERM",
    "SIGQUIT": "SIGQUIT",
    "SIGHUP": "the terminal closing",
    "SIGBREAK": "Ctrl-Break",
}


@contextmanager
def catching_signals(stop: Callable[[str], None]) -> Iterator[None]:
    """Call `stop(reason)` in place of dying. Outside the main thread this does nothing."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for name, reason in _REASONS.items():
                number = getattr(signal, name, None)
                # A run under nohup is meant to outlive its terminal.
                if number is None or (
                    name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
                ):
                    continue
                before = signal.signal(number, lambda *_, reason=reason: stop(reason))
                restore.callback(
                    signal.signal, number, signal.SIG_DFL if before is None else before
                )
            restore.enter_context(_catching_console_close(stop))
        yield


@contextmanager
def _catching_console_close(stop: Callable[[str], None]) -> Iterator[None]:
    """Windows ends a process as soon as its close handler returns, so the handler waits."""
    if sys.platform != "win32":
        yield
    else:
        import ctypes

        close, log_off, shut_down = 2, 5, 6
        done = threading.Event()

        def handle(event: int) -> int:
            if event not in (close, log_off, shut_down):
                return 0
            stop("the console closing")
            done.wait()
            return 1

        handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(handle)
        ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
        try:
            yield
        finally:
            done.set()
            ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, False)
