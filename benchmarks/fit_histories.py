"""Fit the magneto-ionic model's defaults to the paper's three gate histories.

One pristine device must give all 14 coercivities. The four maxima that the paper's text names
count as well, at a lower weight, so that no higher peak can hide between two points.

    python benchmarks/fit_histories.py
"""

import numpy as np
from scipy.optimize import least_squares

from labrc_protocols.mi.histories import DWELL_S, HISTORIES
from labrc_sims.magneto_ionic.ions import Kinetics, coercivity_course

FITTED = (
    "peak_mt",
    "peak_width",
    "rest_oxidation",
    "drive_s",
    "relax_s",
    "fill_s",
    "fill_v",
    "drain_s",
    "store_s",
    "store_oxidation",
)
MAXIMA = (("b", 0, 800, 17.0), ("c", 0, 200, 16.25), ("d", 0, 50, 9.15), ("d", 50, 130, 11.5))
"""History, first and last minute, and the highest coercivity between them."""
MAXIMA_WEIGHT = 0.3
PRISTINE_WEIGHT = 4
"""Every simulated run starts from the first point of b."""


def courses_mt(kinetics):
    """Each history's coercivity, minute by minute."""
    return {
        name: coercivity_course(
            kinetics,
            DWELL_S * np.arange(len(levels_v)),
            levels_v,
            np.arange(0, DWELL_S * len(levels_v) + 1, 60),
        )
        for name, (levels_v, _) in HISTORIES.items()
    }


def errors_mt(courses):
    return {
        name: courses[name][list(reported)] - list(reported.values())
        for name, (_, reported) in HISTORIES.items()
    }


def kinetics_of(logs):
    return Kinetics(**dict(zip(FITTED, np.exp(logs).tolist(), strict=True)))


def residuals(logs):
    courses = courses_mt(kinetics_of(logs))
    maxima = [courses[name][first : last + 1].max() - mt for name, first, last, mt in MAXIMA]
    # Each history counts alike, however many points it has.
    points = [errors * (4 / len(errors)) ** 0.5 for errors in errors_mt(courses).values()]
    points[0][0] *= PRISTINE_WEIGHT
    return np.concatenate([*points, MAXIMA_WEIGHT * np.array(maxima)])


def main():
    start = np.log([getattr(Kinetics(), name) for name in FITTED])
    fit = least_squares(residuals, start, bounds=(start - 0.7, start + 0.7))
    kinetics = kinetics_of(fit.x)
    for name in FITTED:
        print(f"{name} = {getattr(kinetics, name):.4g}")
    errors = errors_mt(courses_mt(kinetics))
    for name, values in (errors | {"all": np.concatenate([*errors.values()])}).items():
        print(f"{name}: {np.sqrt(np.mean(values**2)):.2f} mT RMS, errors {values.round(2)}")


if __name__ == "__main__":
    main()
