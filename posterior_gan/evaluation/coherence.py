"""`coherence`: how much the query explains a response, under a frozen language model.

For each of the response's n tokens, its line end included:

    gain      = log p(token | query, earlier tokens) - log p(token | earlier tokens), within ±3,
                and 0 inside a trigram that the query or the response so far already has
    surprise  = max(0, -log p(token | query, earlier tokens) - 6)
    coherence = (sum of gain - 0.3 * sum of surprise) / sqrt(n)

No reward may use it, or it would no longer judge.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from posterior_gan.common.errors import UserError
from posterior_gan.common.hub import fetch_model
from posterior_gan.evaluation.packing import Ids, log_probs
from posterior_gan.networks.hardware import Hardware
from posterior_gan.params.schema import TURNS
from posterior_gan.text.readable import readable, respaced

MAX_QUERY, MAX_RESPONSE = 72, 128  # In the model's tokens.
_CLIP, _USUAL_SURPRISE, _SURPRISE_WEIGHT = 3.0, 6.0, 0.3


class Reading(NamedTuple):
    """What the model made of one response."""

    query: Ids
    response: Ids
    # Log-probabilities of the response's first tokens, after the query and after nothing.
    in_context: np.ndarray
    alone: np.ndarray


class Coherence:
    def __init__(self, name: str, hardware: Hardware) -> None:
        # Imported here because it takes seconds.
        from transformers import AutoModelForCausalLM, AutoTokenizer
        from transformers.utils import logging

        logging.disable_progress_bar()
        folder = fetch_model(name)
        dtype = torch.bfloat16 if hardware.bfloat16 else torch.float32
        try:
            self._tokeniser = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
            model = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
        except (OSError, ValueError) as error:
            raise UserError(f"{name} is not a causal language model: {error}") from error
        self._model = model.to(hardware.device).eval()  # type: ignore[arg-type]

    def score(self, queries: Sequence[Sequence[str]], responses: Sequence[str]) -> np.ndarray:
        """The coherence of each response with the turns before it: -> [responses]."""
        return self.score_rows(queries, [responses])[0]

    def score_rows(
        self, queries: Sequence[Sequence[str]], rows: Sequence[Sequence[str]]
    ) -> np.ndarray:
        """Several systems' responses to the same queries, each run once: -> [rows, queries]."""
        scores = [list(map(coherence, row)) for row in self.read(queries, rows)]
        return np.array(scores, float).reshape(len(rows), len(queries))

    def read(
        self, queries: Sequence[Sequence[str]], rows: Sequence[Sequence[str]]
    ) -> list[list[Reading]]:
        nothing = self._ids(_transcript([]))
        asked = [self._ids(_transcript(query)) for query in queries]
        pairs = [
            list(zip(asked, (self._ids(f" {_typed(each)}\n") for each in row), strict=True))
            for row in rows
        ]
        wanted: dict[Ids, dict[Ids, None]] = defaultdict(dict)
        for row in pairs:
            for query, response in row:
                for prefix in (query[-MAX_QUERY:], nothing):
                    wanted[prefix][response[:MAX_RESPONSE]] = None
        found = log_probs(self._model, wanted, "coherence")

        def reading(query: Ids, response: Ids) -> Reading:
            start = response[:MAX_RESPONSE]
            return Reading(query, response, found[query[-MAX_QUERY:], start], found[nothing, start])

        return [[reading(*pair) for pair in row] for row in pairs]

    def _ids(self, text: str) -> Ids:
        return tuple(self._tokeniser.encode(text, add_special_tokens=False, verbose=False))


def coherence(reading: Reading) -> float:
    gain = np.clip(reading.in_context - reading.alone, -_CLIP, _CLIP)
    gain[_repeated(reading.query, reading.response[: len(gain)])] = 0
    surprise = np.maximum(-reading.in_context - _USUAL_SURPRISE, 0)
    return float((gain.sum() - _SURPRISE_WEIGHT * surprise.sum()) / np.sqrt(len(reading.response)))


def _repeated(query: Ids, response: Ids) -> np.ndarray:
    """Whether each token is inside a trigram that came before."""
    seen = {query[start : start + 3] for start in range(len(query) - 2)}
    inside = np.zeros(len(response), bool)
    for start in range(len(response) - 2):
        inside[start : start + 3] |= response[start : start + 3] in seen
        seen.add(response[start : start + 3])
    return inside


def _transcript(query: Sequence[str]) -> str:
    """The query's turns as lines, up to where the response begins. B always responds."""
    turns = query[-TURNS:]
    lines = (f"{'BA'[(len(turns) - at) % 2]}: {_typed(turn)}\n" for at, turn in enumerate(turns))
    return "".join(lines) + "B:"


def _typed(turn: str) -> str:
    """One spelling for typed and for tokenised text, so that a shared format earns nothing."""
    return readable(respaced(turn), "en")
