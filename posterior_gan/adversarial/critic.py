"""A critic of short replies: a ridge regression on what the frozen generator makes of them.

It is fitted to rated.jsonl, in which a model wrote the conversations and rated the replies.
It shares no weights and no labels with the judge.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from posterior_gan.adversarial.maths import row_means
from posterior_gan.common.progress import bar
from posterior_gan.networks.protocol import Codec, Network
from posterior_gan.networks.rows import to_tensor
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.vocabulary import PAD
from posterior_gan.training.batches import Batch

RATED = Path(__file__).with_name("rated.jsonl")
LONGEST = 40  # Tokens. The rated replies have no more.
_PENALTY = 8000
_NAMED, _NAMED_SCALE = 5, 8  # The features that are not states are few, so they are shrunk less.
_FLOOR = -10.0  # On a log-probability, so that one rare word does not decide a mean.
_PROMPTS_AT_ONCE = 24


class Rated(NamedTuple):
    turns: list[str]
    replies: dict[str, int]  # Each with its rating, from 1 to 5.


class Critic:
    def __init__(self, frozen: Network, codec: Codec, temperature: float) -> None:
        self._frozen, self._temperature = frozen, temperature
        rated = [Rated(**json.loads(line)) for line in RATED.read_bytes().splitlines()]
        ratings = [torch.tensor([*each.replies.values()]).float() for each in rated]
        self.weights = fit_within(list(self._features(codec, rated)), ratings).to(frozen.device)

    def read(self, batch: Batch, words: Tensor, length_credit: float) -> tuple[Tensor, Tensor]:
        """Each reply's rating, [rows], and the frozen generator's log-probabilities of its words.

        A small model errs less the less it says, so a rating gains `length_credit` times the log
        of the length. Where the true reply is longer than any that was rated, every rating is 0.
        """
        found, log_probs = self._read(batch.prompt, words)
        ratings = found @ self.weights + length_credit * (words != PAD).sum(1).log()
        short = (batch.response != PAD).sum(1) <= LONGEST
        return ratings * short.repeat_interleave(len(words) // len(short)), log_probs

    def _features(self, codec: Codec, rated: list[Rated]) -> Iterator[Tensor]:
        """[replies, features] for each prompt."""
        device = self._frozen.device
        for start in bar(range(0, len(rated), _PROMPTS_AT_ONCE), desc="fit the critic", delay=5):
            part = rated[start : start + _PROMPTS_AT_ONCE]
            counts = [len(each.replies) for each in part]
            prompts = Sequences.of(codec.encode(each.turns, "prompt") for each in part)
            replies = Sequences.of(codec.encode([r], "response") for e in part for r in e.replies)
            found, _ = self._read(
                to_tensor(prompts, np.arange(len(part)).repeat(counts), device),
                to_tensor(replies, np.arange(len(replies)), device),
            )
            yield from found.cpu().split(counts)

    @torch.no_grad()
    def _read(self, prompts: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        memory = self._frozen.encode(prompts)
        log_probs, states = self._frozen.log_probs_and_states(memory, words, self._temperature)
        return features(log_probs, states, words != PAD), log_probs


def features(log_probs: Tensor, states: Tensor, real: Tensor) -> Tensor:
    """[rows, words] and [rows, words, width] -> [rows, 5 + 2 * width]."""
    log_probs, lengths = log_probs.clamp_min(_FLOOR), real.sum(1)
    rows, mean = torch.arange(len(real), device=real.device), row_means(log_probs, real)
    named = (mean, mean * lengths.sqrt(), log_probs.amin(1), log_probs[rows, lengths - 1])
    pooled = (states.sum(1) / lengths[:, None], states[rows, lengths - 1])
    return torch.cat([torch.stack([*named, lengths.log()], 1), *pooled], 1)


def fit_within(found: list[Tensor], ratings: list[Tensor]) -> Tensor:
    """Weights that rank the replies to one prompt, whatever that prompt's own level."""
    given, wanted = (torch.cat([e - e.mean(0) for e in each]) for each in (found, ratings))
    scale = given.std(0) + 1e-3
    scale[:_NAMED] /= _NAMED_SCALE
    given = given / scale
    gram = given.T @ given + _PENALTY * torch.eye(len(scale))
    return torch.linalg.solve(gram, given.T @ wanted) / scale
