"""The three gate histories of the paper's Fig. 2, and the coercivities that its text reports.

The timing of c, its 6.9 mT and the pause in d are inferred from the rates and times in the text.
"""

from typing import NamedTuple

DWELL_S = 300.0


class History(NamedTuple):
    levels_v: list[float]
    """Each is held for DWELL_S."""
    reported_mt: dict[int, float]
    """By minute."""


def _stairs(end_v: int) -> list[float]:
    step_v = 2 if end_v > 0 else -2
    return [float(volts) for volts in range(step_v, end_v + step_v, step_v)]


def _rest(minutes: int) -> list[float]:
    return [0.0] * round(60 * minutes / DWELL_S)


HISTORIES = {
    "b": History(
        _stairs(-20) + _rest(700) + _stairs(20),
        {0: 7.17, 50: 1.28, 130: 7.17, 350: 17.0, 750: 14.6, 800: 2.26},
    ),
    "c": History(
        _stairs(-20) + _rest(105) + _stairs(16) + [16.0],
        {50: 0.61, 155: 6.9, 180: 16.25, 200: 9.09},
    ),
    "d": History(
        _stairs(20) + _rest(30) + _stairs(-20),
        {25: 9.15, 50: 2.64, 120: 11.5, 130: 11.0},
    ),
}
