"""A causal language model behind the protocol. Our ids become the model's own here alone."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from posterior_gan.networks.causal import scoring
from posterior_gan.networks.causal.blocks import tensor
from posterior_gan.networks.causal.codec import FIRST
from posterior_gan.networks.causal.steps import Steps
from posterior_gan.networks.causal.template import Template, other
from posterior_gan.networks.linear import linear, stepwise
from posterior_gan.networks.protocol import Network, Role
from posterior_gan.networks.rows import listed
from posterior_gan.text.conversation import ASSISTANT, USER
from posterior_gan.text.vocabulary import END, PAD, START, TURN

Rows = list[list[int]]


class Prompts(NamedTuple):
    """Sources in the chat template. They are run only together with what follows them."""

    tokens: list[list[int]]

    def select(self, rows: Tensor) -> "Prompts":
        return Prompts([self.tokens[row] for row in rows.tolist()])


class CausalLm(Network):
    """The responder is the assistant, so only the forward discriminator's source ends with it."""

    width = 256
    tokens_at_once = 2**14
    pads = reads_end = False
    never_said: Tensor

    def __init__(self, model: Any, template: Template, role: Role) -> None:
        super().__init__()
        self.model, self.template = model.eval(), template
        self._last_speaker = ASSISTANT if role == "forward" else USER
        size = len(model.get_output_embeddings().weight)
        self.vocabulary_size = FIRST + size
        never_said = torch.zeros(size)
        never_said[suppressed(template, size)] = -torch.inf
        self.register_buffer("never_said", never_said, persistent=False)

    def encode(self, source: Tensor, dropout: bool = False) -> Prompts:
        return Prompts([self._prompt(row) for row in listed(source)])

    def log_probs(
        self,
        memory: Prompts,
        target: Tensor,
        temperature: float | None = None,
        dropout: bool = False,
    ) -> Tensor:
        unsaid = 0.0 if temperature is None else self.never_said
        with self.autocast():
            values = scoring.log_probs(
                self.model, *self._sequences(memory, target), temperature or 1.0, unsaid
            )
        return self._padded(values, target)

    def log_probs_and_states(
        self, memory: Prompts, target: Tensor, temperature: float
    ) -> tuple[Tensor, Tensor]:
        with self.autocast():
            values, states = scoring.log_probs_and_states(
                self.model, *self._sequences(memory, target), temperature, self.never_said
            )
        return self._padded(values, target), self._padded(states, target)

    def _sequences(self, memory: Prompts, target: Tensor) -> tuple[Rows, Rows]:
        """Each row after its prompt, and its places that are scored."""
        rows = listed(target)
        each, sequences, scored = len(rows) // len(memory.tokens), [], []
        for number, (ids, learnt) in enumerate(map(self.target, rows)):
            prompt = memory.tokens[number // each]
            sequences.append(prompt + ids)
            scored.append([len(prompt) + at for at in learnt])
        return sequences, scored

    def _padded(self, values: Tensor, target: Tensor) -> Tensor:
        """[scored tokens, ...] -> [rows, tokens, ...], with zeros elsewhere."""
        places = tensor(self.model, np.flatnonzero(np.array(listed(target)) > PAD))
        whole = values.new_zeros(target.numel(), *values.shape[1:]).index_copy(0, places, values)
        return whole.unflatten(0, target.shape)

    def start_decoding(
        self, memory: Prompts, rows: int, prefix: Tensor | None = None
    ) -> "_Decoder":
        return _Decoder(self, memory, rows, prefix)

    def _prompt(self, row: list[int]) -> list[int]:
        turns: list[list[int]] = [[]]
        for each in row:
            if each == TURN:
                turns.append([])
            elif each >= FIRST:
                turns[-1].append(each - FIRST)
        return turns[0] if row[0] == START else self.template.frame(turns, self._last_speaker)

    def target(self, row: list[int]) -> tuple[list[int], list[int]]:
        """The model's ids, and which of them are learnt. The rest of the template is not."""
        ids: list[int] = []
        scored, role = [], other(self._last_speaker)
        for each in filter(PAD.__ne__, row):
            if each > PAD:
                scored.append(len(ids))
            if (each, role) == (END, ASSISTANT):
                ids.append(self.template.end)
            elif abs(each) in (TURN, END):
                ids += self.template.after[role]
                role = other(role)
            else:
                ids.append(abs(each) - FIRST)
        return ids[: scored[-1] + 1] if scored else [], scored


def suppressed(template: Template, size: int) -> list[int]:
    """The model's markers but for a turn's end, and any token that would end a one-line turn."""
    tokeniser = template.tokeniser
    found = {at for at, token in tokeniser.added_tokens_decoder.items() if token.special}
    found |= set(range(len(tokeniser), size)) | template.line_breaks
    return sorted(at for at in found - {template.end} if at < size)


class _Decoder:
    drop_at = 0.0

    def __init__(
        self, network: CausalLm, memory: Prompts, rows: int, prefix: Tensor | None
    ) -> None:
        # On a GPU, a look at which rows have finished is a wait for the device.
        self.drop_every = 1 if network.device.type == "cpu" else 16
        begun = [[]] * rows if prefix is None else _own(prefix).tolist()
        each = rows // len(memory.tokens)
        prompts = [memory.tokens[row // each] + ids for row, ids in enumerate(begun)]
        self._end, self._steps = network.template.end, Steps(network.model, prompts)
        self._next: Tensor | None = None

        weight, bias = scoring.output_layer(network.model)
        bias = bias + network.never_said
        self._output = stepwise(weight, bias, rows) or partial(linear, weight=weight, bias=bias)

    def logits(self) -> Tensor:
        if self._next is not None:
            self._steps.append(_own(self._next))
            self._next = None
        own, end = self._output(self._steps.states), self._end
        logits = functional.pad(own, (FIRST, 0), value=-torch.inf)
        logits[:, END], logits[:, FIRST + end] = own[:, end], -torch.inf
        return logits

    def append(self, tokens: Tensor) -> None:
        self._next = tokens

    def keep(self, rows: Tensor) -> None:
        self._steps.keep(rows)
        self._next = None if self._next is None else self._next[rows]

    reorder = keep


def _own(tokens: Tensor) -> Tensor:
    """The model's ids. Rows that have finished go on with any token, until they are dropped."""
    return (tokens - FIRST).clamp_min(0)
