"""Run a transformers model a token at a time, copying neither its weights nor its cache at each."""

from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, DynamicLayer

from posterior_gan.networks.causal import scoring
from posterior_gan.networks.causal.weights import FrozenLinear
from posterior_gan.networks.linear import laid_out

_ROOM = 16  # Tokens that the cache can take before it is copied.


class Steps:
    """The model's weights must not change while this is in use."""

    def __init__(self, model: Any, rows: int) -> None:
        self._model = model
        self._cache: Any = DynamicCache(config=model.config)
        self._cache.layers = [
            _RoomyLayer() if type(layer) is DynamicLayer else layer for layer in self._cache.layers
        ]
        self._forwards = {
            layer: forward
            for layer in model.base_model.modules()
            if type(layer) in (torch.nn.Linear, FrozenLinear)
            and (forward := laid_out(layer.weight, layer.bias, rows))
        }

    def run(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """Read `tokens` [rows, new], the last of those in `mask` [rows, all]: -> [rows, width]."""
        positions = (mask.cumsum(1) - 1).clamp_min(0)[:, -tokens.shape[1] :]
        for layer, forward in self._forwards.items():
            vars(layer)["forward"] = forward
        try:
            return scoring.states(self._model, tokens, positions, mask, self._cache)[:, -1]
        finally:
            for layer in self._forwards:
                del vars(layer)["forward"]

    def keep(self, rows: Tensor) -> None:
        self._cache.reorder_cache(rows)


class _RoomyLayer(DynamicLayer):
    """Keys and values, [rows, heads, tokens, width], as views of buffers with room for more."""

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        # Under autocast the keys arrive in float32, and attention would round them at every step.
        self.keys = _extended(self.keys, key_states.to(value_states.dtype))
        self.values = _extended(self.values, value_states)
        self.is_initialized = True
        return self.keys, self.values


def _extended(old: Tensor | None, new: Tensor) -> Tensor:
    old = new[:, :, :0].clone() if old is None else old
    start, end, whole = old.shape[2], old.shape[2] + new.shape[2], old._base
    if whole is None or whole.shape[2] < end:
        whole = new.new_empty(*new.shape[:2], end + _ROOM, new.shape[3])
        whole[:, :, :start] = old
    whole[:, :, start:end] = new
    return whole[:, :, :end]
