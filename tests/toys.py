"""Small networks, settings and corpora for the tests."""

import copy

import numpy as np
import torch
from imports import ROOT

from posterior_gan.adversarial.loop import AdversarialTrainer
from posterior_gan.adversarial.reward import Context, Sample
from posterior_gan.adversarial.systems import build_reward, load_system
from posterior_gan.evaluation.names import HEADLINE
from posterior_gan.networks.hardware import CPU
from posterior_gan.networks.lstm.seq2seq import Seq2Seq
from posterior_gan.params import load_params
from posterior_gan.params.schema import Own
from posterior_gan.text.encoded import EncodedTriples, Sequences
from posterior_gan.text.vocabulary import END, MARKERS, Vocabulary
from posterior_gan.training.batches import Batch

# The settings that users edit most, so that the tests pass whatever this checkout is set to run.
USUAL = {
    "preset": "quick",
    "seed": 1,
    "language": "en",
    "launcher": "python",
    "device": "cpu",
    "evaluate": {"split": "valid", "baseline": "seq2seq_control", "headline": list(HEADLINE)},
    "generate": {"method": "greedy", "beam": 5, "temperature": 1.0, "top_p": 1.0, "no_repeat": 0},
    "own": dict.fromkeys(Own.model_fields) | {"mask": True},
}
PARAMS = load_params(ROOT / "params.yaml", USUAL)
TRAINED = [name for name in PARAMS.systems if name != "base"]
REWARDED = [name for name, system in PARAMS.systems.items() if "reward_weight" in system]


def changed(section, **values):
    assert set(values) <= set(type(section).model_fields)
    return section.model_copy(update=values)


def network(size=30, kind=Seq2Seq, **shape):
    small = {"width": 16, "attention": 8, "encoder_layers": 2, "decoder_layers": 2, "dropout": 0.0}
    return kind(changed(PARAMS.quick.model, **(small | shape)), size)


def random_rows(count, longest=9, size=30, seed=0):
    """Padded rows of words that end in END, of every length from no word up."""
    random = np.random.default_rng(seed)
    lengths = random.integers(0, longest, count)
    rows = [[*random.integers(len(MARKERS), size, length), END] for length in lengths]
    return torch.from_numpy(Sequences.of(rows).padded(np.arange(count)))


def encoded(triples):
    """(query, response, future) texts, each its own dialogue, with " | " between turns."""
    words = Vocabulary.commonest((text.replace("|", "") for each in triples for text in each), 999)
    columns = (
        Sequences.of(words.encode(text.split(" | ")) for text in column)
        for column in zip(*triples, strict=True)
    )
    return EncodedTriples(np.arange(len(triples)), *columns), words


def chatter(count, seed=0):
    random = np.random.default_rng(seed)

    def turn():
        return " ".join(f"w{word}" for word in random.integers(0, 20, random.integers(2, 7)))

    return encoded([(f"{turn()} | {turn()}", turn(), f"{turn()} | {turn()}") for _ in range(count)])


def whole_batch(triples, device=CPU.device):
    rows = np.arange(len(triples))
    return Batch(triples, rows, np.roll(rows, 1), device)


def game(name, triples, words, networks=None, system=None, hardware=CPU, **settings):
    torch.manual_seed(0)
    networks = networks or {
        role: network(len(words)) for role in ("generator", "forward", "backward")
    }
    for each in networks.values():
        each.place(hardware)
    block = changed(load_system(PARAMS, name), **(system or {}))
    small = {"updates": 6, "batch": 16, "warmup_steps": 2, "generator_steps": 2, "log_every": 3}
    settings = changed(PARAMS.quick.adversarial, **(small | {"min_diversity": 0} | settings))
    pretrained = networks | {"generator": copy.deepcopy(networks["generator"])}
    context = Context(networks["generator"], words, lambda role, _: pretrained[role], hardware, 2.0)
    reward = build_reward(block, context)
    return AdversarialTrainer(networks["generator"], reward, block, settings, triples, seed=0)


def as_sampled(trainer, batch, words, given=0):
    """These words, as if the game's generator had drawn them."""
    memory, temperature = trainer.generator.encode(batch.query), trainer.system.temperature
    return Sample(batch, words, trainer.generator, memory, temperature, given)
