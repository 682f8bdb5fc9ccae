"""Throw faults at random moments at real runs, and print the table in docs/safety.md."""

import argparse
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from faults.trial import STATUS_AFTER, run_trial

SAFE_S = 2.0
LOST_S = 0.05


def plan(count, seed):
    """The faults in turn. One trial in four is on the nanoring bench."""
    rng, faults = np.random.default_rng(seed), list(STATUS_AFTER)
    for number in range(count):
        sample = "ringsim" if rng.random() < 0.25 else "magneto-ionic"
        yield faults[number % len(faults)], sample, int(rng.integers(2**31))


def passed(verdict, slack=1.0):
    return (
        verdict.status == verdict.expected_status
        and verdict.safe_s <= slack * SAFE_S
        and verdict.lost_s <= slack * LOST_S
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--small-disk", type=Path, help="a folder on a small disk, to be filled")
    options = parser.parse_args()
    verdicts = []
    for number, (fault, sample, seed) in enumerate(plan(options.faults, options.seed), 1):
        disk = options.small_disk if fault == "full disk" else None
        with TemporaryDirectory() as folder:
            verdicts.append(run_trial(fault, sample, seed, Path(folder), disk))
        mark = "" if passed(verdicts[-1]) else f" FAILED (seed {seed})"
        print(f"{number}/{options.faults} {verdicts[-1]}{mark}", file=sys.stderr, flush=True)

    print("| Fault | Trials | Passed | Status | Safe, median | Safe, worst | Oldest row lost |")
    print("|---|---|---|---|---|---|---|")
    for fault in dict.fromkeys(verdict.fault for verdict in verdicts):
        own = [verdict for verdict in verdicts if verdict.fault == fault]
        safe_s = [max(0.0, verdict.safe_s) for verdict in own]
        print(
            f"| {fault} | {len(own)} | {sum(map(passed, own))}"
            f" | {', '.join(sorted({verdict.status for verdict in own}))}"
            f" | {median(safe_s):.2f} s | {max(safe_s):.2f} s"
            f" | {max(verdict.lost_s for verdict in own) * 1e3:.0f} ms |"
        )
    sys.exit(not all(map(passed, verdicts)))


if __name__ == "__main__":
    main()
