"""Triples as a model's ids, held in flat arrays so that millions fit in memory."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from posterior_gan.text.vocabulary import END, PAD


class Sequences:
    """Rows of ids, each of its own length."""

    def __init__(self, ids: np.ndarray, lengths: np.ndarray) -> None:
        self.ids = ids
        self.lengths = lengths.astype(np.int64)
        self._starts = self.lengths.cumsum() - self.lengths

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def whole(self) -> np.ndarray:
        """Whether each row, none of them empty, has its END."""
        return self.ids[self._starts + self.lengths - 1] == END

    @property
    def learnt(self) -> np.ndarray:
        """How many of each row's ids are to be learnt. A negative id is only read."""
        counts = np.append(0, (self.ids > PAD).cumsum())
        return counts[self._starts + self.lengths] - counts[self._starts]

    def padded(self, rows: np.ndarray) -> np.ndarray:
        """[rows] -> [rows, longest of them]"""
        lengths = self.lengths[rows, None]
        places = np.arange(lengths.max(initial=1))
        ids = self.ids.take(self._starts[rows, None] + places, mode="clip")
        return np.where(places < lengths, ids, PAD).astype(np.int64)

    def subset(self, rows: np.ndarray) -> "Sequences":
        ids = self.padded(rows)
        return Sequences(ids[ids != PAD], (ids != PAD).sum(1))

    @classmethod
    def of(cls, rows: Iterable[Sequence[int]]) -> Self:
        listed = list(rows)
        ids = np.fromiter(chain.from_iterable(listed), np.int32)
        return cls(ids, np.array([len(row) for row in listed]))


@dataclass(frozen=True)
class EncodedTriples:
    dialogue: np.ndarray
    query: Sequences
    response: Sequences
    future: Sequences  # Empty after a closing turn.
    text: Callable[[str], pa.ChunkedArray] | None = None  # Each of those three, as written.
    prompts: Sequences | None = None  # Where the generator reads more than the query.

    @property
    def prompt(self) -> Sequences:
        return self.prompts or self.query

    def __len__(self) -> int:
        return len(self.dialogue)

    @property
    def with_future(self) -> np.ndarray:
        """The rows that a reward can use."""
        return np.flatnonzero(self.future.lengths)

    @classmethod
    def read(cls, path: Path, query: Sequences, response: Sequences, future: Sequences) -> Self:
        @cache  # Only once a reward asks.
        def text(part: str) -> pa.ChunkedArray:
            return read_column(path, f"{part}_text")

        return cls(read_column(path, "dialogue").to_numpy(), query, response, future, text)


def read_column(path: Path, name: str) -> pa.ChunkedArray:
    return pq.ParquetFile(path).read(columns=[name])[name]


class OtherDialogues:
    """Draws, for a triple, a random triple of another dialogue, from all or `among` some rows."""

    def __init__(self, dialogue: np.ndarray, among: np.ndarray | None = None) -> None:
        among = np.arange(len(dialogue)) if among is None or not len(among) else among
        self._order = among[np.argsort(dialogue[among], kind="stable")]
        self._start, end = (
            np.searchsorted(dialogue[self._order], dialogue, side) for side in ("left", "right")
        )
        # With a single dialogue there is no other, so nothing is ruled out.
        self._size = (end - self._start) % len(among)

    def draw(self, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
        size = self._size[rows]
        places = random.integers(len(self._order) - size)
        return self._order[places + size * (places >= self._start[rows])]
