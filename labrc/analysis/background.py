"""The two saturated levels of one cycle, under a slope in field and a drift in time."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from labrc.arrays import Bools, Floats

# Fields here run from -1 to 1. These are the switches that are tried.
_CENTRES = np.linspace(-0.96, 0.96, 33)
_HALF_WIDTHS = np.array([0.05, 0.12, 0.28])
_SEARCH_POINTS = 100

_MAX_DEGREE = 9  # of the drift, where the sample is saturated nearly throughout
_SMOOTH_DEGREE = 3
_CLOSE_FIT = 0.015  # a misfit below this share of the saturated signal changes nothing


@dataclass(frozen=True)
class Levels:
    """A cycle with its background removed. All but `slope` are in units of the saturated signal."""

    magnetisation: Floats
    misfit: float  # root mean square, over the points taken as saturated
    noise: float  # from point to point
    height_error: float
    level_error: float
    slope: float  # of the background over half the sweep, in units of the noise


def find_levels(field: Floats, signal: Floats, rising: Bools, noise: float) -> Levels | None:
    """Fit the background where the sample is saturated. None if too few points are.

    A square loop is saturated everywhere but at its switches, which pins down even a curved
    drift. Any other is saturated only towards the ends of the sweep, and gets a simple drift.
    """
    drift = _drift_shapes(len(field))
    down, up, half_width = _switches(field, signal, rising, drift)
    beyond = field - np.where(rising, up, down)
    design = np.vstack([np.sign(beyond), field, drift])

    low, high = min(down, up), max(down, up)
    room = np.where(beyond > 0, 1 - up, 1 + down)
    margin = np.minimum(2.2 * half_width, np.where(rising == (beyond > 0), 0.7 * room, 1))
    fits = []
    for saturated, degree in (
        (np.abs(beyond) > margin, _MAX_DEGREE if half_width < _HALF_WIDTHS[-1] else 0),
        ((field > 1 - 0.5 * (1 - high)) | (field < 0.5 * (1 + low) - 1), 2),
        ((field > 1 - 0.3 * (1 - high)) | (field < 0.3 * (1 + low) - 1), 2),
    ):
        if degree and (levels := _fit(design, signal, saturated, noise, degree)):
            if _is_close(levels):
                return levels
            fits.append(levels)
    return min(fits, key=lambda fit: fit.misfit + fit.height_error, default=None)


def _is_close(levels: Levels) -> bool:
    return levels.misfit < max(1.3 * levels.noise, _CLOSE_FIT)


@lru_cache(maxsize=4)
def _drift_shapes(count: int) -> Floats:
    return np.polynomial.legendre.legvander(np.linspace(-1, 1, count), _MAX_DEGREE).T.astype(float)


def _switches(
    field: Floats, signal: Floats, rising: Bools, drift: Floats
) -> tuple[float, float, float]:
    """Roughly where the falling and the rising branch switch, and over what half-width.

    Every pair of ramps is tried against the signal, with slope and drift projected out of both.
    So neither the sign of the contrast nor the size of the background matters.
    """
    rows = np.vstack([signal, rising, field, drift[: _SMOOTH_DEGREE + 1]])
    size = max(1, len(field) // _SEARCH_POINTS)
    rows = rows[:, : len(field) // size * size].reshape(len(rows), -1, size) @ np.full(
        size, 1 / size
    )
    basis = np.linalg.qr(rows[2:].T)[0]
    rest = rows[0] - basis @ (rows[0] @ basis)
    ramps = ((rows[2] - _CENTRES[:, None]) / _HALF_WIDTHS[:, None, None]).clip(-1, 1)
    ups = ramps * (rows[1] > 0.5)
    downs = ramps - ups
    up_parts, down_parts = ups @ basis, downs @ basis
    norms = (
        ((downs**2).sum(axis=2) - (down_parts**2).sum(axis=2))[:, :, None]
        + ((ups**2).sum(axis=2) - (up_parts**2).sum(axis=2))[:, None, :]
        - 2 * down_parts @ up_parts.transpose(0, 2, 1)
    )
    explained = ((downs @ rest)[:, :, None] + (ups @ rest)[:, None, :]) ** 2 / (norms + 1e-9)
    width, down, up = np.unravel_index(explained.argmax(), explained.shape)
    return float(_CENTRES[down]), float(_CENTRES[up]), float(_HALF_WIDTHS[width])


def _fit(
    design: Floats, signal: Floats, saturated: Bools, noise: float, degree: int
) -> Levels | None:
    """Least squares on the saturated points, with no more drift terms than they call for.

    The rows of `design` are the state (±1), the field, and drift shapes of rising degree.
    """
    count = int(saturated.sum())
    degree = min(degree, max(1, count // 8))
    states = design[0, saturated]
    if count < 6 or abs(states.sum()) > count - 4:
        return None
    design = design[: degree + 3]
    # One factorisation holds the fits of all degrees. The ridge settles shapes that coincide.
    points = np.vstack([design, signal])[:, saturated]
    gram = points @ points.T
    factor = np.linalg.cholesky(gram + 1e-11 * np.diag(gram.diagonal() + 1))
    squares = np.cumsum(factor[-1, ::-1] ** 2)[::-1]  # what is left after each number of terms
    terms = np.arange(4, len(design) + 1)
    cost = count * np.log(squares[terms]) + 2 * np.log(count) * terms
    inverse = np.linalg.inv(factor[:-1, :-1])

    def weights(used: int) -> Floats:
        solution: Floats = factor[-1, :used] @ inverse[:used, :used]
        return solution

    used = int(terms[cost.argmin()])
    if used > _SMOOTH_DEGREE + 3 and _follows_field(weights(used)[2:] @ design[2:used]):
        used = _SMOOTH_DEGREE + 3
    if used == len(design) == 5 and squares[5] > squares[4] / 4:
        used = 4  # from the ends alone, a curve is too easily a slow approach to saturation
    height, *background = weights(used)
    if not height:
        return None
    misfit = (squares[used] / (count - used)) ** 0.5 / abs(height)
    level_variance = ((inverse[:used, 1:used] @ design[1:used]) ** 2).sum(axis=0)
    return Levels(
        magnetisation=(signal - background @ design[1:used]) / height,
        misfit=misfit,
        noise=noise / abs(height),
        height_error=misfit * float(np.linalg.norm(inverse[:used, 0])),
        level_error=misfit * float(level_variance[saturated].mean()) ** 0.5,
        slope=abs(background[0]) / max(noise, misfit * abs(height)),
    )


def _follows_field(drift: Floats) -> bool:
    """Whether a supposed drift reverses after half a cycle, as only magnetisation has reason to."""
    half = len(drift) // 2
    parts = np.array([drift[:half] + drift[-half:], drift[:half] - drift[-half:]])
    smooth = np.linalg.qr(_drift_shapes(half)[:3].T)[0]
    repeating, reversing = (parts - parts @ smooth @ smooth.T).std(axis=1)
    return bool(reversing > 2.5 * repeating)
