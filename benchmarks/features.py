"""Every feature through the CLI and through Python, on a small, a usual and a tenfold input."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image
from scipy import ndimage

from measuring import OVERHEAD, labrc, statement, table_head, table_row

Calls = tuple[list[object], str]
"""A command's arguments, and the Python statement that does the same."""


@dataclass(frozen=True)
class Feature:
    name: str
    unit: str
    sizes: tuple[int, int, int]
    calls: Callable[[int], Calls]


def running(recipe: object, *, rig: str = "sim", dry: bool = False, **settings: object) -> Calls:
    values = {key.replace("__", "."): value for key, value in settings.items()}
    options = [f"--set={key}={value}" for key, value in values.items()] + ["--dry-run"] * dry
    call = f"labrc.run({str(recipe)!r}, rig={rig!r}, set={values}, seed=7, dry_run={dry})"
    return ["run", recipe, "--rig", rig, "--seed", 7, *options], call


@cache
def stored_run(pulses: int) -> str:
    labrc("run", "mi-waveforms", f"--set=pulses={pulses}", "--out", path := f"stored-{pulses}.h5")
    return path


def on_run(command: str, function: str, out: str | None = None) -> Callable[[int], Calls]:
    def calls(pulses: int) -> Calls:
        path = stored_run(pulses)
        if out is None:
            return [command, path], function.format(repr(path))
        new = f"f'runs/{{time.time_ns()}}{out}'"
        return [command, path, "--out", f"runs/cli{out}"], function.format(f"{path!r}, out={new}")

    return calls


def swept_field_mt(steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The field of one loop, and +1 or -1 for its branch."""
    down = np.linspace(20, -20, steps // 2)
    return np.concatenate([down, -down]), np.repeat([1, -1], steps // 2)


def loop_files(count: int) -> Calls:
    folder, rng = Path(f"loops-{count}"), np.random.default_rng(count)
    folder.mkdir()
    field_mt, branch = swept_field_mt(200)
    for number in range(count):
        signal = np.tanh(field_mt + branch * rng.uniform(5, 12)) + 0.01 * field_mt
        table = np.column_stack([field_mt, signal + rng.normal(0, 0.03, 200)])
        header = "Field (mT)\tKerr signal"
        np.savetxt(folder / f"{number}.txt", table, "%.5f", "\t", header=header, comments="")
    call = f"""import glob
for path in glob.glob('{folder}/*'):
    loop = labrc.read_loop(path); labrc.analyse_loop(loop.field, loop.signal)"""
    return ["loop", *folder.iterdir()], call


def kerr_stack(count: int) -> Calls:
    folder, rng = Path(f"kerr-{count}"), np.random.default_rng(count)
    folder.mkdir()
    texture, coercivity_mt = ndimage.gaussian_filter(rng.normal(size=(2, 512, 672)), (0, 4, 4))
    lines = ["Field(mT)\tFile"]
    for number, (field_mt, branch) in enumerate(zip(*swept_field_mt(count), strict=True)):
        state = np.sign(field_mt + branch * (8 + 20 * coercivity_mt))
        image = rng.normal(30_000 + 20_000 * texture + 800 * state, 200).astype(np.uint16)
        Image.fromarray(image).save(folder / f"{number}.png", compress_level=1)
        lines.append(f"{field_mt:.3f}\t{number}.png")
    (folder / "loop.txt").write_text("\n".join(lines))
    return ["kerr", folder], f"labrc.analyse_stack(labrc.read_stack('{folder}'))"


def recordings(count: int) -> Calls:
    folder, rng = Path(f"wavs-{count}").resolve(), np.random.default_rng(count)
    folder.mkdir()
    for number in range(count):
        time_s = np.arange(rng.integers(2500, 4500)) / 8000
        tone = np.sin(2 * np.pi * (300 + 150 * (number % 10)) * time_s)
        sound = 0.3 * tone + rng.normal(0, 0.05, len(time_s))
        soundfile.write(folder / f"{number % 10}_tone_{number}.wav", sound, 8000)
    return running("ring-spoken", data=str(folder))


def sweep(cells: int) -> Calls:
    over = f"1:{cells}:1"
    call = f"labrc.sweep('ring-metrics', {{'seed': {over!r}}})"
    return ["sweep", "ring-metrics", "--over", f"seed={over}"], call


PULSES = (8, 35, 350)
FEATURES = [
    Feature("`mi-waveforms`", "pulses", PULSES, lambda n: running("mi-waveforms", pulses=n)),
    Feature(
        "its dry run",
        "pulses",
        PULSES,
        lambda n: running("mi-waveforms", rig="emulated", dry=True, pulses=n),
    ),
    Feature(
        "`loop` on `emulated`",
        "loops",
        (1, 10, 100),
        lambda n: running("loop", rig="emulated", loops=n, gate_v=2),
    ),
    Feature(
        "a user's protocol", "points", (10**3, 10**5, 10**6), lambda n: running(OVERHEAD, points=n)
    ),
    Feature("`show`", "pulses", PULSES, on_run("show", "labrc.open({}).summary()")),
    Feature("`export`", "pulses", PULSES, on_run("export", "labrc.export({})", "")),
    Feature("`report`", "pulses", PULSES, on_run("report", "labrc.write_report({})", ".html")),
    Feature("`train`", "pulses", PULSES, on_run("train", "labrc.train({})")),
    Feature("`fit`", "pulses", PULSES, on_run("fit", "labrc.fit({})", ".toml")),
    Feature("`loop`", "files", (1, 840, 8400), loop_files),
    Feature("`kerr`, 672 × 512", "frames", (20, 100, 1000), kerr_stack),
    Feature(
        "`ring-equilibrium`", "turns", (5, 50, 500), lambda n: running("ring-equilibrium", turns=n)
    ),
    Feature(
        "`ring-metrics`",
        "rings",
        (50, 625, 6250),
        lambda n: running("ring-metrics", sample__rows=n // 25, sample__columns=25),
    ),
    Feature(
        "`ring-mnist`",
        "images",
        (100, 500, 5000),
        lambda n: running("ring-mnist", images_per_digit=n // 10),
    ),
    Feature("`ring-spoken`", "recordings", (100, 500, 5000), recordings),
    Feature("`sweep` of `ring-metrics`", "cells", (2, 20, 200), sweep),
]


def seconds(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def rows(only: str) -> Iterator[list[str]]:
    for feature in (feature for feature in FEATURES if only in feature.name):
        calls = [feature.calls(size) for size in feature.sizes]
        in_cli, in_python = [], []
        for arguments, call in calls:
            Path("runs").mkdir()
            in_python.append(statement(call, warm_up=calls[0][1]))
            in_cli.append(labrc(*arguments))
            shutil.rmtree("runs")
        growth = max(costs[2].wall_s / costs[1].wall_s for costs in (in_cli, in_python))
        yield [
            feature.name,
            f"{' / '.join(f'{size:,}' for size in feature.sizes)} {feature.unit}",
            *(" / ".join(seconds(cost.wall_s) for cost in costs) for costs in (in_cli, in_python)),
            " / ".join(f"{cost.peak_mb:.0f}" for cost in in_cli),
            f"{growth:.1f}" + " (missed)" * (growth > 12),
        ]


def report(only: str = "") -> None:
    table_head("Feature", "Sizes", "CLI (s)", "Python (s)", "Peak (MB)", "Growth at 10×")
    for row in rows(only):
        table_row(*row)
