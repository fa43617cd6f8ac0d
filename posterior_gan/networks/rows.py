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
    return send(torch.from_numpy(sequences.padded(rows)), device)


def send(ids: Tensor, device: torch.device) -> Tensor:
    """With no wait for a GPU, now or when they are `listed`."""
    if device.type != "cuda":
        return ids.to(device)
    sent = ids.pin_memory().to(device, non_blocking=True)
    vars(sent)["on_host"] = ids
    return sent


def listed(ids: Tensor) -> list[list[int]]:
    """`tolist` for rows that never change. It waits for a GPU once, and only if that made them."""
    if not ids.is_cpu and "on_host" not in vars(ids):
        vars(ids)["on_host"] = ids.cpu()
    return vars(ids).get("on_host", ids).tolist()


def ended(words: Tensor) -> Tensor:
    """Give END to rows that were cut, as every source has: -> [rows, at most words + 1]."""
    last = (words > PAD).sum(1, keepdim=True) - (words == END).sum(1, keepdim=True)
    whole = functional.pad(words, (0, 1), value=PAD).scatter(1, last, END)
    return whole[:, : int(last.max()) + 1] if dynamic_shapes(words) else whole


def nll(network: Network, source: Tensor, target: Tensor, dropout: bool = False) -> Tensor:
    """-log p(token | source, earlier tokens), and 0 at padding: -> [rows, target tokens]."""
    source = ended(source) if network.reads_end else source
    return -network.log_probs(network.encode(source, dropout), target, dropout=dropout)


def in_batches(lengths: np.ndarray, network: Network, copies: int = 1) -> Iterator[np.ndarray]:
    """The rows of each batch, which is smaller where each row will be there `copies` times.

    They are of like length, or for a network that does not pad, neighbours: those of one dialogue
    share their start.
    """
    order = np.argsort(lengths, kind="stable") if network.pads else np.arange(len(lengths))
    while len(order):
        first = lengths[order[: max(_ROWS_AT_ONCE // copies, 1)]]
        longest = np.maximum.accumulate(first) * np.arange(1, len(first) + 1)
        # On a GPU, every network's cache is padded.
        tokens = longest if network.pads or network.device.type != "cpu" else first.cumsum()
        size = max(int((tokens * copies <= network.tokens_at_once).sum()), 1)
        yield order[:size]
        order = order[size:]
