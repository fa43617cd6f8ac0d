"""Triples as word ids, held in flat arrays so that millions fit in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from posterior_gan.text.vocabulary import END, MARKERS, PAD, TURN, UNKNOWN, Vocabulary


class Sequences:
    """Rows of ids, each of its own length."""

    def __init__(self, ids: np.ndarray, lengths: np.ndarray) -> None:
        self.ids = ids
        self.lengths = lengths.astype(np.int64)
        self._starts = self.lengths.cumsum() - self.lengths

    def __len__(self) -> int:
        return len(self.lengths)

    def padded(self, rows: np.ndarray) -> np.ndarray:
        """[rows] -> [rows, longest of them]"""
        lengths = self.lengths[rows, None]
        places = np.arange(lengths.max())
        ids = self.ids.take(self._starts[rows, None] + places, mode="clip")
        return np.where(places < lengths, ids, PAD).astype(np.int64)

    def subset(self, rows: np.ndarray) -> "Sequences":
        ids = self.padded(rows)
        return Sequences(ids[ids != PAD], self.lengths[rows])

    @classmethod
    def of(cls, rows: Iterable[Sequence[int]]) -> Self:
        arrays = [np.array(row, np.int32) for row in rows]
        return cls(np.concatenate(arrays), np.array([len(array) for array in arrays]))

    @classmethod
    def read(cls, path: Path, column: str, vocabulary: Vocabulary) -> Self:
        """One column of a triples file, encoded as `Vocabulary.encode` would, but in bulk."""
        tokens = pa.array(vocabulary.tokens)
        ids, lengths = [], []
        for part in pq.ParquetFile(path).iter_batches(batch_size=20_000, columns=[column]):
            text = part[column]
            if column != "response":
                text = pc.binary_join(text.cast(pa.list_(pa.string())), f" {MARKERS[TURN]} ")
            text = text.cast(pa.string())  # pandas writes a wider type.
            words = pc.split_pattern(pc.binary_join_element_wise(text, MARKERS[END], " "), " ")
            ids.append(pc.index_in(words.flatten(), tokens).fill_null(UNKNOWN).to_numpy())
            lengths.append(pc.list_value_length(words).to_numpy())
        return cls(np.concatenate(ids), np.concatenate(lengths))


@dataclass(frozen=True)
class EncodedTriples:
    dialogue: np.ndarray
    query: Sequences
    response: Sequences
    future: Sequences

    def __len__(self) -> int:
        return len(self.dialogue)

    @classmethod
    def read(cls, path: Path, vocabulary: Vocabulary) -> Self:
        dialogue = pq.read_table(path, columns=["dialogue"])["dialogue"].to_numpy()
        columns = ("query", "response", "future")
        return cls(dialogue, *(Sequences.read(path, column, vocabulary) for column in columns))


class OtherDialogues:
    """Draws, for a triple, a random triple of another dialogue."""

    def __init__(self, dialogue: np.ndarray) -> None:
        self._order = np.argsort(dialogue, kind="stable")
        _, index, sizes = np.unique(dialogue, return_inverse=True, return_counts=True)
        # With a single dialogue there is no other, so nothing is ruled out.
        self._size = sizes[index] * (len(sizes) > 1)
        self._start = (sizes.cumsum() - sizes)[index]

    def draw(self, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
        size = self._size[rows]
        places = random.integers(len(self._order) - size)
        return self._order[places + size * (places >= self._start[rows])]
