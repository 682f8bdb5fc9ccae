"""One fault, thrown at a real `labrc run` on the socket emulators, and what came of it."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

import labrc
from faults import drive
from labrc.bench.setup import mount
from labrc_instruments.emulation.serve import serve

HANG_S = 2.0
STATUS_AFTER = {
    "kill -9": "interrupted",
    "SIGTERM": "aborted",
    "SIGINT, once or twice": "aborted",
    "closed terminal": "aborted",
    "hung runner": "interrupted",
    "dropped link": "failed",
    "full disk": "failed",
}
_INSTRUMENT_OF = {"gate": "meter", "readout": "meter", "field": "supply", "rotating_field": "daq"}
# The campaign itself may be under nohup, which its runs must not inherit.
_IN_TERMINAL = (
    "import os, signal, sys; os.login_tty(int(sys.argv[1]));"
    " signal.signal(signal.SIGHUP, signal.SIG_DFL);"
    " os.execv(sys.executable, [sys.executable, *sys.argv[2:]])"
)
_PATIENCE_S = 120.0


@dataclass(frozen=True)
class Verdict:
    fault: str
    sample: str
    status: str
    expected_status: str
    safe_s: float
    """Until the last output was off for good, less the ramp, a hang's timeout and a link's drop."""
    lost_s: float
    """How long before the fault the oldest missing row was recorded."""


def run_trial(fault, sample, seed, folder, small_disk=None):
    """A `small_disk` is really filled. Without one, the system refuses the runner's writes."""
    rng = np.random.default_rng(seed)
    rig, out = folder / "rig.toml", (small_disk or folder) / f"{folder.name}.h5"
    witness = np.memmap(folder / "witness", "d", "w+", shape=drive.SLOTS)
    with ExitStack() as stack:
        served = stack.enter_context(serve(rig, sample, seed))
        hang = f"hang_s = {HANG_S}" if fault == "hung runner" else ""
        rig.write_text(f"{rig.read_text()}\n[guardian]\nkeep_trying_s = 60\n{hang}\n")
        runner, terminal = _start(folder, rig, out)
        stack.callback(runner.wait)
        stack.callback(runner.kill)
        stack.enter_context(terminal)
        _until(lambda: _live(served) or runner.poll() is not None)
        time.sleep(rng.uniform(0.0, 1.5))
        # A rotating field rests at zero between rotations, where a fault would prove nothing.
        if not _live(served):
            _until(lambda: _live(served) or runner.poll() is not None)
        assert runner.poll() is None, "the run ended before its fault"

        excused_s = dict.fromkeys(served.outputs(), 0.0)
        fault_s = time.monotonic()
        match fault:
            case "kill -9":
                runner.kill()
            case "SIGTERM":
                runner.terminate()
            case "SIGINT, once or twice":
                for _ in range(rng.integers(1, 3)):
                    runner.send_signal(signal.SIGINT)
                    time.sleep(rng.uniform(0.0, 0.1))
            case "closed terminal":
                terminal.close()
            case "hung runner":
                if rng.random() < 0.5:
                    runner.send_signal(signal.SIGSTOP)
                else:
                    witness[0] = 1
                excused_s = dict.fromkeys(excused_s, HANG_S)
            case "dropped link":
                name, down_s = rng.choice(sorted(served.bench.emulators)), rng.uniform(1.5, 3.0)
                with served.held() as bench:
                    bench.emulators[name].drop_link(down_s)
                excused_s = {role: down_s * (_INSTRUMENT_OF[role] == name) for role in excused_s}
            case "full disk" if small_disk:
                stack.callback((small_disk / "filler").unlink)
                with suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
                    while filler.write(bytes(2**20)):
                        pass
                fault_s = time.monotonic()
            case "full disk":
                psutil.Process(runner.pid).rlimit(psutil.RLIMIT_FSIZE, (1, 1))

        live_until_s = dict.fromkeys(excused_s, fault_s)

        def over():
            live = _live(served)
            live_until_s.update(dict.fromkeys(live, time.monotonic()))
            # The guardian removes the session's folder as its last act.
            guarded = any((folder / "state" / "sessions").iterdir())
            return not (live or guarded or runner.poll() is None)

        _until(over)
        run = labrc.open(out)
        rows = run["rows"]["row"] if "rows" in run else []
        assert list(rows) == list(range(len(rows)))
        if run.rows.get("frames"):
            assert run["frames"]["frame"][-1].any()
        missing_s = witness[2 + len(rows) : 2 + int(witness[1])]
        ramps_s = _ramps_s(rig)
        safe_s = max(
            t - fault_s - excused_s[role] - ramps_s[role] for role, t in live_until_s.items()
        )
        lost_s = fault_s - min([fault_s, *missing_s])
        # Where every write is refused, even the reserve cannot make room to say "failed".
        mute = fault == "full disk" and not small_disk
        expected = "interrupted" if mute else STATUS_AFTER[fault]
        verdict = Verdict(fault, sample, run.status, expected, safe_s, lost_s)
    finished = labrc.finish(run)
    assert (finished.status, finished.rows.get("rows", 0)) == (verdict.status, len(rows))
    out.unlink()
    out.with_suffix(".png").unlink(missing_ok=True)
    return verdict


def _start(folder, rig, out):
    """The runner, with a terminal of its own."""
    master, slave = os.openpty()
    arguments = ["run", drive.__file__, "--rig", rig, "--out", out]
    arguments += ["--set", f"witness={folder / 'witness'}"]
    runner = subprocess.Popen(
        [sys.executable, "-c", _IN_TERMINAL, str(slave), "-m", "labrc", *arguments],
        pass_fds=[slave],
        env=os.environ | {"LABRC_STATE": str(folder / "state")},
    )
    os.close(slave)
    return runner, os.fdopen(master, "rb")


def _live(served):
    return [role for role, (level, on) in served.outputs().items() if on or abs(level) > 0.05]


def _ramps_s(rig: Path):
    descriptions = mount(rig).descriptions
    peaks = {"gate": drive.GATE_V, "field": drive.FIELD_MT, "rotating_field": drive.FIELD_MT}
    return {role: peaks.get(role, 0.0) / d.slew_per_s for role, d in descriptions.items()}


def _until(condition):
    deadline_s = time.monotonic() + _PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s, "still waiting"
        time.sleep(0.01)
