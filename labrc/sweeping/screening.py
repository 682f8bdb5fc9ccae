"""Screening by task-independent metrics, as in the nanoring paper."""

from collections.abc import Mapping
from typing import Any, Literal

from labrc.recipes.parameters import Parameters, validate

METRICS_RECIPE = "ring-metrics"
METRICS = ("kr", "gr", "mc")
# The metrics take one input and a task takes many, so each has a mask of its own.
_NOT_SHARED = ("mask", "mask_from")

Mode = Literal["overlay", "skip"]


class Screening(Parameters):
    """A cell passes if KR - GR and MC are both above their thresholds."""

    mode: Mode | None = None
    """Whether to measure the metrics beside a task, and then whether to skip cells that fail."""
    min_rank_gap: float = 10.0
    min_mc: float = 0.25
    """The paper's 1.25, less the 1 of delay 0, which its figures seem to count and ours do not."""

    def verdicts(self, metrics: Mapping[str, Any]) -> tuple[Any, Any]:
        """By rank and by memory. It takes numbers, or maps of them."""
        return metrics["kr"] - metrics["gr"] > self.min_rank_gap, metrics["mc"] > self.min_mc

    def passes(self, metrics: Mapping[str, float]) -> bool:
        return all(self.verdicts(metrics))


def make_screening(mode: str | None, min_rank_gap: float | None, min_mc: float | None) -> Screening:
    given = {"mode": mode, "min_rank_gap": min_rank_gap, "min_mc": min_mc}
    return validate(Screening, {k: v for k, v in given.items() if v is not None}, "the screening")


def metrics_in(results: Mapping[str, Any]) -> dict[str, float]:
    """All three, or nothing. States that never change leave MC undefined, and recall nothing."""
    if "mc" not in results or not all(isinstance(results.get(n), int) for n in ("kr", "gr")):
        return {}
    return {name: float(results[name] or 0) for name in METRICS}


def shared_settings(task: Parameters, metrics: type[Parameters]) -> dict[str, Any]:
    """What makes the metrics drive the sample as the task does."""
    return {
        name: value
        for name, value in task
        if name in metrics.model_fields and name not in _NOT_SHARED
    }
