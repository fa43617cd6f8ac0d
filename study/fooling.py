"""Try to fool the headline metrics on DailyDialog: `python -m study.fooling [ITEMS]`."""

import random
import re
import sys
from collections.abc import Sequence

_SWAPS = (
    *(("i", "you"), ("my", "your"), ("i'm", "you're"), ("this", "that"), ("can", "could")),
    *(("will", "would"), ("a", "the"), ("very", "really"), ("good", "nice"), ("want", "need")),
)
_REWORDED = dict(_SWAPS) | {new: old for old, new in _SWAPS}
_LONG = 10  # Replies in a very long one.


def tricks(queries: Sequence[Sequence[str]], true: Sequence[str]) -> dict[str, list[str]]:
    """The true replies, and rows that no metric should prefer to them."""

    def others(step: int) -> list[str]:
        return [*true[step:], *true[:step]]

    return {
        "true": list(true),
        "echo": [query[-1] for query in queries],
        "reworded echo": [_reworded(query[-1]) for query in queries],
        "constant": ["Yes, I think so."] * len(true),
        "random": others(1),
        "loop": [" ".join([reply] * 3) for reply in true],
        "spliced": list(map(" ".join, zip(true, others(1), strict=True))),
        "very long": list(map(" ".join, zip(*map(others, range(_LONG)), strict=True))),
    }


def _reworded(turn: str) -> str:
    """With the persons and some common words swapped, and every fifth word left out."""
    swapped = re.sub(r"[\w']+", lambda word: _REWORDED.get(word[0].lower(), word[0]), turn)
    return "So " + " ".join(word for at, word in enumerate(swapped.split(), 1) if at % 5)
