"""This project's reward: Posterior-GAN's discriminators, compared within one query."""

import torch
from torch import Tensor

from posterior_gan.corpus.vocabulary import PAD
from posterior_gan.networks.seq2seq import Seq2Seq
from posterior_gan.systems import PosteriorPlus
from posterior_gan.training.batches import Batch
from posterior_gan.training.distributed import batch_mean, batch_share
from posterior_gan.training.learner import Learner, Measures
from posterior_gan.training.likelihood import surprise
from posterior_gan.training.rewards.base import Parts, Reward, Sample
from posterior_gan.training.rewards.maths import (
    ended,
    first_uses,
    repeats_bigram,
    row_means,
    standardise_within,
)
from posterior_gan.training.rewards.posterior import forward_reward

# How far below the true pair's mean log-probability a generated pair is held, and how firmly.
_HINGES = {"forward": (0.2, 1.0), "backward": (1.0, 0.1)}


def future_evidence(backward: Seq2Seq, response: Tensor, batch: Batch) -> Tensor:
    """log p(word | future) - log p(word | another dialogue's future): -> [rows, words]."""
    other = surprise(backward, batch.other_future, response)
    return other - surprise(backward, batch.future, response)


def backward_score(evidence: Tensor, words: Tensor, clip: float) -> Tensor:
    """Mean clipped evidence, to which a word adds nothing when repeated: -> [rows]."""
    return row_means(evidence.clamp(-clip, clip) * first_uses(words), words != PAD)


def evidence_weights(evidence: Tensor, real: Tensor, clip: float) -> Tensor:
    """exp(evidence clipped to 0..clip), with mean 1 over the batch's words: -> [rows, words]."""
    weights = evidence.clamp(0, clip).exp() * real
    return weights / batch_mean(weights, real)


class PlusReward(Reward):
    settings: PosteriorPlus

    def __init__(self, settings: PosteriorPlus, parts: Parts) -> None:
        super().__init__(settings, parts)
        self.forward, self.backward = parts.pretrained("forward"), parts.pretrained("backward")
        if settings.learns:
            self.learners["forward"] = Learner(self.forward, parts.clip)
            self.learners["backward"] = Learner(self.backward, parts.clip)

    def advantages(self, sample: Sample) -> tuple[Tensor, Measures]:
        settings, words, group = self.settings, sample.words, sample.per_query
        r1 = forward_reward(self.forward, words, sample.batch.future, settings.surprise_cap)
        evidence = future_evidence(self.backward, words, sample.batch)
        backward = backward_score(evidence, words, settings.evidence_clip)
        repeats = repeats_bigram(words).float()
        score = (
            settings.forward_weight * standardise_within(r1, group)
            + settings.backward_weight * standardise_within(backward, group)
            - settings.repeat_penalty * repeats
        )
        measures = {
            "reward_forward": batch_mean(r1),
            "reward_evidence": batch_mean(backward),
            "repetition": batch_mean(repeats),
        }
        return standardise_within(score, group)[:, None].expand_as(words), measures

    @torch.no_grad()
    def teacher_weights(self, batch: Batch) -> Tensor | float:
        if not self.settings.teacher_clip:
            return 1.0
        evidence = future_evidence(self.backward, batch.response, batch)
        return evidence_weights(evidence, batch.response != PAD, self.settings.teacher_clip)

    def learn(self, sample: Sample, rate: float) -> Measures:
        return {f"{role}_loss": self._learn(role, sample, rate) for role in self.learners}

    def _learn(self, role: str, sample: Sample, rate: float) -> Tensor:
        """Likelihood of the true pair plus a hinge, which unlike Eq. 2 and 4 has a lower bound."""
        future = sample.batch.future
        margin, weight = _HINGES[role]

        def mean_surprise(response: Tensor) -> Tensor:
            if role == "forward":
                return row_means(surprise(self.forward, ended(response), future), future != PAD)
            return row_means(surprise(self.backward, future, response), response != PAD)

        def loss() -> Tensor:
            true, generated = mean_surprise(sample.batch.response), mean_surprise(sample.words)
            return batch_share(true + weight * (margin + true - generated).relu())

        return self.learners[role].step(loss, rate)["loss"]
