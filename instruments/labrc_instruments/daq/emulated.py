"""The ni-daq driver on the emulated device that `labrc emulate` serves."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from labrc.bench.rig import Wiring
from labrc_instruments.daq.driver import NiDaq
from labrc_instruments.daq.emulator import EmulatedBoard
from labrc_instruments.link import Dialect, VisaDriver

if TYPE_CHECKING:
    from nidaqmx import Task

_DIALECT = Dialect(EmulatedBoard.identity, identity=EmulatedBoard.identity)


class EmulatedDaq(NiDaq, VisaDriver):
    def resources(self) -> tuple[str, ...]:
        return (self.address,)

    def _tasks(self, wiring: Wiring) -> "Callable[[], Task]":
        from labrc_instruments.daq.linked_task import LinkedTask

        link = self.link(self.address, _DIALECT, wiring)
        return lambda: LinkedTask(link)
