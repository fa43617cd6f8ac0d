"""Run a trained generator over many queries."""

from collections.abc import Iterator

import numpy as np
import torch

from posterior_gan.networks.decoding import decode
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.lstm.seq2seq import Seq2Seq
from posterior_gan.params.schema import Decoding
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.readable import readable
from posterior_gan.training.batches import to_tensor

_BATCH = 256


@torch.no_grad()
def respond(model: TrainedModel, queries: Sequences, settings: Decoding, seed: int) -> list[str]:
    """A tokenised response to each query, in the queries' order."""
    generator, limit = model.network, model.card.max_response
    device = generator.device
    noise = torch.from_numpy(np.random.default_rng(seed).random((len(queries), limit), np.float32))
    responses = [""] * len(queries)
    for rows in by_length(queries, settings.beam if settings.method == "beam" else 1):
        memory = generator.encode(to_tensor(queries, rows, device))
        said = decode(generator, memory, noise[rows].to(device), settings)
        for row, ids in zip(rows, said.tolist(), strict=True):
            responses[row] = readable(model.vocabulary.decode(ids), model.card.tokeniser.language)
    return responses


@torch.no_grad()
def total_surprise(network: Seq2Seq, sources: Sequences, targets: Sequences) -> np.ndarray:
    """-log p(target | source) for each pair: -> [pairs]."""
    totals = np.zeros(len(targets))
    for rows in by_length(targets):
        memory = network.encode(to_tensor(sources, rows, network.device))
        log_probs = network.log_probs(memory, to_tensor(targets, rows, network.device))
        totals[rows] = -log_probs.sum(1).cpu().numpy()
    return totals


def by_length(sequences: Sequences, copies: int = 1) -> Iterator[np.ndarray]:
    """Batches of rows of like length, smaller where each row will be there `copies` times."""
    size = max(_BATCH // copies, 1)
    order = np.argsort(sequences.lengths, kind="stable")
    return (order[start : start + size] for start in range(0, len(order), size))
