"""Posterior-GAN's rewards, as the paper prints them."""

from torch import Tensor

from posterior_gan.adversarial.rewards.base import Parts, Reward, Sample
from posterior_gan.adversarial.rewards.maths import discounted_returns, ended, row_means
from posterior_gan.adversarial.systems import Posterior
from posterior_gan.networks.folder import Role
from posterior_gan.networks.lstm.seq2seq import Seq2Seq
from posterior_gan.text.vocabulary import PAD
from posterior_gan.training.distributed import batch_mean, batch_min, batch_share
from posterior_gan.training.learner import Learner, Measures
from posterior_gan.training.likelihood import surprise


def forward_reward(forward: Seq2Seq, response: Tensor, future: Tensor, cap: float) -> Tensor:
    """R1 (Eq. 1), the mean log p(future word | response): -> [rows].

    `response` may hold several consecutive rows for each future.
    """
    future = future.repeat_interleave(len(response) // len(future), 0)
    return -row_means(surprise(forward, ended(response), future).clamp_max(cap), future != PAD)


def backward_reward(backward: Seq2Seq, response: Tensor, future: Tensor, cap: float) -> Tensor:
    """R2 (Eq. 3), -log p(word | future, earlier words), 0 at padding: -> [rows, words]."""
    return surprise(backward, future, response).clamp_max(cap)


def posterior_advantages(
    r1: Tensor | None, r2: Tensor | None, chosen: Tensor, discount: float
) -> Tensor:
    """Returns less the batch's mean, from either reward or both: -> [rows, words]."""
    if r2 is None:
        assert r1 is not None
        return (r1 - batch_mean(r1, chosen.any(1)))[:, None].expand_as(chosen)
    returns = discounted_returns(r2 if r1 is None else (r1 - batch_min(r1))[:, None] * r2, discount)
    return returns - batch_mean(returns, chosen)


class PosteriorReward(Reward):
    settings: Posterior

    def __init__(self, settings: Posterior, parts: Parts) -> None:
        super().__init__(settings, parts)
        self.networks: dict[Role, Seq2Seq] = {
            role: parts.pretrained(role) for role in settings.discriminators
        }
        self.learners = {role: Learner(net, parts.clip) for role, net in self.networks.items()}

    def advantages(self, sample: Sample) -> tuple[Tensor, Measures]:
        future, cap = sample.batch.future, self.settings.surprise_cap
        r1 = r2 = None
        measures: Measures = {}
        if "forward" in self.networks:
            r1 = forward_reward(self.networks["forward"], sample.words, future, cap)
            measures["reward_forward"] = batch_mean(r1)
        if "backward" in self.networks:
            r2 = backward_reward(self.networks["backward"], sample.words, future, cap)
            measures["reward_backward"] = batch_mean(r2, sample.chosen)
        return posterior_advantages(r1, r2, sample.chosen, self.settings.discount), measures

    def learn(self, sample: Sample, rate: float) -> Measures:
        return {f"{role}_loss": self._learn(role, sample, rate) for role in self.networks}

    def _learn(self, role: Role, sample: Sample, rate: float) -> Tensor:
        """Eq. 2 or Eq. 4: raise the reward of true responses and lower that of generated ones."""
        network, batch, cap = self.networks[role], sample.batch, self.settings.surprise_cap

        def reward(response: Tensor) -> Tensor:
            if role == "forward":
                return forward_reward(network, response, batch.future, cap)
            return row_means(backward_reward(network, response, batch.future, cap), response != PAD)

        def loss() -> Tensor:
            return batch_share(reward(sample.words) - reward(batch.response))

        return self.learners[role].step(loss, rate)["loss"]
