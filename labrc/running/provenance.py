"""The context that is saved with every run, unasked."""

import getpass
import platform
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from labrc.process import this_process
from labrc.running.job import Job

_LIBRARIES = ("labrc", "numpy", "numba", "h5py", "pymeasure", "pyvisa", "pymmcore-plus", "nidaqmx")


def timestamp() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


def describe_run(
    job: Job, instruments: Mapping[str, object], operator: str | None, notes: str
) -> dict[str, Any]:
    recipe, setup = job.recipe, job.setup
    rig = setup.rig
    script = Path(recipe.protocol.rpartition(":")[0])
    return {
        "status": "running",
        "start_time": timestamp(),
        "recipe": {"name": recipe.name, "protocol": recipe.protocol, "parameters": recipe.values}
        | ({"source": script.read_text("utf-8", "replace")} if script.is_file() else {}),
        "rig": {
            "name": rig.name,
            "kind": rig.kind,
            "limits": setup.limits.model_dump(),
            "trips": rig.trips and rig.trips.model_dump(),
            "drivers": {
                role: {"class": type(driver).__name__} | driver.model_dump(mode="json")
                for role, driver in rig.drivers.items()
            },
        },
        "sample": setup.sample.model_dump(mode="json")
        | ({} if rig.kind == "hardware" else {"simulated_as": setup.model.model_dump(mode="json")}),
        "seed": job.seed,
        "request": job.request,
        "instruments": instruments,
        "operator": _user() if operator is None else operator,
        "notes": notes,
        "versions": _versions(),
        "process": this_process(),
    }


def _user() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):
        return ""


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "system": platform.system()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
