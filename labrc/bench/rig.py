"""A rig binds drivers to roles. It is only a description until it is connected."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeVar

from pydantic import Field

from labrc.bench.clock import Clock
from labrc.bench.devices import Description, Device, StepPlayer
from labrc.bench.limits import Limits, Trips
from labrc.bench.physics import Physics
from labrc.recipes.parameters import Parameters

T = TypeVar("T")


@dataclass
class Wiring:
    """What the drivers of one rig are given as they connect."""

    clock: Clock
    """Its waits raise Aborted when the run is aborted, but not while the rig is made safe."""
    limits: Limits
    """The stricter of the rig's and the sample's."""
    physics: Physics | None = None
    """The simulated sample. Hardware has none."""
    rescue: bool = field(default=False, kw_only=True)
    """Whether the link is opened only to make the outputs safe, after whatever held it before."""
    log: Callable[[str], None] = field(default=lambda message: None, kw_only=True)
    """Writes to the run's log."""
    retried: Callable[[str, Callable[[], Any]], Any] = field(
        default=lambda role, read: read(), kw_only=True
    )
    """Takes a reading that the guard cannot see, again after a TransientError if trips allow."""
    on_close: ExitStack = field(default_factory=ExitStack)
    """Unwound after the outputs are safe: the place to close a link."""
    _shared: dict[str, Any] = field(default_factory=dict)

    def shared(self, key: str, create: Callable[[], T]) -> T:
        """The rig's one object under `key`, such as the link that two channels share."""
        if key not in self._shared:
            self._shared[key] = create()
        found: T = self._shared[key]
        return found


class Driver(Parameters):
    """A role's table in a rig file. Entry point `labrc.drivers`."""

    roles: ClassVar[tuple[str, ...]]
    """The roles that it can serve."""

    @abstractmethod
    def describe(self, role: str, limits: Limits) -> Description:
        """Limits and timing from the settings alone. Raises InputError if it cannot serve."""

    @abstractmethod
    def connect(self, role: str, wiring: Wiring) -> Device:
        """Open the instrument and verify its identity. Changes no output."""

    def resources(self) -> tuple[str, ...]:
        """A name for each instrument that it uses, so that two runs cannot hold the same one."""
        return ()


class Guardianship(Parameters):
    """The `[guardian]` table: the process that makes hardware safe if the runner cannot."""

    enabled: bool = True
    hang_s: float = Field(default=30.0, ge=1)
    """A runner that reaches no wait for this long is taken to be hung, and is ended."""
    keep_trying_s: float = Field(default=86_400.0, ge=0)
    """How long to go on trying an instrument that cannot be reached."""


@dataclass(frozen=True)
class Rig:
    """Entry point `labrc.rigs` gives a function from a SampleModel to one of these."""

    name: str
    kind: Literal["simulated", "emulated", "hardware"]
    drivers: Mapping[str, Driver]
    limits: Limits = field(default_factory=Limits)
    trips: Trips | None = None
    prepare: Callable[[Wiring], None] | None = None
    """Called before any driver connects, for instance to start emulators."""
    player: Callable[[Wiring, Mapping[str, Device]], StepPlayer] | None = None
    """Called once the drivers are connected, if the rig can play steps in bulk."""
    guardian: Guardianship | None = None

    def describe(self, limits: Limits) -> dict[str, Description]:
        return {role: driver.describe(role, limits) for role, driver in self.drivers.items()}
