"""Figures from the Series 2600B Reference Manual, 2600BS-901-01 Rev. F."""

VOLTAGE_RANGES_V = (0.2, 2.0, 20.0, 200.0)
# The 100 pA range measures only.
CURRENT_RANGES_A = (1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 1.5)
# Above this voltage the interlock must be closed, and the current is at most 100 mA.
LOW_VOLTAGE_V = 20.0
HIGH_VOLTAGE_CURRENT_A = 0.1
OVERFLOW = 9.91e37
COMPLIANCE_STATUS = 0x40
BUFFER_READINGS = 140_000
LONGEST_TIMER_S = 100_000.0

# The two lowest figures are with the analog filter on, as it is by default.
_SETTLING_S = {
    1e-10: 0.45,
    1e-9: 0.45,
    1e-8: 0.09,
    1e-7: 0.015,
    1e-6: 2.5e-3,
    1e-5: 5e-4,
    1e-4: 1.5e-4,
}


def fitting_range(ranges: tuple[float, ...], value: float) -> float:
    """The smallest of `ranges` that holds `value`, or else the largest."""
    return next((size for size in ranges if abs(value) <= size), ranges[-1])


def settling_s(range_a: float) -> float:
    """What the automatic measure delay waits before each reading on this current range."""
    return _SETTLING_S.get(range_a, 1e-4)
