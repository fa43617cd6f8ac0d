"""DP-GAN: surprise under a language model of what the generator tends to say.

reward of a word = its surprise × the response's mean surprise
return           = the discounted sum of its own and later rewards
"""

from torch import Tensor

from posterior_gan.adversarial.maths import discounted_returns, row_means
from posterior_gan.adversarial.reward import Context, Reward, Rewarded, Sample
from posterior_gan.networks.lstm.language_model import LanguageModel
from posterior_gan.params.schema import Positive, Share
from posterior_gan.text.vocabulary import PAD
from posterior_gan.training.distributed import batch_mean, batch_share
from posterior_gan.training.learner import Learner, Measures

_TRUE_WEIGHT = -0.0001  # As in DP-GAN's released code, where generated text has weight 1.


class Settings(Rewarded):
    discount: Share
    surprise_cap: Positive
    baseline: bool


def novelty_returns(surprises: Tensor, real: Tensor, discount: float) -> Tensor:
    """Each word's surprise times its response's mean, discounted: [rows, words] -> the same."""
    return discounted_returns(surprises * row_means(surprises, real)[:, None], discount)


class NoveltyReward(Reward):
    settings: Settings
    needs_warmup = True

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        self.model = LanguageModel(context.generator.width, context.generator.vocabulary_size)
        self.model.place(context.hardware)
        self.learners["language_model"] = Learner(self.model, context.clip)

    def advantages(self, sample: Sample) -> tuple[Tensor, Measures]:
        surprises = (-self.model.log_probs(sample.words)).clamp_max(self.settings.surprise_cap)
        returns = novelty_returns(surprises, sample.real, self.settings.discount)
        baseline = batch_mean(returns, sample.chosen) if self.settings.baseline else 0.0
        return returns - baseline, {"reward_surprise": batch_mean(surprises, sample.chosen)}

    def learn(self, sample: Sample, learning_rate: float) -> Measures:
        def loss() -> Tensor:
            true = sample.batch.response
            capped = (-self.model.log_probs(true)).clamp_max(self.settings.surprise_cap)
            generated = batch_share(-self.model.log_probs(sample.words), sample.real)
            return generated + _TRUE_WEIGHT * batch_share(capped, true != PAD)

        return {
            "language_model_loss": self.learners["language_model"].step(loss, learning_rate)["loss"]
        }
