"""Leakage current against gate voltage. Try `labrc run examples/leakage.py --set peak_v=4`."""

import numpy as np

import labrc


class Leakage(labrc.Parameters):
    peak_v: float = 6.0
    """The highest voltage."""
    levels: int = 13
    hold_s: float = 30.0
    """How long each level is held before its current is read."""


def leakage(p: Leakage, gate, clock, recorder, schedule):
    levels_v = np.linspace(0, p.peak_v, p.levels)
    for level in schedule.each(p.levels):
        gate.set_voltage(levels_v[level])
        clock.sleep(p.hold_s)
        recorder.add("leakage", gate_v=levels_v[level], current_a=gate.read_current().current_a)
    return {"peak_current_a": np.abs(recorder.read("leakage")["current_a"]).max()}
