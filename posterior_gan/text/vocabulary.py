"""The markers that every model's ids begin with, and the words that an LSTM knows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from posterior_gan.common.files import read_json, write_json

MARKERS = ("<pad>", "<unk>", "<start>", "<end>", "<turn>")
PAD, UNKNOWN, START, END, TURN = range(len(MARKERS))


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        """`words` come commonest first and get the ids after the markers."""
        self.words = list(words)
        self.tokens = [*MARKERS, *words]
        self._ids = {word: index for index, word in enumerate(words, len(MARKERS))}

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, turns: Sequence[str]) -> list[int]:
        """Tokenised turns as one sequence: TURN between them and END after the last."""
        ids: list[int] = []
        for turn in turns:
            ids += [*(self._ids.get(word, UNKNOWN) for word in turn.split()), TURN]
        return [*ids[:-1], END]

    def decode(self, ids: Iterable[int]) -> str:
        """The words as a tokenised turn, without any marker."""
        return " ".join(self.tokens[index] for index in ids if index >= len(MARKERS))

    @classmethod
    def commonest(cls, turns: Iterable[str], size: int) -> Self:
        counts: Counter[str] = Counter()
        for turn in turns:
            counts.update(turn.split())
        return cls(sorted(counts, key=lambda word: (-counts[word], word))[:size])

    def save(self, path: Path) -> None:
        write_json(path, self.words)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(read_json(path))
