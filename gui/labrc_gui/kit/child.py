"""The far end of a Worker: a process that calls the functions that it is sent. No Qt here."""

import os
import pickle
import queue
import sys
import threading
from contextlib import suppress
from typing import Any, BinaryIO

from labrc.errors import Aborted, one_line

inbox: "queue.SimpleQueue[Any]" = queue.SimpleQueue()
"""Calls, and whatever else the window sends to a call that is under way. None ends them."""
orphaned = threading.Event()
"""Set once the window has let go, or died."""
_replies: BinaryIO


def report(news: object) -> None:
    """Tell the window something from within a call."""
    _send("news", news)


def _send(kind: str, value: object) -> None:
    message = pickle.dumps((kind, value), pickle.HIGHEST_PROTOCOL)
    with suppress(OSError):
        _replies.write(message)
        _replies.flush()


def _listen(requests: BinaryIO) -> None:
    try:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                inbox.put(pickle.load(requests))
    finally:
        orphaned.set()
        inbox.put(None)


def serve() -> None:
    global _replies
    # The pipes move aside, so that a protocol's print() or input() cannot land in them.
    requests, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    while (call := inbox.get()) is not None:
        try:
            _send("done", call())
        except (Exception, Aborted) as error:
            _send("failed", one_line(error))
        if orphaned.is_set():
            break
    sys.stderr.flush()
    os._exit(0)
