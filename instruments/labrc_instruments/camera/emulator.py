"""A 12-bit camera that looks at a sample model."""

import numpy as np

from labrc.bench.capabilities import Region
from labrc.bench.clock import Clock
from labrc.bench.physics import Physics
from labrc_instruments.emulation.calls import Answer, CallEmulator, CallError, pack

SENSOR_PX = (384, 384)
READOUT_S = 0.01
BIT_DEPTH = 12


class EmulatedSensor(CallEmulator):
    identity = "labrc emulated camera"

    def __init__(self, clock: Clock, physics: Physics) -> None:
        super().__init__(clock)
        self._physics = physics
        self._to_lose = self._to_saturate = 0

    def lose_frames(self, count: int = 1) -> None:
        """Fault: the next exposures never reach the computer."""
        self._to_lose = count

    def saturate_frames(self, count: int = 1) -> None:
        """Fault: the next exposures are flooded with light."""
        self._to_saturate = count

    def on_expose(self, exposure_s: float, binning: int, region: list[int]) -> Answer:
        width, height = (side // binning for side in SENSOR_PX)
        image = self._physics.image(self.time_s, exposure_s, (height, width), Region(*region))
        yield exposure_s + READOUT_S
        if self._to_lose:
            self._to_lose -= 1
            raise CallError("the camera timed out")
        if self._to_saturate:
            self._to_saturate -= 1
            image = np.full_like(image, 2**BIT_DEPTH - 1)
        return pack(image)
