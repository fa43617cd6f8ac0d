"""Parts that the networks share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from posterior_gan.networks.hardware import Hardware, may_look
from posterior_gan.text.vocabulary import PAD, START

State = tuple[Tensor, Tensor]  # An LSTM's hidden and cell states.

# Words scored in one call. It bounds the [words, vocabulary] temporaries.
_WORDS_AT_ONCE = 2048
# With more probabilities than this, the backward pass computes them again and keeps none.
_MOST_KEPT = 2**28
# Fewer rows than this leave the matrix routines short of work.
_ROWS_IN_A_GROUP = 32


class Network(nn.Module):
    """A module that knows its precision.

    Dropout is an argument, never `train()` or `eval()`: the policy gradient needs a backward pass
    without dropout, and cuDNN refuses one in eval mode.
    """

    use_bfloat16 = False

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def place(self, hardware: Hardware) -> None:
        self.to(hardware.device)
        self.use_bfloat16 = hardware.bfloat16

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.use_bfloat16)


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
    if not may_look(words) or groups < 2 or (words != PAD).sum() > 0.75 * words.numel():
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
    if not may_look(target):
        return _in_chunks(rows, weight, bias, words).view_as(target) * real
    places = real.flatten().nonzero().squeeze(1)
    values = _in_chunks(rows.index_select(0, places), weight, bias, words[places])
    return values.new_zeros(len(words)).index_copy(0, places, values).view_as(target)


def _in_chunks(rows: Tensor, weight: Tensor, bias: Tensor, words: Tensor) -> Tensor:
    kind = rows.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
    rows, weight, bias = rows.to(dtype), weight.to(dtype), bias.to(dtype)
    chunks = zip(rows.split(_WORDS_AT_ONCE), words.split(_WORDS_AT_ONCE), strict=True)
    score = _LogProb.apply
    if len(rows) * len(weight) > _MOST_KEPT:
        score = partial(checkpoint, score, use_reentrant=False, preserve_rng_state=False)
    with torch.autocast(kind, enabled=False):
        return torch.cat([score(part, weight, bias, ids) for part, ids in chunks])


class _LogProb(torch.autograd.Function):
    """The output layer and its cross-entropy, keeping one [words, vocabulary] tensor, not three."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor, words: Tensor) -> Tensor:
        probs = torch.addmm(bias, rows, weight.T).softmax(1)
        chosen = probs.gather(1, words[:, None])
        # The derivative of -log p(word) by the logits: the probabilities, less 1 at the word.
        ctx.save_for_backward(rows, weight, probs.scatter_(1, words[:, None], chosen - 1))
        return chosen.squeeze(1).float().clamp_min(torch.finfo(torch.float32).tiny).log()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        rows, weight, slopes = ctx.saved_tensors
        scale = -grads[0].to(rows.dtype)[:, None]
        return scale * (slopes @ weight), slopes.T @ (scale * rows), (scale.T @ slopes)[0], None
