"""Lay prompts and their targets out so that each prompt is run once, with hardly any padding.

A row holds the start that all prompts share, and then several prompts, each with all its targets.
A token sees that start, its own prompt and its own target, and positions count along that path.
"""

from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np

_BALANCED_WIDTH = 1000  # About where attention costs as much as the rest of a small model.
_LONGEST_GROUP = 384  # With more targets than fit in this, their prompt is run again.

Ids = Sequence[int]
Group = tuple[Ids, Sequence[Ids]]  # A prompt, and its targets.


class Packed(NamedTuple):
    # Each is [rows, width].
    tokens: np.ndarray
    positions: np.ndarray
    segments: np.ndarray  # 0 for the shared start, then a number for each prompt and each target.
    parents: np.ndarray  # The segment of each token's prompt.
    # For each token of each target, the place that predicts it, in the flattened rows.
    predictors: list[np.ndarray]


def pack(given: Sequence[Group]) -> Packed:
    targets = [target for _, members in given for target in members]
    columns = zip(*(prompt[:-1] for prompt, _ in given), strict=False)
    shared = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
    groups = sorted(_groups(given, len(shared)), key=lambda group: -group[0])
    sizes = [size for size, _, _ in groups]
    most = min(sum(sizes) // max(sizes[0], 64) + 1, len(sizes))
    tries = (_deal(sizes, rows, len(shared)) for rows in range(max(most - 4, 1), most + 1))
    rows, width, starts = min(tries, key=lambda t: t[0] * t[1] * (_BALANCED_WIDTH + t[1]))

    layout = np.zeros((4, rows, width), np.int64)
    layout[2:] = -1  # Padding sees the shared start and other padding.

    def put(row: int, at: int, tokens: Ids, position: int, segment: int, parent: int) -> int:
        span = layout[:, row, at : at + len(tokens)]
        span[0], span[1] = tokens, np.arange(position, position + len(tokens))
        span[2], span[3] = segment, parent
        return at + len(tokens)

    for row in range(rows):
        put(row, 0, shared, 0, 0, 0)
    predictors = [np.empty(0, np.int64)] * len(targets)
    for number, ((_, prompt, members), (row, at)) in enumerate(zip(groups, starts, strict=True)):
        parent = len(targets) + number + 1
        at = put(row, at, prompt[len(shared) :], len(shared), parent, parent)
        last = at - 1
        for member in members:
            # A target's last token predicts nothing, so it is not run.
            start, at = at, put(row, at, targets[member][:-1], len(prompt), member + 1, parent)
            predictors[member] = row * width + np.array([last, *range(start, at)])
    return Packed(layout[0], layout[1], layout[2], layout[3], predictors)


def _deal(sizes: list[int], rows: int, shared: int) -> tuple[int, int, list[tuple[int, int]]]:
    """Give each group to the emptiest of the `rows`: -> rows, width, and where each starts."""
    loads, starts = [shared] * rows, []
    for size in sizes:
        row = loads.index(min(loads))
        starts.append((row, loads[row]))
        loads[row] += size
    return rows, max(loads), starts


def _groups(given: Sequence[Group], shared: int) -> Iterator[tuple[int, Ids, list[int]]]:
    """Each group's size, its prompt, and the numbers of its targets."""
    numbers = count()
    for prompt, targets in given:
        size, members = 0, list[int]()
        for target in targets:
            if size > max(_LONGEST_GROUP, len(prompt)):
                yield size + len(prompt) - shared, prompt, members
                size, members = 0, []
            size += len(target[:-1])
            members.append(next(numbers))
        yield size + len(prompt) - shared, prompt, members
