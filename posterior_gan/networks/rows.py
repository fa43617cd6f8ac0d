"""Rows of ids as tensors."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from posterior_gan.networks.hardware import dynamic_shapes
from posterior_gan.networks.protocol import Network
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.vocabulary import END, PAD

USUAL_REPLY = 64  # Tokens to allow for a reply that is yet to be written, whatever its limit.
_ROWS_AT_ONCE = 256


def to_tensor(sequences: Sequences, rows: np.ndarray, device: torch.device) -> Tensor:
    ids = torch.from_numpy(sequences.padded(rows))
    return (ids.pin_memory() if device.type == "cuda" else ids).to(device, non_blocking=True)


def ended(words: Tensor) -> Tensor:
    """Give END to rows that were cut, as every source has: -> [rows, at most words + 1]."""
    last = (words > PAD).sum(1, keepdim=True) - (words == END).sum(1, keepdim=True)
    whole = functional.pad(words, (0, 1), value=PAD).scatter(1, last, END)
    return whole[:, : int(last.max()) + 1] if dynamic_shapes(words) else whole


def nll(network: Network, source: Tensor, target: Tensor, dropout: bool = False) -> Tensor:
    """-log p(token | source, earlier tokens), and 0 at padding: -> [rows, target tokens]."""
    return -network.log_probs(network.encode(ended(source), dropout), target, dropout=dropout)


def by_length(lengths: np.ndarray, network: Network, copies: int = 1) -> Iterator[np.ndarray]:
    """Batches of rows of like length, smaller where each row will be there `copies` times."""
    order = np.argsort(lengths, kind="stable")
    while len(order):
        first = order[: max(_ROWS_AT_ONCE // copies, 1)]
        tokens = lengths[first] * np.arange(1, len(first) + 1) * copies
        size = max(int((tokens <= network.tokens_at_once).sum()), 1)
        yield order[:size]
        order = order[size:]
