"""What the adversarial loop asks of a reward, and what it gives one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from posterior_gan.adversarial.maths import standardise_within
from posterior_gan.networks.hardware import Hardware
from posterior_gan.networks.protocol import Codec, Memory, Network, Role
from posterior_gan.params.schema import Positive, Section, Size, Weight
from posterior_gan.text.vocabulary import PAD
from posterior_gan.training.batches import Batch
from posterior_gan.training.distributed import batch_mean
from posterior_gan.training.learner import Learner, Measures


class System(Section):
    """A block under `systems`. With no more keys, it is the pretrained generator as it is."""

    reward: str


class Trained(System):
    learning_rate_scale: Positive
    teacher_weight: Weight


class Rewarded(Trained):
    reward_weight: Weight
    samples: Size
    temperature: Positive
    curriculum: bool
    learns: bool


@dataclass(frozen=True)
class Context:
    """What a reward may build on."""

    generator: Network
    codec: Codec
    pretrained: Callable[[Role, bool], Network]  # In a role, and whether it is to train.
    hardware: Hardware
    clip: float


@dataclass(frozen=True)
class Sample:
    """Generated responses to a batch's queries, those of one query next to each other."""

    batch: Batch
    words: Tensor  # [rows, tokens]
    generator: Network
    memory: Memory  # The generator's encoding of the queries.
    temperature: float
    given: int = 0  # Leading tokens that the curriculum took from the true response.

    @cached_property
    def log_probs(self) -> Tensor:
        """[rows, tokens]: under the distribution that drew them."""
        return self.generator.log_probs(self.memory, self.words, self.temperature)

    @property
    def per_query(self) -> int:
        return len(self.words) // len(self.batch.rows)

    @property
    def real(self) -> Tensor:
        """[rows, tokens]: not padding."""
        return self.words != PAD

    @property
    def chosen(self) -> Tensor:
        """[rows, tokens]: what the generator itself drew, END included."""
        places = torch.arange(self.words.shape[1], device=self.words.device)
        return self.real & (places >= self.given)


class Reward(ABC):
    """Scores responses, and trains its own discriminators."""

    needs_warmup = False  # Whether the discriminators start untrained.

    def __init__(self, settings: Rewarded, context: Context) -> None:
        self.settings, self.context = settings, context
        self.learners: dict[str, Learner] = {}  # Checkpoints save whatever is here.

    @abstractmethod
    def advantages(self, sample: Sample) -> tuple[Tensor, Measures]:
        """Each token's return less its baseline, [rows, tokens], and figures for the curves.

        The loop zeroes the tokens that were not chosen, and scales the rest.
        """

    def learn(self, sample: Sample, learning_rate: float) -> Measures:
        """One discriminator step on true responses against generated ones, one of each a query."""
        return {}

    def teacher_weights(self, batch: Batch) -> Tensor | float:
        """How much each true token counts in teacher forcing: [batch, tokens], with mean 1."""
        return 1.0


class TextReward(Reward):
    """A reward that reads text, and gives a whole reply one number."""

    @abstractmethod
    def score(
        self, queries: list[list[str]], replies: list[str], futures: list[list[str]]
    ) -> Sequence[float]:
        """A number for each reply. Its query and its future are lists of turns, as written."""

    def advantages(self, sample: Sample) -> tuple[Tensor, Measures]:
        group = sample.per_query
        queries, futures = (
            [turns for turns in sample.batch.text(part) for _ in range(group)]
            for part in ("query", "future")
        )
        replies = [self.context.codec.decode(ids) for ids in sample.words.tolist()]
        scores = (
            torch.as_tensor(self.score(queries, replies, futures)).float().to(sample.words.device)
        )
        mean = batch_mean(scores)
        centred = standardise_within(scores, group) if group > 1 else scores - mean
        return centred[:, None].expand_as(sample.words), {f"reward_{self.settings.reward}": mean}
