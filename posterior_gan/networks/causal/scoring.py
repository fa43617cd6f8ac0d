"""A transformers model's log-probabilities of given text, in its own ids."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer

from posterior_gan.networks.causal.blocks import blocks_of, states, tensor
from posterior_gan.networks.causal.packing import Pack, pack
from posterior_gan.networks.output import token_log_probs

_CPU_TOKENS, _GPU_TOKENS = 1536, 16384  # Run at once.
_CPU_KEPT = 2**31  # Bytes of activations that one call may keep for the backward pass.
_ACTIVATIONS = 80  # Their bytes for each token, layer and unit of width, in float32.
_DEPTH = 2 / 3  # Of the layers. States there say most of whether a reply fits.


def log_probs(
    model: Any,
    sequences: Sequence[list[int]],
    scored: Sequence[Sequence[int]],
    temperature: float = 1.0,
    extra_bias: Tensor | float = 0.0,
) -> Tensor:
    """log p of each sequence's `scored` places, one sequence after another: -> [places]."""
    last, places = _run(model, [ids[:-1] for ids in sequences])  # The last token predicts nothing.
    return _predicted(model, last, places, sequences, scored, temperature, extra_bias)


def log_probs_and_states(
    model: Any,
    sequences: Sequence[list[int]],
    scored: Sequence[Sequence[int]],
    temperature: float,
    extra_bias: Tensor | float,
) -> tuple[Tensor, Tensor]:
    """`log_probs`, and each of those tokens' states part of the way up: -> [places, width]."""
    layers, kept = _layers(model.get_decoder()), list[Tensor]()
    layer = layers[int(_DEPTH * len(layers))]
    with layer.register_forward_pre_hook(lambda _, given: kept.append(given[0].flatten(0, 1))):
        last, places = _run(model, sequences)
    order = np.concatenate([at[list(each)] for at, each in zip(places, scored, strict=True)])
    inner = torch.cat(kept).index_select(0, tensor(model, order)).float()
    values = _predicted(model, last, places, sequences, scored, temperature, extra_bias)
    return values, torch.rms_norm(inner, inner.shape[1:])


def _run(model: Any, sequences: Sequence[list[int]]) -> tuple[Tensor, list[np.ndarray]]:
    """The last layer's states, [tokens, width], and where among them each sequence's are."""
    packs, found, start = packed(model, sequences), [], 0
    places: dict[int, np.ndarray] = {}
    with _recomputing(model, sum(len(each.tokens) for each in packs)):
        for each in packs:
            blocks, own = blocks_of(model, each)
            places |= {number: start + own[path] for number, path in each.paths.items()}
            found.append(states(model, blocks))
            start += len(found[-1])
    return torch.cat(found), [places[number] for number in range(len(sequences))]


def _predicted(
    model: Any,
    last: Tensor,
    places: list[np.ndarray],
    sequences: Sequence[list[int]],
    scored: Sequence[Sequence[int]],
    temperature: float,
    extra_bias: Tensor | float,
) -> Tensor:
    before = [own[[at - 1 for at in each]] for own, each in zip(places, scored, strict=True)]
    features = last.index_select(0, tensor(model, np.concatenate(before))) / temperature
    wanted = [ids[at] for ids, each in zip(sequences, scored, strict=True) for at in each]
    weight, bias = output_layer(model)
    bias = (bias + extra_bias) / temperature
    return token_log_probs(features, weight, bias, tensor(model, wanted))


def packed(model: Any, sequences: Sequence[list[int]]) -> list[Pack]:
    return list(pack(sequences, _CPU_TOKENS if model.device.type == "cpu" else _GPU_TOKENS))


def output_layer(model: Any) -> tuple[Tensor, Tensor]:
    layer = model.get_output_embeddings()
    none = torch.zeros(len(layer.weight), device=model.device)
    return layer.weight, none if layer.bias is None else layer.bias


@torch.no_grad()
def can_pack(model: Any, probe: Sequence[int]) -> bool:
    """Whether `probe` gets the same in a tree as alone.

    Recurrent layers ignore an attention mask, and some models bend their logits. GPT-Neo counts
    its window along the row, so the probe has enough branches to pass such a window.
    """
    copies = 2 + getattr(model.config, "window_size", 0) // (len(probe) - 1)
    ids, rest = tensor(model, probe), len(probe) - 1
    alone = model(ids[None]).logits[0, 1:].float().log_softmax(1)
    tokens, positions = [probe[0], *[*probe[1:]] * copies], [0, *[*range(1, len(probe))] * copies]
    blocks, _ = blocks_of(model, Pack(tokens, positions, [len(tokens)], {}))
    try:
        last = states(model, blocks)[-rest:]
    except (RuntimeError, TypeError, ValueError):  # It takes no such mask.
        return False
    found = token_log_probs(last[:-1], *output_layer(model), ids[2:])
    rounding = 0.5 if torch.is_autocast_enabled(model.device.type) else 0.01
    return bool((found - alone[:-1].gather(1, ids[2:, None])[:, 0]).abs().max() < rounding)


def _layers(model: Any) -> list[Any]:
    return [each for each in model.modules() if isinstance(each, GradientCheckpointingLayer)]


@contextmanager
def _recomputing(model: Any, tokens: int) -> Iterator[None]:
    """Gradient checkpointing of as few layers as memory asks, without `train()` and its dropout."""
    layers = _layers(model) if torch.is_grad_enabled() else []
    room = _CPU_KEPT
    if model.device.type == "cuda":
        room = torch.cuda.get_device_properties(model.device).total_memory // 6
    kept = room // (tokens * model.get_input_embeddings().weight.shape[1] * _ACTIVATIONS)
    layers = layers[: max(len(layers) - kept, 0)]
    for layer in layers:
        layer._gradient_checkpointing_func = partial(checkpoint, use_reentrant=False)
        layer.gradient_checkpointing = layer.training = True
    try:
        yield
    finally:
        for layer in layers:
            layer.gradient_checkpointing = layer.training = False
