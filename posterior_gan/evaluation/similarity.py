"""Similarity of two texts by their word vectors, each [words, width]. An empty side scores 0."""

import numpy as np


def cosine(first: np.ndarray, second: np.ndarray) -> float:
    return float(_unit(first) @ _unit(second))


def average(first: np.ndarray, second: np.ndarray) -> float:
    return cosine(first.mean(0), second.mean(0)) if len(first) and len(second) else 0.0


def extrema(first: np.ndarray, second: np.ndarray) -> float:
    return cosine(_extremes(first), _extremes(second)) if len(first) and len(second) else 0.0


def greedy(first: np.ndarray, second: np.ndarray) -> float:
    if not (len(first) and len(second)):
        return 0.0
    cosines = _unit(first) @ _unit(second).T
    return float(cosines.max(1).mean() + cosines.max(0).mean()) / 2


def _extremes(vectors: np.ndarray) -> np.ndarray:
    highest, lowest = vectors.max(0), vectors.min(0)
    return np.where(highest >= -lowest, highest, lowest)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
