"""How far the sample has moved between two frames, to a fraction of a pixel."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from labrc.arrays import Array, Floats
from labrc.errors import InputError

_MIN_PIXELS = 8
_PEAK_SIGMAS = 7.0  # unrelated frames reach about five
_BEND_SIGMAS = 5.0  # and their highest peak is no sharper than this, in its bluntest direction


class DriftTracker:
    """Finds shifts against one reference, whose spectrum is computed once.

    This is phase correlation: every spatial frequency has an equal say, so that fine defects and
    edges decide, and not the brightness of a region or a domain that covers much of the view.
    """

    def __init__(self, reference: ArrayLike) -> None:
        reference = np.asarray(reference)
        if reference.ndim != 2 or min(reference.shape) < _MIN_PIXELS:
            raise InputError(
                f"Drift needs grey frames of {_MIN_PIXELS} pixels a side or more, "
                f"not of shape {reference.shape}."
            )
        self._shape: tuple[int, int] = reference.shape
        self._reference = _spectrum(reference).conj()

    def shift(self, frame: ArrayLike) -> tuple[float, float] | None:
        """The pixels (down, right) that the picture has moved, or None if it has no landmarks."""
        frame = np.asarray(frame)
        if frame.shape != self._shape:
            raise InputError(f"A frame has shape {frame.shape}, but its reference {self._shape}.")
        down, right, band = _frequencies(self._shape)
        cross = _spectrum(frame) * self._reference
        size = np.abs(cross)
        cross *= band / (size + 1e-20)
        correlation = np.fft.irfft2(cross, self._shape)
        peak = np.array(np.unravel_index(correlation.argmax(), self._shape))
        if correlation.max() <= _PEAK_SIGMAS * correlation.std():
            return None
        shape = np.array(self._shape)
        shift = ((peak + shape // 2) % shape - shape // 2).astype(float)

        # Newton's method climbs the rest of the peak, on the exact sum over frequencies.
        powers = np.arange(3)[:, None]
        for _ in range(3):
            rows = (down**powers * np.exp(1j * down * shift[0])).astype(cross.dtype)
            columns = (right**powers * np.exp(1j * right * shift[1])).astype(cross.dtype)
            sums = rows @ cross @ columns.T
            bend = np.array([[sums[2, 0], sums[1, 1]], [sums[1, 1], sums[0, 2]]]).real
            if bend[0, 0] <= 0 or np.linalg.det(bend) <= 0:
                return None
            shift -= np.linalg.solve(bend, [sums[1, 0].imag, sums[0, 1].imag]).clip(-0.5, 0.5)
        # Uneven light makes a tall peak too, but a blunt one, whose top is placed by noise.
        if np.linalg.eigvalsh(bend)[0] < _BEND_SIGMAS * _chance_bend(self._shape):
            return None
        return float(shift[0]), float(shift[1])


def _spectrum(frame: Array) -> Array:
    pixels = frame.astype(np.float32)
    return np.fft.rfft2((pixels - pixels.mean()) * _taper(pixels.shape))


@lru_cache(maxsize=4)
def _taper(shape: tuple[int, ...]) -> Array:
    """Fades the border, which would otherwise be a landmark that never moves."""
    edges = (np.minimum(np.arange(n), np.arange(n)[::-1]) / (0.15 * n) for n in shape)
    down, right = (np.sin(np.pi / 2 * np.minimum(edge, 1)) ** 2 for edge in edges)
    return np.outer(down, right).astype(np.float32)


@lru_cache(maxsize=4)
def _frequencies(shape: tuple[int, int]) -> tuple[Floats, Floats, Array]:
    """Radians per pixel along each axis, and a weight that spares the finest, which are noise."""
    down = 2 * np.pi * np.fft.fftfreq(shape[0]).astype(float)
    right = 2 * np.pi * np.fft.rfftfreq(shape[1]).astype(float)
    band = np.exp(-(down[:, None] ** 2 + right**2) / 2)
    band[:, 0] /= 2  # the half spectrum holds this column's mirror image too
    return down, right, band.astype(np.float32)


@lru_cache(maxsize=4)
def _chance_bend(shape: tuple[int, int]) -> float:
    """The standard deviation of the correlation's curvature, between unrelated frames."""
    down, _, band = _frequencies(shape)
    return float(np.linalg.norm(band * down[:, None] ** 2)) / 2**0.5
