"""Train the generator, or one of the two discriminators, by likelihood."""

from typing import cast, get_args

from posterior_gan.adversarial.systems import check_systems
from posterior_gan.common import paths
from posterior_gan.common.files import write_json
from posterior_gan.common.hub import local_model
from posterior_gan.common.processes import is_first_process
from posterior_gan.common.progress import say
from posterior_gan.networks.card import TRAINING, Card
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.networks.protocol import Role
from posterior_gan.params import Params
from posterior_gan.params.schema import Causal
from posterior_gan.text.triples import has_assistant
from posterior_gan.training import distributed
from posterior_gan.training.batches import seed_torch
from posterior_gan.training.checkpoints import Checkpoint
from posterior_gan.training.likelihood import continued_share, plan, pretrain, with_share
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    base = (
        local_model(params.chosen.model.name) if isinstance(params.chosen.model, Causal) else None
    )
    return (
        *([base] if base else []),  # DVC watches it through paths.BASE.
        paths.BASE_DIGEST,
        *("corpus", "seed", "language", "own.mask", "device", "precision"),
        *(f"{params.preset}.{key}" for key in ("triples", "model", "pretrain")),
        *(*paths.split_files("train"), *paths.split_files("valid"), paths.VOCABULARY),
        paths.INITIAL_VECTORS if item == "generator" else paths.PRETRAINED / "generator",
        *code("text", "networks", "training"),
    )


def main(job: Job) -> None:
    params, preset, role = job.params, job.params.chosen, cast(Role, job.item)
    check_systems(params)
    hardware = claim_hardware(params.device, params.precision, preset.model)
    train_file = paths.triples("train")
    one_sided = preset.pretrain.discriminator_share == "auto" and has_assistant(train_file)
    settings = with_share(preset.pretrain, role, one_sided)
    share = continued_share(role, settings)
    start = None if share is None else paths.PRETRAINED / "generator"

    with distributed.process_group(hardware.device):
        seed_torch(params.seed, role)
        card = Card.of(params, role, str(hardware))
        model = TrainedModel.new(card, hardware, start, share != 0, None if start else train_file)
        read = model.codec.read_examples if role == "generator" else model.codec.read_triples
        valid = model.codec.read_triples(paths.triples("valid"))
        train = valid if share == 0 else read(train_file)
        if role == "generator":
            cuts = model.codec.cuts(train_file)
            batches, steps = plan(role, train, settings, params.seed, hardware.device)
            seen = steps * batches.size / len(train)
            say(
                f"Of {cuts.responses} responses, {cuts.cut_responses} are cut to "
                f"{model.card.max_response} tokens, and {cuts.cut_prompts} lose the start of their "
                f"conversation. {steps} steps will see {seen:.0%} of them."
            )
        say(f"Training on {hardware}")
        checkpoint = Checkpoint(job.resume, params.checkpoint_seconds)
        curves = pretrain(model.network, role, train, valid, settings, params.seed, checkpoint)
        if is_first_process():
            model.save(paths.PRETRAINED / role)
            curves.save(paths.pretrain_curves(role))
            if role == "generator":
                write_json(
                    paths.PRETRAINED / role / TRAINING,
                    {**cuts._asdict(), "seen": round(seen, 4)},
                )


STAGE = Stage("pretrain", main, inputs, lambda _: get_args(Role))

if __name__ == "__main__":
    STAGE.run()
