"""Run a trained generator over many prompts."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from posterior_gan.common.progress import bar
from posterior_gan.networks import decoding
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.protocol import Network
from posterior_gan.networks.rows import USUAL_REPLY, by_length, nll, to_tensor
from posterior_gan.params.schema import Decoding
from posterior_gan.text.encoded import Sequences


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
    responses: list[list[int]] = [[]] * len(noise)
    lengths = prompts.lengths + min(noise.shape[1], USUAL_REPLY)
    with bar(total=len(noise), desc="generate", unit="reply", delay=5) as progress:
        for rows in by_length(lengths, generator, copies):
            memory = generator.encode(to_tensor(prompts, rows, generator.device))
            rows = (rows[:, None] * samples + np.arange(samples)).flatten()
            said = decoding.decode(generator, memory, noise[rows].to(generator.device), settings)
            for row, ids in zip(rows, said.tolist(), strict=True):
                responses[row] = ids
            progress.update(len(rows))
    return responses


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
    for rows in by_length(sources.lengths + targets.lengths, network):
        source, target = (to_tensor(each, rows, network.device) for each in (sources, targets))
        totals[rows] = nll(network, source, target).sum(1).cpu().numpy()
    return totals


def _noise(model: TrainedModel, count: int, seed: int) -> Tensor:
    shape = (count, model.card.max_response)
    return torch.from_numpy(np.random.default_rng(seed).random(shape, np.float32))
