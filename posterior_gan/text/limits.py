"""Cut tokenised turns to a preset's limits."""

from collections.abc import Sequence

from posterior_gan.params.schema import TURNS


def length(turn: str) -> int:
    return turn.count(" ") + 1


def repeat_length(tokens: int) -> int:
    """How long a run must be to count as a repetition, in a reply of this many tokens.

    A line seldom has a pair of words twice, and a paragraph nearly always does. Of an assistant's
    answers over 40 tokens, about one in fifteen repeats a run of this length.
    """
    return 2 if tokens <= 40 else min(3 + tokens // 30, 8)


def last_tokens(turns: Sequence[str], limit: int) -> list[str]:
    """The last `limit` tokens of the last three turns."""
    kept: list[str] = []
    for turn in reversed(turns[-TURNS:]):
        if limit > 0:
            kept.insert(0, turn if length(turn) <= limit else " ".join(turn.split()[-limit:]))
        limit -= length(turn)
    return kept


def first_tokens(turns: Sequence[str], limit: int) -> list[str]:
    """The first `limit` tokens of the first three turns."""
    kept = []
    for turn in turns[:TURNS]:
        if limit > 0:
            kept.append(turn if length(turn) <= limit else " ".join(turn.split()[:limit]))
        limit -= length(turn)
    return kept
