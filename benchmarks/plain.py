"""The plain way to write the same computation. The tests hold each fast path to it."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from posterior_gan.adversarial.loop import AdversarialTrainer
from posterior_gan.adversarial.reward import Sample
from posterior_gan.networks.lstm.layers import State
from posterior_gan.networks.lstm.seq2seq import Memory, Seq2Seq
from posterior_gan.text.vocabulary import END, PAD, START
from posterior_gan.training.batches import Batch


class PlainSeq2Seq(Seq2Seq):
    """The same weights: packed sequences, a Python loop over steps, logits for every place."""

    def encode(self, source: Tensor, dropout: bool = False) -> Memory:
        lengths = (source != PAD).sum(1).cpu()
        states = self._embed(source)
        both = nn.LSTM(self.shape.width, self.shape.width // 2, bidirectional=True, device="meta")
        for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
            weights: dict[str, Tensor] = dict(rightward.named_parameters())
            weights |= {f"{name}_reverse": value for name, value in leftward.named_parameters()}
            packed = pack_padded_sequence(states, lengths, batch_first=True, enforce_sorted=False)
            packed, _ = torch.func.functional_call(both, weights, (packed,))
            outputs, _ = pad_packed_sequence(packed, batch_first=True, total_length=source.shape[1])
            states = self._stack(states, outputs)
        right, left = states.chunk(2, 2)
        summary = torch.cat([right[torch.arange(len(source)), lengths - 1], left[:, 0]], 1)
        return Memory(states, self.key(states), source == PAD, summary)

    def log_probs(
        self,
        memory: Memory,
        target: Tensor,
        temperature: float | None = None,
        dropout: bool = False,
    ) -> Tensor:
        times = len(target) // len(memory.states)
        memory = Memory(*(part.repeat_interleave(times, 0) for part in memory))
        state, word = self.first_state(memory), torch.full_like(target[:, 0], START)
        features = []
        for following in target.T:
            feature, state = self._features(memory, word, state)
            features.append(feature)
            word = following
        logits = self._logits(torch.stack(features, 1), temperature)
        return logits.log_softmax(2).gather(2, target[:, :, None])[:, :, 0].where(target != PAD, 0)

    @torch.no_grad()
    def write(self, memory: Memory, limit: int, temperature: float | None) -> Tensor:
        """Sample, or without a temperature decode greedily. Finished rows stay in the batch."""
        state = self.first_state(memory)
        word = torch.full((len(memory.states),), START, device=self.device)
        said: list[Tensor] = []
        finished = torch.zeros_like(word, dtype=torch.bool)
        while len(said) < limit and not finished.all():
            feature, state = self._features(memory, word, state)
            logits = self._logits(feature, temperature or 1.0)
            word = (
                torch.multinomial(logits.softmax(1), 1)[:, 0] if temperature else logits.argmax(1)
            )
            said.append(word.masked_fill(finished, PAD))
            finished |= word == END
        return torch.stack(said, 1)

    def _logits(self, features: Tensor, temperature: float | None) -> Tensor:
        if temperature is None:
            return nn.functional.linear(features, self._output_weight(), self.bias)
        bias = (self.bias + self.never_said) / temperature
        return nn.functional.linear(features / temperature, self._output_weight(), bias)

    def _features(
        self, memory: Memory, word: Tensor, state: list[State]
    ) -> tuple[Tensor, list[State]]:
        hidden, after = self._embed(word), []
        for lstm, before in zip(self.decoder, state, strict=True):
            output, cell = torch.lstm_cell(hidden, before, *lstm.parameters())
            hidden = self._stack(hidden, output)
            after.append((output, cell))
        energies = self.energy(torch.tanh(self.ask(hidden)[:, None] + memory.keys))[:, :, 0]
        weights = energies.masked_fill(memory.padding, -torch.inf).softmax(1)
        mixed = self.mix(torch.cat([hidden, (weights[:, None] @ memory.states)[:, 0]], 1))
        return self.norm(mixed) if self.norm else mixed, after


class PlainTrainer(AdversarialTrainer):
    generator: PlainSeq2Seq

    def sample(self, batch: Batch, samples: int, given: int, limit: int = 0) -> Sample:
        assert self.reward
        generator, temperature = self.generator, self.reward.settings.temperature
        memory = generator.encode(batch.query.repeat_interleave(samples, 0))
        words = generator.write(memory, self.limit, temperature)
        return Sample(batch, words, generator, memory, temperature)
