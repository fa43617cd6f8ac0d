"""Train one system's generator against its discriminators."""

from posterior_gan.common import paths
from posterior_gan.common.progress import say
from posterior_gan.corpus.encoded import EncodedTriples
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.hardware import choose_hardware
from posterior_gan.systems import Trained
from posterior_gan.training import distributed, health
from posterior_gan.training.adversarial import Game
from posterior_gan.training.batches import seed_torch
from posterior_gan.training.checkpoints import Checkpoint
from posterior_gan.training.rewards.base import Parts
from posterior_gan.training.rewards.build import build_reward
from stages import Job, run


def main(job: Job) -> None:
    params, name = job.params, job.item
    system, settings = params.systems[name], params.chosen.adversarial
    hardware = choose_hardware(params.device, params.precision)
    model = TrainedModel.load(paths.PRETRAINED / "generator", hardware)
    valid = EncodedTriples.read(paths.triples("valid"), model.vocabulary)

    with distributed.process_group(hardware.device):
        if isinstance(system, Trained):
            say(f"Training on {hardware}")
            train = EncodedTriples.read(paths.triples("train"), model.vocabulary)
            seed_torch(params.seed, "discriminators")
            parts = Parts(
                model.network,
                lambda role: TrainedModel.load(paths.PRETRAINED / role, hardware).network,
                hardware,
                settings.clip,
            )
            reward = build_reward(system, parts)
            game = Game(model.network, reward, system, settings, train, params.seed)
            curves = game.play(name, valid, Checkpoint(job.resume, params.checkpoint_seconds))
        else:
            curves = health.first_measures(model.network, valid, settings, remedy="")
        if distributed.rank() == 0:
            model.named(name).save(paths.MODELS / name)
            curves.save(paths.system_curves(name))


if __name__ == "__main__":
    run("adversarial", main)
