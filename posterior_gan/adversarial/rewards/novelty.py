"""DP-GAN's reward: surprise under a language model of what the generator tends to say."""

from torch import Tensor

from posterior_gan.adversarial.rewards.base import Parts, Reward, Sample
from posterior_gan.adversarial.rewards.maths import discounted_returns, row_means
from posterior_gan.adversarial.systems import Novelty
from posterior_gan.networks.lstm.language_model import LanguageModel
from posterior_gan.text.vocabulary import PAD
from posterior_gan.training.distributed import batch_mean, batch_share
from posterior_gan.training.learner import Learner, Measures

_TRUE_WEIGHT = -0.0001  # As in DP-GAN's released code, where generated text has weight 1.


def novelty_returns(surprises: Tensor, real: Tensor, discount: float) -> Tensor:
    """Each word's surprise times its response's mean, discounted: [rows, words] -> the same."""
    return discounted_returns(surprises * row_means(surprises, real)[:, None], discount)


class NoveltyReward(Reward):
    settings: Novelty
    needs_warmup = True

    def __init__(self, settings: Novelty, parts: Parts) -> None:
        super().__init__(settings, parts)
        self.model = LanguageModel(parts.generator.shape.width, len(parts.generator.bias))
        self.model.place(parts.hardware)
        self.learners["language_model"] = Learner(self.model, parts.clip)

    def advantages(self, sample: Sample) -> tuple[Tensor, Measures]:
        surprises = (-self.model.log_probs(sample.words)).clamp_max(self.settings.surprise_cap)
        returns = novelty_returns(surprises, sample.real, self.settings.discount)
        baseline = batch_mean(returns, sample.chosen) if self.settings.baseline else 0.0
        return returns - baseline, {"reward_surprise": batch_mean(surprises, sample.chosen)}

    def learn(self, sample: Sample, rate: float) -> Measures:
        def loss() -> Tensor:
            true = sample.batch.response
            capped = (-self.model.log_probs(true)).clamp_max(self.settings.surprise_cap)
            generated = batch_share(-self.model.log_probs(sample.words), sample.real)
            return generated + _TRUE_WEIGHT * batch_share(capped, true != PAD)

        return {"language_model_loss": self.learners["language_model"].step(loss, rate)["loss"]}
