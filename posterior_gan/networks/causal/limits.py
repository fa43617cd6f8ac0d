"""How many tokens of a prompt and of a reply a pretrained model takes."""

import math

import numpy as np

from posterior_gan.networks.card import Card

LONGEST_SEQUENCE = 8192  # Unless a limit is set by hand. Attention's cost grows with the square.
_SHORTEST_LIMIT = 256  # Of a reply, since a model may answer at more length than its corpus.
_BETWEEN_PEOPLE = 512  # Of a prompt with no assistant. Such a chat may go on for years.
_OUTLIER = 4  # Times the 99th percentile: a pasted document, which should set no limit.
_HEADROOM = 1.25  # For answers that are longer than any of train's.


def following_corpus(
    card: Card, prompts: np.ndarray, responses: np.ndarray, room: int, has_assistant: bool
) -> Card:
    """The card with each limit of 0 set from these lengths. A prompt and its reply share `room`."""
    room = min(room, LONGEST_SEQUENCE)
    longest = max(math.ceil(_HEADROOM * _longest(responses)), _SHORTEST_LIMIT)
    max_response = card.max_response or max(min(longest, room // 2), 1)
    most = room - max(max_response, card.max_future)
    most = most if has_assistant else min(most, _BETWEEN_PEOPLE)
    max_query = card.max_query or max(min(_longest(prompts), most), 1)
    return card.model_copy(update={"max_query": max_query, "max_response": max_response})


def _longest(lengths: np.ndarray) -> int:
    return int(min(lengths.max(), _OUTLIER * np.quantile(lengths, 0.99)))
