"""Protocols that exist to be timed."""

import numpy as np

import labrc


class Frames(labrc.Parameters):
    frames: int = 200


def frames(p: Frames, recorder, rng):
    frame = rng.integers(0, 2**16, (2048, 2048), dtype=np.uint16)
    for number in range(p.frames):
        recorder.add_frame("frames", frame, number=number)


class Steps(labrc.Parameters):
    duration_s: float = 300.0
    step_s: float = 0.02


def steps(p: Steps, gate, clock, recorder):
    gate.set_voltage(0.0)
    start_s = clock.now() + p.step_s
    for step in range(round(p.duration_s / p.step_s)):
        due_s = start_s + step * p.step_s
        clock.wait_until(due_s)
        late_s = clock.now() - due_s
        gate.set_voltage(step % 10 / 100)
        recorder.add("steps", late_s=late_s)
