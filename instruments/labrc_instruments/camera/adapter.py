"""The emulated camera's device adapter, for pymmcore-plus to load in place of a vendor's."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import DTypeLike
from pymmcore_plus.experimental.unicore import CameraDevice

from labrc.arrays import Array
from labrc.bench.capabilities import Region
from labrc_instruments.camera.emulator import SENSOR_PX
from labrc_instruments.emulation.calls import CallError, call, unpack
from labrc_instruments.link import Link, LinkError


class LinkedCamera(CameraDevice):
    def __init__(self, link: Link) -> None:
        self._link = link
        self._exposure_ms = 10.0
        self.set_binning(1)
        super().__init__()

    def get_exposure(self) -> float:
        return self._exposure_ms

    def set_exposure(self, exposure: float) -> None:
        self._exposure_ms = exposure

    def get_binning(self) -> int:
        return self._binning

    def set_binning(self, value: int) -> None:
        self._binning = int(value)
        self.clear_roi()

    def get_roi(self) -> Region:
        return self._region

    def set_roi(self, x: int, y: int, width: int, height: int) -> None:
        self._region = Region(int(x), int(y), int(width), int(height))

    def clear_roi(self) -> None:
        self._region = Region(0, 0, SENSOR_PX[0] // self._binning, SENSOR_PX[1] // self._binning)

    def shape(self) -> tuple[int, int]:
        return self._region.height, self._region.width

    def dtype(self) -> DTypeLike:
        return np.uint16

    def start_sequence(
        self, n: int | None, get_buffer: Callable[[Sequence[int], DTypeLike], Array]
    ) -> Iterator[Mapping[str, object]]:
        exposure_s, region = self._exposure_ms / 1000, self._region
        for _ in itertools.count() if n is None else range(n):
            try:
                pixels = call(
                    self._link, "expose", exposure_s, self._binning, region, takes_s=exposure_s
                )
            except (CallError, LinkError) as error:
                # Micro-Manager reports every fault of a device like this.
                raise RuntimeError(str(error)) from None
            get_buffer(self.shape(), np.uint16)[:] = unpack(pixels, np.uint16, region.height)
            yield {}
