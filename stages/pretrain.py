"""Train the generator, or one of the two discriminators, by likelihood."""

from typing import cast, get_args

import numpy as np
import torch

from posterior_gan.common import paths
from posterior_gan.common.progress import say
from posterior_gan.networks.folder import Card, Role, TrainedModel
from posterior_gan.networks.hardware import choose_hardware
from posterior_gan.networks.lstm.seq2seq import Seq2Seq
from posterior_gan.params import Params
from posterior_gan.text.encoded import EncodedTriples
from posterior_gan.text.vocabulary import Vocabulary
from posterior_gan.training import distributed
from posterior_gan.training.batches import seed_torch
from posterior_gan.training.checkpoints import Checkpoint
from posterior_gan.training.likelihood import continued_share, pretrain
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return (
        *("corpus", "seed", "language", "own.mask", "device", "precision"),
        *(f"{params.preset}.{key}" for key in ("triples", "model", "pretrain")),
        *(paths.triples("train"), paths.triples("valid"), paths.VOCABULARY),
        paths.INITIAL_VECTORS if item == "generator" else paths.PRETRAINED / "generator",
        *code("text", "networks", "training"),
    )


def main(job: Job) -> None:
    params, preset, role = job.params, job.params.chosen, cast(Role, job.item)
    hardware = choose_hardware(params.device, params.precision)
    vocabulary = Vocabulary.load(paths.VOCABULARY)
    train, valid = (EncodedTriples.read(paths.triples(s), vocabulary) for s in ("train", "valid"))

    with distributed.process_group(hardware.device):
        say(f"Training on {hardware}")
        seed_torch(params.seed, role)
        network = Seq2Seq(preset.model, len(vocabulary))
        if continued_share(role, preset.pretrain):
            generator = TrainedModel.load(paths.PRETRAINED / "generator").network
            network.load_state_dict(generator.state_dict())
        elif (vectors := np.load(paths.INITIAL_VECTORS)).size:
            network.start_from(torch.from_numpy(vectors))
        network.place(hardware)
        checkpoint = Checkpoint(job.resume, params.checkpoint_seconds)
        curves = pretrain(network, role, train, valid, preset.pretrain, params.seed, checkpoint)
        if distributed.rank() == 0:
            card = Card.of(params, role, str(hardware))
            TrainedModel(network, vocabulary, card).save(paths.PRETRAINED / role)
            curves.save(paths.pretrain_curves(role))


STAGE = Stage("pretrain", main, inputs, lambda _: get_args(Role))

if __name__ == "__main__":
    STAGE.run()
