"""Work that must not hold up the window: a thread for reading, and a process for computing."""

import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from labrc.errors import one_line
from labrc.running.state import state_folder

T = TypeVar("T")
Failed = Callable[[str], object]

_SERVE = "from labrc_gui.kit.child import serve; serve()"


def detached(arguments: list[str], **streams: Any) -> "subprocess.Popen[bytes]":
    """Start Python, out of reach of the signals that this process or its terminal may get."""
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        flags = 0
    command = [sys.executable, "-P", *arguments]
    return subprocess.Popen(command, creationflags=flags, start_new_session=True, **streams)


class _Messenger(QObject):
    """Carries calls from any thread to the window's."""

    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def _post(self, call: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The window has gone.
            self._posted.emit(call)

    def _call(self, call: Callable[[], object]) -> None:
        call()


class Latest(_Messenger):
    """Runs one job at a time in a thread. Of those that come meanwhile, only the last is run."""

    def __init__(self, parent: QObject, failed: Failed) -> None:
        super().__init__(parent)
        self.busy = False
        self._failed = failed
        self._next: tuple[Callable[[], Any], Callable[[Any], object]] | None = None

    def run(self, job: Callable[[], T], done: Callable[[T], object]) -> None:
        if self.busy:
            self._next = job, done
        else:
            self.busy = True
            threading.Thread(target=self._work, args=(job, done), daemon=True).start()

    def _work(self, job: Callable[[], T], done: Callable[[T], object]) -> None:
        try:
            value = job()
        except Exception as error:
            reason = one_line(error)
            self._post(lambda: self._finish(self._failed, reason))
        else:
            self._post(lambda: self._finish(done, value))

    def _finish(self, tell: Callable[[Any], object], value: object) -> None:
        self.busy, waiting, self._next = False, self._next, None
        if waiting:
            self.run(*waiting)
        tell(value)


@dataclass(frozen=True)
class _Call:
    done: Callable[[Any], object]
    failed: Failed
    news: Callable[[Any], object]


class Worker(_Messenger):
    """A process, started at first use, that answers calls in order.

    Protocols, drivers and matplotlib are only ever imported there, so none can freeze the window.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._process: subprocess.Popen[bytes] | None = None
        self._calls: deque[_Call] = deque()
        # A pipe blocks when it is full.
        self._writer = ThreadPoolExecutor(1)

    @property
    def busy(self) -> bool:
        return bool(self._calls)

    def call(
        self,
        job: Callable[[], T],
        done: Callable[[T], object],
        failed: Failed,
        news: Callable[[Any], object] = lambda news: None,
    ) -> None:
        """`job` is pickled, so it is a `partial` of a module's function."""
        if self._process is None:
            with (state_folder("logs") / "gui.log").open("ab") as log:
                pipe = subprocess.PIPE
                self._process = detached(["-c", _SERVE], stdin=pipe, stdout=pipe, stderr=log)
            threading.Thread(target=self._listen, args=(self._process,), daemon=True).start()
        self._calls.append(_Call(done, failed, news))
        self.send(job)

    def send(self, message: object) -> None:
        if self._process:
            self._writer.submit(_write, self._process.stdin, message)

    def release(self) -> None:
        """Let the present call end in its own way, and then the process."""
        if self._process and self._process.stdin:
            self._writer.submit(self._process.stdin.close)

    def kill(self) -> None:
        """Drop every call, unanswered."""
        if self._process:
            self.release()
            self._process.kill()
        self._process = None
        self._calls.clear()

    def _listen(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        with process.stdout, suppress(EOFError, pickle.UnpicklingError):
            while True:
                message = pickle.load(process.stdout)
                self._post(lambda message=message: self._hear(process, *message))  # type: ignore[misc]
        process.wait()
        self._post(lambda: self._lost(process))

    def _hear(self, process: object, kind: str, value: object) -> None:
        if process is self._process and self._calls:
            call = self._calls[0] if kind == "news" else self._calls.popleft()
            getattr(call, kind)(value)

    def _lost(self, process: "subprocess.Popen[bytes]") -> None:
        if process is self._process:
            calls = list(self._calls)
            self.kill()
            for call in calls:
                call.failed(f"a background process died, with status {process.returncode}")


def _write(pipe: IO[bytes] | None, message: object) -> None:
    assert pipe
    pickle.dump(message, pipe)
    pipe.flush()
