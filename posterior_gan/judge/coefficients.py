"""What `make judge` fits. It is numbers only, and belongs to one revision of one model."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

SHIPPED = Path(__file__).with_name("coefficients.safetensors")
_MAPS = ("before", "quick", "after")


@dataclass(frozen=True)
class Coefficients:
    revision: str  # Of the language model.
    layer: int
    threshold: float
    # Each is an affine map, with its constant last: [features + 1, outputs].
    before: np.ndarray  # To `quality`, and then to features for a user's own regression.
    quick: np.ndarray  # The same from a quick reading.
    after: np.ndarray  # The same for `reaction`.

    @classmethod
    def find(cls, model: Path) -> Self | None:
        """Those kept in the model's folder, or the shipped ones if they are this model's."""
        if (own := model / SHIPPED.name).is_file():
            return cls.load(own)
        shipped = cls.load(SHIPPED)
        return shipped if shipped.revision == model.name else None

    @classmethod
    def load(cls, path: Path) -> Self:
        with safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in _MAPS}
            return cls(**json.loads(file.metadata()["settings"]), **arrays)

    def save(self, path: Path) -> None:
        settings = asdict(self)
        arrays = {name: np.ascontiguousarray(settings.pop(name), np.float32) for name in _MAPS}
        save_file(arrays, path, {"settings": json.dumps(settings)})

    def digest(self) -> str:
        data = b"".join(getattr(self, name).tobytes() for name in _MAPS)
        return hashlib.sha256(data + str(self.threshold).encode()).hexdigest()[:8]


def affine(features: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return features @ matrix[:-1] + matrix[-1]
