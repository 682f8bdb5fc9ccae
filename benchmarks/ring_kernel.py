"""Time the ring simulator, and a plain compiled loop over the same rules if it is at hand."""

import argparse
import runpy
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from labrc.arrays import Floats
from labrc.bench.capabilities import Rotation
from labrc_sims.rings.model import RingSim
from measuring import SHARED, labrc, table_head, table_row

STEPS_PER_INPUT = 8
MNIST_INPUTS = 28 * 50
WORK = {
    "baseline_ns": "The baseline",
    "long_ns": "One long sequence",
    "batch_ns": "A batch of sequences",
    "printed_ns": "The `printed` parameters",
    "one_input_a_call_ns": "One input a call",
    **{f"size_{size}_ns": f"{size} × {size} rings" for size in (100, 250, 1000)},
    "mnist_ns": "The whole `labrc run ring-mnist`",
}


def measure(shared: Path = SHARED) -> dict[str, float]:
    """CPU nanoseconds per ring and field step at 6 ± 0.8 mT, on 25 × 25 rings unless it says."""
    figures = {
        "long_ns": _ours_ns(RingSim(), 200_000, 200_000),
        "batch_ns": _ours_ns(RingSim(), 200_000, MNIST_INPUTS),
        "printed_ns": _ours_ns(RingSim(preset="printed"), 200_000, 200_000),
        "one_input_a_call_ns": _single_inputs_ns(50_000),
    }
    for size in 100, 250, 1000:
        inputs = 125_000_000 // size**2
        figures[f"size_{size}_ns"] = _ours_ns(RingSim(rows=size, columns=size), inputs, inputs)
    if (path := shared / "bench" / "ringsim_baseline.py").is_file():
        play, fields_mt = runpy.run_path(str(path))["play"], _fields_mt(2000)
        figures["baseline_ns"] = _time_ns(lambda: play(fields_mt, "fitted"), len(fields_mt) * 625)
        for case in "long", "batch":
            figures[f"{case}_speedup"] = figures["baseline_ns"] / figures[f"{case}_ns"]
    return figures


def whole_mnist_ns() -> float:
    """The same figure for all of `labrc run ring-mnist`: imports, saving, training and plot."""
    with TemporaryDirectory() as folder, chdir(folder):
        cost = labrc("run", "ring-mnist", "--json")
    return 1e9 * cost.cpu_s / (cost.last_json["rows"]["ring_state"] * STEPS_PER_INPUT * 625)


def _fields_mt(inputs: int) -> Floats:
    return np.random.default_rng(1).normal(6.0, 0.8, inputs)


def _ours_ns(model: RingSim, inputs: int, inputs_per_sequence: int) -> float:
    rings = model.create(seed=0)
    rotation = Rotation(_fields_mt(inputs), resets=np.arange(0, inputs, inputs_per_sequence))
    return _time_ns(lambda: rings.rotate(rotation), inputs * model.rows * model.columns)


def _single_inputs_ns(inputs: int) -> float:
    rings = RingSim().create(seed=0)
    rotations = [Rotation(one, np.arange(0)) for one in _fields_mt(inputs).reshape(-1, 1)]

    def play() -> None:
        for rotation in rotations:
            rings.rotate(rotation)

    return _time_ns(play, inputs * 625)


def _time_ns(work: Callable[[], object], ring_inputs: int) -> float:
    """The best of four tries, which leaves out the one that compiles."""
    tries_s = []
    for _ in range(4):
        began_s = time.process_time()
        work()
        tries_s.append(time.process_time() - began_s)
    return 1e9 * min(tries_s) / (ring_inputs * STEPS_PER_INPUT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--shared", type=Path, default=SHARED, help="holds bench/ringsim_baseline.py"
    )
    figures = measure(parser.parse_args().shared) | {"mnist_ns": whole_mnist_ns()}
    baseline_ns = figures.get("baseline_ns")
    table_head("Work", "CPU ns a ring and step", "Speed-up")
    for key, work in WORK.items():
        if ns := figures.get(key):
            table_row(work, f"{ns:.3g}", f"{baseline_ns / ns:.0f}×" if baseline_ns else "")
