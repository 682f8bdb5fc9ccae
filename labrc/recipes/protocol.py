"""A protocol is a plain function whose signature lists all that it needs.

Its first argument is its Parameters. The others are given by name: any of the roles in
`labrc.bench.capabilities`, and `clock`, `recorder`, `schedule`, `rng` (seeded by the run)
and `devices` (each role's Description). An argument
that defaults to None may be missing from the rig. It returns its results as a dict, or None.
"""

import inspect
import typing
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from numpy.typing import ArrayLike

from labrc.arrays import Array
from labrc.bench.devices import ROLES
from labrc.errors import InputError, suggestion
from labrc.recipes.parameters import Parameters

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from labrc.store.run import Run

SERVICES = ("timeline", "clock", "recorder", "schedule", "rng", "devices")


class Recorder(Protocol):
    """Where rows go. A stream's first row fixes its columns, and a column's name gives its unit.

    Values are numbers, booleans or short texts; None is stored as NaN. Every stream has `time_s`
    as its first column: the clock's time, unless it is given.
    """

    def add(self, stream: str, /, **columns: float | str | None) -> None:
        """Record one row."""

    def extend(self, stream: str, /, **columns: ArrayLike) -> None:
        """Record many rows. A single value stands for the same in each."""

    def add_frame(self, stream: str, frame: Array, /, **columns: float | str | None) -> None:
        """Record one row whose column `frame` is an array, of the same shape in every row."""

    def read(self, stream: str) -> Mapping[str, Array]:
        """The columns so far, frames aside, with those from before a resume. Empty if none."""

    def log(self, message: str) -> None: ...


class Schedule(Protocol):
    """Progress, pausing and resuming. The clock that a protocol sees stands still in a pause."""

    def each(self, count: int, *, independent: bool = False) -> Iterator[int]:
        """Like `range(count)`, over the pulses or sequences of a run. Call it once.

        A pause waits for the end of an item. A resumed run skips the items that were begun, so
        that no pulse is played twice. If items are `independent`, the one cut short is played
        again instead, and `recorder.read` leaves out the rows of its first attempt.
        """

    def expect(self, duration_s: float) -> None:
        """State how long the whole run takes, for its progress and its time left."""

    @property
    def gaps(self) -> list[int]:
        """The items that began straight after a pause or an interruption."""

    @property
    def cut_short(self) -> list[int]:
        """The items that were begun and never finished."""


@dataclass(frozen=True)
class Traits:
    """What `@protocol(...)` can say about a function."""

    sample: str | None = None
    """The built-in sample to simulate when none is named. By default it follows the roles."""
    figure: "Callable[[Run, Figure], None] | None" = None
    """Draws the figure that is saved beside the run. By default each stream is plotted."""
    longest: str | None = None
    """For an adaptive protocol, the parameter that holds its longest duration in seconds."""


F = TypeVar("F", bound=Callable[..., Any])


def protocol(
    *,
    sample: str | None = None,
    figure: "Callable[[Run, Figure], None] | None" = None,
    longest: str | None = None,
) -> Callable[[F], F]:
    """Give a protocol its Traits. A protocol that needs none needs no decorator."""

    def mark(function: F) -> F:
        function.__dict__["labrc_traits"] = Traits(sample, figure, longest)
        return function

    return mark


@dataclass(frozen=True)
class Procedure:
    """A protocol function, with what its signature says."""

    function: Callable[..., Mapping[str, object] | None]
    model: type[Parameters]
    needs: Mapping[str, bool]
    """Each argument after the first, and whether it must be there."""
    traits: Traits

    @property
    def default_sample(self) -> str:
        by_roles = "ringsim" if "rotating_field" in self.needs else "magneto-ionic"
        return self.traits.sample or by_roles


def parameter_model(function: Callable[..., Any]) -> type[Parameters] | None:
    """The Parameters that a function takes first, or None if it is not a protocol."""
    first = next(iter(inspect.signature(function).parameters), "")
    hint = function.__annotations__.get(first)
    if isinstance(hint, str):
        hint = typing.get_type_hints(function).get(first)
    return hint if inspect.isclass(hint) and issubclass(hint, Parameters) else None


def read_signature(function: Callable[..., Any]) -> Procedure:
    name = function.__name__
    model = parameter_model(function)
    if model is None:
        raise InputError(f"{name}(): annotate its first argument with a labrc.Parameters class")
    _, *rest = inspect.signature(function).parameters.values()
    for argument in rest:
        if argument.name not in ROLES + SERVICES:
            hint = suggestion(argument.name, [*ROLES, *SERVICES])
            raise InputError(f"{name}(): labrc has nothing to give as '{argument.name}'{hint}")
    traits: Traits = getattr(function, "labrc_traits", Traits())
    if traits.longest is not None and traits.longest not in model.model_fields:
        raise InputError(f"{name}(): longest='{traits.longest}' is not one of its parameters")
    needs = {argument.name: argument.default is not None for argument in rest}
    return Procedure(function, model, needs, traits)
