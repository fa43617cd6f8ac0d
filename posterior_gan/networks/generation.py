"""Run a trained generator over many prompts."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from posterior_gan.common.progress import bar
from posterior_gan.networks import decoding
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.protocol import Network
from posterior_gan.networks.rows import USUAL_REPLY, in_batches, nll, to_tensor
from posterior_gan.params.schema import Decoding
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.vocabulary import END, PAD

_STRAGGLERS, _LOOK_EVERY = 16, 8  # A batch ends once only one row in so many is left.


def respond(model: TrainedModel, prompts: Sequences, settings: Decoding, seed: int) -> list[str]:
    """A response to each prompt, as text, in the prompts' order."""
    return list(map(model.codec.decode, respond_in_ids(model, prompts, settings, seed)))


@torch.no_grad()
def respond_in_ids(
    model: TrainedModel, prompts: Sequences, settings: Decoding, seed: int, samples: int = 1
) -> list[list[int]]:
    """`samples` in a row for each prompt. A response that ran to the limit has no END."""
    generator, noise = model.network, _noise(model, len(prompts) * samples, seed)
    copies = settings.beam if settings.method == "beam" else samples
    said = torch.full(noise.shape, PAD)
    waiting, given, limit = np.arange(len(prompts)), 0, noise.shape[1]
    with bar(total=len(noise), desc="generate", unit="reply", delay=5) as progress:
        while len(waiting):
            lengths = prompts.lengths[waiting] + given + min(limit - given, USUAL_REPLY)
            batches = [waiting[each] for each in in_batches(lengths, generator, copies)]
            # For a few rows a step is no quicker than for one, so each batch's last go on together.
            defers = len(batches) > 1 and samples == 1 and not generator.pads
            later, reached = [np.empty(0, int)], limit
            for sources in batches:
                rows = (sources[:, None] * samples + np.arange(samples)).flatten()
                memory = generator.encode(to_tensor(prompts, sources, generator.device))
                own, prefix = (each[rows].to(generator.device) for each in (noise, said[:, :given]))
                steps = decoding.stream(generator, memory, own, settings, prefix)
                words, left = _until(steps, len(rows) // _STRAGGLERS * defers, limit)
                said[rows, : words.shape[1]] = words
                if len(left):
                    later.append(rows[left])
                    reached = min(reached, words.shape[1])
                progress.update(len(rows) - len(left))
            waiting, given = np.concatenate(later), reached
            said[torch.from_numpy(waiting), given:] = PAD
    return [[each for each in ids if each != PAD] for ids in said.tolist()]


def _until(steps: Iterator[Tensor], few: int, limit: int) -> tuple[Tensor, np.ndarray]:
    """The replies once only `few` rows have not finished, and those rows."""
    for words in steps:
        if few and words.shape[1] < limit and not words.shape[1] % _LOOK_EVERY:
            left = (words != END).all(1).cpu().numpy().nonzero()[0]
            if len(left) <= few:
                return words.cpu(), left
    return words.cpu(), np.empty(0, int)


@torch.no_grad()
def stream(model: TrainedModel, prompt: list[int], settings: Decoding, seed: int) -> Iterator[str]:
    """What `respond` gives for one prompt, in pieces as they are written."""
    generator, shown, text = model.network, "", ""
    memory = generator.encode(torch.tensor([prompt], device=generator.device))
    noise = _noise(model, 1, seed).to(generator.device)
    for said in decoding.stream(generator, memory, noise, settings):
        text = model.codec.decode(said[0].tolist())
        # A character may be spread over several tokens.
        if model.codec.streams and text != shown and not text.endswith("\ufffd"):
            yield text[len(shown) :]
            shown = text
    if text != shown:
        yield text[len(shown) :]


@torch.no_grad()
def total_nll(network: Network, sources: Sequences, targets: Sequences) -> np.ndarray:
    """-log p(target | source) for each pair: -> [pairs]."""
    totals = np.zeros(len(targets))
    for rows in in_batches(sources.lengths + targets.lengths, network):
        source, target = (to_tensor(each, rows, network.device) for each in (sources, targets))
        totals[rows] = nll(network, source, target).sum(1).cpu().numpy()
    return totals


def _noise(model: TrainedModel, count: int, seed: int) -> Tensor:
    shape = (count, model.card.max_response)
    return torch.from_numpy(np.random.default_rng(seed).random(shape, np.float32))
