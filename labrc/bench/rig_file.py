"""A rig file: the one way to reach hardware."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from labrc import plugins
from labrc.bench.devices import ROLES
from labrc.bench.limits import Limits, Trips
from labrc.bench.rig import Driver, Guardianship, Rig
from labrc.bench.sample import Sample, load_sample
from labrc.errors import InputError
from labrc.recipes.parameters import Parameters, validate
from labrc.recipes.toml_files import read_toml


class _RigFile(Parameters):
    name: str = ""
    sample: Any = None
    limits: Limits = Limits()
    trips: Trips = Trips()
    guardian: Guardianship = Guardianship()
    gate: dict[str, Any] | None = None
    field: dict[str, Any] | None = None
    rotating_field: dict[str, Any] | None = None
    camera: dict[str, Any] | None = None
    readout: dict[str, Any] | None = None


def load_rig_file(path: Path) -> Rig:
    file = _read(path)
    tables = {role: getattr(file, role) for role in ROLES if getattr(file, role) is not None}
    if not tables:
        raise InputError(f"{path}: no instruments; add a table for one of {', '.join(ROLES)}")
    drivers = {
        role: load_driver(role, table, str(path), path.parent) for role, table in tables.items()
    }
    return Rig(
        file.name or path.stem, "hardware", drivers, file.limits, file.trips, guardian=file.guardian
    )


def sample_in_rig_file(path: Path) -> Sample | None:
    """The sample that a rig file names or spells out."""
    sample = _read(path).sample
    if isinstance(sample, str):
        return load_sample(path.parent / sample)
    return None if sample is None else validate(Sample, sample, f"{path} [sample]", path.parent)


def _read(path: Path) -> _RigFile:
    return validate(_RigFile, read_toml(path), str(path))


def load_driver(role: str, table: Mapping[str, Any], source: str, folder: Path = Path()) -> Driver:
    """The driver that a role's table names, with its settings checked."""
    where = f"{source} [{role}]"
    values = dict(table)
    if "driver" not in values:
        raise InputError(f"{where}: driver is missing (see `labrc list`)")
    name = str(values.pop("driver"))
    driver: type[Driver] = plugins.load("drivers", name)
    if role not in driver.roles:
        raise InputError(f"{where}: {name} can only serve as {' or '.join(driver.roles)}")
    return validate(driver, values, where, folder)
