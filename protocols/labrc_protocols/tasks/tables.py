"""A user's own sequences, from a table."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field

from labrc.analysis.tables import Column, read_table
from labrc.errors import InputError
from labrc.recipes.parameters import UserPath
from labrc.reservoir.classify import Classifying, labelled_inputs, score_classes
from labrc.reservoir.interface import Inputs, Reservoir
from labrc.reservoir.measured import LABEL_NAMES, class_name, filled_down
from labrc.reservoir.series import FEWEST_STEPS, score_series, series_inputs

_SEQUENCE_NAMES = ("sequence", "sequence id", "seq", "id", "trial", "recording", "series", "sample")
_TIME_NAMES = ("step", "time", "time_s", "time step", "t", "index", "frame", "date", "timestamp")
_MOST_DIMENSIONS = 256
# Squares of larger numbers would overflow in training.
_LARGEST = 1e100


class OwnSequences(Classifying):
    data: UserPath
    """A CSV with inputs and either a column `label` to classify or a column `target` to predict."""
    settle_steps: int = Field(default=10, ge=0, le=10_000)
    """With a target, this many steps at the start of each sequence are not scored."""


def learn_sequences(
    reservoir: Reservoir, own: OwnSequences, rng: np.random.Generator
) -> dict[str, object]:
    inputs = read_sequences(own.data, own.settle_steps, rng)
    response = reservoir.respond(inputs)
    scores = score_classes(response, own) if "label" in response.notes else score_series(response)
    return scores | {"input_columns": inputs.names}


def read_sequences(path: Path, settle_steps: int, rng: np.random.Generator) -> Inputs:
    """Labelled sequences to classify, or with a column `target` and no label, a series to learn."""
    table = read_table(path)
    sequence, time = table.find(*_SEQUENCE_NAMES), table.find(*_TIME_NAMES)
    label = table.find(*LABEL_NAMES) if table.has_header else table.columns[0]
    target = None if label else table.find("target")
    answer = label or target
    no_inputs = [answer, *map(table.find, _SEQUENCE_NAMES + _TIME_NAMES)]
    others = [c for c in table.numeric if all(c is not known for known in no_inputs)]
    if answer is None or not others:
        raise InputError(
            f"{path} needs a column 'label' or 'target', and numbers to feed in. "
            f"It has {table.listing(list(table.columns[:12]))}."
        )
    values = np.column_stack([column.values for column in others])
    names = tuple(column.label for column in others)
    if label:
        _refuse_counters(others, label)
    unnamed = [str(row) if label else "" for row in range(len(table))]
    groups = _rows_by_name(filled_down(sequence) if sequence else unnamed)
    if label and len(groups) == len(table):
        # One sequence to a row. Short ones end in empty cells.
        ended = np.cumsum(~np.isnan(values[:, ::-1]), axis=1)[:, ::-1] == 0
        ended[:, 0] = False
        _refuse_gaps(others, ~(np.abs(values) < _LARGEST) & ~ended)
        rows = [row[~end, None] for row, end in zip(values, ended, strict=True)]
        return replace(labelled_inputs(rows, _labels(label, groups), rng), names=names)

    _refuse_gaps(others, ~(np.abs(values) < _LARGEST))
    if len(others) > _MOST_DIMENSIONS:
        raise InputError(
            f"{path} has {len(others)} inputs; at most {_MOST_DIMENSIONS} are allowed."
        )
    if time and time.name.casefold() == "step":
        groups = [sorted(rows, key=time.values.item) for rows in groups]
    sequences = [values[rows] for rows in groups]
    if label:
        return replace(labelled_inputs(sequences, _labels(label, groups), rng), names=names)
    _refuse_gaps([answer], np.abs(answer.values[:, None]) >= _LARGEST)
    inputs = series_inputs(sequences, [answer.values[rows] for rows in groups], settle_steps)
    if (scored := inputs.notes["scored"].sum()) < FEWEST_STEPS:
        raise InputError(
            f"{path} has {scored} targets after the first settle_steps = {settle_steps} of each "
            f"sequence, and {FEWEST_STEPS} are needed. To classify, name that column 'label'."
        )
    return replace(inputs, names=names)


def _refuse_counters(columns: list[Column], label: Column) -> None:
    """In a file that is sorted by class, a count or a clock alone would tell the classes apart."""
    for column in columns:
        steps = np.diff(column.values)
        if (steps >= 0).all() and np.count_nonzero(steps) > max(10, 2 * len(set(label.text))):
            raise InputError(
                f"{column.path}: {column.label!r} only ever rises, like a count or a clock, and "
                "could give the classes away. Remove it, or name it 'sequence' or 'time'."
            )


def _rows_by_name(names: list[str]) -> list[list[int]]:
    groups: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        groups.setdefault(name, []).append(row)
    return list(groups.values())


def _labels(label: Column, groups: list[list[int]]) -> list[str]:
    labels = []
    for rows in groups:
        names = sorted({class_name(label.text[row]) for row in rows} - {""})
        if len(names) != 1:
            raise InputError(
                f"{label.path}: the sequence from line {label.line_numbers[rows[0]]} needs one "
                f"label, and has {', '.join(names[:5]) or 'none'}."
            )
        labels += names
    return labels


def _refuse_gaps(columns: list[Column], missing: np.ndarray) -> None:
    if missing.any():
        row, index = np.argwhere(missing)[0]
        column = columns[index]
        raise InputError(
            f"{column.path}, line {column.line_numbers[row]}: {column.label!r} has no finite "
            "value. Every step needs every input."
        )
