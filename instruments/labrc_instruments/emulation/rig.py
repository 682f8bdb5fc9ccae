"""The real drivers, through PyVISA, on emulated instruments wired to a simulated sample."""

from collections.abc import Callable, Mapping

from labrc.bench.limits import Trips
from labrc.bench.physics import SampleModel
from labrc.bench.rig import Rig, Wiring
from labrc.bench.rig_file import load_driver
from labrc_instruments.emulation.bench import EmulatedBench, Table, rig_tables
from labrc_instruments.emulation.in_process import attach
from labrc_instruments.emulation.slow_bench import SlowBench, slow_table

ADDRESSES = {
    "meter": "GPIB0::26::INSTR",
    "supply": "GPIB0::6::INSTR",
    "x": "GPIB0::7::INSTR",
    "y": "GPIB0::8::INSTR",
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

    return _rig(rig_tables(model.limits, ADDRESSES), changes, prepare)


def emulated_slow_rig(
    model: SampleModel,
    on_start: Callable[[SlowBench], object] = lambda bench: None,
    changes: Mapping[str, Table] | None = None,
) -> Rig:
    """The same for a field that two supplies turn, step by step, while the meter reads My."""

    def prepare(wiring: Wiring) -> None:
        bench = SlowBench(wiring.physics, wiring.clock)
        on_start(bench)
        attach(wiring, {ADDRESSES[name]: emulator for name, emulator in bench.emulators.items()})

    return _rig({"rotating_field": slow_table(ADDRESSES)}, changes, prepare)


def _rig(
    tables: dict[str, Table], changes: Mapping[str, Table] | None, prepare: Callable[[Wiring], None]
) -> Rig:
    for role, changed in (changes or {}).items():
        tables[role] = tables.get(role, {}) | changed
    drivers = {role: load_driver(role, table, "the emulated rig") for role, table in tables.items()}
    return Rig("emulated", "emulated", drivers, trips=Trips(), prepare=prepare)
