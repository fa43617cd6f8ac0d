"""Run a transformers model a token at a time, copying neither its weights nor its cache at each."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache, DynamicLayer

from posterior_gan.networks.causal.blocks import Block, blocks_of, states, takes_several, tensor
from posterior_gan.networks.causal.scoring import packed
from posterior_gan.networks.causal.weights import faster_layers
from posterior_gan.networks.linear import replacing, stepwise

_ROOM = 32  # Tokens that a cache can take before it is copied.
_ALIKE = 1.6  # The rows of a group differ in length by at most this factor.


class Steps:
    """Rows that begin with `prompts`. The model's weights must not change while this is in use."""

    states: Tensor  # Of each row's last token: [rows, width].

    @torch.no_grad()
    def __init__(self, model: Any, prompts: Sequence[list[int]]) -> None:
        self._model = model
        self._forwards = faster_layers(model, partial(stepwise, rows=len(prompts)))
        paths, caches = self._read(prompts)
        by_length = defaultdict(list)
        for row, ids in enumerate(prompts):
            by_length[takes_several(model) and int(math.log(len(ids) + _ROOM, _ALIKE))].append(row)
        self._groups = [_Group(model, rows, paths) for rows in by_length.values()]
        while caches[0].layers:  # A layer at a time, so that they are not all held twice.
            layers = [cache.layers.pop(0) for cache in caches]
            keys, values = (
                torch.cat([getattr(each, name).transpose(0, 1).flatten(1, 2) for each in layers], 1)
                for name in ("keys", "values")
            )
            for group in self._groups:
                group.add_layer(keys, values)
        self._arrange()

    @torch.no_grad()
    def append(self, tokens: Tensor) -> None:
        """Read one more token of each row: [rows]."""
        parts = tokens[self._order].split([len(group.rows) for group in self._groups])
        blocks = [group.next(part) for group, part in zip(self._groups, parts, strict=True)]
        with replacing(self._forwards):
            self.states = states(self._model, blocks)[self._back]

    def keep(self, rows: Tensor) -> None:
        """Go on with these rows. One may be there twice, in the place of another of its prompt."""
        self.states, wanted = self.states[rows], rows.tolist()
        for group in self._groups:
            group.keep(wanted)
        self._groups = [group for group in self._groups if group.rows]
        self._arrange()

    def _read(self, prompts: Sequence[list[int]]) -> tuple[dict[int, np.ndarray], list[Any]]:
        """Run the prompts: -> where each one's tokens are among all that the caches hold."""
        paths, last, caches, start = dict[int, np.ndarray](), dict[int, Tensor](), [], 0
        for each in packed(self._model, prompts):
            blocks, places = blocks_of(self._model, each, cached=True)
            with replacing(self._forwards):
                found = states(self._model, blocks)
            ends = tensor(self._model, places[[path[-1] for path in each.paths.values()]])
            last |= dict(zip(each.paths, found[ends], strict=True))
            paths |= {row: start + places[path] for row, path in each.paths.items()}
            caches += [block.cache for block in blocks]
            start += len(found)
        self.states = torch.stack([last[row] for row in range(len(prompts))])
        return paths, caches

    def _arrange(self) -> None:
        order = [row for group in self._groups for row in group.rows]
        self._order, self._back = tensor(self._model, np.array([order, np.argsort(order)]))


class _Group:
    """Rows of like length, padded on the left, with a cache of their own."""

    def __init__(self, model: Any, rows: list[int], paths: dict[int, np.ndarray]) -> None:
        self.rows, self._model = rows, model
        self._length = max(len(paths[row]) for row in rows)
        padding = [self._length - len(paths[row]) for row in rows]
        places = [np.pad(paths[row], (n, _ROOM)) for row, n in zip(rows, padding, strict=True)]
        self._padding, self._places = tensor(model, padding), tensor(model, np.array(places))
        self._cache: Any = DynamicCache()

    def add_layer(self, keys: Tensor, values: Tensor) -> None:
        """Take this group's part of what was read: two of [heads, all tokens, width]."""
        # Under autocast the keys arrive in float32, and attention would round them at every step.
        buffers = [
            each.index_select(1, self._places.flatten()).unflatten(1, self._places.shape)
            for each in (keys.to(values.dtype), values)
        ]
        self._cache.layers.append(_Layer([each.transpose(0, 1) for each in buffers], self._length))

    def next(self, tokens: Tensor) -> Block:
        self._length += 1
        positions = torch.arange(self._length, device=tokens.device) - self._padding[:, None]
        return Block(tokens[:, None], positions, positions[:, None] >= 0, self._cache)

    def keep(self, wanted: list[int]) -> None:
        """Rows stay where they are if they can, and only the others are copied, into the gaps."""
        slots = {row: slot for slot, row in enumerate(self.rows)}
        mine = [(row, slots[old]) for row, old in enumerate(wanted) if old in slots]
        count = len(mine)
        placed = {slot: row for row, slot in mine if slot < count}
        moved = [(row, slot) for row, slot in mine if placed.get(slot) != row]
        gaps = [slot for slot in range(count) if slot not in placed]
        placed |= {gap: row for gap, (row, _) in zip(gaps, moved, strict=True)}
        self.rows = [placed[slot] for slot in range(count)]
        if count == len(slots) and not gaps:
            return
        to, source = tensor(self._model, [gaps, [slot for _, slot in moved]])

        def kept(values: Tensor) -> Tensor:
            return (values.index_copy_(0, to, values[source]) if gaps else values)[:count]

        self._padding = kept(self._padding)
        for layer in self._cache.layers:
            layer.buffers = list(map(kept, layer.buffers))


class _Layer(DynamicLayer):
    """A layer's keys and values, in buffers with room for more: [rows, heads, tokens, width]."""

    def __init__(self, buffers: list[Tensor], length: int) -> None:
        super().__init__()
        self.buffers, self._length, self.is_initialized = buffers, length, True

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        if self._length == self.buffers[0].shape[2]:
            self.buffers = [torch.cat([each, each[:, :, :_ROOM]], 2) for each in self.buffers]
        for buffer, new in zip(self.buffers, (key_states, value_states), strict=True):
            buffer.narrow(2, self._length, 1).copy_(new)
        self._length += 1
        return self.buffers[0].narrow(2, 0, self._length), self.buffers[1].narrow(
            2, 0, self._length
        )

    def get_seq_length(self) -> int:
        return self._length
