"""Run a transformers model over blocks of tokens, each with its own shape, mask and cache.

On a CPU, padding costs as much as text. So there all blocks go through the model end to end, as
one row, and only attention takes them apart. A GPU is best with one padded block, and so is a
model that does not use transformers' attention interface.
"""

import inspect
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface, AttentionMaskInterface, DynamicCache
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from posterior_gan.networks.causal.packing import Pack, ancestors, deal
from posterior_gan.networks.rows import send

_BY_BLOCK = "sdpa_by_block"


@dataclass
class Block:
    tokens: Tensor  # [rows, new]
    positions: Tensor  # [rows, keys], of the cached tokens and then of the new ones.
    sees: Tensor  # [rows, new, keys]
    cache: Any = None
    _masks: dict[int | None, Tensor] = field(default_factory=dict)

    @property
    def new_positions(self) -> Tensor:
        return self.positions[:, -self.tokens.shape[1] :]

    def mask(self, window: int | None = None) -> Tensor:
        """To add to attention's scores: -> [rows, 1, new, keys]."""
        if window not in self._masks:
            sees = self.sees
            if window:
                sees = sees & (self.new_positions[:, :, None] - self.positions[:, None] < window)
            self._masks[window] = torch.where(sees, 0.0, -torch.inf)[:, None]
        return self._masks[window]


def allow_blocks(model: Any) -> None:
    """Without blocks the model goes on as before, and nothing of this is saved with it."""
    if model.is_backend_compatible() and model.config._attn_implementation == "sdpa":
        model.config._attn_implementation = _BY_BLOCK


def takes_several(model: Any) -> bool:
    return model.device.type == "cpu" and model.config._attn_implementation == _BY_BLOCK


def blocks_of(model: Any, pack: Pack, cached: bool = False) -> tuple[list[Block], np.ndarray]:
    """The blocks, and where among their states each token of the pack will be."""
    if takes_several(model):
        places = np.arange(len(pack.tokens))
        parts = torch.tensor([[pack.tokens], [pack.positions]]).split(pack.trees, 2)
    else:
        shape, places = deal(pack.trees)
        padded = np.zeros((2, shape[0] * shape[1]), np.int64)
        padded[:, places] = pack.tokens, pack.positions
        parts = (tensor(model, padded.reshape(2, *shape)),)
    return [
        Block(tokens, positions, ancestors(positions), DynamicCache() if cached else None)
        for tokens, positions in parts
    ], places


def states(model: Any, blocks: list[Block]) -> Tensor:
    """The last layer's, row after row and block after block: -> [tokens, width]."""
    body = model.base_model
    if takes_several(model):
        tokens = torch.cat([block.tokens.flatten() for block in blocks])[None]
        positions = torch.cat([block.new_positions.flatten() for block in blocks])[None]
        # A mask of four dimensions, or the model would make its own.
        given = {"blocks": blocks, "attention_mask": torch.empty(1, 1, 1, 1), "use_cache": False}
    else:
        (block,) = blocks
        tokens, positions = block.tokens, block.new_positions
        given = {"attention_mask": _masks(model, block), "use_cache": block.cache is not None}
        given[_cache_argument(type(body).forward)] = block.cache
    # In float32 even from frozen bfloat16 weights, so that all roles round alike.
    inputs = model.get_input_embeddings()(tokens).float()
    found = body(inputs_embeds=inputs, position_ids=positions, **given)
    return found.last_hidden_state.flatten(0, 1)


def tensor(model: Any, values: Any) -> Tensor:
    return send(torch.as_tensor(values, dtype=torch.long), model.device)


def _masks(model: Any, block: Block) -> Any:
    """A given mask replaces the model's own, so it has to hold the sliding window too."""
    config = model.config.get_text_config()
    window = getattr(config, "sliding_window", None)
    if not window or window >= block.positions.shape[1]:
        return block.mask()
    by_layer = {"full_attention": block.mask(), "sliding_attention": block.mask(window)}
    return by_layer if getattr(config, "layer_types", None) else block.mask(window)


@cache
def _cache_argument(forward: Any) -> str:
    """Older releases of transformers, such as a GPU host may have, call it otherwise."""
    return "cache" if "cache" in inspect.signature(forward).parameters else "past_key_values"


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, *rest: Any, **options: Any
) -> tuple[Tensor, None]:
    """Three of [1, heads, tokens, width] -> [1, tokens, heads, width]."""
    if (blocks := options.get("blocks")) is None:
        return sdpa_attention_forward(module, query, key, value, *rest, **options)
    sizes, found = [block.tokens.numel() for block in blocks], []
    parts = (each[0].transpose(0, 1).split(sizes) for each in (query, key, value))
    for block, *own in zip(blocks, *parts, strict=True):
        rows, new = block.tokens.shape
        asks, keys, values = (each.unflatten(0, (rows, new)).transpose(1, 2) for each in own)
        if block.cache is not None:
            keys, values = block.cache.update(keys, values, module.layer_idx)
        if new == 1:  # The heads that share their keys read them together.
            asks = asks.reshape(rows, keys.shape[1], -1, asks.shape[3])
        mask, scale = block.mask(options.get("sliding_window")), options.get("scaling")
        attend = partial(
            functional.scaled_dot_product_attention, attn_mask=mask, scale=scale, enable_gqa=True
        )
        if new > 1 and query.is_cpu:  # There it takes up to twice as long in bfloat16.
            with torch.autocast("cpu", enabled=False):
                mixed = attend(asks.float(), keys.float(), values.float()).to(value.dtype)
        else:
            mixed = attend(asks, keys, values)
        mixed = mixed if new == 1 else mixed.transpose(1, 2)
        found.append(mixed.reshape(rows * new, query.shape[1], -1))
    return torch.cat(found)[None], None


AttentionInterface.register(_BY_BLOCK, _attention)
AttentionMaskInterface.register(_BY_BLOCK, sdpa_mask)
