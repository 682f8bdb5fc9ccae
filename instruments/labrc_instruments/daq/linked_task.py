"""A stand-in for `nidaqmx.Task`, with its names, shapes and errors, on the emulated device."""

from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
from nidaqmx.constants import AcquisitionType, RegenerationMode
from nidaqmx.error_codes import DAQmxErrors
from nidaqmx.errors import DaqError, DaqWriteError
from numpy.typing import ArrayLike

from labrc_instruments.emulation.calls import CallError, call, pack, unpack
from labrc_instruments.link import Link, LinkError


class LinkedTask:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._channels = 0
        self._handle: int = self._call("create")
        # NI spreads a task's members over several objects, and here they are all on one.
        self.ao_channels = self.ai_channels = self.timing = self.triggers = self
        self.start_trigger = self.out_stream = self.in_stream = self
        self.regen_mode = RegenerationMode.ALLOW_REGENERATION
        self.output_buf_size = 0

    def close(self) -> None:
        # A task on a device that has gone can still be closed.
        with suppress(DaqError):
            self._call("close")

    def add_ao_voltage_chan(
        self, physical_channel: str, min_val: float = -10, max_val: float = 10
    ) -> None:
        self._channels = self._call("add", physical_channel, True, max(-min_val, max_val))

    def add_ai_voltage_chan(
        self, physical_channel: str, min_val: float = -5, max_val: float = 5
    ) -> None:
        self._channels = self._call("add", physical_channel, False, max(-min_val, max_val))

    def cfg_samp_clk_timing(
        self, rate: float, *, sample_mode: AcquisitionType, samps_per_chan: int
    ) -> None:
        finite = sample_mode == AcquisitionType.FINITE
        self.samp_clk_rate: float = self._call("time", rate, finite, samps_per_chan)

    def cfg_dig_edge_start_trig(self, trigger_source: str) -> None:
        self._call("trigger", trigger_source)

    def write(self, data: ArrayLike, auto_start: bool = True, timeout: float = 10.0) -> int:
        volts = np.asarray(data, dtype=float)
        if not volts.flags.c_contiguous:
            raise TypeError("array must have flags ['C_CONTIGUOUS']")
        repeats = self.regen_mode == RegenerationMode.ALLOW_REGENERATION
        written: int = self._call("write", pack(volts), len(volts), self.output_buf_size, repeats)
        if written < volts.size // len(volts):
            code = DAQmxErrors.SAMPLES_CAN_NOT_YET_BE_WRITTEN
            raise DaqWriteError("Some samples could not be written yet.", code, written)
        return written

    def start(self) -> None:
        self._call("start")

    def read(self, number_of_samples_per_channel: int | None = None, timeout: float = 10.0) -> Any:
        count = number_of_samples_per_channel
        packed = self._call("read", count or 1, timeout, takes_s=timeout)
        volts = unpack(packed, float, self._channels)
        volts = volts[:, 0] if count is None else volts
        return (volts[0] if self._channels == 1 else volts).tolist()

    def is_task_done(self) -> bool:
        return bool(self._call("done", 0.0))

    def wait_until_done(self, timeout: float = 10.0) -> None:
        if not self._call("done", timeout, takes_s=timeout):
            raise DaqError(
                "The task is not done.", DAQmxErrors.WAIT_UNTIL_DONE_DOES_NOT_INDICATE_DONE
            )

    @property
    def total_samp_per_chan_generated(self) -> int:
        return int(self._call("generated"))

    @property
    def avail_samp_per_chan(self) -> int:
        return int(self._call("available"))

    @property
    def devices(self) -> list[SimpleNamespace]:
        return [SimpleNamespace(product_type="X Series (emulated)", serial_num=1)]

    def _call(self, name: str, *arguments: object, takes_s: float = 0.0) -> Any:
        try:
            if name == "create":
                return self._link.insist(lambda: call(self._link, name))
            return call(self._link, name, self._handle, *arguments, takes_s=takes_s)
        except LinkError as error:
            raise DaqError(str(error), DAQmxErrors.DEV_CANNOT_BE_ACCESSED) from None
        except CallError as error:
            message, code = (*error.args, DAQmxErrors.UNKNOWN)[:2]
            raise DaqError(message, code) from None
