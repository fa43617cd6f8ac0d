"""Similarity of two texts by their word vectors, each [words, width]. An empty side scores 0."""

import numpy as np

_BLOCK = 256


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
