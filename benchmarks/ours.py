"""Time one task, in this project's way or the plain way: TASK {fast,plain} LAYERS PRECISION."""

import sys

import numpy as np
import torch

from benchmarks import timing
from benchmarks.plain import PlainSeq2Seq, PlainTrainer
from benchmarks.timing import BATCH, DECODING_BATCH, DEVICE, MOST_WORDS, REPLY_WORDS, WORK
from benchmarks.workload import typical
from posterior_gan.adversarial.loop import AdversarialTrainer
from posterior_gan.adversarial.reward import Context, Rewarded
from posterior_gan.adversarial.systems import build_reward, load_system
from posterior_gan.networks.card import Card
from posterior_gan.networks.decoding import greedy
from posterior_gan.networks.hardware import Hardware, claim_hardware
from posterior_gan.networks.lstm.codec import WordCodec
from posterior_gan.networks.lstm.seq2seq import Seq2Seq
from posterior_gan.networks.protocol import Decoder
from posterior_gan.networks.rows import to_tensor
from posterior_gan.params import load_params
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.vocabulary import END, MARKERS, PAD, TURN, Vocabulary
from posterior_gan.training.adamw import AdamW
from posterior_gan.training.batches import Batches
from posterior_gan.training.learner import Learner
from posterior_gan.training.likelihood import likelihood_step


class Contender:
    def __init__(self, plain: bool, layers: int, precision: str) -> None:
        self.plain, self.params = plain, load_params(overrides={"preset": "paper"})
        as_peers = {"decoder_layers": layers, "residual": False}
        self.shape = self.params.presets["paper"].model.model_copy(update=as_peers)
        self.hardware = (
            Hardware(DEVICE, False) if plain else claim_hardware("auto", precision, self.shape)
        )
        self.vocabulary = Vocabulary(timing.lines("vocabulary"))
        self.codec = WordCodec(self.vocabulary, Card.of(self.params, "generator", ""))
        self.train = self.codec.read_triples(WORK / "train.parquet")
        torch.manual_seed(0)

    def network(self) -> Seq2Seq:
        """Untrained, but with each word's frequency as its bias, so that samples end on time."""
        network = (PlainSeq2Seq if self.plain else Seq2Seq)(self.shape, len(self.vocabulary))
        counts = np.bincount(self.train.response.ids, minlength=len(self.vocabulary))
        network.bias.data = torch.tensor(np.log(counts + 0.1), dtype=torch.float32)
        network.place(self.hardware)
        return network

    def batches(self, size: int) -> Batches:
        return Batches(self.train, size, None if self.plain else "query", 0, DEVICE)

    def adopt(self, learner: Learner) -> Learner:
        if self.plain:
            learner.optimiser = AdamW(list(learner.network.parameters()), 0.0, fused=False)
        return learner

    def likelihood(self) -> None:
        network, batches = self.network(), self.batches(BATCH)
        epoch = np.stack([batches[step].rows for step in range(batches.per_epoch)])
        steps = typical(self.train, epoch)
        learner = self.adopt(Learner(network, clip=2.0))

        def step(number: int) -> None:
            likelihood_step(learner, network, "generator", batches[steps[number]], 1000, 1e-4)

        timing.time_steps(step, count=not self.plain)

    def adversarial(self, name: str) -> None:
        """Generator updates after the curriculum, with a discriminator step for every five."""
        system, generator = load_system(self.params, name), self.network()
        assert isinstance(system, Rewarded)
        system = system.model_copy(update={"curriculum": False})
        reward = build_reward(
            system, Context(generator, self.codec, lambda *_: self.network(), self.hardware, 2.0)
        )
        assert reward
        settings = self.params.presets["paper"].adversarial.model_copy(update={"batch": BATCH})
        game = (PlainTrainer if self.plain else AdversarialTrainer)(
            generator, reward, system, settings, self.train, 0
        )
        for learner in (game.learner, *reward.learners.values()):
            self.adopt(learner)
        if self.plain:
            game.teacher_batches = game.discriminator_batches = self.batches(BATCH)
            game.policy_batches = self.batches(game.policy_batches.size)

        def step(number: int) -> None:
            game.generator_step(number)
            if system.learns and number % 5 == 0:
                game.discriminator_step(number)

        timing.time_steps(step, steps=5, count=not self.plain)

    @torch.no_grad()
    def decoding(self, as_used: bool) -> None:
        network, ends = self.network(), timing.TrueEnds()
        network.bias[END] = -torch.inf  # Equal work for all: no reply ends by itself.
        if as_used:
            start = network.start_decoding
            network.start_decoding = lambda *given: _EndsOnTime(start(*given), given[1], ends)  # type: ignore[assignment,method-assign]

        def decode(texts: list[str]) -> None:
            turns = (text.split(f" {MARKERS[TURN]} ") for text in texts)
            queries = Sequences.of(map(self.vocabulary.encode, turns))
            order, words = np.arange(len(texts)), 0
            if self.plain:
                np.random.default_rng(0).shuffle(order)
            for start in range(0, len(order), DECODING_BATCH):
                rows = order[start : start + DECODING_BATCH]
                source = to_tensor(queries, rows, DEVICE)
                if isinstance(network, PlainSeq2Seq):
                    network.write(network.encode(source), REPLY_WORDS, None).tolist()
                else:
                    said = greedy(network, source, MOST_WORDS if as_used else REPLY_WORDS).tolist()
                    words += sum(word not in (PAD, END) for reply in said for word in reply)
            if as_used:
                ends.check(words, len(texts))

        timing.time_decoding(decode, count=not self.plain)


class _EndsOnTime:
    def __init__(self, decoder: Decoder, rows: int, ends: timing.TrueEnds) -> None:
        self._decoder, self._ends = decoder, ends
        self._rows, self._said = torch.arange(rows, device=DEVICE), 0
        self.drop_every, self.drop_at = decoder.drop_every, decoder.drop_at
        self.append = decoder.append

    def logits(self) -> torch.Tensor:
        logits = self._decoder.logits()
        self._ends.force(logits, END, self._rows, self._said)
        self._said += 1
        return logits

    def keep(self, rows: torch.Tensor) -> None:
        self._decoder.keep(rows)
        self._rows = self._rows[rows]


def main(task: str, way: str, layers: str, precision: str) -> None:
    contender = Contender(way == "plain", int(layers), precision)
    if task == "likelihood":
        contender.likelihood()
    elif task.startswith("decoding"):
        contender.decoding(as_used=task == "decoding_as_used")
    else:
        contender.adversarial(task)


if __name__ == "__main__":
    main(*sys.argv[1:])
