"""`coherence`: how much the query explains a response, under a frozen language model.

For each of the response's n tokens, its line end included:

    gain      = log p(token | query, earlier tokens) - log p(token | earlier tokens), within ±4,
                and 0 in a run of 3 tokens or 15 letters that the query or the response already has
    surprise  = max(0, -log p(token | query, earlier tokens) - 4)
    coherence = (sum of gain - 0.3 * sum of surprise) / sqrt(n)

No reward may use it, or it would no longer judge.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from transformers import AutoTokenizer
from transformers.utils import logging

from posterior_gan.common.errors import UserError
from posterior_gan.common.hub import fetch_model
from posterior_gan.common.progress import bar
from posterior_gan.networks.causal.packing import Group
from posterior_gan.networks.causal.scoring import can_pack, log_probs
from posterior_gan.networks.causal.weights import frozen
from posterior_gan.networks.hardware import Hardware
from posterior_gan.params.schema import TURNS
from posterior_gan.text.readable import readable, respaced

MAX_QUERY, MAX_RESPONSE = 72, 128  # In the model's tokens.
_BATCH = 1500  # Tokens.
_NATS, _SURPRISE_WEIGHT = 4.0, 0.3
_RUN_OF_TOKENS, _RUN_OF_LETTERS = 3, 15
# Without a turn before it, a response would gain from any query for merely looking like a reply.
_NO_QUERY = ("...",)

Ids = tuple[int, ...]


class _Text(NamedTuple):
    text: str
    ids: Ids
    spans: np.ndarray  # Each token's first character and the one after its last: [tokens, 2].


class Coherence:
    def __init__(self, name: str, hardware: Hardware) -> None:
        logging.disable_progress_bar()
        folder, self._hardware = fetch_model(name), hardware
        try:
            self._tokeniser = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
            self._model = frozen(folder, hardware)
        except (OSError, ValueError, UserError) as error:
            cause = str(error).partition("\n")[0]
            raise UserError(f"{name} does not load as a causal language model: {cause}") from error
        with self._autocast():
            if not can_pack(self._model, self._encode("A: Hello.\nB: Hello there.").ids):
                raise UserError(
                    f"{name} cannot judge coherence. That takes a causal language model whose "
                    "every layer is attention under a given mask, such as SmolLM2, Llama or GPT-2."
                )

    def score(self, queries: Sequence[Sequence[str]], responses: Sequence[str]) -> np.ndarray:
        """The coherence of each response with the turns before it: -> [responses]."""
        return self.score_rows(queries, [responses])[0]

    def score_rows(
        self, queries: Sequence[Sequence[str]], rows: Sequence[Sequence[str]]
    ) -> np.ndarray:
        """Several systems' responses to the same queries, each run once: -> [rows, queries]."""
        nothing, *asked = (self._encode(_transcript(query)) for query in (_NO_QUERY, *queries))
        pairs = [
            (query, self._encode(f" {_typed(response)}\n"))
            for row in rows
            for query, response in zip(asked, row, strict=True)
        ]
        wanted: dict[Ids, dict[Ids, None]] = defaultdict(dict)
        for query, response in pairs:
            for prefix in (query, nothing):
                wanted[prefix.ids[-MAX_QUERY:]][response.ids[:MAX_RESPONSE]] = None
        found = self._log_probs(wanted)

        scores = []
        for query, response in pairs:
            read = response.ids[:MAX_RESPONSE]
            in_context, alone = (found[each.ids[-MAX_QUERY:], read] for each in (query, nothing))
            repeated = _repeated(query, response)
            scores.append(coherence(in_context, alone, repeated, len(response.ids)))
        return np.array(scores, float).reshape(len(rows), len(queries))

    @torch.no_grad()
    def _log_probs(self, wanted: Mapping[Ids, Iterable[Ids]]) -> dict[tuple[Ids, Ids], np.ndarray]:
        """For each query and response, the log-probability of each token of the response."""
        found: dict[tuple[Ids, Ids], np.ndarray] = {}
        for batch in bar(list(_batches(wanted)), desc="coherence", unit="batch"):
            with self._autocast():
                values = log_probs(self._model, batch).cpu().numpy()
            pairs = [(query, each) for query, responses in batch for each in responses]
            ends = np.cumsum([len(response) for _, response in pairs])
            found |= dict(zip(pairs, np.split(values, ends[:-1]), strict=True))
        return found

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._hardware.device.type, torch.bfloat16, self._hardware.bfloat16)

    def _encode(self, text: str) -> _Text:
        found = self._tokeniser(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        return _Text(text, tuple(found["input_ids"]), np.array(found["offset_mapping"]))


def coherence(in_context: np.ndarray, alone: np.ndarray, repeated: np.ndarray, n: int) -> float:
    """The formula. The arrays are [tokens], and may stop before all `n` of them."""
    gain = np.where(repeated, 0, np.clip(in_context - alone, -_NATS, _NATS))
    surprise = np.maximum(-in_context - _NATS, 0)
    return float((gain.sum() - _SURPRISE_WEIGHT * surprise.sum()) / np.sqrt(n))


def _batches(wanted: Mapping[Ids, Iterable[Ids]]) -> Iterator[list[Group]]:
    batch: dict[Ids, list[Ids]] = {}
    size = 0
    for query, responses in wanted.items():
        for response in responses:
            if size >= _BATCH:
                yield list(batch.items())
                batch, size = {}, 0
            size += len(response) + (0 if query in batch else len(query))
            batch.setdefault(query, []).append(response)
    if batch:
        yield list(batch.items())


def _repeated(query: _Text, response: _Text) -> np.ndarray:
    """Whether each token that is read repeats what came before: -> [tokens].

    Tokens alone would miss an echo in capitals, and letters alone a short one.
    """
    ids, (starts, ends) = response.ids[:MAX_RESPONSE], response.spans[:MAX_RESPONSE].T
    repeated = np.zeros(len(ids), bool)
    for at in _repeats(query.ids, ids, _RUN_OF_TOKENS):
        repeated[at : at + _RUN_OF_TOKENS] = True
    said = _letters(response.text[: ends[-1]])
    places, before = list(said), _letters(query.text).values()
    for at in _repeats(tuple(before), tuple(said.values()), _RUN_OF_LETTERS):
        repeated |= (ends > places[at]) & (starts <= places[at + _RUN_OF_LETTERS - 1])
    return repeated


def _repeats(before: tuple, items: tuple, size: int) -> Iterator[int]:
    """Where a run of `size` items starts that is in `before`, or earlier in `items`."""
    seen = {before[at : at + size] for at in range(len(before) - size + 1)}
    for at in range(len(items) - size + 1):
        if items[at : at + size] in seen:
            yield at
        seen.add(items[at : at + size])


def _letters(text: str) -> dict[int, str]:
    """The letters, digits and line ends, without case, by their place."""
    return {at: each.casefold() for at, each in enumerate(text) if each.isalnum() or each == "\n"}


def _transcript(query: Sequence[str]) -> str:
    """The query's turns as lines, up to where the response begins. B always responds."""
    turns = query[-TURNS:]
    lines = (f"{'BA'[(len(turns) - at) % 2]}: {_typed(turn)}\n" for at, turn in enumerate(turns))
    return "".join(lines) + "B:"


def _typed(turn: str) -> str:
    """One spelling for typed and for tokenised text, so that a shared format earns nothing."""
    return readable(respaced(turn), "en")
