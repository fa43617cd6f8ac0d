"""Choose each row's next word from its logits, [rows, vocabulary]."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from posterior_gan.networks.hardware import dynamic_shapes
from posterior_gan.text.vocabulary import PAD

_BLOCK, _LIKELIEST = 64, 512


def likeliest(logits: Tensor) -> Tensor:
    """argmax, faster: -> [rows]."""
    words, real = _block_words(_by_block(logits, torch.amax).argmax(1), logits)
    within = logits.gather(1, words).where(real, -torch.inf)
    return words.gather(1, within.argmax(1, keepdim=True))[:, 0]


def tempered(logits: Tensor, temperature: float) -> Tensor:
    """Weights in proportion to softmax(logits / temperature). It may overwrite `logits`."""
    logits = logits.float()
    return logits.sub_(logits.amax(1, keepdim=True)).mul_(math.log2(math.e) / temperature).exp2_()


def draw(probs: Tensor, noise: Tensor) -> Tensor:
    """Invert each row's cumulative distribution: [rows, vocabulary], [rows] -> [rows]."""
    block, noise = _invert(_by_block(probs, torch.sum), noise)
    words, real = _block_words(block, probs)
    place, _ = _invert(probs.gather(1, words) * real, noise)
    return words.gather(1, place[:, None])[:, 0]


def nucleus(probs: Tensor, top_p: float) -> Tensor:
    """Zero all but the fewest likeliest words whose probabilities reach `top_p`."""
    wanted, size = top_p * probs.sum(1, keepdim=True), probs.shape[1]
    # A CPU takes longer to sort the vocabulary than to compute it, and a few words mostly do.
    few = min(_LIKELIEST, size) if dynamic_shapes(probs) else size
    kept, reached = _likeliest_words(probs, wanted, few)
    if few < size and len(short := (~reached).nonzero()[:, 0]):
        kept[short] = _likeliest_words(probs[short], wanted[short], size)[0]
    return kept


def _likeliest_words(probs: Tensor, wanted: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """`probs` of at most so many words, and whether in each row they reach what is `wanted`."""
    ranked, words = probs.topk(most)
    total = ranked.cumsum(1)
    kept = torch.zeros_like(probs).scatter_(1, words, ranked * (total - ranked < wanted))
    return kept, total[:, -1] >= wanted[:, 0]


def block_repeats(logits: Tensor, said: Tensor, size: int) -> Tensor:
    """Rule out each word that would repeat an n-gram of `size` words in `said` [rows, words]."""
    if not size or said.shape[1] < size:
        return logits
    grams = said.unfold(1, size, 1)
    same_start = (grams[:, :, :-1] == said[:, None, said.shape[1] - size + 1 :]).all(2)
    return logits.scatter(1, torch.where(same_start, grams[:, :, -1], PAD), -torch.inf)


def _by_block(values: Tensor, reduce: Callable[[Tensor, int], Tensor]) -> Tensor:
    """[rows, vocabulary] -> [rows, blocks].

    On a CPU, argmax and cumsum are not vectorised, but amax and sum are. So a word is chosen in
    two steps: first its block of the vocabulary, then its place there.
    """
    blocks = values.shape[1] // _BLOCK
    whole, rest = values.T[: blocks * _BLOCK], values.T[blocks * _BLOCK :]
    parts = [reduce(whole.unflatten(0, (blocks, _BLOCK)), 1)]
    return torch.cat([*parts, reduce(rest[None], 1)] if len(rest) else parts).T.contiguous()


def _block_words(block: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """The words of each row's block, and which of them exist: [rows] -> two of [rows, block]."""
    words = block[:, None] * _BLOCK + torch.arange(_BLOCK, device=block.device)
    return words.clamp_max(values.shape[1] - 1), words < values.shape[1]


def _invert(weights: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """Where `noise` falls among each row's weights, and how far into that place, from 0 to 1."""
    cumulative = weights.cumsum(1)
    # Just under the total, so that rounding never passes the last possible place.
    level = noise[:, None] * cumulative[:, -1:] * (1 - 1e-6)
    place = torch.searchsorted(cumulative, level, right=True).clamp_max(weights.shape[1] - 1)
    left = (cumulative.gather(1, place) - level) / weights.gather(1, place)
    return place[:, 0], (1 - left).clamp(0, 1)[:, 0]
