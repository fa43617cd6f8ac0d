"""Train one system's generator against its discriminators."""

from posterior_gan.adversarial import health
from posterior_gan.adversarial.loop import AdversarialTrainer
from posterior_gan.adversarial.reward import Context, Trained
from posterior_gan.adversarial.systems import build_reward, check_systems, load_system
from posterior_gan.common import paths
from posterior_gan.common.processes import is_first_process
from posterior_gan.common.progress import say
from posterior_gan.networks.card import Card
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.networks.protocol import Network, Role
from posterior_gan.params import Params
from posterior_gan.training import distributed
from posterior_gan.training.batches import seed_torch
from posterior_gan.training.checkpoints import Checkpoint
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return (
        *("seed", "game_seed", "device", "precision", f"systems.{item}"),
        *(f"{params.preset}.{key}" for key in ("adversarial", f"systems.{item}")),
        *(*paths.split_files("train"), *paths.split_files("valid"), paths.PRETRAINED),
        *code("text", "networks", "training", "adversarial"),
    )


def main(job: Job) -> None:
    params, name = job.params, job.item
    check_systems(params)
    system, settings = load_system(params, name), params.chosen.adversarial
    if own := params.chosen.systems.get(name):
        say(f"{params.preset}.systems.{name} decides {', '.join(own)}")
    hardware = claim_hardware(params.device, params.precision, params.chosen.model)
    seed = params.seed + (params.game_seed << 32)  # Each is below 2**32, so no two pairs meet.

    def pretrained(role: Role, trains: bool) -> Network:
        return TrainedModel.load(paths.PRETRAINED / role, hardware, trains).network

    with distributed.process_group(hardware.device):
        seed_torch(seed, "generator")
        if system.reward == "untrained":
            card = Card.load(paths.PRETRAINED / "generator")
            model = TrainedModel.new(card, hardware, None, trains=False).altered(corpus=None)
        else:
            model = TrainedModel.load(paths.PRETRAINED / "generator", hardware, trains=True)
        generator, valid = model.network, model.codec.read_triples(paths.triples("valid"))
        if isinstance(system, Trained):
            say(f"Training on {hardware}")
            train = model.codec.read_triples(paths.triples("train"))
            seed_torch(seed, "discriminators")
            context = Context(generator, model.codec, pretrained, hardware, settings.clip)
            reward = build_reward(system, context)
            trainer = AdversarialTrainer(generator, reward, system, settings, train, seed)
            curves = trainer.train(name, valid, Checkpoint(job.resume, params.checkpoint_seconds))
        else:
            curves = health.first_measures(generator, valid, settings, remedy="")
        if is_first_process():
            model.altered(name=name, game_seed=params.game_seed).save(paths.MODELS / name)
            curves.save(paths.system_curves(name))


STAGE = Stage("adversarial", main, inputs, lambda params: params.systems)

if __name__ == "__main__":
    STAGE.run()
