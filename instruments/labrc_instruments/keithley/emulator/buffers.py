"""Reading buffers."""

from labrc_instruments.keithley.emulator.tsp import Attribute, ErrorQueue, Table
from labrc_instruments.keithley.ratings import BUFFER_READINGS

_COLUMNS = ("readings", "statuses", "timestamps", "sourcevalues")
_OPTIONS = ("appendmode", "collecttimestamps", "collectsourcevalues")
_READINGS_WITH_EXTRAS = 60_000


class Column(Table):
    def __init__(self) -> None:
        super().__init__({})
        self.values: list[float] = []

    def get(self, name: str | int) -> object:
        known = isinstance(name, int) and 1 <= name <= len(self.values)
        return self.values[int(name) - 1] if known else None


class Buffer(Table):
    """One of a channel's own two, or with a `size`, one from `makebuffer`."""

    def __init__(self, errors: ErrorQueue, size: int | None = None) -> None:
        self.errors = errors
        self.size = size
        self.base_s = 0.0
        self.columns = {name: Column() for name in _COLUMNS}
        self.readings = self.columns["readings"]
        self.options = dict.fromkeys(_OPTIONS, 0)
        super().__init__(
            {
                **self.columns,
                **{name: self._option(name) for name in _OPTIONS},
                "n": Attribute(lambda: len(self.readings.values)),
                "capacity": Attribute(self.capacity),
                "basetimestamp": Attribute(lambda: self.base_s),
                "clear": self.clear,
                "clearcache": lambda: None,
            }
        )

    def _option(self, name: str) -> Attribute:
        def change(value: int) -> None:
            if self.readings.values:
                self.errors.add(5032)
            elif self.errors.accepts(value, 0, 1):
                self.options[name] = value

        return Attribute(lambda: self.options[name], change)

    def get(self, name: str | int) -> object:
        return self.readings.get(name) if isinstance(name, int) else super().get(name)

    def capacity(self) -> int:
        extras = self.options["collecttimestamps"] or self.options["collectsourcevalues"]
        return self.size or (_READINGS_WITH_EXTRAS if extras else BUFFER_READINGS)

    def clear(self) -> None:
        for column in self.columns.values():
            column.values.clear()

    def begin(self) -> None:
        """A measuring call or a sweep starts."""
        if not self.options["appendmode"]:
            self.clear()

    def add(self, reading: float, status: int, time_s: float, source_value: float) -> None:
        """A full buffer discards the reading."""
        if len(self.readings.values) >= self.capacity():
            return
        if not self.readings.values:
            self.base_s = time_s
        self.readings.values.append(reading)
        self.columns["statuses"].values.append(status)
        if self.options["collecttimestamps"]:
            self.columns["timestamps"].values.append(time_s - self.base_s)
        if self.options["collectsourcevalues"]:
            self.columns["sourcevalues"].values.append(source_value)
