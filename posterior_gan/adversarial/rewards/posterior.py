"""Posterior-GAN's rewards, as the paper prints them.

R1 of a response = mean log p(future word | response)              (Eq. 1)
R2 of a word     = -log p(word | future, earlier words)            (Eq. 3)
return of a word = (R1 - the batch's least R1) × discounted sum of R2
"""

from typing import Annotated, Literal

from pydantic import Field
from torch import Tensor

from posterior_gan.adversarial.maths import discounted_returns, row_means
from posterior_gan.adversarial.reward import Context, Reward, Rewarded, Sample
from posterior_gan.networks.protocol import Network, Role
from posterior_gan.networks.rows import nll
from posterior_gan.params.schema import Positive, Share
from posterior_gan.text.vocabulary import PAD
from posterior_gan.training.distributed import batch_mean, batch_min, batch_share
from posterior_gan.training.learner import Learner, Measures


class Settings(Rewarded):
    discriminators: Annotated[list[Literal["forward", "backward"]], Field(min_length=1)]
    discount: Share
    surprise_cap: Positive


def forward_reward(forward: Network, response: Tensor, future: Tensor, cap: float) -> Tensor:
    """R1 (Eq. 1), the mean log p(future word | response): -> [rows].

    `response` may hold several consecutive rows for each future.
    """
    future = future.repeat_interleave(len(response) // len(future), 0)
    return -row_means(nll(forward, response, future).clamp_max(cap), future != PAD)


def backward_reward(backward: Network, response: Tensor, future: Tensor, cap: float) -> Tensor:
    """R2 (Eq. 3), -log p(word | future, earlier words), 0 at padding: -> [rows, words]."""
    return nll(backward, future, response).clamp_max(cap)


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
    settings: Settings

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        self.networks: dict[Role, Network] = {
            role: context.pretrained(role, settings.learns) for role in settings.discriminators
        }
        if settings.learns:
            self.learners = {
                role: Learner(each, context.clip) for role, each in self.networks.items()
            }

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

    def learn(self, sample: Sample, learning_rate: float) -> Measures:
        return {f"{role}_loss": self._learn(role, sample, learning_rate) for role in self.networks}

    def _learn(self, role: Role, sample: Sample, learning_rate: float) -> Tensor:
        """Eq. 2 or Eq. 4: raise the reward of true responses and lower that of generated ones."""
        network, batch, cap = self.networks[role], sample.batch, self.settings.surprise_cap

        def reward(response: Tensor) -> Tensor:
            if role == "forward":
                return forward_reward(network, response, batch.future, cap)
            return row_means(backward_reward(network, response, batch.future, cap), response != PAD)

        def loss() -> Tensor:
            return batch_share(reward(sample.words) - reward(batch.response))

        return self.learners[role].step(loss, learning_rate)["loss"]
