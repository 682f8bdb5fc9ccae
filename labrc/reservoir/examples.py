"""What a readout is trained on or applied to, from a stored run or a table of coercivities."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import Field

from labrc.arrays import Array, Floats, Ints
from labrc.errors import InputError
from labrc.recipes.parameters import Parameters, validate
from labrc.report.text import origin_of
from labrc.reservoir.classify import (
    Classifying,
    Labelled,
    fit_classes,
    score_classes,
    sequence_means,
)
from labrc.reservoir.interface import Response
from labrc.reservoir.measured import PAPER_CLASSES, read_coercivities
from labrc.reservoir.metrics import Ranking, score_metrics
from labrc.reservoir.multiplexing import Mask
from labrc.reservoir.pulses import WASHOUT_PULSES, pulse_states, score_pulses
from labrc.reservoir.readout import (
    LinearReadout,
    one_hot,
    pseudo_inverse_classifier,
    ridge,
    ridge_classifier,
)
from labrc.reservoir.series import score_series, scored_steps
from labrc.reservoir.streams import stored_response
from labrc.store.run import Run, is_run

Task = Literal["pulses", "sequences", "series", "metrics"]
P = TypeVar("P", bound=Parameters)

# What shapes the states, apart from the mask. A readout holds only where these are the same.
_CONDITIONS = (
    *("amplitude_v", "period_s", "node_s"),
    *("quarter_turns", "frequency_hz", "sense", "zones", "feedback", "blur_px", "taper"),
)


class PulseTraining(Parameters):
    method: Literal["ridge", "pseudo-inverse"] = "ridge"
    """How the saved weights are found. The scores give both."""
    washout_pulses: int = Field(default=WASHOUT_PULSES, ge=0, le=10_000)
    """This many pulses after a pause or an interruption are left out."""


@dataclass(frozen=True)
class Examples:
    """One row for each usable pulse, sequence or step."""

    task: Task
    numbers: Ints
    states: Floats
    control: Floats | None
    answers: Array | None
    """Class names, or a series' targets. None for unlabelled pulses."""
    conditions: Mapping[str, Any]
    """What another source must share for one readout to serve both."""
    score: Callable[[], dict[str, object]] = field(repr=False)
    fit: Callable[[bool], LinearReadout] | None = field(repr=False)
    """Train on every row: on the states, or with True on the control."""
    classes: list[str] = field(default_factory=list)
    """The class of each output that `fit` gives."""


def load_examples(
    source: Run | str | Path, nodes: int | None, settings: Mapping[str, Any]
) -> tuple[Examples, str]:
    """The examples, and where they came from: simulated, emulated, measured or imported."""
    if not isinstance(source, Run):
        path = Path(source)
        if not is_run(path):
            columns, classes = read_coercivities(path, nodes)
            return _pulses(columns, classes, _settings(PulseTraining, None, settings)), "imported"
        source = Run(path)
    if nodes is not None:
        raise InputError("--nodes is for a table. A run says itself how many nodes it has.")
    try:
        return _of_run(source, settings), origin_of(source.meta)
    except LookupError as error:
        raise InputError(f"{source.file} lacks part of what a task records: {error}") from None


def _of_run(run: Run, settings: Mapping[str, Any]) -> Examples:
    if "inputs" in run and ("ring_state" in run or "coercivity" in run):
        return _of_response(run, stored_response(run), settings)
    if "coercivity" in run and {"pulse", "node", "label"} <= set(run["coercivity"]):
        training = _settings(PulseTraining, run, settings)
        return _pulses(run["coercivity"], PAPER_CLASSES, training, run)
    raise InputError(
        f"{run.file} has no labelled states to train on. Use a run of a task, such as "
        "mi-waveforms or ring-mnist, or a CSV of coercivities."
    )


def _settings(model: type[P], run: Run | None, settings: Mapping[str, Any]) -> P:
    """The run's own values, with `settings` over them."""
    own = run.parameters if run else {}
    kept = {key: own[key] for key in model.model_fields if key in own}
    return validate(model, kept | dict(settings), "train")


def _conditions(run: Run | None, outputs: list[str], nodes: int) -> dict[str, Any]:
    own = run.parameters if run else {}
    found = {"outputs": outputs, "nodes": nodes}
    found |= {key: own[key] for key in _CONDITIONS if key in own}
    if run and "mask" in run:
        mask = Mask.from_columns(run["mask"])
        numbers = np.r_[mask.weights.ravel(), mask.offsets].astype("<f4")
        found["mask"] = hashlib.sha256(numbers.tobytes()).hexdigest()[:12]
    return found


def _pulses(
    columns: Mapping[str, Array], classes: list[str], how: PulseTraining, run: Run | None = None
) -> Examples:
    left_out: dict[str, Any] = {"washout": how.washout_pulses}
    left_out |= {"gaps": run.gaps, "cut_short": run.cut_short} if run else {}
    pulses = pulse_states(columns, **left_out)
    states, inputs = pulses.states[pulses.usable], pulses.inputs[pulses.usable]
    labels = np.nan_to_num(pulses.labels[pulses.usable]).astype(np.int64)

    def fit(control: bool) -> LinearReadout:
        train = ridge_classifier if how.method == "ridge" else pseudo_inverse_classifier
        return train(inputs if control else states, one_hot(labels))

    return Examples(
        task="pulses",
        numbers=np.flatnonzero(pulses.usable),
        states=states,
        control=inputs if "gate_v" in columns else None,
        answers=np.array(classes)[labels] if classes else None,
        conditions=_conditions(run, ["coercivity_mt"], states.shape[1]),
        score=lambda: score_pulses(columns, **left_out),
        fit=fit,
        classes=classes[: labels.max(initial=0) + 1],
    )


def _of_response(run: Run, response: Response, settings: Mapping[str, Any]) -> Examples:
    conditions = _conditions(run, list(response.outputs), response.nodes)
    both = (response.states, response.control)
    if "label" in response.notes:
        classifying, whole = _settings(Classifying, run, settings), Labelled.of(response)
        states, control = (sequence_means(rows[whole.steps], whole.lengths) for rows in both)
        return Examples(
            *("sequences", whole.numbers, states, control, whole.names, conditions),
            score=lambda: score_classes(response, classifying),
            fit=lambda control: fit_classes(both[control], whole, classifying.step_weight),
            classes=np.unique(whole.names).tolist(),
        )
    if "target" in response.notes:
        _settings(Parameters, run, settings)
        steps = np.flatnonzero(scored_steps(response))
        targets = response.notes["target"][steps]
        return Examples(
            *("series", steps, both[0][steps], both[1][steps], targets, conditions),
            score=lambda: score_series(response),
            fit=lambda control: ridge(both[control][steps], targets[:, None]),
        )
    ranking, steps = _settings(Ranking, run, settings), np.flatnonzero(response.usable)
    return Examples(
        *("metrics", steps, both[0][steps], None, None, conditions),
        score=lambda: score_metrics(response, ranking),
        fit=None,
    )
