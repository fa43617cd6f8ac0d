"""Li et al.'s Adver-REGS: a classifier's belief that the response is human.

    advantage of a word = P(human | query, text) - a learned baseline

The text is the whole response (`whole`), the response up to that word (`partial`), or that prefix
completed several times (`monte_carlo`).
"""

from typing import Literal

import torch
from torch import Tensor

from posterior_gan.adversarial.reward import Context, Reward, Rewarded, Sample
from posterior_gan.networks import decoding
from posterior_gan.networks.hardware import dynamic_shapes
from posterior_gan.networks.lstm.classifier import Classifier, cross_entropy
from posterior_gan.networks.lstm.layers import at_place
from posterior_gan.params.schema import Size
from posterior_gan.text.vocabulary import PAD
from posterior_gan.training.distributed import batch_mean, batch_share
from posterior_gan.training.learner import Learner, Measures


class Settings(Rewarded):
    credit: Literal["whole", "monte_carlo", "partial"]
    completions: Size  # Of each prefix, for monte_carlo.


def random_prefix_lengths(response: Tensor) -> Tensor:
    """From one word to all of them, END included: [rows, words] -> [rows]."""
    lengths = (response != PAD).sum(1)
    return (torch.rand(len(response), device=response.device) * lengths).long() + 1


class ClassifierReward(Reward):
    settings: Settings
    needs_warmup = True

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        size = (context.generator.width, context.generator.vocabulary_size)
        self.classifier, self.baseline = Classifier(*size), Classifier(*size)
        for name, network in (("classifier", self.classifier), ("baseline", self.baseline)):
            network.place(context.hardware)
            self.learners[name] = Learner(network, context.clip)

    def advantages(self, sample: Sample) -> tuple[Tensor, Measures]:
        if self.settings.credit == "monte_carlo":
            rewards = self.completed_rewards(sample)
        else:
            rewards = self.direct_rewards(sample)
        return rewards - self.expected(sample), {"reward_human": batch_mean(rewards, sample.chosen)}

    def direct_rewards(self, sample: Sample) -> Tensor:
        """P(human) of each word's prefix, or else of its whole response: -> [rows, words]."""
        query = self.classifier.encode(sample.batch.query)
        if self.settings.credit == "partial":
            return self.classifier.prefix_log_odds(query, sample.words)[:, 1:].sigmoid()
        whole = self.classifier.log_odds(query, sample.words).sigmoid()
        return whole[:, None].expand_as(sample.words)

    def completed_rewards(self, sample: Sample) -> Tensor:
        """Mean P(human) over completions of each word's prefix: -> [rows, words]."""
        words, count = sample.words, self.settings.completions
        output, cell = self.classifier.encode(sample.batch.query)
        limit = int(sample.batch.triples.response.lengths.max())
        rewards = self.direct_rewards(sample).clone()  # A last word has nothing to complete.
        rows = torch.arange(len(words), device=words.device)
        for length in range(sample.given + 1, words.shape[1]):
            if dynamic_shapes(words):
                rows = rows[words[rows, length] != PAD]
                if not len(rows):
                    break
            queries = rows // sample.per_query
            completions = decoding.sample(
                sample.generator,
                sample.memory.select(queries),
                torch.rand(len(rows) * count, limit, device=words.device),
                sample.temperature,
                prefix=words[rows, :length].repeat_interleave(count, 0),
            )
            log_odds = self.classifier.log_odds((output[queries], cell[queries]), completions)
            rewards[rows, length - 1] = log_odds.sigmoid().view(-1, count).mean(1)
        return rewards

    def expected(self, sample: Sample) -> Tensor:
        """The learned baseline: -> [rows, words].

        It sees only what came before a word, or it would bias the gradient.
        """
        query = self.baseline.encode(sample.batch.query)
        before = self.baseline.prefix_log_odds(query, sample.words[:, :-1]).sigmoid()
        return before[:, :1].expand_as(before) if self.settings.credit == "whole" else before

    def learn(self, sample: Sample, learning_rate: float) -> Measures:
        measures: Measures = {}

        def loss() -> Tensor:
            query = self.classifier.encode(sample.batch.query)
            human, machine = (
                at_place(self.classifier.prefix_log_odds(query, each), random_prefix_lengths(each))
                if self.settings.credit == "partial"
                else self.classifier.log_odds(query, each)
                for each in (sample.batch.response, sample.words)
            )
            measures["classifier_accuracy"] = batch_mean(
                torch.cat([human > 0, machine < 0]).float()
            )
            return batch_share(cross_entropy(human, machine))

        measures["classifier_loss"] = self.learners["classifier"].step(loss, learning_rate)["loss"]
        with torch.no_grad():  # A sampled response is itself one completion of all its prefixes.
            rewards = self.direct_rewards(sample)
        measures["baseline_loss"] = self.learners["baseline"].step(
            lambda: batch_share((self.expected(sample) - rewards).square(), sample.real),
            learning_rate,
        )["loss"]
        return measures
