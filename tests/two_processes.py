"""One update of each kind on fixed samples. test_distributed.py also runs it under torchrun."""

import sys

import torch
from toys import REWARDED, as_sampled, chatter, game, random_rows

from posterior_gan.training import distributed
from posterior_gan.training.likelihood import likelihood_step


class Sgd:
    def __init__(self, network):
        self.network = network

    def step(self, rate):
        torch.optim.SGD(self.network.parameters(), rate).step()


def updates():
    triples, words = chatter(40)
    results = {}
    # These two draw random numbers inside the reward, which each process does for itself.
    for name in sorted(set(REWARDED) - {"adver_regs_mc", "adver_regs_partial"}):
        trainer = game(name, triples, words, system={"learns": True, "samples": 3}, batch=15)
        learners = {"generator": trainer.learner, **trainer.reward.learners}
        for learner in learners.values():  # Adam would hide a gradient of the wrong size.
            learner.optimiser = Sgd(learner.network)

        def fixed(batch, samples, trainer=trainer):
            bank = random_rows(40 * samples, size=len(words)).view(40, samples, -1)
            return as_sampled(trainer, batch, bank[batch.rows].flatten(0, 1))

        measures = trainer.update(
            trainer.teacher_batches[0], 0.01, fixed(trainer.policy_batches[0], 3)
        )
        measures |= trainer.reward.learn(fixed(trainer.discriminator_batches[0], 1), 0.1)
        gradients = {
            key: [each.grad.clone() for each in learner.network.parameters()]
            for key, learner in learners.items()
        }
        plain = likelihood_step(
            trainer.learner, trainer.generator, "forward", trainer.teacher_batches[1], 99, 0.1
        )
        results[name] = measures, gradients, plain, trainer.generator.state_dict()
    return results


if __name__ == "__main__":
    with distributed.process_group(torch.device("cpu")):
        torch.save(updates(), f"{sys.argv[1]}/{distributed.rank()}.pt")
