"""The speeds that a simulation is offered at."""

import math

SPEEDS = (1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10_000.0, math.inf)
_WATCHABLE_S = 60.0


def speed_text(speed: float) -> str:
    return "Flat out" if speed == math.inf else "Real time" if speed == 1 else f"{speed:,g}×"


def watchable_speed(duration_s: float) -> float:
    """The speed at which a run of this length takes nearest to a minute."""
    wanted = max(duration_s / _WATCHABLE_S, 1.0)
    return min(SPEEDS, key=lambda speed: abs(math.log(speed / wanted)))
