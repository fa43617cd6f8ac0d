"""What the adversarial loop asks of a reward."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from posterior_gan.adversarial.systems import Rewarded
from posterior_gan.networks.folder import Role
from posterior_gan.networks.hardware import Hardware
from posterior_gan.networks.lstm.seq2seq import Memory, Seq2Seq
from posterior_gan.text.vocabulary import PAD
from posterior_gan.training.batches import Batch
from posterior_gan.training.learner import Learner, Measures


@dataclass(frozen=True)
class Sample:
    """Generated responses to a batch's queries, those of one query next to each other."""

    batch: Batch
    words: Tensor  # [rows, words]
    generator: Seq2Seq
    memory: Memory  # The generator's encoding of the queries.
    temperature: float
    given: int = 0  # Leading words that the curriculum took from the true response.

    @cached_property
    def log_probs(self) -> Tensor:
        """[rows, words]: under the distribution that drew them, with the generator's gradient."""
        with torch.enable_grad():  # A reward, which runs without gradients, may ask first.
            return self.generator.log_probs(self.memory, self.words, self.temperature)

    @property
    def per_query(self) -> int:
        return len(self.words) // len(self.batch.rows)

    @property
    def real(self) -> Tensor:
        """[rows, words]: not padding."""
        return self.words != PAD

    @property
    def chosen(self) -> Tensor:
        """[rows, words]: what the generator itself drew, END included."""
        places = torch.arange(self.words.shape[1], device=self.words.device)
        return self.real & (places >= self.given)


@dataclass(frozen=True)
class Parts:
    """What a reward may build on."""

    generator: Seq2Seq
    pretrained: Callable[[Role], Seq2Seq]
    hardware: Hardware
    clip: float


class Reward(ABC):
    """Scores responses, and trains its own discriminators."""

    needs_warmup = False  # Whether the discriminators start untrained.

    def __init__(self, settings: Rewarded, parts: Parts) -> None:
        self.settings = settings
        self.learners: dict[str, Learner] = {}  # Checkpoints save whatever is here.

    @abstractmethod
    def advantages(self, sample: Sample) -> tuple[Tensor, Measures]:
        """Each word's return less its baseline, [rows, words], and figures for the curves.

        The loop zeroes the words that were not chosen, and scales the rest.
        """

    def learn(self, sample: Sample, rate: float) -> Measures:
        """One discriminator step on true responses against generated ones, one of each a query."""
        return {}

    def teacher_weights(self, batch: Batch) -> Tensor | float:
        """How much each true word counts in teacher forcing: [batch, words], with mean 1."""
        return 1.0
