"""The figures that have a target, each beside its peer or its baseline where it has one."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import numpy as np

import readout
import ring_kernel
from features import loop_files
from labrc import open as open_run
from labrc_instruments.emulation.serve import serve
from measuring import HERE, OVERHEAD, SHARED, labrc, python, statement, table_head, table_row

Row = tuple[str, str, str, bool]
"""The work, its figure, its target, and whether that is met."""

TIMED = HERE / "timed_protocols.py"
PEER_POINTS = {"PyMeasure": 300_000, "QCoDeS": 30_000, "Bluesky": 3_000}


def per_point() -> Iterator[Row]:
    points, peers = 300_000, SHARED / "bench" / "peer_overhead.py"
    call = f"labrc.run({str(OVERHEAD)!r}, set={{{{'points': {{}}}}}}, figure=False)"
    ours_us = median(statement(call.format(points), call.format(10)).cpu_s for _ in range(3))
    ours_us *= 1e6 / points
    for peer, count in PEER_POINTS.items():
        if peers.is_file() and find_spec(peer.lower()):
            tries = [python(peers, peer.lower(), count).last_json for _ in range(3)]
            theirs_us = median(found["cpu_us_per_point"] for found in tries)
            figure = f"{ours_us:.2g} µs against {theirs_us:.3g} µs: {theirs_us / ours_us:.1f}×"
            yield f"CPU per point, against {peer}", figure, "2×", theirs_us >= 2 * ours_us


def commands() -> Iterator[Row]:
    for work, arguments, most_s in [
        ("`labrc --help`", ["--help"], 0.3),
        ("`labrc list`", ["list"], 0.3),
        ("The 21-hour experiment on `sim`", ["run", "mi-waveforms"], 5),
        ("Its dry run", ["run", "mi-waveforms", "--rig", "emulated", "--dry-run"], 10),
        ("`labrc loop` on 840 files", loop_files(840)[0], 3),
    ]:
        wall_s = median(labrc(*arguments).wall_s for _ in range(3))
        yield work, f"{wall_s:.2g} s", f"{most_s} s", wall_s < most_s


def emulated() -> Iterator[Row]:
    wall_s = labrc("run", "mi-waveforms", "--rig", "emulated").wall_s
    yield "The 21-hour experiment on `emulated`", f"{wall_s:.0f} s", "180 s", wall_s < 180


def lateness() -> Iterator[Row]:
    with serve(Path("rig.toml")):
        labrc("run", f"{TIMED}:steps", "--rig", "rig.toml", "--out", "steps.h5")
    late_ms = 1e3 * open_run("steps.h5")["steps"]["late_s"]
    first_ms, *_, last_ms = map(np.median, np.array_split(late_ms, 5))
    figure = (
        f"median {np.median(late_ms):.3f} ms (first minute {first_ms:.3f}, last {last_ms:.3f});"
        f" 99th percentile {np.percentile(late_ms, 99):.2f}, worst {late_ms.max():.1f}"
    )
    met = np.median(late_ms) < 1 and last_ms < first_ms + 0.1
    yield "Lateness of 20 ms steps over sockets, for 5 minutes", figure, "1 ms, no drift", met


def frames() -> Iterator[Row]:
    count, frame = 200, os.urandom(2 * 2048**2)

    def raw_s() -> float:
        began_s = time.perf_counter()
        with Path("raw").open("wb") as file:
            file.writelines([frame] * count)
            os.fsync(file.fileno())
        return time.perf_counter() - began_s

    def saving(frames: int) -> str:
        return f"labrc.run('{TIMED}:frames', set={{'frames': {frames}}}, figure=False)"

    raws_s, costs = [], []
    for _ in range(3):
        raws_s.append(raw_s())
        Path("raw").unlink()
        costs.append(statement(saving(count), saving(1)))
        shutil.rmtree("runs")
    fewer = statement(saving(count // 10), saving(1))
    ours_s, total_mb = median(cost.wall_s for cost in costs), count * len(frame) / 1e6
    share = median(raws_s) / ours_s
    figure = (
        f"{total_mb / ours_s:.0f} MB/s, {share:.0%} of the raw rate; peak {fewer.peak_mb:.0f} MB"
        f" for {count // 10} frames and {costs[0].peak_mb:.0f} MB for {count}"
    )
    met = share >= 0.5 and costs[0].peak_mb < 1.1 * fewer.peak_mb
    yield "Saving 2048 × 2048 16-bit frames, final file included", figure, "50%, flat memory", met


def opening() -> Iterator[Row]:
    labrc("run", OVERHEAD, "--set=points=1000000", "--out", "million.h5")
    call = "labrc.open('million.h5')['points']['gate_v']"
    warm_s = statement(call, "labrc.open").wall_s
    cold_s = median(statement(call, "").wall_s for _ in range(3))
    figure = f"{warm_s:.3f} s; {cold_s:.2f} s with the first imports"
    yield "Opening a million rows and reading one column", figure, "0.2 s", warm_s < 0.2


def rings() -> Iterator[Row]:
    kernel = ring_kernel.measure()
    ratio = kernel["size_250_ns"] / kernel["long_ns"]
    yield "RingSim's cost per ring, 250 × 250 against 25 × 25", f"{ratio:.2f}×", "1.2×", ratio < 1.2
    if "baseline_ns" in kernel:
        for case, work in ("batch", "a batch"), ("long", "one long sequence"):
            ratio = kernel[f"{case}_speedup"]
            figure = f"{kernel[f'{case}_ns']:.2g} ns a ring and step against"
            figure += f" {kernel['baseline_ns']:.3g} ns: {ratio:.0f}×"
            yield f"RingSim on {work}, against the baseline", figure, "20×; goal 40×", ratio >= 20
        ratio = kernel["baseline_ns"] / ring_kernel.whole_mnist_ns()
        work = "CPU of the whole `labrc run ring-mnist`, against the baseline's simulation"
        yield work, f"{ratio:.0f}×", "10×", ratio >= 10
    found = readout.measure()
    figure = f"{found['labrc_ms']:.0f} ms a shuffle against {found['scikit_learn_ms']:.0f} ms"
    figure += f": {found['speedup']:.0f}×"
    yield "Readout training, against scikit-learn", figure, "10×", found["speedup"] >= 10


PARTS: list[Callable[[], Iterator[Row]]] = [
    per_point,
    commands,
    opening,
    frames,
    rings,
    emulated,
    lateness,
]


def report(only: str = "") -> None:
    table_head("Work", "Figure", "Target", "")
    for part in (part for part in PARTS if only in part.__name__):
        for *cells, met in part():
            table_row(*cells, "met" if met else "**missed**")
