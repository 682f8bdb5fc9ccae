"""What both samples share: the virtual nodes, their mask, and the size of a task."""

import numpy as np
from pydantic import Field

from labrc.errors import InputError
from labrc.recipes.parameters import Parameters, UserPath
from labrc.reservoir.interface import Inputs
from labrc.reservoir.multiplexing import Mask, MaskKind
from labrc.store.run import Run

MOST_NODES = 500
_SCALING = ("mask", "centre_mt", "range_mt", "mean_mt", "std_mt", "centre_v", "range_v")
"""What a mask from an earlier run already holds, and so cannot be changed."""


class Masking(Parameters):
    nodes: int = Field(default=50, ge=1, le=MOST_NODES)
    """Virtual nodes: each input becomes this many levels of the drive."""
    mask: MaskKind = "real"
    """The mask's weights: binary (0 or 1), signed (-1 or 1) or real (from -1 to 1)."""
    mask_from: UserPath | None = None
    """Take the mask and its scaling from this run, so that its readout applies to the new one."""

    def earlier_mask(self, inputs: Inputs, stream: str) -> Mask | None:
        """The mask of `mask_from`, a run on the same kind of sample: one that has `stream`."""
        if self.mask_from is None:
            return None
        run = Run(self.mask_from)
        if "mask" not in run or stream not in run:
            raise InputError(f"mask_from: {run.file} is not a task on this kind of sample.")
        mask = Mask.from_columns(run["mask"])
        wanted = (inputs.values.shape[1], self.nodes)
        if (found := (len(mask.weights), mask.width)) != wanted:
            raise InputError(
                "mask_from: {} takes {} inputs to {} nodes, not {} to {}.".format(
                    run.file, *found, *wanted
                )
            )
        wanted_scaling = {key: getattr(self, key) for key in _SCALING if hasattr(self, key)}
        if (scaling := {key: run.parameters[key] for key in wanted_scaling}) != wanted_scaling:
            listed = ", ".join(f"{k} = {v}" for k, v in scaling.items() if v is not None)
            raise InputError(f"mask_from: {run.file} has {listed}, so set the same here.")
        names = run.results.get("input_columns", [])
        if names != list(inputs.names) and sorted(names) == sorted(inputs.names):
            raise InputError(
                f"mask_from: {run.file} has its inputs in the order {', '.join(names)}."
            )
        return mask

    def check_size(self, inputs: Inputs, most_levels: int) -> None:
        if (levels := len(inputs.values) * self.nodes) > most_levels:
            raise InputError(
                f"{len(inputs.values):,} inputs on {self.nodes} nodes make {levels:,} levels, and "
                f"at most {most_levels:,} are allowed. Use fewer inputs or fewer nodes."
            )


def mask_rng(rng: np.random.Generator) -> np.random.Generator:
    """A generator of its own, so that a seed gives one mask however much data was drawn."""
    return rng.spawn(1)[0]
