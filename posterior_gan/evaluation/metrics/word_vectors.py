"""Similarity of two texts by their word vectors, each [words, width]. An empty side scores 0."""

from collections.abc import Sequence

import numpy as np

from posterior_gan.evaluation.metric import CannotRead, Columns, Item, Metric, Setup
from posterior_gan.evaluation.names import CONTEXT, REFERENCE, Measure
from posterior_gan.vectors.coverage import vectors_fault

_BLOCK = 256


class WordVectors(Metric):
    measures = (
        *(Measure(name, 1, REFERENCE) for name in ("greedy", "average", "extrema")),
        Measure("context_greedy", 0, CONTEXT),
    )
    needs = ("references", "vectors")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        assert setup.vectors
        self._vectors = setup.vectors
        if fault := vectors_fault(setup.vectors, setup.words):
            raise CannotRead(f"{fault} Set {setup.options['vectors']} in the text's language.")
        self.signature["vectors"] = setup.vectors.name

    def score(self, items: Sequence[Item], replies: Sequence[str]) -> Columns:
        """Of several references, each measure takes the closest that is not empty."""
        columns: dict[str, list[float]] = {}
        for item, reply in zip(items, self.tokens(replies), strict=True):
            said = self._known(reply)
            true = [self._known(each) for each in item.reference_tokens if each]
            for measure in (greedy, average, extrema):
                best = max((measure(said, each) for each in true), default=0.0)
                columns.setdefault(measure.__name__, []).append(best)
            if "futures" in self.setup.given:
                sides = self._known(*item.query_tokens), self._known(*item.future_tokens)
                mean = sum(greedy(said, side) for side in sides) / 2
                columns.setdefault("context_greedy", []).append(mean)
        return columns

    def _known(self, *turns: str) -> np.ndarray:
        return self._vectors.known(" ".join(turns).split())


def cosine(first: np.ndarray, second: np.ndarray) -> float:
    return float(_unit(first) @ _unit(second))


def average(first: np.ndarray, second: np.ndarray) -> float:
    return cosine(first.mean(0), second.mean(0)) if len(first) and len(second) else 0.0


def extrema(first: np.ndarray, second: np.ndarray) -> float:
    return cosine(_extremes(first), _extremes(second)) if len(first) and len(second) else 0.0


def greedy(first: np.ndarray, second: np.ndarray) -> float:
    if not (len(first) and len(second)):
        return 0.0
    return (_best_cosines(first, second) + _best_cosines(second, first)) / 2


def _best_cosines(words: np.ndarray, others: np.ndarray) -> float:
    """The mean of each word's best cosine among `others`. A long text goes a block at a time."""
    if len(words) <= _BLOCK:
        return float((_unit(words) @ _unit(others).T).max(1).mean())
    words, counts = np.unique(_unit(words), axis=0, return_counts=True)
    others = np.unique(_unit(others), axis=0)
    best = [(words[at : at + _BLOCK] @ others.T).max(1) for at in range(0, len(words), _BLOCK)]
    return float(np.average(np.concatenate(best), weights=counts))


def _extremes(vectors: np.ndarray) -> np.ndarray:
    highest, lowest = vectors.max(0), vectors.min(0)
    return np.where(highest >= -lowest, highest, lowest)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
