"""This project's reward: Posterior-GAN's discriminators, compared within one query."""

import torch
from torch import Tensor

from posterior_gan.adversarial.rewards.base import Parts, Reward, Sample
from posterior_gan.adversarial.rewards.maths import (
    centre_within,
    ended,
    first_uses,
    repeated_bigrams,
    row_means,
    standardise_within,
)
from posterior_gan.adversarial.rewards.posterior import forward_reward
from posterior_gan.adversarial.systems import PosteriorPlus
from posterior_gan.networks.lstm.seq2seq import Seq2Seq
from posterior_gan.text.vocabulary import PAD
from posterior_gan.training.batches import Batch
from posterior_gan.training.distributed import batch_mean, batch_share
from posterior_gan.training.learner import Learner, Measures
from posterior_gan.training.likelihood import surprise

# How far below the true pair's mean log-probability a generated pair is held, and how firmly.
_HINGES = {"forward": (0.2, 1.0), "backward": (1.0, 0.1)}
_MOST_DRIFT = 5.0  # In nats, so that one rare word does not decide an update.


def future_evidence(backward: Seq2Seq, response: Tensor, batch: Batch) -> Tensor:
    """log p(word | future) - log p(word | another dialogue's future): -> [rows, words]."""
    other = surprise(backward, batch.other_future, response)
    return other - surprise(backward, batch.future, response)


def counted(evidence: Tensor, words: Tensor, clip: float) -> Tensor:
    """Clipped evidence, and none for padding or a repeated word: [rows, words] -> the same."""
    return evidence.clamp(-clip, clip) * first_uses(words)


def discount_echoes(evidence: Tensor, words: Tensor, query: Tensor, credit: float) -> Tensor:
    """Words that the query has keep only `credit` of their gain: [rows, words] -> the same."""
    query = query.repeat_interleave(len(words) // len(query), 0)
    echoed = (words[:, :, None] == query[:, None]).any(2) & (evidence > 0)
    return evidence.where(~echoed, credit * evidence)


def evidence_weights(evidence: Tensor, real: Tensor) -> Tensor:
    """exp(evidence, if positive), with mean 1 over the batch's words: -> [rows, words]."""
    weights = evidence.relu().exp() * real
    return weights / batch_mean(weights, real)


class PlusReward(Reward):
    settings: PosteriorPlus

    def __init__(self, settings: PosteriorPlus, parts: Parts) -> None:
        super().__init__(settings, parts)
        self.forward, self.backward = parts.pretrained("forward"), parts.pretrained("backward")
        self.anchor = parts.pretrained("generator")
        if settings.learns:
            self.learners["forward"] = Learner(self.forward, parts.clip)
            self.learners["backward"] = Learner(self.backward, parts.clip)

    def advantages(self, sample: Sample) -> tuple[Tensor, Measures]:
        settings, words, group = self.settings, sample.words, sample.per_query
        r1 = forward_reward(self.forward, words, sample.batch.future, settings.surprise_cap)
        evidence = self._evidence(words, sample.batch, settings.evidence_clip)
        loops, drift = repeated_bigrams(words), self._drift(sample)
        repeats = loops.any(1).float()
        of_response = (
            settings.forward_weight * standardise_within(r1, group)
            + settings.backward_weight * standardise_within(evidence.sum(1), group)
            - settings.repeat_penalty * repeats
        )
        of_word = (
            settings.word_weight * centre_within(evidence, sample.real, group)
            - settings.loop_penalty * loops
            - settings.drift_penalty * drift
        )
        measures = {
            "reward_forward": batch_mean(r1),
            "reward_evidence": batch_mean(evidence.sum(1)),
            "repetition": batch_mean(repeats),
            "drift": batch_mean(drift, sample.chosen),
        }
        return standardise_within(of_response, group)[:, None] + of_word, measures

    @torch.no_grad()
    def teacher_weights(self, batch: Batch) -> Tensor | float:
        if not self.settings.teacher_clip:
            return 1.0
        evidence = self._evidence(batch.response, batch, self.settings.teacher_clip)
        return evidence_weights(evidence, batch.response != PAD)

    def _evidence(self, words: Tensor, batch: Batch, clip: float) -> Tensor:
        evidence = counted(future_evidence(self.backward, words, batch), words, clip)
        return discount_echoes(evidence, words, batch.query, self.settings.echo_credit)

    def _drift(self, sample: Sample) -> Tensor:
        """How much likelier each word has become since pretraining, in nats: -> [rows, words]."""
        memory = self.anchor.encode(sample.batch.query)
        then = self.anchor.log_probs(memory, sample.words, sample.temperature)
        return (sample.log_probs.detach() - then).clamp(-_MOST_DRIFT, _MOST_DRIFT)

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
