"""Merge sequences into trees, so that a start which several share is run once.

A prompt's samples share the prompt, and a dialogue's prompts each begin with the one before.
Tokens are listed depth first, so their positions alone say which tokens each one follows.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

_BALANCED_WIDTH = 1500  # About where attention costs as much as the rest of a small model.


class Pack(NamedTuple):
    tokens: list[int]
    positions: list[int]
    trees: list[int]  # Their sizes. No token sees one of another tree.
    paths: dict[int, list[int]]  # By a sequence's number, the place of each of its tokens.


def pack(sequences: Sequence[list[int]], at_once: int) -> Iterator[Pack]:
    """Packs of about `at_once` tokens, or of one tree."""
    current, last, path = Pack([], [], [], {}), list[int](), list[int]()
    for number in sorted(range(len(sequences)), key=sequences.__getitem__):
        ids = sequences[number]
        shared = sum(takewhile(bool, map(eq, last, ids)))
        # Attention costs the square of a tree's size, so in the end it pays to start again.
        if not last or (current.trees[-1] - shared) ** 2 > _BALANCED_WIDTH * (shared + 1):
            if last and len(current.tokens) + len(ids) > at_once:
                yield current
                current = Pack([], [], [], {})
            current.trees.append(shared := 0)
        start, added = len(current.tokens), len(ids) - shared
        current.paths[number] = path = [*path[:shared], *range(start, start + added)]
        current.tokens.extend(ids[shared:])
        current.positions.extend(range(shared, len(ids)))
        current.trees[-1] += added
        last = ids
    if last:
        yield current


def ancestors(positions: Tensor) -> Tensor:
    """Whether each token is or follows each other one: [rows, tokens] -> [rows, tokens, tokens]."""
    # A token's branch ends at the next one that is no deeper.
    ended = (positions[:, :, None] <= positions[:, None]).tril(-1)
    return (ended.cumsum(1, dtype=torch.int32) == 0).tril()


def deal(trees: list[int]) -> tuple[tuple[int, int], np.ndarray]:
    """Lay trees out in rows of like length: -> the shape, and each token's place once flattened."""
    loads, starts = [0] * max(sum(trees) // max(trees), 1), {}
    for tree in sorted(range(len(trees)), key=lambda tree: -trees[tree]):
        row = loads.index(min(loads))
        starts[tree] = row, loads[row]
        loads[row] += trees[tree]
    width = max(loads)
    places = (starts[at][0] * width + starts[at][1] + np.arange(n) for at, n in enumerate(trees))
    return (len(loads), width), np.concatenate(list(places))
