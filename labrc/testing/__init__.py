"""The promises that every driver keeps, as pytest classes for any package to run on its own.

class TestMySource(GateContract):
    def rig(self, model):
        return Rig("mine", "emulated", {"gate": MySource(address=ADDRESS)}, prepare=start_emulator)

The rig's `prepare` wires an emulator to `wiring.physics`, through which the tests see what a
sample would have met.
"""

import pytest

pytest.register_assert_rewrite("labrc.testing.contracts")

from labrc.testing.contracts import (  # noqa: E402
    CameraContract,
    FieldContract,
    GateContract,
    ReadoutContract,
    RotatingFieldContract,
)

__all__ = [
    "CameraContract",
    "FieldContract",
    "GateContract",
    "ReadoutContract",
    "RotatingFieldContract",
]
