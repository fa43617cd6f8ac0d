"""Run the frozen language model, and keep each line's log-probabilities and pooled states."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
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
from posterior_gan.networks.causal.scoring import can_pack, masked_states
from posterior_gan.networks.causal.weights import frozen
from posterior_gan.networks.hardware import Hardware
from posterior_gan.networks.linear import linear

_CPU_TOKENS, _GPU_TOKENS = 448, 2048  # A row is run once it has this many.
_LOGITS = 512  # Tokens whose logits are held at once.
_COARSE = 64  # From here on, bfloat16 rounds a logit to half a nat. GPT-2's are about -100.
_PROBE = "Hello there. How are you today?"

Passage = tuple[Ids, tuple[Span, ...]]  # A context, and the lines that follow it.


class Reading(NamedTuple):
    log_probs: np.ndarray  # [tokens of the line]
    states: np.ndarray  # The mean over the line, at its end, and after the next tag: [3, width].


class Reader:
    def __init__(self, name: str, folder: Path, hardware: Hardware, layer: int | None) -> None:
        """`layer`, counted from 1, is the one whose states are kept."""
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

    def read(self, passages: Sequence[Passage]) -> dict[Passage, list[Reading]]:
        """A reading of each line of each passage. Passages with one context share its run."""
        grouped: dict[Ids, dict[tuple[Span, ...], None]] = {}
        for context, spans in passages:
            grouped.setdefault(context, {})[spans] = None
        size = _CPU_TOKENS if self.hardware.device.type == "cpu" else _GPU_TOKENS
        found: dict[Passage, list[Reading]] = {}
        for row in _rows(grouped, size):
            found |= zip(row, self._read_row(row), strict=True)
        return found

    @torch.no_grad()
    def _read_row(self, row: list[Passage]) -> list[list[Reading]]:
        layout, places = _packed(row)
        layout[2:] += 1  # Segment 0 is a start that every token sees, and there is none here.
        last, kept = self._states(torch.from_numpy(layout).to(self.hardware.device))

        spans = [span for _, members in row for span in members]
        predictors = np.concatenate(
            [at[: len(span.ids)] for span, at in zip(spans, places, strict=True)]
        )
        values = self._log_probs(last[predictors], [*chain(*(span.ids for span in spans))])
        ends = np.cumsum([len(span.ids) for span in spans])
        readings = map(_reading, np.split(values, ends[:-1]), (kept[at[1:]] for at in places))
        return [[next(readings) for _ in members] for _, members in row]

    def _states(self, layout: Tensor) -> tuple[Tensor, np.ndarray]:
        """The last layer's states, and the kept layer's at unit scale: -> [tokens, width]."""
        kept = torch.empty(layout.shape[1], 0)

        def keep(layer: Any, given: Any, found: Tensor) -> None:
            nonlocal kept
            kept = torch.rms_norm(found[0].float(), found.shape[-1:])

        with self._autocast(), ExitStack() as hooks:
            if self._layer:
                layer = self._model.base_model.layers[self._layer - 1]
                hooks.enter_context(layer.register_forward_hook(keep))
            last = masked_states(self._model, layout[:, None])[0]
        return last, kept.cpu().numpy()

    def _log_probs(self, last: Tensor, ids: list[int]) -> np.ndarray:
        head, wanted = self._model.get_output_embeddings(), torch.tensor(ids, device=last.device)
        values = []
        for part, tokens in zip(last.split(_LOGITS), wanted.split(_LOGITS), strict=True):
            with self._autocast():
                logits = linear(part, head.weight, head.bias)
            values.append(logits.float().log_softmax(1).gather(1, tokens[:, None])[:, 0])
        return torch.cat(values).cpu().numpy()

    @torch.no_grad()
    def _largest_logit(self, ids: Ids) -> float:
        with self._autocast():
            logits = self._model(torch.tensor([ids], device=self.hardware.device)).logits
        return float(logits.abs().max())

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.hardware.device.type, torch.bfloat16, self.hardware.bfloat16)


def _reading(log_probs: np.ndarray, found: np.ndarray) -> Reading:
    """`found` has the states of a line and its tag: [tokens, width]."""
    end = len(log_probs) - 1
    pooled = (found[: max(end, 1)].mean(0), found[end], found[-1])
    return Reading(log_probs, np.array(pooled, np.float16))


def _rows(grouped: Mapping[Ids, Mapping[tuple[Span, ...], None]], size: int) -> Iterator[list]:
    """Passages for one row each. A context is run again only if its passages far outweigh it."""
    row: list[Passage] = []
    total = 0
    for context, members in grouped.items():
        own = 0  # This context's tokens in the row.
        for spans in members:
            if own >= max(size, 4 * len(context)) or (not own and total >= size):
                yield row
                row, total, own = [], 0, 0
            added = sum(len(ids) + len(tag) for ids, tag in spans) + (0 if own else len(context))
            row.append((context, spans))
            total, own = total + added, own + added
    if row:
        yield row


def _packed(row: list[Passage]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The passages end to end, with no padding. A token sees its own segment and its parent.

    -> tokens, positions, segments and parents as [4, tokens], and for each span the places from
    the token before it to its last.
    """
    columns: list[tuple[int, int, int, int]] = []
    contexts: dict[Ids, int] = {}  # A segment is named by the place where it starts.
    places = []
    for context, spans in row:
        parent = contexts.setdefault(context, len(columns))
        if parent == len(columns):
            columns += [(token, at, parent, parent) for at, token in enumerate(context)]
        segment, before = len(columns), parent + len(context) - 1
        for span in spans:
            start = len(columns)
            tokens = enumerate(chain(*span), len(context) + start - segment)
            columns += [(token, at, segment, parent) for at, token in tokens]
            places.append(np.array([before, *range(start, len(columns))]))
            before = len(columns) - 1
    return np.array(columns).T.copy(), places
