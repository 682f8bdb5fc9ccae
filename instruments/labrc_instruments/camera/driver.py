"""Any monochrome camera that Micro-Manager supports, through pymmcore-plus."""

import logging
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, ClassVar, Self, TypeVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from labrc.arrays import Array, Pixels
from labrc.bench.capabilities import Region
from labrc.bench.devices import Description
from labrc.bench.limits import Limits
from labrc.bench.rig import Driver, Wiring
from labrc.errors import InstrumentError, LimitError, TransientError
from labrc.recipes.parameters import UserPath

if TYPE_CHECKING:
    from pymmcore_plus import CMMCorePlus

LABEL = "Camera"
# Sensors round an exposure to whole line times.
_EXPOSURE_TOLERANCE = 0.02
_LINE_TIME_MS = 0.1

Core = TypeVar("Core", bound="CMMCorePlus")
Side = Annotated[int, Field(ge=1, le=20_000)]


class CameraSettings(Driver):
    """What is asked of a camera, however Micro-Manager finds it."""

    roles: ClassVar[tuple[str, ...]] = ("camera",)

    sensor_px: tuple[Side, Side]
    """The sensor's width and height before binning."""
    bit_depth: int = Field(ge=8, le=16)
    """The sensor's full depth. A camera that is set to give less is refused."""
    exposure_s: PositiveFloat
    readout_s: NonNegativeFloat = 0.03
    """What each exposure costs beyond `exposure_s`."""
    binning: int = Field(1, ge=1, le=16)
    averages: int = Field(1, ge=1, le=1024)
    """Exposures to one image."""
    properties: dict[str, str] = Field(default_factory=dict, max_length=200)
    """Micro-Manager's properties to set first, such as `PixelType = "16bit"`."""

    def describe(self, role: str, limits: Limits) -> Description:
        width, height = self.sensor_px
        return Description(
            read_s=self.readout_s,
            exposure_s=self.exposure_s,
            averages=self.averages,
            shape=(height // self.binning, width // self.binning),
            full_scale=2**self.bit_depth - 1,
        )

    def connect(self, role: str, wiring: Wiring) -> "CoreCamera":
        # Importing pymmcore-plus turns on every library's debug log, which slows each message.
        level = logging.root.level
        try:
            core = self._open(wiring)
        except ModuleNotFoundError as error:
            raise InstrumentError(
                f'the camera needs the package {error.name}: run `pip install "labrc[camera]"`'
            ) from None
        finally:
            logging.root.setLevel(level)
        return CoreCamera(core, self, self.describe(role, wiring.limits))

    @abstractmethod
    def _open(self, wiring: Wiring) -> "CMMCorePlus":
        """A core whose current camera is ready."""


class MicroManager(CameraSettings):
    config: UserPath | None = None
    """A Micro-Manager configuration file. Every device in it is loaded."""
    adapter: str | None = None
    """In place of `config`: the device adapter, such as "HamamatsuHam"."""
    device: str | None = None
    """The camera's name within `adapter`, such as "HamamatsuHam_DCAM"."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.config is None) != (self.adapter is not None) or bool(self.adapter) != bool(
            self.device
        ):
            raise ValueError("give either config, or both adapter and device")
        return self

    def resources(self) -> tuple[str, ...]:
        return (f"micro-manager {self.config or self.device}",)

    def _open(self, wiring: Wiring) -> "CMMCorePlus":
        from pymmcore_plus import CMMCorePlus

        core = adopt(CMMCorePlus(), wiring)
        remedy = (
            "Check the name, close other programs that use the camera, "
            "and run `mmcore install` if Micro-Manager's adapters are missing"
        )
        with _reported(f"cannot open {self.config or f'{self.device} of {self.adapter}'}", remedy):
            if self.adapter and self.device:
                core.loadDevice(LABEL, self.adapter, self.device)
                core.initializeDevice(LABEL)
                core.setCameraDevice(LABEL)
            else:
                core.loadSystemConfiguration(str(self.config))
        if not core.getCameraDevice():
            raise InstrumentError(f"camera: {self.config} has no default camera. Choose one in it")
        return core


class CoreCamera:
    """Every image is snapped, never taken from Micro-Manager's queue, where it might be old."""

    def __init__(self, core: "CMMCorePlus", settings: CameraSettings, able: Description) -> None:
        self.core = core
        self._label = core.getCameraDevice()
        self._averages = settings.averages
        height, width = able.shape
        self._whole = Region(0, 0, width, height)
        self._asked: Region | None = None
        self._crop = (slice(None), slice(None))
        for name, value in settings.properties.items():
            with _reported(f"cannot set {name} to {value}", "Check `properties`"):
                core.setProperty(self._label, name, value)
        # Binning rescales the region, so it comes first.
        self._set_binning(settings.binning)
        with _reported("cannot select the whole sensor", "Restart the camera"):
            core.clearROI()
        self.set_exposure(settings.exposure_s)
        self._verify(settings)

    def snapshot(self) -> Mapping[str, object]:
        core, label = self.core, self._label
        with _reported("cannot read its settings", "Restart the camera"):
            return {
                "identity": f"{core.getDeviceName(label)} ({core.getDeviceLibrary(label)})",
                "exposure_s": core.getExposure() / 1000,
                "averages": self._averages,
                "region": list(core.getROI()),
                "properties": {
                    name: str(core.getProperty(label, name))
                    for name in core.getDevicePropertyNames(label)
                },
            }

    def set_exposure(self, exposure_s: float) -> None:
        asked_ms = exposure_s * 1000
        with _reported(f"cannot expose for {asked_ms:g} ms", "Change exposure_s"):
            self.core.setExposure(asked_ms)
            got_ms = self.core.getExposure()
        if not abs(got_ms - asked_ms) <= max(_EXPOSURE_TOLERANCE * asked_ms, _LINE_TIME_MS):
            raise InstrumentError(
                f"camera: it exposes for {got_ms:g} ms when asked for {asked_ms:g}. "
                "Change exposure_s"
            )

    def snap(self, region: Region | None = None) -> Pixels:
        region = region or self._whole
        if region != self._asked:
            self._select(region)
        if self._averages == 1:
            return self._expose().astype(np.uint16)
        total = np.zeros((region.height, region.width), np.uint32)
        for _ in range(self._averages):
            total += self._expose()
        return np.rint(total / self._averages).astype(np.uint16)

    def _expose(self) -> Array:
        try:
            self.core.snapImage()
            # After a failed snap this would give the previous image again.
            return self.core.getImage()[self._crop]
        except RuntimeError as error:
            raise TransientError(f"camera: a frame was lost ({_one_line(error)})") from None

    def _select(self, region: Region) -> None:
        """Read out little more than `region`. Sensors round it, and some cannot do it at all."""
        if not _contains(self._whole, region):
            raise LimitError(
                f"the region {list(region)} is not inside the camera's "
                f"{self._whole.width} × {self._whole.height} pixels"
            )
        self._asked = None
        with _reported("cannot select a region", "Restart the camera"):
            # Some adapters take a new region as relative to the present one.
            self.core.clearROI()
            if region != self._whole:
                with suppress(RuntimeError):
                    self.core.setROI(*region)
            if not _contains(Region(*self.core.getROI()), region):
                self.core.clearROI()
            left, top, *_ = self.core.getROI()
        x, y = region.x - left, region.y - top
        self._crop = (slice(y, y + region.height), slice(x, x + region.width))
        self._asked = region

    def _set_binning(self, binning: int) -> None:
        with _reported(f"cannot bin by {binning}", "Change `binning`"):
            present = str(self.core.getProperty(self._label, "Binning"))
            # Adapters spell it "2" or "2x2".
            wanted = f"{binning}x{binning}" if "x" in present else str(binning)
            if wanted != present:
                self.core.setProperty(self._label, "Binning", wanted)

    def _verify(self, settings: CameraSettings) -> None:
        """The dry run trusted the rig file, so the camera must agree with it."""
        core, whole = self.core, self._whole
        width, height, bits = core.getImageWidth(), core.getImageHeight(), core.getImageBitDepth()
        if core.getNumberOfComponents() != 1 or core.getBytesPerPixel() > 2:
            problem = "its images are not grey of up to 16 bits. Set PixelType in `properties`"
        elif bits < settings.bit_depth:
            problem = (
                f"it gives {bits} bits, and bit_depth is {settings.bit_depth}. "
                "Set its PixelType or BitDepth in `properties`, or correct bit_depth"
            )
        elif (width, height) != (whole.width, whole.height):
            problem = (
                f"binned by {settings.binning} it gives {width} × {height} pixels, "
                f"not {whole.width} × {whole.height}. Correct sensor_px"
            )
        else:
            return
        raise InstrumentError(f"camera: {problem}")


def adopt(core: Core, wiring: Wiring) -> Core:
    """Have a new core closed with the rig."""
    import pymmcore

    # Events come on a thread of Micro-Manager's, and one that meets Python's exit aborts it.
    pymmcore.CMMCore.registerCallback(core, None)
    wiring.on_close.callback(core.unloadAllDevices)
    return core


def _contains(outer: Region, inner: Region) -> bool:
    return (
        outer.x <= inner.x < inner.x + inner.width <= outer.x + outer.width
        and outer.y <= inner.y < inner.y + inner.height <= outer.y + outer.height
    )


@contextmanager
def _reported(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, OSError, ValueError) as error:
        raise InstrumentError(f"camera: {what} ({_one_line(error)}). {remedy}") from None


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
