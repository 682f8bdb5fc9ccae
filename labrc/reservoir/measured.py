"""Coercivities that someone measured, from a table into the columns of a `coercivity` stream."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from labrc.analysis.quantities import COERCIVITY, GATE, find_quantity, in_unit, require
from labrc.analysis.tables import Column, Table, read_table
from labrc.arrays import Array, Floats, Ints
from labrc.errors import InputError

LABEL_NAMES = ("label", "class", "shape", "waveform", "pulse type", "type", "digit")
PAPER_CLASSES = ["square", "sine"]
_PULSE_NAMES = (
    "pulse",
    "pulse number",
    "pulse no",
    "pulse no.",
    "pulse #",
    "pulse index",
    "pulse id",
)
_NODE_NAMES = ("node", "virtual node", "step", "time step")
_PAPER_LABELS = {"square": "0", "sine": "1", "sin": "1"}
_MOST_NODES, _MOST_CELLS, _MOST_CLASSES = 1000, 2_000_000, 100
_LARGEST_MT = 1e6
_LAYOUTS = (
    "Give one row for each loop, with columns pulse, label and coercivity; one row for each "
    "pulse, with a label and then its coercivities; or one column for each pulse, headed by its "
    "label."
)


def read_coercivities(path: Path, nodes: int | None = None) -> tuple[dict[str, Array], list[str]]:
    """The stream's columns, and the class that each `label` number stands for, if any."""
    table = read_table(path)
    label = table.find(*LABEL_NAMES, "target", "input") or _only_text_column(table)
    headings = Counter(column.name.casefold() for column in table.numeric)
    # Several columns that are all called Hc are the nodes of one pulse.
    repeated = max(headings.values(), default=0) > 1
    coercivity = None if repeated else find_quantity(table, COERCIVITY)
    if coercivity is not None:
        columns, labels = _row_for_each_loop(table, coercivity, label, nodes)
    elif label is None and repeated and len(headings) > 1:
        pulses = [column for column in table.numeric if column.name.casefold() not in _NODE_NAMES]
        pulses = [column for column in pulses if not column.name.casefold().startswith("time")]
        columns = _from_grid(np.array([in_unit(column, "mT") for column in pulses]), None)
        labels = [column.name for column in pulses for _ in range(len(table))]
    else:
        columns, labels = _row_for_each_pulse(table, label)
    width = int(columns["node"].max()) + 1
    if width > _MOST_NODES or width * (int(columns["pulse"].max()) + 1) > _MOST_CELLS:
        raise InputError(
            f"{path}: at most {_MOST_NODES} nodes and {_MOST_CELLS:,} loops are allowed. "
            "Number the pulses one by one, and the nodes afresh in each pulse."
        )
    if (np.abs(columns["coercivity_mt"]) > _LARGEST_MT).any():
        raise InputError(f"{path} has a coercivity over {_LARGEST_MT:g} mT. Check its unit.")
    if not labels:
        return columns, []
    names = [class_name(text) for text in labels]
    # In the paper's order: square is 0 and sine is 1.
    spellings = {paper_class(name): name for name in names}
    classes = sorted(spellings)
    columns["label"] = np.searchsorted(classes, [paper_class(name) for name in names])
    if len(classes) > _MOST_CLASSES:
        raise InputError(f"{path} has {len(classes)} different labels. {_LAYOUTS}")
    spelt = [spellings[name] for name in classes]
    _check_labels(path, columns, spelt)
    return columns, spelt


def _check_labels(path: Path, columns: dict[str, Array], classes: list[str]) -> None:
    pulse, label = np.unique(np.c_[columns["pulse"], columns["label"]], axis=0).T
    if len(mixed := np.flatnonzero(np.diff(pulse) == 0)):
        one, other = (classes[number] for number in label[mixed[0] :][:2])
        raise InputError(
            f"{path}: the label changes within a pulse, which has both {one!r:.40} and "
            f"{other!r:.40}. Check their spelling, and the pulse's length in loops."
        )
    # A third class of one pulse is a slip of the pen or a row of totals, and could not be learnt.
    if len(classes) > 2 and (counts := np.bincount(label)).min() == 1:
        lone = classes[counts.argmin()]
        raise InputError(f"{path}: only one pulse is labelled {lone!r:.40}. Correct or remove it.")


def class_name(text: str) -> str:
    """One spelling for a label, so that Sine is sine and 1.0 is 1."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", text).strip().casefold())


def paper_class(name: str) -> str:
    """The same for square as for 0, and for sine as for 1."""
    return _PAPER_LABELS.get(name, name)


def filled_down(column: Column) -> list[str]:
    """The cells, where an empty one repeats the one above, as spreadsheets are often kept."""
    cells: list[str] = []
    for cell in column.text:
        if not cell and not cells:
            raise InputError(
                f"{column.path}, line {column.line_numbers[0]}: {column.label!r} is empty."
            )
        cells.append(cell or cells[-1])
    return cells


def _only_text_column(table: Table) -> Column | None:
    texts = [column for column in table.columns if not column.is_numeric and all(column.text)]
    return texts[0] if len(texts) == 1 and 2 * len(set(texts[0].text)) <= len(table) else None


def _row_for_each_loop(
    table: Table, coercivity: Column, label: Column | None, nodes: int | None
) -> tuple[dict[str, Array], list[str]]:
    pulse_column, node_column = table.find(*_PULSE_NAMES), table.find(*_NODE_NAMES)
    node = None if node_column is None else _counts(node_column)
    if pulse_column is not None:
        pulse = _counts(pulse_column)
    elif nodes is not None:
        pulse, node = np.divmod(np.arange(len(table)), nodes)
    elif node is not None:
        pulse = np.cumsum(np.diff(node, prepend=-1) <= 0)
    else:
        raise InputError(
            f"{table.path} has no column 'pulse' or 'node'. Add one, or say how many loops make "
            "a pulse, as in --nodes 24."
        )
    if node is None:
        node = _place_in_pulse(table, pulse)
    _, first, repeats = np.unique(np.c_[pulse, node], axis=0, return_index=True, return_counts=True)
    if repeats.max() > 1:
        line = coercivity.line_numbers[first[repeats.argmax()]]
        raise InputError(f"{table.path}: the pulse and node of line {line} come more than once.")
    columns = {"pulse": pulse, "node": node, "coercivity_mt": in_unit(coercivity, "mT")}
    if gate := find_quantity(table, GATE):
        columns["gate_v"] = in_unit(gate, "V")
    return columns, _labels(label, pulse)


def _row_for_each_pulse(table: Table, label: Column | None) -> tuple[dict[str, Array], list[str]]:
    pulse = table.find(*_PULSE_NAMES)
    stems = {
        id(column): re.sub(r"[\d.,]+", "", column.name).casefold()
        for column in table.numeric
        if column is not label and column is not pulse
    }
    if label is None and not table.has_header and set(table.columns[0].text) == {"0", "1"}:
        label = table.columns[0]
        del stems[id(label)]
    # The nodes are the columns named alike, such as Hc1 to Hc24; others may hold a time or a note.
    stem, count = next(iter(Counter(stems.values()).most_common(1)), ("", 0))
    if count < 2:
        raise InputError(
            f"{table.path}: found no coercivities in {table.listing(list(table.columns[:12]))}. "
            f"{_LAYOUTS}"
        )
    nodes = [column for column in table.numeric if stems.get(id(column)) == stem]
    # A table that was sorted by its headings has Hc10 before Hc2.
    nodes.sort(
        key=lambda column: [
            *map(float, re.findall(r"\d+(?:\.\d+)?", column.name.replace(",", ".")))
        ]
    )
    grid = np.transpose([in_unit(column, "mT") for column in nodes])
    labels = _labels(label, np.arange(len(table)))
    columns = _from_grid(grid, None if pulse is None else _counts(pulse))
    return columns, [text for text in labels for _ in nodes]


def _labels(label: Column | None, pulse: Ints) -> list[str]:
    """A label need only be written on the first row of its pulse."""
    if label is None:
        return []
    for row in np.unique(pulse, return_index=True)[1]:
        if not label.text[row]:
            raise InputError(f"{label.path}, line {label.line_numbers[row]}: the label is missing.")
    return filled_down(label)


def _from_grid(grid: Floats, numbers: Ints | None) -> dict[str, Array]:
    row, node = np.indices(grid.shape).reshape(2, -1)
    pulse = row if numbers is None else numbers[row]
    return {"pulse": pulse, "node": node, "coercivity_mt": grid.ravel()}


def _counts(column: Column) -> Ints:
    """Whole numbers, counted from the lowest. An empty cell repeats the one above."""
    values = column.values
    values = values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]
    whole = (np.abs(values) < 1e9) & (values == np.round(values))
    require(column, whole, "must be a whole number below 10⁹")
    return np.asarray(values - values.min(), np.int64)


def _place_in_pulse(table: Table, pulse: Ints) -> Ints:
    _, index, counts = np.unique(pulse, return_inverse=True, return_counts=True)
    usual = np.bincount(counts).argmax()
    if counts.max() > usual:
        line = table.columns[0].line_numbers[np.argmax(index == counts.argmax())]
        raise InputError(
            f"{table.path}: most pulses have {usual} rows, but the one from line {line} has "
            f"{counts.max()}. Correct it, or add a column 'node'."
        )
    node = np.empty_like(pulse)
    node[np.argsort(pulse, kind="stable")] = np.arange(len(pulse)) - np.repeat(
        counts.cumsum() - counts, counts
    )
    return node
