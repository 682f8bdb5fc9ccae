"""The micro-manager driver on the emulated camera that `labrc emulate` serves."""

from pathlib import Path
from typing import TYPE_CHECKING

from labrc.bench.rig import Wiring
from labrc_instruments.camera.driver import LABEL, CameraSettings, adopt
from labrc_instruments.camera.emulator import EmulatedSensor
from labrc_instruments.link import Dialect, VisaDriver

if TYPE_CHECKING:
    from pymmcore_plus import CMMCorePlus

_DIALECT = Dialect(EmulatedSensor.identity, identity=EmulatedSensor.identity)


class EmulatedCamera(CameraSettings, VisaDriver):
    def _open(self, wiring: Wiring) -> "CMMCorePlus":
        from pymmcore_plus.experimental.unicore import UniMMCore

        from labrc_instruments.camera.adapter import LinkedCamera

        # Given no folder, it looks for Micro-Manager's adapters and logs an error if it finds none.
        core = adopt(UniMMCore(mm_path=str(Path(__file__).parent)), wiring)
        core.loadPyDevice(LABEL, LinkedCamera(self.link(self.address, _DIALECT, wiring)))
        core.initializeDevice(LABEL)
        core.setCameraDevice(LABEL)
        return core
