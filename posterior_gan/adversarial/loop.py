"""The one loop that trains every system."""

import torch
from torch import Tensor

from posterior_gan.adversarial import health
from posterior_gan.adversarial.maths import unit_spread
from posterior_gan.adversarial.reward import Reward, Rewarded, Sample, Trained
from posterior_gan.networks import decoding
from posterior_gan.networks.protocol import Network
from posterior_gan.networks.rows import USUAL_REPLY, nll
from posterior_gan.params.schema import Adversarial
from posterior_gan.text.encoded import EncodedTriples
from posterior_gan.text.vocabulary import UNKNOWN
from posterior_gan.training.batches import Batch, Batches, batch_size, derive_seed, seed_torch
from posterior_gan.training.checkpoints import Checkpoint, resumable_steps
from posterior_gan.training.curves import Curves
from posterior_gan.training.distributed import batch_mean, batch_share, total
from posterior_gan.training.learner import Learner, Measures
from posterior_gan.training.likelihood import learning_rate, tokens_per_batch


class AdversarialTrainer:
    """A generator and its reward. Without a reward, only teacher forcing is left."""

    def __init__(
        self,
        generator: Network,
        reward: Reward | None,
        system: Trained,
        settings: Adversarial,
        train: EncodedTriples,
        seed: int,
    ) -> None:
        self.generator, self.reward = generator, reward
        self.system, self.settings, self.seed = system, settings, seed
        self.learner = Learner(generator, settings.clip)
        self.limit = int(train.response.lengths.max())
        self.mean_length = float(train.response.lengths.mean()) - 1  # Less END.

        def batches(use: str, size: int, samples: int = 1) -> Batches:
            size = batch_size(train, size, settings.batch_tokens, samples)
            seeded, need_future = derive_seed(seed, use), use != "teacher"
            return Batches(
                train, size, "prompt", seeded, generator.device, need_future, settings.cut_share
            )

        supervised = settings.supervised_batch or settings.batch
        samples = system.samples if isinstance(system, Rewarded) else 1
        self.teacher_batches = batches("teacher", supervised)
        self.policy_batches = batches("policy", settings.batch // samples, samples)
        self.discriminator_batches = batches("discriminator", supervised)
        self.teacher_words = tokens_per_batch(self.teacher_batches, "response")

    def train(
        self, name: str, valid: EncodedTriples, checkpoint: Checkpoint | None = None
    ) -> Curves:
        """Take every step. The generator is left as the last update made it."""
        settings = self.settings
        remedy = (
            f"Lower systems.{name}.learning_rate_scale"
            + (f" or systems.{name}.reward_weight" if self.reward else "")
            + " in params.yaml."
        )
        curves = health.first_measures(self.generator, valid, settings, remedy)
        moves = schedule(settings, self.reward)
        parts = {"generator": self.learner, **(self.reward.learners if self.reward else {})}
        for step in resumable_steps(name, len(moves), parts, curves, checkpoint):
            player, number = moves[step]
            seed_torch(self.seed, player, number)
            if player == "generator":
                curves.add(self.generator_step(number))
            else:
                curves.add(self.discriminator_step(number, warmup=player == "warmup"))
            done = number + 1
            if player == "generator" and (
                done % settings.log_every == 0 or done == settings.updates
            ):
                curves.plot(done, health.measure(self.generator, valid, settings.valid_triples))
                health.stop_if_collapsed(curves, settings)
        return curves

    def generator_step(self, update: int) -> Measures:
        settings = self.settings
        rate = learning_rate(settings, update, settings.updates) * self.system.learning_rate_scale
        if not self.reward:
            return self.update(self.teacher_batches[update], rate)
        policy = self.reward.settings
        given = policy.curriculum * given_words(update, settings.updates, self.mean_length)
        sample = self.sample(self.policy_batches[update], policy.samples, given)
        return self.update(self.teacher_batches[update], rate, sample)

    def discriminator_step(self, number: int, warmup: bool = False) -> Measures:
        assert self.reward
        settings = self.settings
        rate = settings.warmup_learning_rate if warmup else settings.discriminator_learning_rate
        with torch.no_grad():
            sample = self.sample(self.discriminator_batches[number], samples=1, given=0)
        return self.reward.learn(sample, rate)

    def sample(self, batch: Batch, samples: int, given: int, limit: int = 0) -> Sample:
        """Draw `samples` responses a query, each starting with `given` words of the true one."""
        assert self.reward
        memory = self.generator.encode(batch.prompt)
        # A sample that runs on should not cost as much as the corpus's longest answer.
        limit = limit or min(self.limit, max(2 * batch.response.shape[1], USUAL_REPLY))
        noise = torch.rand(len(batch.rows) * samples, limit, device=batch.device)
        prefix = batch.response[:, :given].repeat_interleave(samples, 0)
        temperature = self.reward.settings.temperature
        words = decoding.sample(self.generator, memory, noise, temperature, prefix)
        return Sample(batch, words, self.generator, memory, temperature, given)

    def update(self, batch: Batch, rate: float, sample: Sample | None = None) -> Measures:
        """One optimiser step: teacher forcing on `batch`, and `sample`'s policy gradient."""
        measures: Measures = {}

        taught = self.system.teacher_weight or not sample
        weights = self.reward.teacher_weights(batch) if self.reward and taught else 1.0

        def loss() -> Tensor:
            teacher = torch.zeros((), device=batch.device)
            with self.generator.autocast():  # Around both passes, so that weights are cast once.
                if taught:
                    surprises = nll(self.generator, batch.prompt, batch.response, dropout=True)
                    teacher = (weights * surprises).sum() / self.teacher_words
                    measures["teacher_loss"] = total(teacher)
                if sample:
                    _ = sample.log_probs  # With gradients, before a reward asks without.
            policy = self.policy_loss(sample, measures) if sample else 0.0
            return self.system.teacher_weight * teacher + policy

        return self.learner.step(loss, rate) | measures

    def policy_loss(self, sample: Sample, measures: Measures) -> Tensor:
        """REINFORCE on the sampled words, and likelihood on those that the curriculum gave."""
        assert self.reward
        policy = self.reward.settings
        log_probs = sample.log_probs
        with torch.no_grad():
            advantages, scores = self.reward.advantages(sample)
            advantages = unit_spread(advantages, sample.chosen)
        taught = ~sample.chosen & (sample.words != UNKNOWN)  # The policy cannot say UNKNOWN.
        credit = policy.reward_weight * advantages + policy.teacher_weight * taught
        loss = batch_share(-credit * log_probs, sample.real)
        entropy = batch_mean(-log_probs, sample.chosen)
        measures.update(scores, policy_loss=total(loss), entropy=entropy)
        return loss


def schedule(settings: Adversarial, reward: Reward | None) -> list[tuple[str, int]]:
    """Whose step each is, and which of theirs: the warm-up, then rounds, generator first."""
    warmup = settings.warmup_steps if reward and reward.needs_warmup else 0
    each_round = settings.discriminator_steps if reward and reward.settings.learns else 0
    moves, taken = [("warmup", number) for number in range(warmup)], warmup
    for update in range(settings.updates):
        if update and update % settings.generator_steps == 0:
            moves += [("discriminator", taken + number) for number in range(each_round)]
            taken += each_round
        moves.append(("generator", update))
    return moves


def given_words(update: int, updates: int, mean_length: float) -> int:
    """The curriculum's T: from half the mean length down to 0, over half the updates."""
    first = round(mean_length / 2)
    return max(0, first - 2 * update * first // updates)
