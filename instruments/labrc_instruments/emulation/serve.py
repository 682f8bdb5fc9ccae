"""The emulated bench on loopback sockets, in real time, with a rig file that names them."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import tomli_w
from pydantic import BaseModel

from labrc.bench.clock import RealClock
from labrc.bench.rig_file import load_driver
from labrc.bench.setup import SampleSource, Setup, mount
from labrc.errors import InputError
from labrc_instruments.emulation.bench import EmulatedBench, Table, TrueOutput, rig_tables
from labrc_instruments.emulation.sockets import SocketServer

_HEADER = """\
# Written by `labrc emulate`. These instruments are emulated, and answer only while it runs.
# labrc treats this file as hardware: real time, a dry run first, trips and a guardian.
"""
_PORT = re.compile(rb"::\d+::SOCKET")


@dataclass(frozen=True)
class ServedBench:
    bench: EmulatedBench
    server: SocketServer

    def outputs(self) -> dict[str, TrueOutput]:
        with self.held() as bench:
            return bench.outputs()

    @contextmanager
    def held(self) -> Iterator[EmulatedBench]:
        """The emulators, kept still so that a fault can be injected."""
        with self.server.lock:
            yield self.bench


@contextmanager
def serve(rig_file: Path, sample: SampleSource = None, seed: int = 0) -> Iterator[ServedBench]:
    """Serve from a thread while the block lasts. `rig_file` appears once the sockets listen."""
    setup = mount("emulated", sample)
    bench = EmulatedBench(setup.model.create(seed), RealClock())
    with SocketServer(bench.emulators) as server:
        _write(rig_file, _rig_text(setup, server.addresses))
        yield ServedBench(bench, server)


def _write(path: Path, text: str) -> None:
    """Whole or not at all. The only file that it replaces is this one with other ports."""
    draft = path.parent / f".{path.name}.{os.getpid()}"
    try:
        if path.exists() and _PORT.sub(b"", path.read_bytes()) != _PORT.sub(b"", text.encode()):
            raise InputError(
                f"{path} exists, and is not this bench's: delete it or name a new file"
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(text.encode())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _rig_text(setup: Setup, addresses: Mapping[str, str]) -> str:
    sample: Table = {
        "name": setup.sample.name,
        "limits": setup.limits.model_dump(exclude_none=True),
    }
    if setup.sample.model:
        sample["model"] = setup.sample.model
    parts = [_HEADER + tomli_w.dumps({"name": "emulated bench", "sample": sample})]
    for role, table in rig_tables(setup.model.limits, addresses).items():
        # Only PyVISA-py is sure to be there.
        table |= {"visa_library": "@py"}
        parts += _commented(role, table, load_driver(role, table, "the emulated rig"))
    return "\n".join(parts)


def _commented(name: str, table: Mapping[str, object], settings: object) -> Iterator[str]:
    """A table and those within it, with each key under its help text."""
    fields = type(settings).model_fields if isinstance(settings, BaseModel) else {}
    lines = [f"[{name}]\n"]
    inner = {key: value for key, value in table.items() if isinstance(value, dict)}
    for key, value in table.items():
        if key not in inner:
            if key in fields and (text := fields[key].description):
                lines.append(f"# {text.splitlines()[0]}\n")
            lines.append(tomli_w.dumps({key: value}))
    yield "".join(lines)
    for key, value in inner.items():
        yield from _commented(f"{name}.{key}", value, getattr(settings, key, None))
