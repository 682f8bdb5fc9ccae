"""One simulated array of rings: its state, and the calls that drive and read it."""

import math
from collections.abc import Mapping
from functools import cache, lru_cache, partial

import numpy as np
from numpy.typing import DTypeLike

from labrc.arrays import Array, Floats, Ints, Pixels
from labrc.bench.capabilities import Region, Rotation
from labrc.errors import InputError
from labrc_sims.rings import kernel
from labrc_sims.rings.lanes import LANES
from labrc_sims.rings.model import PRESETS, RingSim
from labrc_sims.rings.picture import kerr_image

# H / H0 is looked up in steps of this, which moves a junction's H0 by at most 0.01 mT or so.
_LEVELS_PER_H0 = 2048
_OUTPUTS = ("dwp", "mx", "my")


class RingArray:
    """A RotatedPhysics. It changes only while it is driven, so the time of a reading is unused."""

    def __init__(self, model: RingSim, seed: int, state: Mapping[str, Array] | None) -> None:
        self._seed = seed
        shape = (model.rows, model.columns)
        rng = np.random.default_rng(seed)
        pristine: Mapping[str, Array] = {
            "head": np.full(shape, kernel.NORTH),
            "tail": np.full(shape, kernel.SOUTH),
            "chirality": np.zeros(shape),
            "disorder": rng.standard_normal((2, *shape)),
            "direction": np.array(kernel.NORTH),
            "draws": np.array(0),
        }
        state = pristine if state is None else state
        if any(key not in state or state[key].shape != pristine[key].shape for key in pristine):
            raise InputError(
                f"the state to start from is not that of {model.rows} × {model.columns} rings:"
                " give the model the rows and columns of the earlier run"
            )
        self._disorder = state["disorder"]
        self._lattice = _lay_out(model, self._disorder, rng)
        self._lattice.counters[:2] = state["direction"], state["draws"]
        vortices = np.where(state["chirality"] > 0, kernel.ANTICLOCKWISE, kernel.CLOCKWISE)
        walls = state["head"] + 16 * state["tail"].astype(np.int64)
        rings = np.where(state["chirality"] == 0, walls, vortices)
        _grid(self._lattice, self._lattice.rings)[:] = rings
        self._chances = lru_cache(maxsize=4)(partial(_chances, model))

    def rotate(self, rotation: Rotation) -> Mapping[str, Floats]:
        """With zones, `dwp_zone0`, `mx_zone0` and so on follow the outputs of the whole array."""
        amplitudes_mt, names, outputs = self._prepare(rotation.amplitudes_mt)
        kernel.rotate(
            self._lattice,
            self._chances(1 / (16 * rotation.frequency_hz)),
            amplitudes_mt,
            4 * rotation.quarter_turns * rotation.sense,
            np.array(rotation.resets, np.int64),
            np.array([rotation.saturation_mt], np.float64),
            outputs,
        )
        return {name: outputs[row] for row, name in enumerate(names)}

    def apply(
        self, amplitudes_mt: Floats, directions: Ints, dwell_s: float
    ) -> Mapping[str, Floats]:
        if len(directions) != len(amplitudes_mt):
            raise InputError("give one direction for each amplitude")
        amplitudes_mt, names, outputs = self._prepare(amplitudes_mt)
        chances = self._chances(dwell_s)
        kernel.apply(self._lattice, chances, amplitudes_mt, np.array(directions, np.int64), outputs)
        return {name: outputs[row] for row, name in enumerate(names)}

    def _prepare(self, amplitudes_mt: Floats) -> tuple[Floats, tuple[str, ...], Floats]:
        """The amplitudes as the kernel takes them, and the names of and room for its outputs."""
        # A copy has one type for numba, which would compile again for a strided or frozen array.
        by_zone = np.array(amplitudes_mt, np.float64, order="C")
        if by_zone.ndim == 1:
            by_zone, names = by_zone[:, None], _output_names(0)
        elif 1 <= by_zone.shape[1] <= self._lattice.rows:
            names = _output_names(by_zone.shape[1])
        else:
            raise InputError(
                f"{by_zone.shape[1]} zones do not fit: each is a stripe of whole rows, and the"
                f" array has {self._lattice.rows}. Use fewer zones, or raise sample.rows"
            )
        return by_zone, names, np.empty((len(names), len(by_zone)))

    def signals(self, time_s: float) -> Mapping[str, float]:
        """The outputs, and how many rings are in each state."""
        head, tail, chirality = self._walls()
        first = self._lattice.first
        outputs = kernel.measure(self._lattice.rings, first, first + head.size)
        # Walls that are nearer to opposite than to a quarter turn apart make an onion.
        onion = (chirality == 0) & (abs((head - tail) % 16 - 8) < 2)
        states = {
            "onions": onion,
            "three_quarters": (chirality == 0) & ~onion,
            "vortices": chirality != 0,
            "vortices_anticlockwise": chirality > 0,
            "vortices_clockwise": chirality < 0,
        }
        counts = {name: float(rings.sum()) for name, rings in states.items()}
        return dict(zip(_OUTPUTS, map(float, outputs), strict=True)) | counts

    def image(
        self, time_s: float, exposure_s: float, shape: tuple[int, int], region: Region
    ) -> Pixels:
        rng = np.random.default_rng([self._seed, round(time_s * 1e6)])
        return kerr_image(*self._walls(), exposure_s, shape, region, rng)

    def state(self, time_s: float) -> Mapping[str, Array]:
        """`disorder` is H0 of each ring's east and north junctions, in spreads from the mean."""
        head, tail, chirality = self._walls()
        direction, draws, _ = self._lattice.counters
        return {
            "head": head,
            "tail": tail,
            "chirality": chirality,
            "disorder": self._disorder.copy(),
            "direction": np.array(direction),
            "draws": np.array(draws),
        }

    def _walls(self) -> tuple[Array, Array, Array]:
        """Each ring's two sites (-1 in a vortex) and chirality (1 anticlockwise, 0 with walls)."""
        rings = _grid(self._lattice, self._lattice.rings)
        chirality = (rings == kernel.ANTICLOCKWISE).astype(np.int8) - (rings == kernel.CLOCKWISE)
        head, tail = np.where(chirality == 0, np.array([rings & 15, rings >> 4], np.int8), -1)
        return head, tail, chirality


@cache
def _output_names(zones: int) -> tuple[str, ...]:
    return _OUTPUTS + tuple(f"{name}_zone{zone}" for zone in range(zones) for name in _OUTPUTS)


def _chances(model: RingSim, dwell_s: float) -> Array:
    """The kernel's table. It has a second part only if facing walls have a barrier of their own."""
    sines = np.sin(np.arange(8) * np.pi / 8)
    # Past the last level there is no barrier at any angle that has a torque.
    levels = np.arange(math.ceil(_LEVELS_PER_H0 / sines[1]) + 1)
    drive = np.outer((levels + 0.5) / _LEVELS_PER_H0, sines)
    cases = [False] if PRESETS[model.preset].facing_factor == 1 else [False, True]
    chances = np.array([model.chance_of_leaving(drive, dwell_s, facing) for facing in cases])
    table = _aligned_zeros(chances.shape, np.uint32)
    table[:] = np.round(chances * (2**32 - 1))
    return table


def _lay_out(model: RingSim, disorder: Floats, rng: np.random.Generator) -> kernel.Lattice:
    """An array of vortices. The spare places at each end let any ring look at its neighbours."""
    first = LANES * math.ceil(model.columns / LANES)
    places = LANES * math.ceil(model.rows * model.columns / LANES) + 2 * first
    lattice = kernel.Lattice(
        first=first,
        rows=model.rows,
        columns=model.columns,
        saturating_mt=model.saturating_mt,
        rings=_aligned_zeros((places,), np.uint8),
        sides=_aligned_zeros((places,), np.uint8),
        levels_per_mt=_aligned_zeros((2, places), np.float32),
        salts=rng.choice(2**32, (2, places // 8), replace=False).astype(np.uint32),
        counters=np.array([0, 0, rng.integers(2**63)], np.int64),
        levels=_aligned_zeros((2, places), np.uint16),
        keys=_aligned_zeros((LANES,), np.uint32),
        holds=_aligned_zeros((2, 2, places), np.uint8),
        moved=_aligned_zeros((3, places), np.uint8),
    )
    lattice.rings[:] = kernel.ANTICLOCKWISE
    y, x = np.indices((model.rows, model.columns))
    joined = [x < model.columns - 1, y < model.rows - 1, x > 0, y > 0]
    _grid(lattice, lattice.sides)[:] = np.packbits(joined, axis=0, bitorder="little")[0]
    # A wide spread can draw an H0 below zero, which is taken as a junction that barely pins.
    h0_mt = np.maximum(model.h0_mt + model.h0_spread_mt * disorder, 1e-3 * model.h0_mt)
    for axis in range(2):
        _grid(lattice, lattice.levels_per_mt[axis])[:] = _LEVELS_PER_H0 / h0_mt[axis]
    return lattice


def _grid(lattice: kernel.Lattice, places: Array) -> Array:
    """A view by row and column, without the spare places."""
    return places[lattice.first :][: lattice.rows * lattice.columns].reshape(lattice.rows, -1)


def _aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no load of 64 bytes straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
