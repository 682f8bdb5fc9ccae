"""The one reader of users' delimited text: named columns of numbers or of text, with units."""

import csv
import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import numpy as np

from labrc.analysis.delimited import MISSING, NUMBER, find_grid
from labrc.arrays import Floats
from labrc.errors import InputError

MAX_BYTES = 50_000_000
_MAX_LISTED = 40
_MAX_LABEL = 200

_NAME_AND_UNIT = re.compile(r"(.*?\S)\s*(?:\(([^()]*)\)|\[([^\[\]]*)\]|\s/\s*(\S+))")
_GROUPING = str.maketrans("", "", " '\xa0\u202f")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.]\d{3})+")


@dataclass(frozen=True)
class Column:
    """One column. For the header `Field [Oe]`, that is the label, and the name is `Field`."""

    label: str
    name: str
    unit: str | None
    path: Path = field(repr=False)
    cells: tuple[str, ...] = field(repr=False)
    line_numbers: list[int] = field(repr=False)
    beside_decimal_commas: bool = field(repr=False)

    @cached_property
    def text(self) -> list[str]:
        return [cell.strip() for cell in self.cells]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of the filled cells are numbers."""
        filled = (cell for cell in map(str.strip, self.cells) if cell.lower() not in MISSING)
        numbers = [bool(NUMBER.fullmatch(cell)) for _, cell in zip(range(9), filled, strict=False)]
        return 2 * sum(numbers) > len(numbers)

    @cached_property
    def values(self) -> Floats:
        """The numbers, with NaN for an empty cell. Any other text is refused, with its line."""
        joined = "\n".join(self.cells)
        if "," in joined:
            joined = self._with_decimal_points(joined)
        elif self.beside_decimal_commas:
            self._refuse_if_grouped(".")
        cells = joined.split("\n")
        try:
            if "_" not in joined:  # Python would read 1_0 as ten
                return np.array(cells, dtype=float)
        except ValueError:
            pass
        return np.array([self._number(row, cell) for row, cell in enumerate(cells)])

    def _number(self, row: int, cell: str) -> float:
        cell = cell.strip()
        if cell.lower() in MISSING:
            return np.nan
        if NUMBER.fullmatch(cell) and cell.count(".") < 2:
            return float(cell.translate(_GROUPING))
        raise self._refusal(row, "is not a number")

    def _with_decimal_points(self, joined: str) -> str:
        if re.search(r",\d{3}\.", joined):
            return joined.replace(",", "")
        if re.search(r"\.\d{3},", joined):
            return joined.replace(".", "").replace(",", ".")
        # 1,250 is a decimal beside 0,750 or 2,5. Beside 750 or 2.5 it may be a thousand and more.
        if ("." in joined or joined.count(",") < len(self.cells)) and any(
            re.fullmatch(r"[-+]?(\d{2,3}|\d*\.\d+)", cell) for cell in self.text
        ):
            self._refuse_if_grouped(",")
        return joined.replace(",", ".")

    def _refuse_if_grouped(self, mark: str) -> None:
        rows = [row for row, cell in enumerate(self.text) if mark in cell]
        if rows and all(_GROUPED.fullmatch(self.text[row]) for row in rows):
            raise self._refusal(rows[0], "could hold a decimal mark or a thousands separator")

    def _refusal(self, row: int, problem: str) -> InputError:
        return InputError(
            f"{self.path}, line {self.line_numbers[row]}: {self.text[row][:40]!r} in column "
            f"{self.label!r} {problem}. Write it as a plain number, such as 1250 or 1.25."
        )


@dataclass(frozen=True)
class Table:
    """The columns of a file. Without a header they are named "1", "2" and so on."""

    path: Path
    columns: tuple[Column, ...]
    has_header: bool
    numbers_its_rows: bool

    def __len__(self) -> int:
        return len(self.columns[0].cells)

    @property
    def numeric(self) -> list[Column]:
        """The columns of numbers, less the unnamed row numbers that pandas and R write first."""
        return [column for column in self.columns[self.numbers_its_rows :] if column.is_numeric]

    def find(self, *names: str) -> Column | None:
        """The column with the first of these labels or names that exists, in any letter case."""
        for name in names:
            for matches in (
                [c for c in self.columns if c.label == name],
                [c for c in self.columns if _key(c.label) == _key(name)],
                [c for c in self.columns if _key(c.name) == _key(name)],
            ):
                if len(matches) == 1:
                    return matches[0]
                if matches:
                    raise InputError(
                        f"{self.path} has several columns called {name!r}: "
                        f"{self.listing(matches)}. Give the whole label or the number."
                    )
        return None

    def column(self, name: str) -> Column:
        """The column with this label, name or number (from 1). The error lists those there are."""
        if found := self.find(name):
            return found
        if name.isdecimal() and 1 <= int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        filled = [column for column in self.columns if any(column.text)]
        raise InputError(f"{self.path} has no column {name!r}. It has {self.listing(filled)}.")

    def listing(self, columns: list[Column]) -> str:
        """These columns for a message, each with its number."""
        numbers = {id(column): number for number, column in enumerate(self.columns, start=1)}
        names = [
            f"{column.label[:80]!r} ({numbers[id(column)]})" if self.has_header else column.label
            for column in columns[:_MAX_LISTED]
        ]
        more = len(columns) - len(names)
        return ", ".join(names) + (f" and {more} more" if more else "")


def read_table(path: str | Path) -> Table:
    """Read the table in a text file, as an instrument, a spreadsheet or a person wrote it."""
    path = Path(path)
    try:
        grid = find_grid(_read_text(path))
    except (InputError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    cells = list(zip_longest(*grid.rows, fillvalue=""))
    while len(cells) > max(1, len(grid.header)) and not "".join(cells[-1]).strip():
        cells.pop()
    cells += [("",) * len(grid.rows)] * (len(grid.header) - len(cells))
    columns = []
    for index, column_cells in enumerate(cells):
        label = "".join(grid.header[index : index + 1])[:_MAX_LABEL] or str(index + 1)
        name, unit = label, "".join(grid.units[index : index + 1])
        if parts := _NAME_AND_UNIT.fullmatch(label):
            name, unit = parts[1], unit or (parts[2] or parts[3] or parts[4] or "").strip()
        columns.append(
            Column(
                label,
                name,
                unit or None,
                path,
                column_cells,
                grid.line_numbers,
                grid.has_decimal_commas,
            )
        )
    unnamed = grid.header[:1] in ([""], ["Unnamed: 0"])
    first = columns[0].text if unnamed else []
    numbered = unnamed and all(map(str.isdecimal, first)) and len(set(first)) == len(first)
    return Table(path, tuple(columns), bool(grid.header), numbered)


def _read_text(path: Path) -> str:
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError("it is a folder" if path.is_dir() else "it is not an ordinary file")
        if size > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError((error.strerror or str(error)).lower()) from None
    if "\0" in text:
        raise InputError("it is not UTF-8 text. Save it as CSV (UTF-8)")
    return text


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", "", name).casefold()
