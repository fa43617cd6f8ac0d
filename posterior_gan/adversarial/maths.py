"""The arithmetic of rewards, as pure functions."""

import torch
from torch import Tensor
from torch.nn import functional

from posterior_gan.text.vocabulary import MARKERS, PAD
from posterior_gan.training.distributed import batch_mean

# Differences below this are rounding, and must not be scaled up into a signal.
_LEAST_SPREAD = 1e-3


def row_means(values: Tensor, mask: Tensor) -> Tensor:
    """Each row's mean where `mask` holds: [rows, words] -> [rows]."""
    return values.where(mask, 0).sum(1) / mask.sum(1).clamp_min(1)


def discounted_returns(rewards: Tensor, discount: float) -> Tensor:
    """Sum each word's own and later rewards, discounted: [rows, words] -> [rows, words]."""
    places = torch.arange(rewards.shape[1], device=rewards.device)
    ahead = places[:, None] - places
    return rewards @ (discount ** ahead.clamp_min(0) * (ahead >= 0))


def unit_spread(advantages: Tensor, mask: Tensor) -> Tensor:
    """Divide by the batch's spread about zero, and zero the rest: [rows, words] -> the same.

    After a batch-mean baseline that is the standard deviation. After a learned one it also
    bounds advantages that are all off zero by about the same amount.
    """
    spread = batch_mean(advantages.square(), mask).sqrt()
    return advantages.where(mask, 0) / spread.clamp_min(_LEAST_SPREAD)


def standardise_within(scores: Tensor, group: int) -> Tensor:
    """Mean 0 and standard deviation 1 in each run of `group` scores: [rows] -> [rows]."""
    centred = scores.view(-1, group) - scores.view(-1, group).mean(1, keepdim=True)
    spread = centred.square().mean(1, keepdim=True).sqrt()
    return (centred / spread.clamp_min(_LEAST_SPREAD)).flatten()


def centre_within(values: Tensor, mask: Tensor, group: int) -> Tensor:
    """Less the mean, where `mask` holds, of each run of `group` rows: [rows, words] -> the same."""
    runs = len(values) // group
    means = row_means(values.view(runs, -1), mask.view(runs, -1))
    return values - means.repeat_interleave(group)[:, None]


def first_uses(words: Tensor) -> Tensor:
    """Where a word has not come earlier in its row: [rows, words] -> the same, false at padding."""
    return ~(words[:, :, None] == words[:, None]).tril(-1).any(2) & (words != PAD)


def repeated_bigrams(words: Tensor) -> Tensor:
    """Where a word ends a bigram that came earlier in its row: [rows, words] -> the same."""
    same = (words[:, :, None] == words[:, None]) & (words != PAD)[:, None]
    return functional.pad((same[:, :-1, :-1] & same[:, 1:, 1:]).tril(-1).any(2), (1, 0))


def in_query(words: Tensor, query: Tensor) -> Tensor:
    """Where each row's tokens stand in its query: -> [rows, tokens, query tokens].

    A marker is no word of the query, though every query has END.
    """
    query = query.repeat_interleave(len(words) // len(query), 0)
    return (words[:, :, None] == query[:, None]) & (words >= len(MARKERS))[:, :, None]


def copied_runs(words: Tensor, query: Tensor, size: int) -> Tensor:
    """Where a token ends a run of `size` that its query has: -> [rows, tokens]."""
    runs = same = in_query(words, query)
    for _ in range(size - 1):
        runs = same & functional.pad(runs[:, :-1, :-1], (1, 0, 1, 0))
    return runs.any(2)


def copied_share(words: Tensor, query: Tensor) -> Tensor:
    """The share of each row's bigrams that its query has: -> [rows]."""
    return row_means(copied_runs(words, query, 2)[:, 1:].float(), words[:, 1:] >= len(MARKERS))
