"""The protocol that faults are thrown at. It keeps every output live and records all the while.

Its witness is a memory-mapped file that owes nothing to the journal: slot 0 is set from outside
to make it hang, slot 1 counts the rows, and the rest hold the time at which each was recorded.
"""

import mmap
import time

import numpy as np

import labrc

SLOTS = 50_000
GATE_V, FIELD_MT = 6.0, 10.0


class Drive(labrc.Parameters):
    witness: labrc.UserPath
    cycles: int = 100


def drive(p: Drive, camera, clock, recorder, schedule, gate=None, field=None, rotating_field=None):
    with p.witness.open("r+b") as file:
        witness = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")
    witness[1] = 0

    def record():
        row = int(witness[1])
        recorder.add("rows", row=row)
        witness[2 + row] = time.monotonic()
        witness[1] = row + 1
        while witness[0]:
            pass

    for cycle in schedule.each(p.cycles):
        sign = (-1) ** cycle
        if gate:
            gate.set_voltage(sign * GATE_V)
            record()
            field.set_field(sign * FIELD_MT)
            record()
            gate.read_current()
        else:
            rotating_field.rotate(labrc.Rotation(np.full(4, FIELD_MT), np.array([], int)))
        record()
        recorder.add_frame("frames", camera.snap(labrc.Region(0, 0, 32, 32)))
        for _ in range(30):
            clock.sleep(0.005)
            record()
