"""The output layer, fused with its cross-entropy."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from posterior_gan.networks.linear import linear

# Probabilities worked out in one call. It bounds the [tokens, vocabulary] temporaries.
_AT_ONCE = 2**25
# With more probabilities than this, the backward pass computes them again and keeps none.
_MOST_KEPT = 2**28


def token_log_probs(features: Tensor, weight: Tensor, bias: Tensor, tokens: Tensor) -> Tensor:
    """log softmax(features @ weight.T + bias) at each of `tokens`.

    [tokens, width], [vocabulary, width], [vocabulary], [tokens] -> [tokens]
    """
    kind = features.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
    features, weight, bias = features.to(dtype), weight.to(dtype), bias.to(dtype)
    size = max(_AT_ONCE // len(weight), 1)
    chunks = zip(features.split(size), tokens.split(size), strict=True)
    score = _LogProb.apply
    if len(features) * len(weight) > _MOST_KEPT:
        score = partial(checkpoint, score, use_reentrant=False, preserve_rng_state=False)
    with torch.autocast(kind, enabled=False):
        return torch.cat([score(part, weight, bias, ids) for part, ids in chunks])


class _LogProb(torch.autograd.Function):
    """Keeps one [tokens, vocabulary] tensor for the backward pass, not three."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor, tokens: Tensor) -> Tensor:
        probs = linear(rows, weight, bias)
        torch.softmax(probs, 1, out=probs)  # A second tensor would leave a hole in the heap.
        # Flat places, since a CPU's scatter copies the whole of a bfloat16 tensor, twice.
        places = tokens + probs.shape[1] * torch.arange(len(rows), device=rows.device)
        chosen = probs.view(-1).index_select(0, places).float()
        # A confident token's probability rounds to 1. The sum of the others keeps its precision.
        probs.view(-1).index_fill_(0, places, 0)
        rest = probs.sum(1)
        # The derivative of -log p(token) by the logits: the probabilities, less 1 at the token.
        probs.view(-1).index_copy_(0, places, -rest)
        ctx.save_for_backward(rows, weight, probs)
        unlikely = chosen.clamp_min(torch.finfo(torch.float32).tiny).log()
        return torch.where(rest < 0.5, (-rest.float()).log1p(), unlikely)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight, slopes = ctx.saved_tensors
        scale = -grads[0].to(rows.dtype)[:, None]
        _, of_weight, of_bias, _ = ctx.needs_input_grad
        return (
            scale * linear(slopes, weight.T, None),
            _weight_gradient(slopes, scale * rows) if of_weight else None,
            (scale.T @ slopes)[0] if of_bias else None,
            None,
        )


def _weight_gradient(slopes: Tensor, rows: Tensor) -> Tensor:
    """slopes.T @ rows. In float32, `linear` gains more than transposing its result costs."""
    return linear(rows.T, slopes.T, None).T if rows.dtype == torch.float32 else slopes.T @ rows
