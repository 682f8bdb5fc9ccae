"""Compare the simulated magneto-ionic bench with the paper's Figs. 2, 3 and 4, over ten seeds.

python benchmarks/mi_paper.py
"""

import numpy as np

from labrc.reservoir.pulses import pulse_states, score_pulses
from labrc.running.dry_run import rehearse, simulate
from labrc.running.job import prepare

SEEDS = range(10)
NAMES = ("square", "sine")


def show(name, values, paper=""):
    values = np.array(values, dtype=float)
    known = values[np.isfinite(values)]
    span = f"{known.mean():.4g} ({known.min():.4g} to {known.max():.4g})"
    undefined = f", undefined in {len(values) - len(known)}" if len(known) < len(values) else ""
    print(f"{name:46}{span + undefined:46}{paper}", flush=True)


def domes(rows):
    """By past and present label: each pulse's peak node, width at half height, and end less start.

    As in the paper, they are read from a polynomial through the normalised coercivities.
    """
    pulses = pulse_states(rows)
    nodes, fine = np.arange(1, 25), np.linspace(1, 24, 231)
    found = {}
    for past, present, state in zip(
        pulses.labels, pulses.labels[1:], pulses.states[1:], strict=False
    ):
        curve = np.polynomial.Polynomial.fit(nodes, (state - state.min()) / np.ptp(state), 6)(fine)
        shape = fine[curve.argmax()], 0.1 * (curve > 0.5).sum(), curve[-1] - curve[0]
        found.setdefault((int(past), int(present)), []).append(shape)
    return {pair: np.mean(shapes, axis=0) for pair, shapes in found.items()}


def waveforms():
    jobs = (prepare("mi-waveforms", seed=seed) for seed in SEEDS)
    runs = [rehearse(job, keep_rows=True).streams["coercivity"] for job in jobs]
    scores = [score_pulses(rows) for rows in runs]
    for name in ("accuracy", "cv_accuracy", "stm", "pc"):
        for prefix in ("", "control_"):
            show(prefix + name, [score[prefix + name] for score in scores])
    for name in ("stm", "pc"):
        for prefix in ("", "control_", "floor_"):
            key = f"{prefix}{name}_per_delay"
            show(f"{prefix}{name} at delay 1", [score[key][1] for score in scores])
    for name, paper in (("accuracy", 1), ("stm", 1.44), ("pc", 2)):
        by_paper = [score["pseudo_inverse"][name] for score in scores]
        show(f"{name} by the paper's method", by_paper, paper)
    courses = [pulse_states(rows).states for rows in runs]
    show("creep (mT)", [mt[-4:].mean() - mt[:4].mean() for mt in courses], "upward")
    shapes = [domes(rows) for rows in runs]
    for past, present in ((0, 0), (1, 0), (1, 1), (0, 1)):
        for column, name in enumerate(("peak node", "width in nodes", "end less start")):
            values = [shape[past, present][column] for shape in shapes]
            show(f"{NAMES[present]} after {NAMES[past]}: {name}", values)


def relaxation():
    for history in "bcd":
        jobs = (prepare("mi-relaxation", set={"history": history}, seed=seed) for seed in SEEDS)
        show(f"history {history}: RMS (mT)", [simulate(job)["rms_mt"] for job in jobs])


def migration():
    runs = [simulate(prepare("mi-migration", seed=seed)) for seed in SEEDS]
    stages = (("at first", 0, 2008), ("at -7 V", 7, 2295), ("back at -2 V", 12, 2301))
    for name, step, paper in (*stages, ("after release", 15, 2251)):
        show(f"overlap {name}", [run["overlap"][step] for run in runs], paper)
    show("onset of darkening (V)", [run["onset_v"] for run in runs], -5)
    for step in (5, 6, 7, 12):
        show(f"front at step {step} (um)", [run["front_um"][step] for run in runs])


if __name__ == "__main__":
    print(f"{'':46}{'simulated: mean (range)':46}paper")
    waveforms()
    relaxation()
    migration()
