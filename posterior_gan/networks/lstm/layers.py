"""Layers that the LSTMs share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from posterior_gan.networks.hardware import dynamic_shapes
from posterior_gan.networks.output import token_log_probs
from posterior_gan.text.vocabulary import PAD, START

State = tuple[Tensor, Tensor]  # An LSTM's hidden and cell states.

# Fewer rows than this leave the matrix routines short of work.
_ROWS_IN_A_GROUP = 32


def run_lstm(lstm: nn.Module, inputs: Tensor, state: State | None = None) -> tuple[Tensor, State]:
    """One fused call over a whole sequence: [batch, words, in] -> [batch, words, out]."""
    if not inputs.is_cuda:
        # The input's type picks the kernel, and only some CPUs have a fused one for bfloat16.
        return lstm(inputs.bfloat16() if torch.is_autocast_enabled("cpu") else inputs, state)
    # Autocast may run cuDNN's LSTM in float16, whose gradients underflow without loss scaling.
    with torch.autocast("cuda", enabled=False):
        return lstm(inputs.float(), state and (state[0].float(), state[1].float()))


def without_padding(words: Tensor, run: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """`run(rows, their words)`, which gives [rows, words, width], for the whole batch.

    Only one column of a batch is of like length. The others, and generated responses, are run in
    groups of like length, each cut to its longest row.
    """
    rows = torch.arange(len(words), device=words.device)
    groups = len(words) // _ROWS_IN_A_GROUP
    if not dynamic_shapes(words) or groups < 2 or (words != PAD).sum() > 0.75 * words.numel():
        return run(rows, words)
    lengths, order = (words != PAD).sum(1).sort(stable=True)
    parts = []
    for group, sizes in zip(
        order.chunk(min(groups, 4)), lengths.chunk(min(groups, 4)), strict=True
    ):
        longest = max(int(sizes[-1]), 1)
        part = run(group, words[group, :longest])
        parts.append(functional.pad(part, (0, 0, 0, words.shape[1] - longest)))
    return torch.cat(parts).index_select(0, order.argsort())


def at_place(values: Tensor, places: Tensor) -> Tensor:
    """Each row's value at its own place: [rows, words, ...], [rows] -> [rows, ...]."""
    starts = torch.arange(len(values), device=values.device) * values.shape[1]
    return values.flatten(0, 1).index_select(0, starts + places)


def drop(values: Tensor, rate: float) -> Tensor:
    """Dropout with one mask for all of a row's words: [batch, words, width] -> the same."""
    if not rate:
        return values
    keep = torch.rand(len(values), 1, values.shape[2], device=values.device) >= rate
    return values * (keep.to(values.dtype) / (1 - rate))


def after_start(words: Tensor) -> Tensor:
    """START, then the words: [batch, words] -> [batch, words + 1]."""
    return functional.pad(words, (1, 0), value=START)


def target_log_probs(features: Tensor, weight: Tensor, bias: Tensor, target: Tensor) -> Tensor:
    """log softmax(features @ weight.T + bias) at each target word, and 0 at padding.

    [batch, words, width], [vocabulary, width], [vocabulary], [batch, words] -> [batch, words]
    """
    real = target != PAD
    rows, words = features.flatten(0, 1), target.flatten()
    if not dynamic_shapes(target):
        return token_log_probs(rows, weight, bias, words).view_as(target) * real
    places = real.flatten().nonzero().squeeze(1)
    values = token_log_probs(rows.index_select(0, places), weight, bias, words[places])
    return values.new_zeros(len(words)).index_copy(0, places, values).view_as(target)
