"""A 34401A multimeter as the readout of a Hall voltage."""

from typing import ClassVar

from pydantic import Field

from labrc.bench.devices import Description
from labrc.bench.limits import Limits
from labrc.bench.rig import Wiring
from labrc_instruments.link import Dialect, Link, VisaDriver


class Voltmeter(VisaDriver):
    """The fields are the keys of its table in a rig file."""

    roles: ClassVar[tuple[str, ...]] = ("readout",)

    read_s: float = Field(default=0.5, gt=0, le=10)
    """How long a reading takes."""

    def describe(self, role: str, limits: Limits) -> Description:
        return Description(read_s=self.read_s, outputs=("hall_v",))

    def connect(self, role: str, wiring: Wiring) -> "Readout":
        dialect = Dialect("34401A multimeter", identity="34401A")
        return Readout(self.link(self.address, dialect, wiring), self.read_s)


class Readout:
    def __init__(self, link: Link, read_s: float) -> None:
        self.link = link
        self.read_s = read_s

    def snapshot(self) -> dict[str, object]:
        return {"identity": self.link.identity}

    def read(self) -> dict[str, float]:
        reply = self.link.reading(lambda: self.link.ask("MEAS:VOLT:DC?", self.read_s))
        volts = float(reply)
        # An overload reads as 9.9e37.
        return {"hall_v": volts if abs(volts) < 1e37 else float("nan")}
