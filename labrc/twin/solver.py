"""Least squares for models with more parameters than their data can fix.

Each unknown is measured in its widths from its start, and pays the square of that distance. Good
data outweigh this, and what they leave open stays near its start instead of running away.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, logit

from labrc.arrays import Bools, Floats
from labrc.errors import InputError
from labrc.twin.study import Hypothesis, Study, Unknown, Values

Progress = Callable[[float, str], None]
Tell = Callable[[str], None]

_FURTHEST_WIDTHS = 6.0
# Uncertainties let every unknown roam this many widths, so that they speak of the data.
_ROAMING_WIDTHS = 3.0
_FIXED_WITHIN_WIDTHS = 0.5
_FIXED_WITHIN = 0.3
_OUTLIER_SIGMAS = 5.0
_MOST_ROUNDS, _STEPS_PER_ROUND = 6, 25
_POINTS_PER_UNKNOWN = 3
_LEAST_GAIN = 0.05
_MANY = 30
_TIED = 0.8
_NUDGE = 1e-6


@dataclass(frozen=True)
class Estimate:
    value: float
    start: float
    uncertainty: float | None
    """One standard deviation, with the others free. None if the data cannot fix the value."""
    tied_to: tuple[str, ...] = ()
    """The unknowns that can make up for a change in this one."""


@dataclass(frozen=True)
class Solution:
    hypothesis: Hypothesis
    estimates: dict[str, Estimate]
    combinations: dict[str, Estimate]
    predicted: Sequence[Floats]
    outliers: Sequence[Bools]
    noise: float
    """The scatter of the residuals, without outliers."""
    patterned: bool
    """Whether the residuals follow each other more closely than noise would."""
    doubt: float | None
    """The RMS error to expect in the study's trial if the model is right, over its range."""

    @property
    def values(self) -> dict[str, float]:
        return {name: estimate.value for name, estimate in self.estimates.items()}


def solve(study: Study, progress: Progress = lambda fraction, note: None) -> Solution:
    """The best fit under the plainest hypothesis that no other clearly beats."""
    points = sum(len(curve.y) for curve in study.curves)
    plainest, *others = study.hypotheses
    hypotheses = [plainest] + [
        other
        for other in others
        if points >= _POINTS_PER_UNKNOWN * (len(study.unknowns) + len(other.circumstances))
    ]
    problems = [_Problem(study, hypothesis) for hypothesis in hypotheses]
    best = problems[0]
    for number, problem in enumerate(problems):
        tell = partial(progress, number / (len(problems) + 1))
        if problem is not best:
            problem.search([best.found], tell)
        if not best.only_noise_is_left:
            problem.search(study.guesses, tell)
        if problem.beats(best):
            # It may only have found a better valley, which the plainer one has too.
            best.search([problem.found], tell, always=True)
            best = problem if problem.beats(best) else best
    best.search(best.random_guesses(), partial(progress, len(problems) / (len(problems) + 1)))
    return best.conclude()


@dataclass(frozen=True)
class _Search:
    place: Floats
    errors: Floats
    slopes: Floats
    """Of the errors, by place."""
    weights: Floats
    noise: float
    correlation: float

    @property
    def independent_share(self) -> float:
        """Errors that follow their neighbours count as fewer points."""
        return max((1 - self.correlation) / (1 + self.correlation), min(1, 20 / len(self.errors)))

    @property
    def pulls(self) -> Floats:
        """How hard an error at each point pulls on each unknown."""
        return self.independent_share * self.slopes.T * (self.weights / self.noise) ** 2


def _cost(search: _Search) -> float:
    """Minus the log of the posterior, with the noise at its most likely level."""
    points = min(len(search.errors), 200)
    return points * math.log(search.noise) + float(search.place @ search.place) / 2


class _Problem:
    def __init__(self, study: Study, hypothesis: Hypothesis) -> None:
        self._study, self._hypothesis = study, hypothesis
        self._unknowns = unknowns = [*study.unknowns, *hypothesis.circumstances]
        self._measured = np.concatenate([curve.y for curve in study.curves])
        self._splits = np.cumsum([len(curve.y) for curve in study.curves])[:-1]
        self._least_noise = 1e-4 * (float(np.abs(self._measured).max()) or 1.0)
        self._fractions = np.array([unknown.fraction for unknown in unknowns])
        self._widths = np.array([unknown.width for unknown in unknowns])
        self._origin = self._scaled([unknown.start for unknown in unknowns])
        self._bounds = tuple(
            np.clip(self._place(ends), -_FURTHEST_WIDTHS, _FURTHEST_WIDTHS)
            for ends in ([u.low for u in unknowns], [u.high for u in unknowns])
        )
        self._searches: list[_Search] = []

    @property
    def best(self) -> _Search:
        return min(self._searches, key=_cost)

    @property
    def found(self) -> Values:
        return self._values(self.best.place)

    @property
    def only_noise_is_left(self) -> bool:
        """A handful of points cannot show that."""
        enough = len(self._measured) >= _POINTS_PER_UNKNOWN * len(self._unknowns)
        return enough and bool(self._searches) and not self._patterned(self.best)

    def beats(self, plainer: "_Problem") -> bool:
        """Schwarz's criterion, with one unknown more to pay for leaving the plainer account."""
        points = len(self._measured) * self.best.independent_share
        further = max(len(self._unknowns) - len(plainer._unknowns), 0) + 1
        gain = math.log(plainer.best.noise / self.best.noise)
        return gain > max(further * math.log(points) / (2 * points), _LEAST_GAIN)

    def random_guesses(self) -> Iterator[Values]:
        rng = np.random.default_rng(0)
        for guess in islice(cycle(self._study.guesses), self._study.random_guesses):
            yield self._values(self._guessed(guess) + rng.normal(0, 0.8, len(self._unknowns)))

    def search(self, guesses: Iterable[Values], tell: Tell, *, always: bool = False) -> None:
        for guess in guesses:
            if always or not self.only_noise_is_left:
                self._searches.append(self._descend(self._guessed(guess), tell))

    def _guessed(self, guess: Values) -> Floats:
        place = self._place([guess.get(unknown.name, unknown.start) for unknown in self._unknowns])
        return np.asarray(np.clip(place, *self._bounds))

    def _descend(self, place: Floats, tell: Tell) -> _Search:
        """Fit, judge the noise and the outliers by what is left, and fit again until they hold."""
        weights = np.ones(len(self._measured))
        sigma = max(0.05 * float(np.ptp(self._measured)), self._least_noise)
        for _ in range(_MOST_ROUNDS):
            search = self._round(place, weights, sigma)
            tell(f"residuals {search.noise:.3g}")
            before, sigma = sigma, search.noise / math.sqrt(search.independent_share)
            steady = abs(math.log(sigma / before)) < 0.1 and np.allclose(
                weights, search.weights, atol=0.1
            )
            place, weights = search.place, search.weights
            if steady:
                break
        return search

    def conclude(self) -> Solution:
        search = self.best
        roaming = np.eye(len(search.place)) / _ROAMING_WIDTHS**2
        covariance = np.linalg.inv(search.pulls @ search.slopes + roaming).astype(float)
        if self._hypothesis.replicas:
            # A sample's own disorder shifts its whole curve, and leaves no residual to show it.
            replicas = self._hypothesis.replicas(self._values(search.place))
            shifts = covariance @ search.pulls @ replicas.T
            covariance = covariance + np.cov(shifts)
        spreads = np.sqrt(np.diag(covariance))
        ties = np.abs(covariance / np.outer(spreads, spreads)) - np.eye(len(spreads))
        cornered = np.abs(search.place - np.array(self._bounds)).min(axis=0) <= 0.01
        estimates = {}
        for index, (name, value) in enumerate(self._values(search.place).items()):
            unknown = self._unknowns[index]
            relative = float(spreads[index] * unknown.width * (1 - value * unknown.fraction))
            fixed = spreads[index] < _FIXED_WITHIN_WIDTHS and relative < _FIXED_WITHIN
            closest = [n for n in np.argsort(-ties[index])[:3] if ties[index, n] > _TIED]
            estimates[name] = Estimate(
                value,
                unknown.start,
                value * relative if fixed and not cornered[index] else None,
                tuple(self._unknowns[other].name for other in closest),
            )
        return Solution(
            self._hypothesis,
            estimates,
            self._combinations(search.place, covariance),
            np.split(self._measured + search.errors, self._splits),
            np.split(np.abs(search.errors) > _OUTLIER_SIGMAS * search.noise, self._splits),
            search.noise,
            self._patterned(search),
            self._doubt(search),
        )

    def _doubt(self, search: _Search) -> float | None:
        if (trial := self._study.trial) is None:
            return None
        covariance = np.linalg.inv(search.pulls @ search.slopes + np.eye(len(search.place)))
        slopes = jacobian(lambda at: trial(self._values(at)), search.place)
        variance = float(np.mean(np.sum(slopes @ covariance * slopes, axis=1)))
        return math.sqrt(variance) / max(np.ptp(trial(self._values(search.place))), search.noise)

    def _combinations(self, place: Floats, covariance: Floats) -> dict[str, Estimate]:
        def combine(at: Floats) -> Values:
            return self._study.combinations(self._values(at))

        slopes = jacobian(lambda at: np.array([*combine(at).values()]), place)
        spreads = np.sqrt(np.diag(slopes @ covariance @ slopes.T)).tolist()
        before = combine(0 * place)
        return {
            name: Estimate(value, before[name], spread if spread < _FIXED_WITHIN * value else None)
            for (name, value), spread in zip(combine(place).items(), spreads, strict=True)
        }

    def _patterned(self, search: _Search) -> bool:
        small = search.noise < 0.002 * np.ptp(self._measured)
        return not small and search.correlation > max(0.4, 3 / math.sqrt(len(search.errors)))

    def _round(self, place: Floats, weights: Floats, sigma: float) -> _Search:
        scale, pull = weights / sigma, np.eye(len(place))
        # SciPy's first step is as long as the vector it starts from, unless that is zero. Near the
        # origin it would be too short to get past a stochastic model's noise.
        fit = least_squares(
            lambda move: np.r_[scale * self._errors(place + move), place + move],
            np.zeros(len(place)),
            lambda move: np.r_[scale[:, None] * self._slopes(place + move), pull],
            [bound - place for bound in self._bounds],
            ftol=1e-4,
            xtol=5e-3 if self._hypothesis.slopes else 1e-5,
            max_nfev=_STEPS_PER_ROUND,
        )
        scaled_slopes = fit.jac[: len(scale)]
        errors = fit.fun[: len(scale)] / scale
        # The degrees of freedom that the fit used up: one for each direction that the data fixed.
        strengths = np.linalg.svd(scaled_slopes, compute_uv=False) ** 2
        free = max(len(errors) - float(np.sum(strengths / (1 + strengths))), 1.0)
        typical = 1.4826 * float(np.median(np.abs(errors))) * len(errors) / free
        # Only a point far from the rest loses weight, as a misread loop should.
        far = _OUTLIER_SIGMAS * max(typical, self._least_noise) if free >= _MANY else math.inf
        weights = 1 / np.sqrt(1 + (errors / far) ** 4)
        kept = np.clip(errors, -far, far)
        power = float(kept @ kept)
        follows = sum(float(part[1:] @ part[:-1]) for part in np.split(kept, self._splits))
        return _Search(
            np.clip(place + fit.x, *self._bounds),
            errors,
            scaled_slopes / scale[:, None],
            weights,
            max(math.sqrt(power / free), self._least_noise),
            max(follows / power, 0.0) if power else 0.0,
        )

    def _errors(self, place: Floats) -> Floats:
        errors = np.concatenate(self._hypothesis.predict(self._values(place))) - self._measured
        if not np.isfinite(errors).all():
            raise InputError("the model gives no number for these data: check their units")
        return errors

    def _slopes(self, place: Floats) -> Floats:
        if self._hypothesis.slopes:
            slopes = self._hypothesis.slopes(self._values(place))
            return np.transpose([slopes[u.name] * u.width for u in self._unknowns])
        return jacobian(self._errors, place)

    def _scaled(self, values: Sequence[float]) -> Floats:
        with np.errstate(divide="ignore"):
            return np.where(self._fractions, logit(np.minimum(values, 1.0)), np.log(values))

    def _place(self, values: Sequence[float]) -> Floats:
        return np.asarray((self._scaled(values) - self._origin) / self._widths)

    def _values(self, place: Floats) -> dict[str, float]:
        scaled = self._origin + self._widths * place
        values = np.where(self._fractions, expit(scaled), np.exp(scaled)).tolist()
        return {unknown.name: value for unknown, value in zip(self._unknowns, values, strict=True)}


def jacobian(function: Callable[[Floats], Floats], at: Floats) -> Floats:
    ahead = np.array([function(at + _NUDGE * move) for move in np.eye(len(at))])
    return (ahead - function(at)).T / _NUDGE


def starts(unknowns: Sequence[Unknown]) -> dict[str, float]:
    return {unknown.name: unknown.start for unknown in unknowns}
