"""Where simulated cells are played: this computer's cores, or a Dask cluster."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Protocol

from labrc.errors import InputError, LabrcError
from labrc.process import this_process
from labrc.sweeping import worker

_CONNECT_S = 10
_COUNT_EVERY_S = 1.0
# Cells already fill the cores, and sums then come out the same for any number of workers.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Pool(Protocol):
    lost: type[BaseException]
    """What a future raises if its worker died."""

    def size(self) -> int:
        """How many cells it can play at once just now."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]: ...

    def close(self) -> None:
        """Drop any work that is left."""


def open_pool(cells: int, workers: int | None, scheduler: Any) -> Pool:
    return DaskPool(scheduler) if scheduler is not None else LocalPool(cells, workers)


class LocalPool:
    """loky, unlike multiprocessing, needs no `__main__` guard and takes notebook functions."""

    lost: type[BaseException] = BrokenProcessPool

    def __init__(self, cells: int, workers: int | None) -> None:
        import loky

        self._size = max(1, min(workers or loky.cpu_count(), cells))
        self._start: Callable[[], Any] = lambda: loky.ProcessPoolExecutor(
            self._size, initializer=worker.start, initargs=(this_process(),), env=_ONE_THREAD
        )
        self._executor = self._start()

    def size(self) -> int:
        return self._size

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        try:
            future: Future[Any] = self._executor.submit(function, *arguments)
        except BrokenProcessPool:
            self.close()
            self._executor = self._start()
            future = self._executor.submit(function, *arguments)
        return future

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


class DaskPool:
    """It takes a scheduler's address, or a client, which it leaves open."""

    def __init__(self, scheduler: Any) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError:
            raise InputError("a scheduler needs Dask: pip install 'labrc[cluster]'") from None

        self.lost: type[BaseException] = KilledWorker
        self._own = not isinstance(scheduler, Client)
        if self._own:
            # A lost scheduler is reported in one line, without the tracebacks of reconnecting.
            logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = (
                Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
                if self._own
                else scheduler
            )
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"no Dask scheduler answers at '{scheduler}': {error}") from None
        self._executor = self._client.get_executor(pure=False)
        self._threads, self._count_s = 0, 0.0

    def size(self) -> int:
        if self._client.status != "running":
            raise LabrcError("the Dask scheduler was lost")
        if time.monotonic() > self._count_s:
            try:
                self._threads = sum(self._client.nthreads().values())
            except OSError as error:
                raise LabrcError(f"the Dask scheduler was lost: {error}") from error
            self._count_s = time.monotonic() + _COUNT_EVERY_S
        return self._threads

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = self._executor.submit(function, *arguments)
        return future

    def close(self) -> None:
        if self._own:
            self._client.close()
        else:
            self._executor.shutdown(wait=False)
