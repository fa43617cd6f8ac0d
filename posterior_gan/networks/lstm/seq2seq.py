"""The encoder-decoder that is the generator and both of Posterior-GAN's discriminators."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from posterior_gan.networks.hardware import dynamic_shapes
from posterior_gan.networks.linear import Linear, laid_out
from posterior_gan.networks.lstm.layers import (
    State,
    after_start,
    at_place,
    drop,
    run_lstm,
    target_log_probs,
    without_padding,
)
from posterior_gan.networks.protocol import Network
from posterior_gan.params.schema import Lstm
from posterior_gan.text.vocabulary import PAD, START, TURN, UNKNOWN

# Attention has a sum for each pair of words and each unit. Kept whole for the backward pass, they
# take gigabytes in ever new sizes, which leave the heap full of holes.
_SUMS_AT_ONCE = 2**21


class Memory(NamedTuple):
    """An encoded source."""

    states: Tensor  # [batch, words, width]
    keys: Tensor  # [batch, words, attention], doubled
    padding: Tensor  # [batch, words], true at padding
    summary: Tensor  # [batch, width]

    def select(self, rows: Tensor) -> "Memory":
        width = int((~self.padding[rows]).sum(1).max()) if dynamic_shapes(rows) else None
        parts = (*(part[:, :width] for part in self[:3]), self.summary)
        return Memory(*(part.index_select(0, rows) for part in parts))


class Seq2Seq(Network):
    """Bidirectional LSTM encoder, LSTM decoder, additive attention.

    Attention is not fed back into the recurrence, so each decoder layer is one fused call.
    """

    never_said: Tensor
    tokens_at_once = 2**15

    def __init__(self, shape: Lstm, vocabulary_size: int) -> None:
        super().__init__()
        self.shape, self.vocabulary_size = shape, vocabulary_size
        self.width = width = shape.width

        def lstms(count: int, size: int) -> list[nn.LSTM]:
            return [nn.LSTM(width, size, batch_first=True) for _ in range(count)]

        self.embedding = nn.Embedding(vocabulary_size, width)
        self.rightward = nn.ModuleList(lstms(shape.encoder_layers, width // 2))
        self.leftward = nn.ModuleList(lstms(shape.encoder_layers, width // 2))
        self.bridge = nn.Linear(width, width * shape.decoder_layers)
        self.decoder = nn.ModuleList(lstms(shape.decoder_layers, width))
        self.key = nn.Linear(width, shape.attention)
        self.ask = nn.Linear(width, shape.attention, bias=False)
        self.energy = nn.Linear(shape.attention, 1, bias=False)
        self.mix = nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width) if shape.residual else None
        self.output = None if shape.tied else nn.Linear(width, vocabulary_size, bias=False)
        self.bias = nn.Parameter(torch.zeros(vocabulary_size))

        never_said = torch.zeros(vocabulary_size)
        never_said[[PAD, UNKNOWN, START, TURN]] = -torch.inf
        self.register_buffer("never_said", never_said, persistent=False)

        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        if shape.init_std is not None:
            for name, parameter in self.named_parameters():
                if not name.startswith("norm."):
                    nn.init.normal_(parameter, std=shape.init_std)

    @torch.no_grad()
    def start_from(self, vectors: Tensor) -> None:
        """Blend word vectors, [vocabulary, any width], into the embeddings. Zero rows have none."""
        known = vectors.any(1)
        centred = functional.normalize(vectors[known] - vectors[known].mean(0), dim=1)
        rotation = nn.init.orthogonal_(torch.empty(vectors.shape[1], self.shape.width))
        self.embedding.weight[known] = 0.5 * self.embedding.weight[known] + centred @ rotation

    def encode(self, source: Tensor, dropout: bool = False) -> Memory:
        rate, half = self.shape.dropout * dropout, self.shape.width // 2
        padding = source == PAD
        with self.autocast():
            states = without_padding(source, lambda _, words: self._read_both_ways(words, rate))
            last = at_place(states, (~padding).sum(1) - 1)
            summary = torch.cat([last[:, :half], states[:, 0, half:]], 1)
            return Memory(states, self.key(states) * 2, padding, summary)

    def log_probs(
        self,
        memory: Memory,
        target: Tensor,
        temperature: float | None = None,
        dropout: bool = False,
    ) -> Tensor:
        rate = self.shape.dropout * dropout
        repeats = len(target) // len(memory.states)

        def decode(rows: Tensor, words: Tensor) -> Tensor:
            whole = len(rows) == len(target)
            seen = memory if whole else memory.select(rows // repeats)
            state = self.first_state(seen, repeats if whole else 1)
            return self._attend(seen, self.read(after_start(words[:, :-1]), state, rate)[0])

        with self.autocast():
            features = drop(without_padding(target, decode), rate)
            bias: Tensor = self.bias
            if temperature is not None:
                features, bias = features / temperature, (bias + self.never_said) / temperature
            return target_log_probs(features, self._output_weight(), bias, target)

    def start_decoding(self, memory: Memory, rows: int, prefix: Tensor | None = None) -> "_Decoder":
        return _Decoder(self, memory, rows, prefix)

    def first_state(self, memory: Memory, repeats: int = 1) -> list[State]:
        """Each decoder layer's state before the first word: two of [rows, width]."""
        cells = self.bridge(memory.summary).repeat_interleave(repeats, 0)
        return [(cell.tanh(), cell.contiguous()) for cell in cells.chunk(len(self.decoder), 1)]

    def read(
        self, words: Tensor, state: list[State], rate: float = 0.0
    ) -> tuple[Tensor, list[State]]:
        """Run the decoder over known words: [rows, words] -> [rows, words, width] and the state."""
        hidden, after = self._embed(words), []
        for lstm, (output, cell) in zip(self.decoder, state, strict=True):
            outputs, (output, cell) = run_lstm(lstm, drop(hidden, rate), (output[None], cell[None]))
            hidden = self._stack(hidden, outputs)
            after.append((output[0], cell[0]))
        return hidden, after

    def step(self, memory: Memory, word: Tensor, state: list[State]) -> tuple[Tensor, list[State]]:
        """What the output layer sees after `word`: [rows] -> [rows, width] and the state."""
        hidden, after = self._embed(word), []
        for lstm, before in zip(self.decoder, state, strict=True):
            output, cell = torch.lstm_cell(hidden, before, *lstm.parameters())
            hidden = self._stack(hidden, output)
            after.append((output, cell))
        return self._attend(memory, hidden[:, None])[:, 0], after

    def next_word_layer(self, rows: int) -> Linear:
        """Logits for decoding: [rows, width] -> [rows, vocabulary]."""
        weight, bias = self._output_weight(), self.bias + self.never_said
        # Weights first: for a few hundred rows or fewer, torch's CPU routine is much faster so.
        return laid_out(weight, bias, rows) or (lambda x: torch.addmm(bias[:, None], weight, x.T).T)

    def _read_both_ways(self, source: Tensor, rate: float) -> Tensor:
        """The encoder's states: [batch, words] -> [batch, words, width]."""
        # Mirroring each row's real words lets a plain LSTM read leftwards without meeting padding.
        # Packed sequences would do the same, but leave the fused CPU kernel.
        batch, words = source.shape
        places = torch.arange(words, device=source.device)
        lengths = (source != PAD).sum(1, keepdim=True)
        mirrored = torch.where(places < lengths, lengths - 1 - places, places)
        mirrored = mirrored + torch.arange(batch, device=source.device)[:, None] * words

        def mirror(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirrored.flatten()).view(batch, words, -1)

        states = self._embed(source)
        for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
            inputs = drop(states, rate)
            right, _ = run_lstm(rightward, inputs)
            left, _ = run_lstm(leftward, mirror(inputs))
            states = self._stack(states, torch.cat([right, mirror(left)], 2))
        return states

    def _embed(self, words: Tensor) -> Tensor:
        vectors = self.embedding(words)
        if self.shape.tied:  # Rows sized for the output layer are too small as inputs.
            vectors = vectors * self.shape.width**0.5
        return vectors.bfloat16() if self.use_bfloat16 else vectors

    def _stack(self, inputs: Tensor, outputs: Tensor) -> Tensor:
        return inputs + outputs if self.shape.residual else outputs

    def _attend(self, memory: Memory, hidden: Tensor) -> Tensor:
        """What the output layer sees: [rows, words, width] -> the same."""
        # The rows of one source share its memory, as if they were one long target.
        asking = hidden.reshape(len(memory.states), -1, self.shape.width)
        keys, asks = memory.keys, 2 * self.ask(asking)
        at_once = max(_SUMS_AT_ONCE // (keys[0].numel() * asks.shape[1]), 1)
        if torch.is_grad_enabled() and asks.is_cpu and len(keys) > 2 * at_once:
            parts = zip(keys.split(at_once), asks.split(at_once), strict=True)
            again = partial(checkpoint, self._energies, use_reentrant=False)
            energies = torch.cat([again(*part) for part in parts])
        else:
            energies = self._energies(keys, asks)
        weights = energies.masked_fill(memory.padding[:, None], -torch.inf).softmax(2)
        context = (weights @ memory.states).view(hidden.shape)
        mixed = self.mix(torch.cat([hidden, context], 2))
        # No tanh here. From the paper's small weights it saturates to give the words' frequencies,
        # and then passes no gradient to the layers below.
        return self.norm(mixed) if self.norm else mixed

    def _energies(self, keys: Tensor, asks: Tensor) -> Tensor:
        """[batch, source, attention], [batch, words, attention] -> [batch, words, source]"""
        # tanh(x) is 2 sigmoid(2x) - 1. The sigmoid is thrice as fast, and softmax ignores the 1.
        return 2 * self.energy((keys[:, None] + asks[:, :, None]).sigmoid_()).squeeze(3)

    def _output_weight(self) -> Tensor:
        return (self.output or self.embedding).weight


class _Decoder:
    drop_at = 0.2  # Copying the memory costs about as much as a step.

    def __init__(self, network: Seq2Seq, memory: Memory, rows: int, prefix: Tensor | None) -> None:
        self.drop_every = int(dynamic_shapes(memory.states))
        self._network, self._memory = network, memory
        self._output = network.next_word_layer(rows)
        self._repeats = rows // len(memory.states)
        self._state = network.first_state(memory, self._repeats)
        self._word = torch.full((rows,), START, device=network.device)
        if prefix is not None:
            _, self._state = network.read(after_start(prefix[:, :-1]), self._state)
            self._word = prefix[:, -1]

    def logits(self) -> Tensor:
        features, self._state = self._network.step(self._memory, self._word, self._state)
        return self._output(features)

    def append(self, tokens: Tensor) -> None:
        self._word = tokens

    def keep(self, rows: Tensor) -> None:
        self._memory, self._repeats = self._memory.select(rows // self._repeats), 1
        self.reorder(rows)

    def reorder(self, rows: Tensor) -> None:
        self._word = self._word[rows]
        self._state = [(output[rows], cell[rows]) for output, cell in self._state]
