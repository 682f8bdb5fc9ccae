"""An adaptive protocol: hold the gate until the coercivity has risen to a target."""

import labrc
from labrc_protocols.mi.meter import Loop, LoopMeter


class Reach(labrc.Parameters):
    target_mt: float = 9.0
    gate_v: float = 6.0
    every_s: float = 90.0
    """The time from one loop to the next."""
    longest_s: float = 4 * 3600.0
    """The run fails, and the gate is switched off, if it has not got there by then."""
    loop: Loop = Loop()


@labrc.protocol(longest="longest_s")
def reach(p: Reach, gate, field, camera, timeline, clock, recorder, devices):
    meter = LoopMeter(p.loop, timeline, clock, recorder, devices, camera)
    while True:
        began_s = clock.now()
        found_mt = meter.measure(p.gate_v).coercivity
        if found_mt is not None and found_mt >= p.target_mt:
            return {"coercivity_mt": found_mt, "took_s": clock.now()}
        clock.wait_until(began_s + p.every_s)
