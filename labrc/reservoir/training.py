"""Training a readout after the fact, saving it, and applying it to other measurements."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import ValidationError, model_validator

from labrc.arrays import Array, Floats
from labrc.errors import InputError
from labrc.plain import plain
from labrc.recipes.parameters import Parameters, problems
from labrc.reservoir.examples import Examples, Task, load_examples
from labrc.reservoir.measured import paper_class
from labrc.reservoir.readout import LinearReadout, one_thread
from labrc.reservoir.series import nrmse
from labrc.store.run import Run

Source = Run | str | Path

_LARGEST_BYTES = 20_000_000


class Weights(Parameters):
    """Outputs are `states @ weights + bias`. The largest names the class."""

    weights: list[list[float]]
    """A row for each state: every node of the first output, then of the next."""
    bias: list[float]
    gamma: list[float]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.bias or {len(row) for row in self.weights} != {len(self.bias)}:
            raise ValueError("each row of weights needs one number for each bias")
        return self

    @classmethod
    def of(cls, readout: LinearReadout) -> Self:
        return cls(**{name: values.tolist() for name, values in vars(readout).items()})

    def __call__(self, states: Floats) -> Floats:
        if states.shape[1] != len(self.weights):
            raise InputError(
                f"The readout takes {len(self.weights)} states, not {states.shape[1]}."
            )
        return np.asarray(states @ np.array(self.weights) + self.bias)


class Trained(Parameters):
    """Scores on held-out data, and a readout that was then fitted to all of the data."""

    format: Literal["labrc-readout-1"] = "labrc-readout-1"
    source: str
    origin: str
    """simulated, emulated, measured or imported."""
    task: Task
    results: dict[str, Any]
    conditions: dict[str, Any]
    classes: list[str]
    """The class of each output. A series has none, and one output."""
    readout: Weights | None
    """None for metrics, which have no one target."""
    control: Weights | None
    """The same readout, fitted to the input alone."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for part in (self.readout, self.control):
            if part and len(part.bias) != (len(self.classes) or 1):
                raise ValueError("there must be one bias for each class")
        return self

    def __repr__(self) -> str:
        return f"<Trained on {self.source} ({self.task})>"

    def save(self, path: str | Path) -> None:
        """As JSON. An existing file is never overwritten."""
        self._need_readout()
        try:
            with Path(path).open("x", encoding="utf-8") as file:
                file.write(self.model_dump_json())
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None

    def apply(self, source: Source, *, nodes: int | None = None) -> dict[str, Any]:
        """`predicted` for each of the pulses, sequences or steps in `numbers`, and any scores."""
        readout = self._need_readout()
        examples, origin = load_examples(source, nodes, {})
        self._check_fits(examples, _name(source))
        predicted = self._predict(readout, examples.states)
        results: dict[str, object] = {}
        if (answers := examples.answers) is not None:
            key, control = "accuracy" if self.classes else "nrmse", math.nan
            if self.control and examples.control is not None:
                control = self._score(self._predict(self.control, examples.control), answers)
            results = {key: self._score(predicted, answers), f"control_{key}": control}
            if self.classes:
                results["chance"] = np.unique_counts(answers).counts.max() / len(answers)
            if Path(_name(source)).resolve() == Path(self.source).resolve():
                results["note"] = "The readout was fitted to these very data: this is no test."
        results |= {"count": len(predicted), "numbers": examples.numbers, "predicted": predicted}
        return dict(plain(results | {"origin": origin}))

    def _need_readout(self) -> Weights:
        if self.readout is None:
            raise InputError(f"{self.source} measures metrics, so it has no readout to keep.")
        return self.readout

    def _predict(self, weights: Weights, states: Floats) -> Array:
        outputs = weights(states)
        return np.array(self.classes)[outputs.argmax(axis=1)] if self.classes else outputs[:, 0]

    def _score(self, predicted: Array, answers: Array) -> float:
        if self.classes:
            return float(np.mean(self._alike(predicted) == self._alike(answers)))
        return float(nrmse(predicted[:, None], answers[:, None]).item())

    def _alike(self, names: Iterable[str]) -> Array:
        """Pulses may be called square and sine in one file, and 0 and 1 in another."""
        spell = paper_class if self.task == "pulses" else str
        return np.array([spell(name) for name in names])

    def _check_fits(self, examples: Examples, name: str) -> None:
        if examples.task != self.task:
            raise InputError(f"The readout is for {self.task}, and {name} holds {examples.task}.")
        for key, theirs in examples.conditions.items():
            if (ours := self.conditions.get(key, theirs)) == theirs:
                continue
            if key == "mask":
                raise InputError(
                    f"{name} was driven through another mask, so the readout does not hold there. "
                    f"Run it with --set mask_from={self.source}."
                )
            raise InputError(f"The readout is for {key} = {ours}, and {name} has {theirs}.")
        if not len(examples.states):
            raise InputError(f"{name} has no complete, undisturbed {self.task} to read.")
        if self.classes and examples.answers is not None:
            found = np.unique(examples.answers).tolist()
            if not np.isin(self._alike(found), self._alike(self.classes)).any():
                raise InputError(f"The readout knows {self.classes}, and {name} has {found[:10]}.")


@one_thread
def train(
    source: Source, *, nodes: int | None = None, set: Mapping[str, Any] | None = None
) -> Trained:
    """Score and fit a readout on a run, even a live or killed one, or on a CSV of coercivities.

    `nodes` is the loops in a pulse, for a table that numbers neither. `set` changes how it trains.
    """
    name = _name(source)
    examples, origin = load_examples(source, nodes, set or {})
    if examples.task == "pulses" and examples.answers is None:
        raise InputError(f"{name} has no column 'label', so there is nothing to learn.")
    results = plain(examples.score())
    if all(results.get(key) is None for key in ("accuracy", "nrmse", "mc", "kr")):
        raise InputError(f"{name}: {results.get('note', 'too little of it has been played.')}")
    fit = examples.fit
    return Trained(
        source=name,
        origin=origin,
        task=examples.task,
        results=results,
        conditions=dict(examples.conditions),
        classes=examples.classes,
        readout=Weights.of(fit(False)) if fit else None,
        control=Weights.of(fit(True)) if fit and examples.control is not None else None,
    )


def load_readout(path: str | Path) -> Trained:
    """What `Trained.save` or `labrc train --out` wrote."""
    path = Path(path)
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise InputError(f"{path} is over {_LARGEST_BYTES // 10**6} MB, so it is no readout.")
        return Trained.model_validate_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        problem = next(iter(problems(Trained, error).values()))
        raise InputError(f"{path} is not a readout from `labrc train --out`: {problem}") from None


def _name(source: Source) -> str:
    return str(source.file if isinstance(source, Run) else source)
