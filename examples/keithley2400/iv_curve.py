"""Current against voltage, on any rig with a gate."""

import numpy as np

from labrc.recipes.parameters import Parameters


class Sweep(Parameters):
    peak_v: float = 5.0
    points: int = 11


def iv_curve(sweep: Sweep, gate, recorder):
    for volts in np.linspace(-sweep.peak_v, sweep.peak_v, sweep.points):
        gate.set_voltage(volts)
        recorder.add("gate", gate_v=volts, **gate.read_current()._asdict())
    rows = recorder.read("gate")
    return {"conductance_a_per_v": np.polyfit(rows["gate_v"], rows["current_a"], 1)[0]}
