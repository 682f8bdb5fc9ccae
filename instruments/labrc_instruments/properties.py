"""A PyMeasure instrument's properties, without their traps.

Left to themselves, some clamp a value into range, a misspelt one becomes a new attribute and sends
nothing, a reply that is no number comes back as text, and errors are only logged.
"""

import importlib
import inspect
import numbers
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, reduce
from typing import Any

from pymeasure.adapters import Adapter
from pymeasure.instruments import Instrument
from pyvisa import rname
from pyvisa.constants import InterfaceType

from labrc.errors import InputError, InstrumentError, LabrcError, LimitError, suggestion
from labrc_instruments.link import Link, LinkError

_PYMEASURE = "pymeasure.instruments."


def find_class(name: str) -> Any:
    """The class named "keithley.Keithley2400" within PyMeasure, or "package.module:Class"."""
    if ":" in name:
        module, _, attribute = name.partition(":")
    else:
        module, _, attribute = (_PYMEASURE + name.removeprefix(_PYMEASURE)).rpartition(".")
    try:
        members = vars(importlib.import_module(module))
    except (ImportError, TypeError, ValueError) as error:
        raise ValueError(f'{error}; name a class as in "keithley.Keithley2400"') from None
    known = [
        key for key, cls in members.items() if inspect.isclass(cls) and issubclass(cls, Instrument)
    ]
    if attribute not in known:
        raise ValueError(f"{module} has no such instrument{suggestion(attribute, known)}")
    return members[attribute]


class Properties:
    """Names may lead through channels, as in `ch_1.voltage`."""

    def __init__(
        self, cls: Any, address: str, open_link: Callable[[Mapping[str, object]], Link]
    ) -> None:
        interface = rname.parse_resource_name(address).interface_type_const.name

        # A class hands its terminations and baud rate up to Instrument, so they are caught there.
        class Linked(Instrument):  # type: ignore[misc]
            def __init__(self, adapter: object, name: str, *rest: object, **given: Any) -> None:
                scpi = given.pop("includeSCPI", rest[0] if rest else True)
                options = {**given.get(interface, {}), **given}
                for key in (*InterfaceType.__members__, "visa_library"):
                    options.pop(key, None)
                super().__init__(open_link(options), name, includeSCPI=False)
                self.SCPI = scpi

        self._label = f"{cls.__name__} at {address}"
        with self._reporting("start"), warnings.catch_warnings():
            # Many classes ask their users whether the instrument speaks SCPI.
            warnings.simplefilter("ignore", FutureWarning)
            self._instrument = type(cls.__name__, (cls, Linked), {})(Adapter())
        self.link: Link = self._instrument.adapter

    def require(self, name: str, *, settable: bool) -> None:
        """Raises InputError unless this is a property that can be set, or else read."""
        found = self._find(name)[2]
        accessor, command = (found.fset, "set_command") if settable else (found.fget, "get_command")
        if accessor is None or _defaults(accessor).get(command, "") is None:
            raise InputError(f"{self._label}: '{name}' cannot be {'set' if settable else 'read'}")

    def get(self, name: str, takes_s: float = 0.0) -> object:
        owner, leaf, _ = self._find(name)
        with self.link, self._talking(f"read {name}"):
            self.link.allow(takes_s)
            return getattr(owner, leaf)

    def number(self, name: str, takes_s: float = 0.0) -> float:
        with self.link:
            value = self.get(name, takes_s)
            if not isinstance(value, numbers.Real):
                self.link.close()
                raise LinkError(f"{self._label} gave {value!r:.60} for {name}, which is no number")
            return float(value)

    def set(self, name: str, value: object) -> None:
        self.check(name, value)
        owner, leaf, _ = self._find(name)
        with self.link, self._talking(f"set {name}"):
            setattr(owner, leaf, value)

    def check(self, name: str, value: object) -> None:
        """Raises LimitError if PyMeasure would refuse this value, or send another in its place."""
        owner, leaf, found = self._find(name)
        defaults = _defaults(found.fset)
        if "validator" not in defaults:
            return
        # A subclass may replace either, under these names.
        validator, allowed = (
            getattr(owner, f"___{leaf}_{key}", defaults[key]) for key in ("validator", "values")
        )
        try:
            validated = validator(value, allowed)
        except (TypeError, ValueError) as error:
            raise LimitError(f"{self._label} refuses {name} = {value!r}: {error}") from None
        if isinstance(value, numbers.Real) and validated != value:
            raise LimitError(f"{self._label} would change {name} = {value!r} to {validated!r}")

    def errors(self) -> list[str]:
        """Empty the instrument's error queue, if it has one."""
        with self.link, self._talking("list its errors"), suppress(NotImplementedError):
            return [str(error) for error in self._instrument.check_errors() or ()]
        return []

    def _find(self, name: str) -> tuple[object, str, property]:
        *path, leaf = name.split(".")
        owner = reduce(self._channel, path, self._instrument)
        found = getattr(type(owner), leaf, None)
        if not isinstance(found, property):
            members = inspect.getmembers(type(owner), lambda member: isinstance(member, property))
            hint = suggestion(leaf, [key for key, _ in members])
            raise InputError(f"{self._label} has no property '{name}'{hint}")
        return owner, leaf, found

    def _channel(self, owner: object, name: str) -> object:
        if name not in vars(owner):
            raise InputError(f"{self._label} has no channel '{name}'")
        return vars(owner)[name]

    @contextmanager
    def _talking(self, action: str) -> Iterator[None]:
        """PyMeasure writes and reads apart, so the link cannot tell that a reply is owing."""
        try:
            with self._reporting(action):
                yield
        except BaseException:
            self.link.close()
            raise

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except LabrcError:
            raise
        # There is no knowing what another project's driver raises.
        except Exception as error:
            reason = re.sub(r"\s+", " ", repr(error))
            raise InstrumentError(f"{self._label} could not {action}: {reason:.200}") from error


@cache
def _defaults(accessor: Any) -> dict[str, Any]:
    """PyMeasure keeps a property's command and validator as default arguments of its accessors."""
    parameters = inspect.signature(accessor).parameters
    return {name: parameter.default for name, parameter in parameters.items()}
