"""Run a transformers model over packed prompts and targets, in its own ids."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer

from posterior_gan.networks.causal.packing import Group, Ids, pack
from posterior_gan.networks.output import token_log_probs

_CPU_TOKENS, _GPU_TOKENS = 640, 8192  # Run at once.


def log_probs(
    model: Any,
    groups: Sequence[Group],
    scored: Sequence[list[int]] | None = None,
    temperature: float = 1.0,
    extra_bias: Tensor | float = 0.0,
) -> Tensor:
    """log p of every target's tokens, or of its `scored` ones, one after another: -> [tokens]."""
    packed = pack(groups)
    targets = [target for _, members in groups for target in members]
    scored = scored or [list(range(len(target))) for target in targets]
    places = np.concatenate([all_[at] for all_, at in zip(packed.predictors, scored, strict=True)])
    wanted = [ids[at] for ids, each in zip(targets, scored, strict=True) for at in each]

    layout = tensor(model, np.stack(packed[:4]))
    at_once = _GPU_TOKENS if layout.is_cuda else _CPU_TOKENS
    rows = max(at_once // layout.shape[2], 1)
    *first, last = layout.tensor_split(
        list(range(layout.shape[1] % rows or rows, layout.shape[1], rows)), dim=1
    )
    # Only the last part keeps its activations, so that memory does not grow with the batch.
    if layout.shape[2] > at_once:  # Even one row's are too many: keep each layer's input.
        with _recomputing_layers(model):
            found = torch.cat([masked_states(model, part) for part in (*first, last)])
    else:
        parts = [checkpoint(_packed_states, model, part, use_reentrant=False) for part in first]
        found = torch.cat([*parts, _packed_states(model, last)])
    features = found.flatten(0, 1).index_select(0, tensor(model, places)) / temperature
    weight, bias = output_layer(model)
    return token_log_probs(
        features, weight, (bias + extra_bias) / temperature, tensor(model, wanted)
    )


def states(model: Any, tokens: Tensor, positions: Tensor, mask: Any, cache: Any = None) -> Tensor:
    """The last layer's states: [rows, tokens] -> [rows, tokens, width]."""
    body = model.base_model
    # Older releases of transformers, such as a GPU host may have, call the cache otherwise.
    name = "cache" if "cache" in inspect.signature(body.forward).parameters else "past_key_values"
    return body(
        # In float32 even from frozen bfloat16 weights, so that all roles round alike.
        inputs_embeds=model.get_input_embeddings()(tokens).float(),
        position_ids=positions,
        attention_mask=mask,
        use_cache=cache is not None,
        **{name: cache},
    ).last_hidden_state


def output_layer(model: Any) -> tuple[Tensor, Tensor]:
    layer = model.get_output_embeddings()
    none = torch.zeros(len(layer.weight), device=model.device)
    return layer.weight, none if layer.bias is None else layer.bias


def tensor(model: Any, values: Any) -> Tensor:
    return torch.as_tensor(values, dtype=torch.long).to(model.device, non_blocking=True)


@torch.no_grad()
def can_pack(model: Any, probe: Ids) -> bool:
    """Whether `probe` gets the same in a pack as alone.

    Recurrent layers ignore an attention mask, and some models bend their logits. GPT-Neo counts
    its window along the row, so the probe is there often enough to pass such a window.
    """
    copies = 2 + getattr(model.config, "window_size", 0) // max(len(probe) - 2, 1)
    ids = tensor(model, probe)
    alone = model(ids[None]).logits[0, :-1].float().log_softmax(1).gather(1, ids[1:, None])
    try:
        packed = log_probs(model, [(probe[:1], [probe[1:]] * copies)])
    except (RuntimeError, TypeError, ValueError):  # It takes no such mask.
        return False
    rounding = 0.5 if torch.is_autocast_enabled(model.device.type) else 0.01
    return bool((packed.view(copies, -1) - alone.T).abs().max() < rounding)


def _packed_states(model: Any, layout: Tensor) -> Tensor:
    with _fastest_attention(model):
        return masked_states(model, layout)


def masked_states(model: Any, layout: Tensor) -> Tensor:
    """The states of rows laid out as in `Packed`: [4, rows, tokens] -> [rows, tokens, width]."""
    tokens, positions, segments, parents = layout
    seen = segments[:, None]
    sees = ((seen == 0) | (seen == segments[:, :, None]) | (seen == parents[:, :, None])).tril()
    mask: Any = torch.where(sees, 0.0, -torch.inf)[:, None]
    config = model.config.get_text_config()
    # A given mask replaces the model's own, so it has to hold the sliding window too.
    if (window := getattr(config, "sliding_window", None)) and window < tokens.shape[1]:
        far = positions[:, :, None] - positions[:, None] >= window
        sliding = mask.masked_fill(far[:, None], -torch.inf)
        by_layer = {"full_attention": mask, "sliding_attention": sliding}
        mask = by_layer if getattr(config, "layer_types", None) else sliding
    return states(model, tokens, positions, mask)


@contextmanager
def _recomputing_layers(model: Any) -> Iterator[None]:
    """transformers' gradient checkpointing, without the dropout that `train()` would bring."""
    layers: list[Any] = [
        each for each in model.modules() if isinstance(each, GradientCheckpointingLayer)
    ]
    for layer in layers:
        layer._gradient_checkpointing_func = partial(checkpoint, use_reentrant=False)
        layer.gradient_checkpointing = layer.training = True
    try:
        yield
    finally:
        for layer in layers:
            layer.gradient_checkpointing = layer.training = False


@contextmanager
def _fastest_attention(model: Any) -> Iterator[None]:
    """On a CPU, the fused kernel gains nothing from bfloat16, and plain products do."""
    usual = model.config._attn_implementation
    if model.device.type == "cpu" and torch.is_autocast_enabled("cpu"):
        model.config._attn_implementation = "eager"
    try:
        yield
    finally:
        model.config._attn_implementation = usual
