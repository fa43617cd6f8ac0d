"""Turn a generator's next-token logits into responses.

A response is a row of ids, then END unless it ran to the limit, then padding. `noise` is
[rows, limit], uniform on [0, 1), with as many rows for each source. Each row has its own, so a
response does not depend on the rest of the batch.
"""

from collections import deque
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from posterior_gan.networks.choice import block_repeats, draw, likeliest, nucleus, tempered
from posterior_gan.networks.protocol import Decoder, Memory, Network
from posterior_gan.params.schema import Decoding
from posterior_gan.text.vocabulary import END, PAD

GREEDY = Decoding(method="greedy", beam=1, temperature=1.0, top_p=1.0, no_repeat=0)


def decode(
    network: Network,
    memory: Memory,
    noise: Tensor,
    settings: Decoding,
    prefix: Tensor | None = None,
) -> Tensor:
    """Whole responses, going on from `prefix` [rows, tokens] if given: -> [rows, at most limit]."""
    return deque(stream(network, memory, noise, settings, prefix), maxlen=1).pop()


def greedy(network: Network, source: Tensor, limit: int) -> Tensor:
    """The likeliest token at each step: [rows, tokens] -> [rows, at most `limit`]."""
    no_noise = torch.empty(len(source), limit, device=source.device)
    return decode(network, network.encode(source), no_noise, GREEDY)


def sample(
    network: Network,
    memory: Memory,
    noise: Tensor,
    temperature: float = 1.0,
    prefix: Tensor | None = None,
) -> Tensor:
    return decode(network, memory, noise, GREEDY.at(temperature), prefix)


@torch.no_grad()
def stream(
    network: Network,
    memory: Memory,
    noise: Tensor,
    settings: Decoding,
    prefix: Tensor | None = None,
) -> Iterator[Tensor]:
    """What is settled of the responses, as it grows. A beam settles nothing until it ends."""
    count, limit = noise.shape
    if settings.method == "beam":
        yield beam_search(network, memory, count, limit, settings.beam, settings.no_repeat)
        return
    rows = torch.arange(count, device=noise.device)
    said = rows.new_full((count, limit), PAD)
    given = 0 if prefix is None else prefix.shape[1]
    if prefix is not None:
        said[:, :given] = prefix
    yield said[:, :given]
    finished = (said == END).any(1)
    with network.autocast():  # Around all steps, so that the weights are cast once.
        decoder = network.start_decoding(memory, count, prefix if given else None)
        for place in range(given, limit):
            if place and _looks(decoder, place):
                live = (~finished).nonzero().squeeze(1)
                if not len(live):
                    return
                if len(rows) - len(live) >= max(decoder.drop_at * len(rows), 1):
                    rows, finished = rows[live], finished[live]
                    decoder.keep(live)
            logits = decoder.logits()
            if settings.no_repeat:
                logits = block_repeats(logits, said[rows, :place], settings.no_repeat)
            tokens = _choose(logits, noise[rows, place], settings).masked_fill(finished, PAD)
            decoder.append(tokens)
            said[rows, place] = tokens
            finished = finished | (tokens == END)
            yield said[:, : place + 1]


@torch.no_grad()
def beam_search(
    network: Network, memory: Memory, batch: int, limit: int, width: int, no_repeat: int = 0
) -> Tensor:
    """Of `width` hypotheses for each of `batch` sources, that of best mean log-probability."""
    device = network.device
    firsts = torch.arange(batch, device=device)[:, None] * width
    said = torch.zeros(batch * width, 0, dtype=torch.long, device=device)
    scores = functional.pad(torch.zeros(batch, 1, device=device), (0, width - 1), value=-torch.inf)
    finished = torch.zeros(batch * width, dtype=torch.bool, device=device)
    with network.autocast():
        decoder = network.start_decoding(memory, batch * width)
        for place in range(limit):
            log_probs = block_repeats(decoder.logits().float().log_softmax(1), said, no_repeat)
            # A finished hypothesis stays in the beam by adding padding at no cost.
            log_probs.masked_fill_(finished[:, None], -torch.inf)
            log_probs[:, PAD] = torch.where(finished, 0.0, -torch.inf)
            scores, best = (scores.view(-1, 1) + log_probs).reshape(batch, -1).topk(width)
            parents = (best // log_probs.shape[1] + firsts).flatten()
            tokens = (best % log_probs.shape[1]).flatten()
            said = torch.cat([said[parents], tokens[:, None]], 1)
            decoder.reorder(parents)
            decoder.append(tokens)
            finished = finished[parents] | (tokens == END)
            if _looks(decoder, place + 1) and finished.all():
                break
    lengths = (said != PAD).sum(1).view(batch, width)
    return said[(scores / lengths).argmax(1) + firsts[:, 0]]


def _looks(decoder: Decoder, steps: int) -> bool:
    return bool(decoder.drop_every) and steps % decoder.drop_every == 0


def _choose(logits: Tensor, noise: Tensor, settings: Decoding) -> Tensor:
    if settings.method == "greedy":
        return likeliest(logits)
    probs = tempered(logits, settings.temperature)
    return draw(nucleus(probs, settings.top_p) if settings.top_p < 1 else probs, noise)
