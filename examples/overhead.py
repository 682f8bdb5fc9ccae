"""The least that a protocol can do at each point: set a guarded source and record five floats."""

import labrc


class Overhead(labrc.Parameters):
    points: int = 100_000
    """How many points to set and record."""


def overhead(p: Overhead, gate: labrc.VoltageSource, recorder: labrc.Recorder):
    for point in range(p.points):
        volts = point / p.points
        gate.set_voltage(volts)
        recorder.add(
            "points", gate_v=volts, first=1 / 3, second=2 / 7, third=30 / 11, last=400 / 13
        )
