"""An order is a run that has been checked and not yet started."""

from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4


@dataclass(frozen=True)
class Request:
    """All that decides what a run does, and so what its dry run shows."""

    name: str
    recipe_toml: str
    rig: str
    sample: str | None
    seed: int

    def write_recipe(self, folder: Path) -> Path:
        path = folder / f"{self.name}.toml"
        path.write_text(self.recipe_toml, encoding="utf-8")
        return path


@dataclass(frozen=True)
class Order:
    request: Request
    kind: str
    """The rig's: simulated, emulated or hardware."""
    changes: str
    """The parameters that differ from their defaults, to tell orders apart."""
    folder: str = "runs"
    speed: float | None = None
    """For a simulation. None fits the speed to the run's length."""
    operator: str = ""
    notes: str = ""
    key: str = field(default_factory=lambda: uuid4().hex)

    @property
    def hardware(self) -> bool:
        return self.kind == "hardware"
