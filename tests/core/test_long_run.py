import subprocess
from contextlib import suppress

import psutil

import labrc
from core.helpers import command

PAPER_PULSES, LOOPS_PER_PULSE = 35, 24


def test_ten_times_the_paper_holds_its_memory_flat_under_a_live_reader():
    loops = 10 * PAPER_PULSES * LOOPS_PER_PULSE
    arguments = ["run", "mi-waveforms", "--set", f"pulses={10 * PAPER_PULSES}", "--out", "long.h5"]
    memory_at, seen = {}, 0
    with subprocess.Popen(command(*arguments), stdout=subprocess.DEVNULL) as runner:
        while runner.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                runner.wait(0.5)
            if not labrc.control_of("long.h5") or "frames" not in (run := labrc.open("long.h5")):
                continue
            seen += len(run.read("coercivity", seen)["coercivity_mt"])
            assert run["frames"]["frame"][-1].any()
            with suppress(psutil.Error):
                memory_at[seen] = psutil.Process(runner.pid).memory_info().rss
    run = labrc.open("long.h5")
    assert (run.status, run.rows["coercivity"], run.rows["frames"]) == ("complete", loops, loops)
    settled = [size for done, size in memory_at.items() if 0.1 * loops < done < loops]
    assert len(settled) >= 3
    assert max(settled) - settled[0] < 20e6 < run.file.stat().st_size / 10
    run.file.unlink()
