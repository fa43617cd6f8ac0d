"""Turn a generator's next-word logits into responses.

A response is a row of word ids, then END unless it ran to the limit, then padding.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from posterior_gan.networks.choice import block_repeats, draw, likeliest, nucleus, tempered
from posterior_gan.networks.hardware import may_look
from posterior_gan.networks.lstm.layers import State, after_start
from posterior_gan.networks.lstm.seq2seq import Memory, Seq2Seq
from posterior_gan.params.schema import Decoding
from posterior_gan.text.vocabulary import END, PAD

# Copying the memory costs about as much as a step, so wait until this share of rows is finished.
_DROP_AT = 0.2


def decode(network: Seq2Seq, memory: Memory, noise: Tensor, settings: Decoding) -> Tensor:
    """Decode as `settings` say. `noise` is as in `sample`, and its width is the word limit."""
    if settings.method == "greedy":
        return greedy(network, memory, noise.shape[1], settings.no_repeat)
    if settings.method == "beam":
        return beam_search(network, memory, noise.shape[1], settings.beam, settings.no_repeat)
    return sample(network, memory, noise, settings.temperature, settings.top_p, settings.no_repeat)


def greedy(network: Seq2Seq, memory: Memory, limit: int, no_repeat: int = 0) -> Tensor:
    """The likeliest word at each step: -> [rows, at most `limit`]."""
    return _extend(network, memory, limit, lambda logits, *_: likeliest(logits), no_repeat, None)


def sample(
    network: Seq2Seq,
    memory: Memory,
    noise: Tensor,
    temperature: float = 1.0,
    top_p: float = 1.0,
    no_repeat: int = 0,
    prefix: Tensor | None = None,
) -> Tensor:
    """Draw responses, going on from `prefix` [rows, words] if given: -> [rows, at most limit].

    `noise` is [rows, limit], uniform on [0, 1). Each row has its own, so a response does not
    depend on the rest of the batch.
    """

    def choose(logits: Tensor, rows: Tensor, place: int) -> Tensor:
        probs = tempered(logits, temperature)
        return draw(nucleus(probs, top_p) if top_p < 1 else probs, noise[rows, place])

    return _extend(network, memory, noise.shape[1], choose, no_repeat, prefix)


@torch.no_grad()
def beam_search(
    network: Seq2Seq, memory: Memory, limit: int, width: int, no_repeat: int = 0
) -> Tensor:
    """Of `width` hypotheses a source, the one with the best mean log-probability."""
    batch, device = len(memory.states), network.device
    firsts = torch.arange(batch, device=device)[:, None] * width
    said = after_start(torch.zeros(batch * width, 0, dtype=torch.long, device=device))
    scores = functional.pad(torch.zeros(batch, 1, device=device), (0, width - 1), value=-torch.inf)
    finished = torch.zeros(batch * width, dtype=torch.bool, device=device)
    with network.autocast():
        state = network.first_state(memory, width)
        for _ in range(limit):
            logits, state = network.step(memory, said[:, -1], state)
            log_probs = block_repeats(logits.float().log_softmax(1), said[:, 1:], no_repeat)
            # A finished hypothesis stays in the beam by adding padding at no cost.
            log_probs.masked_fill_(finished[:, None], -torch.inf)
            log_probs[:, PAD] = torch.where(finished, 0.0, -torch.inf)
            scores, best = (scores.view(-1, 1) + log_probs).view(batch, -1).topk(width)
            parents = (best // logits.shape[1] + firsts).flatten()
            words = (best % logits.shape[1]).flatten()
            said = torch.cat([said[parents], words[:, None]], 1)
            state = _select(state, parents)
            finished = finished[parents] | (words == END)
            if may_look(finished) and finished.all():
                break
    lengths = (said[:, 1:] != PAD).sum(1).view(batch, width)
    return said[(scores / lengths).argmax(1) + firsts[:, 0], 1:]


@torch.no_grad()
def _extend(
    network: Seq2Seq,
    memory: Memory,
    limit: int,
    choose: Callable[[Tensor, Tensor, int], Tensor],
    no_repeat: int,
    prefix: Tensor | None,
) -> Tensor:
    """Add one word at a time. `choose` gets the logits, the rows they belong to, and the place."""
    rows = torch.arange(len(memory.states), device=network.device)
    said = rows.new_full((len(rows), limit), PAD)
    given = 0 if prefix is None else prefix.shape[1]
    with network.autocast():
        state = network.first_state(memory)
        if prefix is not None and given:
            said[:, :given] = prefix
            _, state = network.read(after_start(prefix[:, :-1]), state)
        word = after_start(said)[:, given]
        finished = (said == END).any(1)
        for place in range(given, limit):
            if may_look(said) and finished.sum() >= _DROP_AT * len(rows):
                live = (~finished).nonzero().squeeze(1)
                if not len(live):
                    return said[:, :place]
                rows, word, finished = rows[live], word[live], finished[live]
                memory, state = memory.select(live), _select(state, live)
            logits, state = network.step(memory, word, state)
            if no_repeat:
                logits = block_repeats(logits, said[rows, :place], no_repeat)
            word = choose(logits, rows, place).masked_fill(finished, PAD)
            said[rows, place] = word
            finished = finished | (word == END)
    return said


def _select(state: list[State], rows: Tensor) -> list[State]:
    return [(output[rows], cell[rows]) for output, cell in state]
