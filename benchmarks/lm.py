"""Time one task on a pretrained model, in this project's way: TASK."""

import sys

import numpy as np

from benchmarks import timing
from benchmarks.timing import LM, LM_DATA
from posterior_gan.adversarial.loop import AdversarialTrainer
from posterior_gan.adversarial.reward import Context, Rewarded
from posterior_gan.adversarial.systems import build_reward, load_system
from posterior_gan.common.files import read_json
from posterior_gan.networks.decoding import GREEDY
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.generation import respond
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.networks.protocol import Network, Role
from posterior_gan.params import load_params
from posterior_gan.text.encoded import Sequences
from posterior_gan.training.batches import Batches
from posterior_gan.training.learner import Learner
from posterior_gan.training.likelihood import likelihood_step


def lm_reward() -> None:
    """The forward reward and a KL penalty alone, which is what TRL is given."""
    params = load_params(overrides={"preset": "lm"})
    hardware = claim_hardware("auto", "auto", params.chosen.model)
    model = TrainedModel.load(LM, hardware, trains=True)
    unused = dict.fromkeys(("teacher_weight", "backward_weight", "word_weight"), 0.0)
    system = load_system(params, "posterior_gan_plus").model_copy(
        update=unused | {"samples": timing.SAMPLES, "temperature": timing.TEMPERATURE}
    )
    assert isinstance(system, Rewarded)

    def pretrained(role: Role, trains: bool) -> Network:
        return TrainedModel.open(str(LM), hardware, role).network

    reward = build_reward(system, Context(model.network, model.codec, pretrained, hardware, 1.0))
    size = timing.QUERIES * timing.SAMPLES
    settings = params.chosen.adversarial.model_copy(update={"batch": size, "batch_tokens": None})
    triples = model.codec.read_triples(LM_DATA / "reward.parquet")
    trainer = AdversarialTrainer(model.network, reward, system, settings, triples, seed=0)
    trainer.limit = timing.NEW_TOKENS
    timing.time_steps(trainer.generator_step, timing.LM_STEPS, warmup=1, items=size)


def lm_likelihood() -> None:
    hardware = claim_hardware("auto", "auto", load_params(overrides={"preset": "lm"}).chosen.model)
    model = TrainedModel.load(LM, hardware, trains=True)
    examples = model.codec.read_examples(LM_DATA / "likelihood.parquet")
    batches = Batches(examples, timing.DIALOGUES, "prompt", 0, timing.DEVICE)
    learner = Learner(model.network, clip=1.0)

    def step(number: int) -> None:
        likelihood_step(learner, model.network, "generator", batches[number], 1000, 1e-5)

    tokens = [examples.response.learnt[batches[at].rows].sum() for at in range(batches.per_epoch)]
    timing.time_steps(step, len(tokens), warmup=1, items=float(np.mean(tokens)))


def lm_decoding() -> None:
    model = TrainedModel.load(LM, claim_hardware("auto", "float32"))

    def decode(queries: list[list[str]]) -> None:
        prompts = Sequences.of(model.codec.encode(turns, "prompt") for turns in queries)
        respond(model, prompts, GREEDY, seed=0)

    timing.time_decoding(decode, read_json(LM_DATA / "queries.json"), warmup=2)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
