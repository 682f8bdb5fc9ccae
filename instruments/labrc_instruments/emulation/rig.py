"""The real drivers, through PyVISA, on emulated instruments wired to a simulated sample."""

from collections.abc import Callable, Mapping

from labrc.bench.limits import Trips
from labrc.bench.physics import SampleModel
from labrc.bench.rig import Rig, Wiring
from labrc.bench.rig_file import load_driver
from labrc_instruments.emulation.bench import EmulatedBench, Table, rig_tables
from labrc_instruments.emulation.in_process import attach

ADDRESSES = {
    "meter": "GPIB0::26::INSTR",
    "supply": "GPIB0::6::INSTR",
    "camera": "GPIB0::1::INSTR",
    "daq": "GPIB0::2::INSTR",
}
"""Known only to the rig's own resource manager."""


def emulated_rig(
    model: SampleModel,
    on_start: Callable[[EmulatedBench], object] = lambda bench: None,
    changes: Mapping[str, Table] | None = None,
) -> Rig:
    """`on_start` gets the bench before the drivers do, and `changes` amends any role's table."""

    def prepare(wiring: Wiring) -> None:
        bench = EmulatedBench(wiring.physics, wiring.clock)
        on_start(bench)
        attach(wiring, {ADDRESSES[name]: emulator for name, emulator in bench.emulators.items()})

    tables = rig_tables(model.limits, ADDRESSES)
    for role, changed in (changes or {}).items():
        tables[role] = tables.get(role, {}) | changed
    drivers = {role: load_driver(role, table, "the emulated rig") for role, table in tables.items()}
    return Rig("emulated", "emulated", drivers, trips=Trips(), prepare=prepare)
