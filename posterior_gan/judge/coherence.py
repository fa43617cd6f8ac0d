"""`coherence`: how much the conversation explains a reply, with nothing fitted.

For each of the reply's n tokens, its line end included:

    gain      = log p(token | query, earlier tokens) - log p(token | earlier tokens), within ±4,
                and 0 in a run of 3 tokens or 15 letters that the query or the reply already has
    surprise  = max(0, -log p(token | query, earlier tokens) - 4)
    coherence = (sum of gain - 0.3 * sum of surprise) / sqrt(n)
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from posterior_gan.judge.transcript import Line

_NATS, _SURPRISE_WEIGHT = 4.0, 0.3
_RUN_OF_TOKENS, _RUN_OF_LETTERS = 3, 15


def coherence(gain: np.ndarray, surprise: np.ndarray) -> float:
    return float((gain.sum() - _SURPRISE_WEIGHT * surprise.sum()) / np.sqrt(len(gain)))


def gains(in_context: np.ndarray, alone: np.ndarray, repeated: np.ndarray) -> np.ndarray:
    return np.where(repeated, 0, np.clip(in_context - alone, -_NATS, _NATS))


def surprises(in_context: np.ndarray) -> np.ndarray:
    return np.maximum(-in_context - _NATS, 0)


def repeated(before: Sequence[Line], line: Line) -> np.ndarray:
    """Whether each token repeats a line `before`, or its own line: -> [tokens].

    Tokens alone would miss an echo in capitals, and letters alone a short one.
    """
    found, (starts, ends) = np.zeros(len(line.ids), bool), line.spans.T
    for at in _repeats((each.ids for each in before), line.ids, _RUN_OF_TOKENS):
        found[at : at + _RUN_OF_TOKENS] = True
    said, heard = _letters(line.text), (tuple(_letters(each.text).values()) for each in before)
    places = list(said)
    for at in _repeats(heard, tuple(said.values()), _RUN_OF_LETTERS):
        found |= (ends > places[at]) & (starts <= places[at + _RUN_OF_LETTERS - 1])
    return found


def _repeats(before: Iterable[tuple], items: tuple, size: int) -> Iterator[int]:
    """Where a run of `size` items starts that is in one of `before`, or earlier in `items`."""
    seen = {each[at : at + size] for each in before for at in range(len(each) - size + 1)}
    for at in range(len(items) - size + 1):
        if items[at : at + size] in seen:
            yield at
        seen.add(items[at : at + size])


def _letters(text: str) -> dict[int, str]:
    """The letters, digits and line ends, without case, by their place."""
    return {at: each.casefold() for at, each in enumerate(text) if each.isalnum() or each == "\n"}
