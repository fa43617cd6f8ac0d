"""Run the frozen language model, and keep each line's log-probabilities and pooled states."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import AutoTokenizer
from transformers.utils import logging

from posterior_gan.common.errors import UserError
from posterior_gan.judge.transcript import Ids, Span, Transcriber
from posterior_gan.networks.causal.blocks import Block, blocks_of, states, tensor
from posterior_gan.networks.causal.packing import Pack
from posterior_gan.networks.causal.scoring import can_pack, output_layer, packed
from posterior_gan.networks.causal.weights import faster_layers, frozen
from posterior_gan.networks.hardware import Hardware
from posterior_gan.networks.linear import in_int8, replacing
from posterior_gan.networks.output import token_log_probs

_COARSE = 64  # From here on, bfloat16 rounds a logit to half a nat. GPT-2's are about -100.
_PROBE = "Hello there. How are you today?"

Passage = tuple[Ids, tuple[Span, ...]]  # A context, and the lines that follow it.


class Reading(NamedTuple):
    log_probs: np.ndarray  # [tokens of the line], or empty after a quick reading.
    states: np.ndarray  # The mean over the line, at its end, and after the next tag: [3, width].


class _Enough(Exception):
    """Stops the model after the layer that is kept."""


class Reader:
    def __init__(
        self, name: str, folder: Path, hardware: Hardware, layer: int | None, int8: bool = False
    ) -> None:
        """`layer`, counted from 1, is the one whose states are kept. `int8` is only an offer."""
        logging.disable_progress_bar()
        self.hardware, self._layer = hardware, layer
        try:
            tokeniser = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
            self._model = frozen(folder, hardware)
        except (OSError, ValueError, UserError) as error:
            cause = str(error).partition("\n")[0]
            raise UserError(f"{name} does not load as a causal language model: {cause}") from error
        positions = getattr(self._model.config, "max_position_embeddings", 2**20)
        self.transcriber = Transcriber(tokeniser, positions)
        probe = self.transcriber.no_query + self.transcriber.line(_PROBE).ids
        if hardware.bfloat16 and self._largest_logit(probe) >= _COARSE:
            self.hardware = replace(hardware, bfloat16=False)
            self._model = frozen(folder, self.hardware)
        with self._autocast():
            if not can_pack(self._model, probe):
                raise UserError(
                    f"{name} cannot be the judge. That takes a causal language model whose every "
                    "layer is attention under a given mask, such as SmolLM2, Llama or GPT-2."
                )
        rounds = int8 and not hardware.bfloat16
        self._forwards = faster_layers(self._model, in_int8) if rounds else {}
        usual = "bfloat16" if self.hardware.bfloat16 else "float32"
        self.precision = "int8" if self._forwards else usual

    def read(
        self, passages: Sequence[Passage], quick: bool = False
    ) -> dict[Passage, list[Reading]]:
        """A reading of each line of each passage. What passages share at their start is run once.

        A `quick` reading stops at the kept layer, and so has no probabilities.
        """
        texts = [[*context, *chain(*chain(*spans))] for context, spans in passages]
        found: dict[Passage, list[Reading]] = {}
        for each in packed(self._model, texts):
            own = [passages[number] for number in each.paths]
            readings = self._read_pack(each, own, quick)
            found |= {passage: [next(readings) for _ in passage[1]] for passage in own}
        return found

    @torch.no_grad()
    def _read_pack(self, pack: Pack, passages: list[Passage], quick: bool) -> Iterator[Reading]:
        blocks, places = blocks_of(self._model, pack)
        last, kept = self._states(blocks, quick)
        lines: list[Ids] = []
        spans = []  # For each line, the places from the token before it to its tag's end.
        for (context, members), path in zip(passages, pack.paths.values(), strict=True):
            start = len(context)
            for ids, tag in members:
                end = start + len(ids) + len(tag)
                lines.append(ids)
                spans.append(places[path[start - 1 : end]])
                start = end
        values = [np.empty(0, np.float32)] * len(lines)
        if last is not None:
            predictors = np.concatenate(
                [at[: len(ids)] for ids, at in zip(lines, spans, strict=True)]
            )
            features, wanted = last[tensor(self._model, predictors)], [*chain(*lines)]
            with self._autocast():
                layer = output_layer(self._model)
                found = token_log_probs(features, *layer, tensor(self._model, wanted))
            values = np.split(found.cpu().numpy(), np.cumsum([*map(len, lines)])[:-1])
        pooled = (_pooled(kept[at[1:]], len(ids)) for ids, at in zip(lines, spans, strict=True))
        return map(Reading, values, pooled)

    def _states(self, blocks: list[Block], quick: bool) -> tuple[Tensor | None, np.ndarray]:
        """The last layer's states, and the kept layer's at unit scale: -> [tokens, width]."""
        last, kept = None, torch.empty(sum(block.tokens.numel() for block in blocks), 0)

        def keep(layer: Any, given: Any, found: Tensor) -> None:
            nonlocal kept
            kept = torch.rms_norm(found.flatten(0, 1).float(), found.shape[-1:])
            if quick:
                raise _Enough

        with self._autocast(), replacing(self._forwards), ExitStack() as hooks, suppress(_Enough):
            if self._layer:
                layer = self._model.base_model.layers[self._layer - 1]
                hooks.enter_context(layer.register_forward_hook(keep))
            last = states(self._model, blocks)
        return last, kept.cpu().numpy()

    @torch.no_grad()
    def _largest_logit(self, ids: Ids) -> float:
        with self._autocast():
            logits = self._model(torch.tensor([ids], device=self.hardware.device)).logits
        return float(logits.abs().max())

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.hardware.device.type, torch.bfloat16, self.hardware.bfloat16)


def _pooled(found: np.ndarray, length: int) -> np.ndarray:
    """`found` has the states of a line of `length` tokens and of its tag: [tokens, width]."""
    end = length - 1
    return np.array((found[: max(end, 1)].mean(0), found[end], found[-1]), np.float16)
