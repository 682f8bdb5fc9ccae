"""A fitted twin: its report, and the sample file that simulates it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import tomli_w

from labrc.analysis.paths import new_file
from labrc.arrays import Floats
from labrc.bench.sample import Sample
from labrc.recipes.units import unit_of
from labrc.store.layout import storable
from labrc.twin.solver import Estimate, Solution
from labrc.twin.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SAMPLE_SUFFIXES = (".toml",)
_POOR_SHARE = 0.05
_WORTH_A_NOTE_SHARE = 0.015


@dataclass(frozen=True, repr=False)
class Twin:
    sample: Sample
    """Give it to `labrc.run(..., sample=)`."""
    study: Study
    solution: Solution
    control: Sequence[Floats]
    """What the model predicted for each curve before it was fitted."""

    def __repr__(self) -> str:
        rms = f"{self.rms:.3g} RMS, unfitted {self.control_rms:.3g}"
        return f"<Twin '{self.sample.name}' ({self.study.kind}): {rms}>"

    @property
    def parameters(self) -> dict[str, Estimate]:
        return {u.name: self.solution.estimates[u.name] for u in self.study.unknowns}

    @property
    def unfixed(self) -> list[str]:
        """The parameters that these data cannot fix."""
        return [name for name, found in self.parameters.items() if found.uncertainty is None]

    @property
    def residuals(self) -> list[Floats]:
        """Measured less fitted, for each curve."""
        return self._misses(self.solution.predicted)

    @property
    def rms(self) -> float:
        return _rms(*self.residuals)

    @property
    def control_rms(self) -> float:
        return _rms(*self._misses(self.control))

    @property
    def range(self) -> float:
        return float(np.ptp(np.concatenate([curve.y for curve in self.study.curves])))

    @property
    def notes(self) -> list[str]:
        solution = self.solution
        notes = [*self.study.notes, *solution.hypothesis.notes(solution.values)]
        if outliers := sum(int(curve.sum()) for curve in solution.outliers):
            notes.append(f"Points far from the fit, which were given less weight: {outliers}.")
        share = solution.noise / self.range if self.range else 0.0
        if solution.patterned and share > _WORTH_A_NOTE_SHARE:
            notes.append(
                "The residuals are not noise: the model lacks something that this sample does."
                + " Do not trust this twin." * (share > _POOR_SHARE)
            )
        elif share > 2 * _POOR_SHARE:
            notes.append(f"The data scatter about the fit by {share:.0%} of their range.")
        return notes

    def summary(self) -> dict[str, Any]:
        """What `labrc fit --json` prints."""
        curves = zip(self.study.curves, self.residuals, self._misses(self.control), strict=True)
        return {
            "model": self.study.kind,
            "rms": self.rms,
            "control_rms": self.control_rms,
            "range": self.range,
            "prediction_uncertainty": self.solution.doubt,
            "unit": unit_of(self.study.curves[0].y_name) or "1",
            "parameters": {name: asdict(found) for name, found in self.parameters.items()},
            "unfixed": self.unfixed,
            "combinations": {
                name: asdict(found) for name, found in self.solution.combinations.items()
            },
            "curves": [
                {
                    "source": curve.source,
                    "quantity": curve.y_name,
                    "points": len(curve.y),
                    "rms": _rms(residuals),
                    "control_rms": _rms(unfitted),
                    "worst": float(np.abs(residuals).max()),
                }
                for curve, residuals, unfitted in curves
            ],
            "limits": self.sample.limits.model_dump(exclude_none=True),
            "polarity": self.sample.polarity,
            "notes": self.notes,
        }

    def save(self, path: str | Path) -> None:
        """Write a new sample file, with each fitted value's uncertainty beside it."""
        head = self.sample.model_dump(include={"name", "notes", "polarity"})
        head = {key: storable(v) if isinstance(v, str) else v for key, v in head.items()}
        limits = self.sample.limits.model_dump(exclude_none=True)
        lines = [tomli_w.dumps(head), "[limits]"]
        if not limits:
            lines.append("# None are known. A hardware rig refuses to run until you state them.")
        lines += [tomli_w.dumps(limits), "[model]"]
        fitted = self.parameters
        for key, value in self.sample.model.items():
            line = tomli_w.dumps({key: value}).strip()
            if key in fitted:
                spread = fitted[key].uncertainty
                line += "  # not fixed by the data" if spread is None else f"  # +/- {spread:.2g}"
            lines.append(line)
        with new_file(Path(path), SAMPLE_SUFFIXES) as file:
            file.write("\n".join([*lines, ""]).encode())

    def figure(self) -> "Figure":
        """The data, the fit, the unfitted model and the residuals."""
        from labrc.twin.figure import fit_figure

        return fit_figure(self.study, self.solution, self.control)

    def _misses(self, predicted: Sequence[Floats]) -> list[Floats]:
        return [curve.y - y for curve, y in zip(self.study.curves, predicted, strict=True)]


def _rms(*errors: Floats) -> float:
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
