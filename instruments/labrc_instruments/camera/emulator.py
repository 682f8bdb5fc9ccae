"""A 12-bit camera that looks at a sample model."""

from labrc.bench.capabilities import Region
from labrc.bench.clock import Clock
from labrc.bench.physics import Physics
from labrc_instruments.emulation.calls import Answer, CallEmulator, CallError, pack

SENSOR_PX = (384, 384)
READOUT_S = 0.01


class EmulatedSensor(CallEmulator):
    identity = "labrc emulated camera"

    def __init__(self, clock: Clock, physics: Physics) -> None:
        super().__init__(clock)
        self._physics = physics
        self._to_lose = 0

    def lose_frames(self, count: int = 1) -> None:
        """Fault: the next exposures never reach the computer."""
        self._to_lose = count

    def on_expose(self, exposure_s: float, binning: int, region: list[int]) -> Answer:
        width, height = (side // binning for side in SENSOR_PX)
        image = self._physics.image(self.time_s, exposure_s, (height, width), Region(*region))
        yield exposure_s + READOUT_S
        if self._to_lose:
            self._to_lose -= 1
            raise CallError("the camera timed out")
        return pack(image)
