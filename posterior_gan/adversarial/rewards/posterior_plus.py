"""This project's reward: Posterior-GAN's discriminators, compared within one query.

    evidence  = log p(word | future) - log p(word | another dialogue's future), clipped
    score     = z(critic), z(R1) and z(sum of evidence), weighted, less penalties
    advantage = z(score) + the word's own evidence - penalties if it loops or quotes - a KL penalty

z standardises among the samples of a query. The discriminators never see the query.
"""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from posterior_gan.adversarial.critic import Critic
from posterior_gan.adversarial.maths import (
    centre_within,
    copied_runs,
    first_uses,
    in_query,
    repeat_lengths,
    repeated_runs,
    row_means,
    standardise_within,
)
from posterior_gan.adversarial.reward import Context, Reward, Rewarded, Sample
from posterior_gan.adversarial.rewards.posterior import forward_reward
from posterior_gan.networks.protocol import Network
from posterior_gan.networks.rows import nll
from posterior_gan.params.schema import Positive, Share, Weight
from posterior_gan.text.vocabulary import END, MARKERS, PAD
from posterior_gan.training.batches import Batch
from posterior_gan.training.distributed import batch_mean, batch_share
from posterior_gan.training.learner import Learner, Measures

# How far below the true pair's mean log-probability a generated pair is held, and how firmly.
_HINGES = {"forward": (0.2, 1.0), "backward": (1.0, 0.1)}
_MOST_KL = 5.0  # In nats, so that one rare word does not decide an update.


class Settings(Rewarded):
    samples: Annotated[int, Field(ge=2)]  # Scores are compared among a query's samples.
    surprise_cap: Positive
    critic_weight: Weight = 0.0
    length_credit: Weight = 0.0
    forward_weight: Weight
    backward_weight: Weight
    evidence_clip: Positive
    echo_credit: Share
    repeat_penalty: Weight
    copy_penalty: Weight = 0.0
    unfinished_penalty: Weight = 0.0
    word_weight: Weight
    loop_penalty: Weight
    quote_penalty: Weight = 0.0
    drift_penalty: Weight  # The KL penalty.
    teacher_clip: Weight


def future_evidence(backward: Network, response: Tensor, batch: Batch) -> Tensor:
    """log p(word | future) - log p(word | another dialogue's future): -> [rows, words]."""
    other = nll(backward, batch.other_future, response)
    return other - nll(backward, batch.future, response)


def clipped_evidence(evidence: Tensor, words: Tensor, clip: float) -> Tensor:
    """Clipped evidence, and none for padding or a repeated word: [rows, words] -> the same."""
    return evidence.clamp(-clip, clip) * first_uses(words)


def discount_echoes(evidence: Tensor, words: Tensor, query: Tensor, credit: float) -> Tensor:
    """Words that the query has keep only `credit` of their gain: [rows, words] -> the same."""
    echoed = in_query(words, query).any(2) & (evidence > 0)
    return evidence.where(~echoed, credit * evidence)


def evidence_weights(evidence: Tensor, real: Tensor) -> Tensor:
    """exp(evidence, if positive), with mean 1 over the batch's words: -> [rows, words]."""
    weights = evidence.relu().exp() * real
    return weights / batch_mean(weights, real)


class PlusReward(Reward):
    settings: Settings

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        self.forward = context.pretrained("forward", settings.learns)
        self.backward = context.pretrained("backward", settings.learns)
        self.reference_model = context.pretrained("generator", False)
        self.critic = None
        if settings.critic_weight:
            self.critic = Critic(self.reference_model, context.codec, settings.temperature)
        if settings.learns:
            self.learners["forward"] = Learner(self.forward, context.clip)
            self.learners["backward"] = Learner(self.backward, context.clip)

    def advantages(self, sample: Sample) -> tuple[Tensor, Measures]:
        settings, words, group = self.settings, sample.words, sample.per_query
        # A part of weight 0 costs no pass of its network.
        evidence = torch.zeros_like(sample.log_probs)
        r1 = evidence[:, 0]
        if settings.forward_weight:
            r1 = forward_reward(self.forward, words, sample.batch.future, settings.surprise_cap)
        if settings.backward_weight or settings.word_weight:
            evidence = self._evidence(words, sample.batch, settings.evidence_clip)
        rating, then = self._reference(sample)
        kl = (sample.log_probs.detach() - then).clamp(-_MOST_KL, _MOST_KL)
        run, most = repeat_lengths(words, group)
        loops = repeated_runs(words, most) >= run
        copied = copied_runs(words, sample.batch.query, most + 1)
        copied_share = row_means((copied >= run).float()[:, 1:], words[:, 1:] >= len(MARKERS))
        repeats = loops.any(1).float()
        of_response = (
            settings.critic_weight * standardise_within(rating, group)
            + settings.forward_weight * standardise_within(r1, group)
            + settings.backward_weight * standardise_within(evidence.sum(1), group)
            - settings.repeat_penalty * repeats
            - settings.copy_penalty * copied_share
            - settings.unfinished_penalty * (words != END).all(1)
        )
        of_word = (
            settings.word_weight * centre_within(evidence, sample.real, group)
            - settings.loop_penalty * loops
            - settings.quote_penalty * (copied > run)  # A shorter run may only name the topic.
            - settings.drift_penalty * kl
        )
        measures = {
            "reward_forward": batch_mean(r1),
            "reward_evidence": batch_mean(evidence.sum(1)),
            "repetition": batch_mean(repeats),
            "drift": batch_mean(kl, sample.chosen),
        }
        if self.critic:
            measures["reward_critic"] = batch_mean(rating)
        return standardise_within(of_response, group)[:, None] + of_word, measures

    @torch.no_grad()
    def teacher_weights(self, batch: Batch) -> Tensor | float:
        if not self.settings.teacher_clip:
            return 1.0
        evidence = self._evidence(batch.response, batch, self.settings.teacher_clip)
        evidence = evidence * (batch.future[:, :1] != PAD)  # A closing turn has none.
        return evidence_weights(evidence, batch.response != PAD)

    def _evidence(self, words: Tensor, batch: Batch, clip: float) -> Tensor:
        evidence = clipped_evidence(future_evidence(self.backward, words, batch), words, clip)
        return discount_echoes(evidence, words, batch.query, self.settings.echo_credit)

    def _reference(self, sample: Sample) -> tuple[Tensor, Tensor]:
        """The critic's ratings, [rows], and the frozen generator's log-probabilities."""
        if self.critic:
            return self.critic.read(sample.batch, sample.words, self.settings.length_credit)
        then = sample.log_probs.detach()
        if self.settings.drift_penalty:
            memory = self.reference_model.encode(sample.batch.prompt)
            then = self.reference_model.log_probs(memory, sample.words, sample.temperature)
        return torch.zeros_like(then[:, 0]), then

    def learn(self, sample: Sample, learning_rate: float) -> Measures:
        return {f"{role}_loss": self._learn(role, sample, learning_rate) for role in self.learners}

    def _learn(self, role: str, sample: Sample, learning_rate: float) -> Tensor:
        """Likelihood of the true pair plus a hinge, which unlike Eq. 2 and 4 has a lower bound."""
        future = sample.batch.future
        margin, weight = _HINGES[role]

        def mean_surprise(response: Tensor) -> Tensor:
            if role == "forward":
                return row_means(nll(self.forward, response, future), future != PAD)
            return row_means(nll(self.backward, future, response), response != PAD)

        def loss() -> Tensor:
            true, generated = mean_surprise(sample.batch.response), mean_surprise(sample.words)
            return batch_share(true + weight * (margin + true - generated).relu())

        return self.learners[role].step(loss, learning_rate)["loss"]
