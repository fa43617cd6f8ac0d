"""Word vectors, cut down to the words that are needed."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


class Vectors:
    def __init__(self, vectors: Mapping[str, np.ndarray], width: int, name: str = "") -> None:
        self.name = name  # For the signature.
        self.rows = {word: row for row, word in enumerate(vectors)}
        self.matrix = np.array(list(vectors.values()), np.float32).reshape(-1, width)

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    def known(self, words: Iterable[str]) -> np.ndarray:
        """The vectors of those words that have one: -> [words, width]."""
        return self.matrix[[self.rows[word] for word in words if word in self.rows]]

    def aligned(self, words: Iterable[str]) -> np.ndarray:
        """A row for every word, zero where it has no vector: -> [words, width]."""
        padded = np.vstack([self.matrix, np.zeros(self.width, np.float32)])
        return padded[[self.rows.get(word, -1) for word in words]]

    def save(self, path: Path) -> None:
        vectors = pa.FixedSizeListArray.from_arrays(self.matrix.ravel(), self.width)
        columns = {"word": list(self.rows), "vector": vectors}
        pq.write_table(pa.table(columns, metadata={"name": self.name}), path)

    @classmethod
    def load(cls, path: Path) -> Self:
        table = pq.read_table(path)
        vectors = table["vector"].combine_chunks()
        width = vectors.type.list_size
        matrix = vectors.flatten().to_numpy().reshape(-1, width)
        rows = dict(zip(table["word"].to_pylist(), matrix, strict=True))
        return cls(rows, width, table.schema.metadata[b"name"].decode())
