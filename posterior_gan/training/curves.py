"""Training curves: running means of what each step measured."""

import math
from pathlib import Path
from typing import Any

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import write_text
from posterior_gan.training.learner import Measures


class Curves:
    def __init__(self, remedy: str) -> None:
        """`remedy` names the setting to change when training goes wrong."""
        self.remedy = remedy
        self.points: list[tuple[int, str, float]] = []
        self._sums: dict[str, Any] = {}  # Tensors, left on the device until they are needed.
        self._counts: dict[str, int] = {}

    def add(self, measures: Measures) -> None:
        for name, value in measures.items():
            self._sums[name] = self._sums.get(name, 0.0) + value.detach().double()
            self._counts[name] = self._counts.get(name, 0) + 1

    def check(self) -> None:
        """Stop if any step since the last point measured something that is not finite."""
        self._require_finite(self._sums)

    def plot(self, step: int, measures: dict[str, float]) -> None:
        """Add a point for each of `measures`, and for each running mean."""
        means = {name: float(total) / self._counts[name] for name, total in self._sums.items()}
        self._require_finite(means | measures)
        self.points += [(step, name, value) for name, value in (means | measures).items()]
        self._sums, self._counts = {}, {}

    def values(self, measure: str) -> list[float]:
        return [value for _, name, value in self.points if name == measure]

    def save(self, path: Path) -> None:
        lines = [f"{step},{name},{value:.5g}\n" for step, name, value in self.points]
        write_text(path, "step,measure,value\n" + "".join(lines))

    def state_dict(self) -> dict[str, Any]:
        sums = {name: float(total) for name, total in self._sums.items()}
        return {"points": self.points, "sums": sums, "counts": self._counts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.points, self._sums, self._counts = state["points"], state["sums"], state["counts"]

    def _require_finite(self, measures: dict[str, Any]) -> None:
        for name, value in measures.items():
            if not math.isfinite(value):
                raise UserError(f"Training diverged: {name} is {float(value)}. {self.remedy}")
