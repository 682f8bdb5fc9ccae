"""A simulated sample's state, kept with its run so that another can go on from it."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from labrc.arrays import Array
from labrc.errors import InputError
from labrc.store.run import Run


def packed_state(model: str, state: Mapping[str, Array]) -> dict[str, Any]:
    arrays = {name: np.asarray(values) for name, values in state.items()}
    return {
        "model": model,
        "arrays": {
            name: [values.dtype.str, values.shape, base64.b64encode(values.tobytes()).decode()]
            for name, values in arrays.items()
        },
    }


def stored_state(path: Path, model: str) -> dict[str, Array]:
    packed = Run(path).meta.get("sample_state")
    if not packed or packed["model"] != model:
        raise InputError(f"{path} holds no state of a simulated {model} sample")
    return {
        name: np.frombuffer(base64.b64decode(data), dtype).reshape(shape).copy()
        for name, (dtype, shape, data) in packed["arrays"].items()
    }
