"""The arithmetic of rewards, as pure functions."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional

from posterior_gan.text.limits import repeat_length
from posterior_gan.text.vocabulary import MARKERS, PAD
from posterior_gan.training.distributed import batch_mean

# Differences below this are rounding, and must not be scaled up into a signal.
_LEAST_SPREAD = 1e-3
_RECENT = 40  # Tokens. Prose comes back to its subject, and earns for that again.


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
    """Where a word is not among the 40 before it: [rows, words] -> the same, false at padding."""
    same = (words[:, :, None] == words[:, None]).tril(-1).triu(-_RECENT)
    return ~same.any(2) & (words != PAD)


def repeat_lengths(words: Tensor, group: int) -> tuple[Tensor, int]:
    """The run that counts as repeating in each row, [rows, 1], and the most that it can be.

    It follows the longest of each `group` of rows, so that no row gains by being longer.
    """
    table = [repeat_length(length - 1) for length in range(words.shape[1] + 1)]  # Less END.
    longest = (words != PAD).sum(1).view(-1, group).amax(1).repeat_interleave(group)
    steps = (longest > at for at, pair in enumerate(pairwise(table)) for _ in range(*pair))
    return sum(steps, torch.full_like(longest, table[0]))[:, None], table[-1]


def repeated_runs(words: Tensor, most: int) -> Tensor:
    """The run that each word ends and its row had earlier, up to `most` long: -> [rows, words]."""
    same = (words[:, :, None] == words[:, None]) & (words != PAD)[:, None]
    return _run_lengths(same.tril(-1), most)


def in_query(words: Tensor, query: Tensor) -> Tensor:
    """Where each row's tokens stand in its query: -> [rows, tokens, query tokens].

    A marker is no word of the query, though every query has END.
    """
    query = query.repeat_interleave(len(words) // len(query), 0)
    return (words[:, :, None] == query[:, None]) & (words >= len(MARKERS))[:, :, None]


def copied_runs(words: Tensor, query: Tensor, most: int) -> Tensor:
    """The run that each token ends and its query has, up to `most` long: -> [rows, tokens]."""
    return _run_lengths(in_query(words, query), most)


def _run_lengths(same: Tensor, most: int) -> Tensor:
    """The longest diagonal of matches that ends in each row: [rows, a, b] -> [rows, a]."""
    runs, lengths = same, same.any(2).long()
    for _ in range(most - 1):
        runs = same & functional.pad(runs[:, :-1, :-1], (1, 0, 1, 0))
        lengths += runs.any(2)
    return lengths
