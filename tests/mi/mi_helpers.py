"""What the magneto-ionic tests share."""

import threading
import time
from dataclasses import replace

import numpy as np

from labrc.running.control import live_sessions
from labrc_sims.magneto_ionic.ions import Kinetics, coercivity_course
from labrc_sims.magneto_ionic.model import MagnetoIonic
from labrc_sims.rig import simulated_rig

PRISTINE_MT = coercivity_course(Kinetics(), [], [], [0.0])[0]


def stepwise_rig():
    """The simulated devices, driven one call at a time as a bench is."""
    return replace(simulated_rig(MagnetoIonic()), player=None)


def true_coercivity_mt(run):
    """What the model's coercivity was at each loop, under the gate that the run recorded."""
    gate = run["gate"]
    at_s = run["coercivity"]["time_s"]
    return coercivity_course(Kinetics(), gate["time_s"], gate["gate_v"], at_s, tick_s=2.0)


def assert_same_rows(first, second):
    assert first.rows == second.rows
    for name in first.streams:
        for column in first[name]:
            one, other = (np.asarray(run[name][column]) for run in (first, second))
            if column == "time_s":
                np.testing.assert_allclose(one, other, rtol=0, atol=1e-7)
            else:
                np.testing.assert_array_equal(one, other, err_msg=f"{name}.{column}")


def once_at(monkeypatch, module, time_s, action):
    """Call `action` when `module` first records the gate at or after `time_s`."""
    record_gate, waiting = module.record_gate, [action]

    def record(recorder, played):
        record_gate(recorder, played)
        if waiting and played.time_s[-1] >= time_s:
            waiting.pop()()

    monkeypatch.setattr(module, "record_gate", record)


def abort():
    (control,) = live_sessions()
    control.abort()


def pause(gate="ground", meanwhile=lambda: None):
    """Ask for a pause, and end it once it has begun."""
    (control,) = live_sessions()
    control.pause(gate)

    def end_it():
        while (status := control.status()) and not status.paused:
            time.sleep(0.01)
        meanwhile()
        time.sleep(0.1)
        control.resume()

    threading.Thread(target=end_it, daemon=True).start()
