"""The magneto-ionic model, fitted to the coercivities that followed a gate."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from labrc.arrays import Floats
from labrc.errors import InputError
from labrc.recipes.parameters import validate
from labrc.twin.study import Curve, Hypothesis, Source, Study, Unknown, Values
from labrc_sims.fitting.course import Course
from labrc_sims.fitting.histories import History, Measurement, read_history
from labrc_sims.magneto_ionic.ions import Kinetics, Oxygen

KIND = "magneto-ionic"
MOST_POINTS = 50_000

# The oxide shows only in the image, and at one temperature a barrier only rescales every rate.
_UNSEEN = ("oxide_fill_s", "oxide_s", "temperature_k", "activation_ev")
_FIELDS = frozenset(Kinetics.model_fields)
_WIDTHS = {"rest_oxidation": 0.3, "peak_width": 0.5, "fill_v": 0.5}
_SCALES_MT = ("peak_mt", "store_mt", "trap_mt")
_RAMP_STEPS = 4
_TRIALS, _TRIAL_LEVELS = 3, 40


def study(
    sources: Sequence[Source], start: Kinetics, held: Collection[str], settings: Mapping[str, Any]
) -> Study:
    measurement = validate(Measurement, settings, "fit")
    if measurement.gate_file and len(sources) > 1:
        raise InputError("gate_file goes with one table of coercivities, not with several files")
    histories = [read_history(source, measurement) for source in sources]
    coercivity_mt = np.concatenate([history.coercivity_mt for history in histories])
    if not 2 <= len(coercivity_mt) <= MOST_POINTS:
        raise InputError(
            f"a fit takes from 2 to {MOST_POINTS:,} coercivities, not {len(coercivity_mt):,}"
        )
    if not any(np.ptp(history.time_s) for history in histories):
        raise InputError("each file's loops all have the same time, so they show no change")
    if not np.ptp(coercivity_mt):
        raise InputError("the coercivity never changes, so there is nothing to fit")
    volts = np.concatenate([[0.0], *(history.gate_v for history in histories)])
    if not volts.any():
        raise InputError("the gate stayed at 0 V, so these data say nothing about how it acts")

    unknowns = [
        Unknown(
            name,
            getattr(start, name),
            _WIDTHS.get(name, 1.0),
            fraction=name == "rest_oxidation",
            low=0.1001 if name == "fill_v" else 0.0,
        )
        for name in Kinetics.model_fields
        if name not in _UNSEEN and name not in held and getattr(start, name) > 0
    ]
    timings = ["noted"]
    timings += ["earlier"] * any(history.slack_s is not None for history in histories)
    timings += ["smooth"] * any(history.sampled for history in histories)
    pasts = (False, True) if measurement.used is None else (measurement.used,)
    accounts = [_Account(histories, start, timing, used) for used in pasts for timing in timings]
    unfitted_mt = np.concatenate(accounts[0].predict({}))
    ratio = max(float(coercivity_mt.mean()), 1e-6) / max(float(unfitted_mt.mean()), 1e-6)
    scaled = {name: ratio * getattr(start, name) for name in _SCALES_MT}
    return Study(
        KIND,
        [
            Curve(
                history.path.name,
                "time_s",
                history.time_s,
                "coercivity_mt",
                history.coercivity_mt,
                ("gate_v", np.r_[0.0, history.gate_time_s], np.r_[0.0, history.gate_v]),
            )
            for history in histories
        ],
        unknowns,
        [Hypothesis(a.predict, a.circumstances, a.notes) for a in accounts],
        f"{len(coercivity_mt)} loops under gates from {volts.min():z.3g} to {volts.max():z.3g} V",
        # The same coercivity at rest lies on either side of the peak.
        guesses=[scaled, scaled | {"rest_oxidation": 1 - start.rest_oxidation}],
        random_guesses=4,
        trial=_trial(start, volts, max(history.time_s[-1] for history in histories)),
        notes=[note for history in histories for note in history.notes],
        reverse_gate=measurement.reverse_gate,
    )


def _trial(start: Kinetics, volts: Floats, duration_s: float) -> Callable[[Values], Floats]:
    """Trains of random levels, as high and as long as the data."""
    time_s = np.linspace(0, duration_s, _TRIAL_LEVELS + 1)
    trains_v = np.random.default_rng(0).uniform(volts.min(), volts.max(), (_TRIALS, len(time_s)))
    courses = [Course(time_s, levels_v, time_s) for levels_v in trains_v]

    def predict(values: Values) -> Floats:
        kinetics = _changed(start, values)
        rest = Oxygen(kinetics.rest_oxidation)
        return np.concatenate([course.coercivity_mt(kinetics, rest) for course in courses])

    return predict


def _changed(start: Kinetics, values: Values) -> Kinetics:
    own = {name: value for name, value in values.items() if name in _FIELDS}
    return start.model_copy(update=own)


class _Account:
    """What the data do not say: when the gate moved between rows, and whether the sample was used.

    `timing` is "noted" for the times as they stand, "earlier" for levels that began some share of
    the way back to the row before, and "smooth" for ramps wherever the level changes row by row.
    """

    def __init__(self, histories: list[History], start: Kinetics, timing: str, used: bool) -> None:
        self._histories, self._start, self._timing, self._used = histories, start, timing, used
        self._courses = lru_cache(maxsize=3)(self._lay_out)
        self.circumstances = [Unknown("gate timing", 0.4, 1.5, True)] * (timing != "noted")
        for number in range(1, len(histories) + 1) if used else ():
            self.circumstances += [
                Unknown(f"start oxidation {number}", 1.0, 0.5),
                Unknown(f"start store {number}", 0.01, 2.0, True),
            ]
            # What the first began with cannot be told from a higher peak, and never fades.
            self.circumstances += [Unknown(f"start traps {number}", 0.1, 2.0, True)] * (number > 1)

    def predict(self, values: Values) -> list[Floats]:
        kinetics = _changed(self._start, values)
        odds = kinetics.rest_oxidation / (1 - kinetics.rest_oxidation)
        predicted = []
        for number, course in enumerate(self._courses(values.get("gate timing", 0.0)), start=1):
            start = Oxygen(
                1 - 1 / (1 + odds * values.get(f"start oxidation {number}", 1.0)),
                values.get(f"start store {number}", 0.0),
                values.get(f"start traps {number}", 0.0),
            )
            predicted.append(course.coercivity_mt(kinetics, start))
        return predicted

    def notes(self, values: Values) -> list[str]:
        notes = []
        if self._timing != "noted":
            ramps = ", and as a ramp where it changes in every row" * (self._timing == "smooth")
            notes.append(
                f"The gate fits best as changing {values['gate timing']:.0%} of a row before each"
                f" loop{ramps}."
            )
        if self._used:
            notes.append(
                "The sample is taken not to have been at rest when the data began, so its state"
                " then was fitted too. The twin starts at rest."
            )
        if values.get("rest_oxidation", 0.0) > 0.5:
            notes.append(
                "A positive gate lowers this sample's coercivity from rest, unlike the paper's."
                " If the gate was wired the other way round, add --set reverse_gate=true."
            )
        return notes

    def _lay_out(self, share: float) -> list[Course]:
        courses = []
        for history in self._histories:
            at_s, volts = history.gate_time_s, history.gate_v
            if self._timing == "smooth" and history.sampled:
                at_s, volts = _ramped(history, share)
            elif history.slack_s is not None:
                at_s = at_s - share * history.slack_s
            courses.append(Course(at_s, volts, history.time_s))
        return courses


def _ramped(history: History, share: float) -> tuple[Floats, Floats]:
    """Steps where a level lasts for several rows, and straight lines elsewhere."""
    assert history.slack_s is not None
    at_s, volts, slack_s = history.gate_time_s, history.gate_v, history.slack_s
    moves = np.diff(volts, prepend=0.0)
    moving = np.r_[False, moves != 0, False]
    ramp = moving[:-2] & moving[2:]
    parts = np.arange(_RAMP_STEPS) / _RAMP_STEPS
    back = np.where(ramp[:, None], 1 - parts, share)
    to_go = np.where(ramp[:, None], 1 - parts - 0.5 / _RAMP_STEPS, 0.0)
    times_s = np.maximum.accumulate((at_s[:, None] - back * slack_s[:, None]).ravel())
    return times_s, (volts[:, None] - to_go * moves[:, None]).ravel()
