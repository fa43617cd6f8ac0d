"""Train one system's generator against its discriminators."""

from pydantic import TypeAdapter

from posterior_gan.adversarial import health
from posterior_gan.adversarial.loop import Game
from posterior_gan.adversarial.rewards.base import Parts
from posterior_gan.adversarial.rewards.build import build_reward
from posterior_gan.adversarial.systems import System, Trained
from posterior_gan.common import paths
from posterior_gan.common.progress import say
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.hardware import choose_hardware
from posterior_gan.params import Params
from posterior_gan.text.encoded import EncodedTriples
from posterior_gan.training import distributed
from posterior_gan.training.batches import seed_torch
from posterior_gan.training.checkpoints import Checkpoint
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return (
        *("seed", "device", "precision", f"systems.{item}"),
        *(f"{params.preset}.{key}" for key in ("adversarial", "systems")),
        *(paths.triples("train"), paths.triples("valid"), paths.PRETRAINED),
        *code("text", "networks", "training", "adversarial"),
    )


def main(job: Job) -> None:
    params, name = job.params, job.item
    system, settings = (
        TypeAdapter(System).validate_python(params.block(name)),
        params.chosen.adversarial,
    )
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


STAGE = Stage("adversarial", main, inputs, lambda params: params.systems)

if __name__ == "__main__":
    STAGE.run()
