"""Where the stages keep one model's files. `dvc.yaml` names the same places."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    """Paths from the project's folder."""

    name: str

    @property
    def prepared(self) -> Path:
        return Path("work", self.name, "prepared")

    @property
    def weights(self) -> Path:
        return Path("work", self.name, "weights.pt")

    @property
    def model(self) -> Path:
        return Path("models", self.name)

    def report(self, file: str) -> Path:
        return Path("reports", self.name, file)

    def plan(self, target: str) -> Path:
        return Path("engines", self.name, f"{target}.plan")
