"""The two saturated levels of one cycle, under a background in field and a drift in time."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from labrc.arrays import Bools, Floats

# Fields here run from -1 to 1. These are the switches that are tried.
_CENTRES = np.linspace(-0.96, 0.96, 33)
_HALF_WIDTHS = np.array([0.05, 0.12, 0.28, 0.55])
_SQUARE = 0.2  # the widest that leaves the rest of its branch saturated
_SEARCH_POINTS = 100

# A background is the first so many of: 1, field, time, field², time², step, time³ and so on.
_STILL, _LINEAR, _CURVED, _SMOOTH, _WANDERING = 2, 3, 5, 7, 13
_FIRM_HEIGHT = 0.05
LOOSE_HEIGHT = 0.15  # with a larger relative error, a height may be no switch at all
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


def background_shapes(field: Floats, count: int = _SMOOTH) -> Floats:
    """Rows that can make up a background, simplest first.

    The optics add the field and its square, and a signal that lags the field adds its step.
    """
    drift = _drift_shapes(len(field))
    step = np.concatenate([[0.0], field[1:] - field[:-1]])
    return np.vstack([drift[0], field, drift[1], field**2, drift[2], step, drift[3:]])[:count]


def find_levels(field: Floats, signal: Floats, rising: Bools, noise: float) -> Levels | None:
    """Fit the background where the sample is saturated. None if too few points are.

    A square loop is saturated everywhere but at its switches, which pins down even a curved
    drift. Any other is saturated only towards the ends of the sweep, and gets a simple one.
    """
    search = _search_for(field.tobytes(), rising.tobytes())
    shapes, (down, up, half_width) = search.shapes, search.switches(signal)
    beyond = field - np.where(rising, up, down)
    low, high = min(down, up), max(down, up)
    attempts = [
        ((field > 1 - share * (1 - high)) | (field < share * (1 + low) - 1), _CURVED)
        for share in (0.5, 0.3)
    ]
    if half_width < _SQUARE:
        # A switch close to the turn must leave some points beyond it.
        room = np.where(rising == (beyond > 0), np.where(rising, 1 - up, 1 + down), np.inf)
        attempts.insert(0, (np.abs(beyond) > np.minimum(2.2 * half_width, 0.7 * room), _WANDERING))

    fits = []
    for saturated, count in attempts:
        if levels := _fit(np.sign(beyond), shapes[:count], signal, saturated, noise):
            close = levels.misfit < max(1.3 * levels.noise, _CLOSE_FIT)
            if close and levels.height_error < LOOSE_HEIGHT:
                return levels
            fits.append(levels)
    return min(fits, key=lambda fit: fit.misfit + 2 * fit.height_error, default=None)


@lru_cache(maxsize=4)
def _drift_shapes(count: int) -> Floats:
    return np.polynomial.legendre.legvander(np.linspace(-1, 1, count), _WANDERING).T.astype(float)


class _Search:
    """Tries every pair of ramps against a signal, with the background projected out of both.

    So neither the sign of the contrast nor the size of the background matters.
    """

    def __init__(self, field: Floats, rising: Bools) -> None:
        # A record that starts mid-branch may start on a virgin curve, which is no drift.
        self.shapes = background_shapes(field, _CURVED if rising[0] == rising[-1] else _WANDERING)
        rows = _thinned(np.vstack([rising, field, self.shapes[:_SMOOTH]]))
        self._basis = np.linalg.qr(rows[2:].T)[0]
        ramps = ((rows[1] - _CENTRES[:, None]) / _HALF_WIDTHS[:, None, None]).clip(-1, 1)
        self._ups = ups = ramps * (rows[0] > 0.5)
        self._downs = downs = ramps - ups
        up_parts, down_parts = ups @ self._basis, downs @ self._basis
        self._norms = (
            (np.vecdot(downs, downs) - np.vecdot(down_parts, down_parts) + 1e-9)[:, :, None]
            + (np.vecdot(ups, ups) - np.vecdot(up_parts, up_parts))[:, None, :]
            - 2 * down_parts @ up_parts.transpose(0, 2, 1)
        )

    def switches(self, signal: Floats) -> tuple[float, float, float]:
        """Roughly where the falling and the rising branch switch, and over what half-width."""
        rest = _thinned(signal)
        rest = rest - self._basis @ (rest @ self._basis)
        overlaps = (self._downs @ rest)[:, :, None] + (self._ups @ rest)[:, None, :]
        width, down, up = np.unravel_index((overlaps**2 / self._norms).argmax(), overlaps.shape)
        return float(_CENTRES[down]), float(_CENTRES[up]), float(_HALF_WIDTHS[width])


@lru_cache(maxsize=1)  # the loops of a run all have the same fields
def _search_for(field: bytes, rising: bytes) -> _Search:
    return _Search(np.frombuffer(field), np.frombuffer(rising, dtype=bool))


def _thinned(rows: Floats) -> Floats:
    """Means of neighbouring points, few enough to search."""
    size = max(1, rows.shape[-1] // _SEARCH_POINTS)
    rows = rows[..., : rows.shape[-1] // size * size]
    return rows.reshape(*rows.shape[:-1], -1, size) @ np.full(size, 1 / size)


def _fit(
    state: Floats, shapes: Floats, signal: Floats, saturated: Bools, noise: float
) -> Levels | None:
    """Fit the state (±1) and as few background shapes as the saturated points call for."""
    count = int(saturated.sum())
    if count < 6 or abs(state[saturated].sum()) > count - 4:
        return None
    design = np.vstack([state, shapes[: max(_LINEAR, count // 4)]])
    # One factorisation holds the fits of all sizes. The ridge settles shapes that coincide.
    points = np.vstack([design, signal])[:, saturated]
    gram = points @ points.T
    factor = np.linalg.cholesky(gram + 1e-11 * np.diag(gram.diagonal() + 1))
    inverse = np.linalg.inv(factor[:-1, :-1])
    # Row n is the fit with n shapes: its height, then the weight of each shape.
    weights = np.cumsum(factor[-1, :-1, None] * inverse, axis=0)
    squares = np.cumsum(factor[-1, ::-1] ** 2)[-2::-1]
    sizes = np.arange(len(design))
    misfits = np.sqrt(squares / (count - sizes - 1)) / (np.abs(weights[:, 0]) + 1e-12)
    height_errors = misfits * np.sqrt(np.cumsum(inverse[:, 0] ** 2))

    # A slow approach to saturation can pass for a simple curve, so that takes strong proof.
    penalty = np.log(4) / 2 if len(shapes) == _CURVED else 2 * np.log(count) / count
    costs = np.log(squares) + penalty * sizes
    costs[:_STILL] = np.inf
    # Saturation that is seen only twice can hardly tell a drift from a height.
    costs[_STILL] += penalty - 2 * np.log(count) / count
    # A background that is free enough to mimic the switch leaves its height undetermined.
    costs[height_errors > max(_FIRM_HEIGHT, 1.5 * height_errors[_LINEAR:].min())] = np.inf
    used = int(costs.argmin())
    # A wandering drift must explain what it is there for, and must not be the sample's own signal.
    if used > _SMOOTH and (
        misfits[used] > max(0.1, 1.5 * noise / abs(weights[used, 0]))
        or _follows_field(weights[used, 3:] @ design[3:])
    ):
        used = max(_LINEAR, int(costs[: _SMOOTH + 1].argmin()))
    height, misfit = float(weights[used, 0]), float(misfits[used])
    if not height:
        return None
    level_variance = ((inverse[: used + 1, 1 : used + 1] @ points[1 : used + 1]) ** 2).sum(axis=0)
    return Levels(
        magnetisation=(signal - weights[used, 1:] @ design[1:]) / height,
        misfit=misfit,
        noise=noise / abs(height),
        height_error=float(height_errors[used]),
        level_error=misfit * float(level_variance.mean()) ** 0.5,
        slope=abs(weights[used, 2]) / (misfit * abs(height)),
    )


def _follows_field(drift: Floats) -> bool:
    """Whether a supposed drift reverses after half a cycle, as only magnetisation has reason to."""
    half = len(drift) // 2
    parts = np.array([drift[:half] + drift[-half:], drift[:half] - drift[-half:]])
    smooth = np.linalg.qr(_drift_shapes(half)[:3].T)[0]
    repeating, reversing = (parts - parts @ smooth @ smooth.T).std(axis=1)
    return bool(reversing > 2.5 * repeating)
