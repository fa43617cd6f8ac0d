"""Time one task on a pretrained model, in this project's way: TASK {short,long}."""

import sys

from benchmarks import timing
from benchmarks.timing import WORKLOADS, Workload
from posterior_gan.adversarial.loop import AdversarialTrainer
from posterior_gan.adversarial.reward import Context, Rewarded
from posterior_gan.adversarial.systems import build_reward, load_system
from posterior_gan.judge.model import Judge
from posterior_gan.networks.causal.codec import FIRST
from posterior_gan.networks.decoding import GREEDY
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.generation import respond_in_ids
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.networks.protocol import Network, Role
from posterior_gan.params import load_params
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.triples import read_conversations
from posterior_gan.text.vocabulary import END, START
from posterior_gan.training.batches import Batches
from posterior_gan.training.learner import Learner
from posterior_gan.training.likelihood import likelihood_step

PARAMS = load_params(overrides={"preset": "lm"})


def reward(workload: Workload) -> None:
    """The forward reward and a KL penalty alone, which is what TRL is given."""
    hardware = claim_hardware("auto", "auto", PARAMS.chosen.model)
    model = TrainedModel.load(workload.model, hardware, trains=True)
    unused = dict.fromkeys(("teacher_weight", "critic_weight", "backward_weight", "word_weight"), 0)
    sampling = {"samples": timing.SAMPLES, "temperature": timing.TEMPERATURE}
    system = load_system(PARAMS, "posterior_gan_plus").model_copy(
        update=unused | sampling | {"forward_weight": 0.5}
    )
    assert isinstance(system, Rewarded)

    def pretrained(role: Role, trains: bool) -> Network:
        return TrainedModel.open(str(workload.model), hardware, role).network

    paid = build_reward(system, Context(model.network, model.codec, pretrained, hardware, 1.0))
    size = workload.reward_prompts * timing.SAMPLES
    settings = PARAMS.chosen.adversarial.model_copy(update={"batch": size, "batch_tokens": None})
    triples = model.codec.read_triples(workload.folder / "reward.parquet")
    trainer = AdversarialTrainer(model.network, paid, system, settings, triples, seed=0)
    batch = trainer.policy_batches[0]

    def step() -> None:
        sample = trainer.sample(batch, timing.SAMPLES, given=0, limit=workload.new_tokens)
        trainer.update(batch, 1e-6, sample)  # TRL's default rate.

    timing.time_rounds(step, size, count=True)


def likelihood(workload: Workload) -> None:
    hardware = claim_hardware("auto", "auto", PARAMS.chosen.model)
    model = TrainedModel.load(workload.model, hardware, trains=True)
    examples = model.codec.read_examples(workload.folder / "likelihood.parquet")
    batch = Batches(examples, len(examples), "prompt", 0, timing.DEVICE)[0]
    learner, tokens = Learner(model.network, clip=1.0), int(examples.response.learnt.sum())

    def step() -> None:
        likelihood_step(learner, model.network, "generator", batch, tokens, 1e-5)

    timing.time_rounds(step, tokens, count=True)


def generation(task: str, workload: Workload) -> None:
    hardware = claim_hardware("auto", "float32")
    model = TrainedModel.open(str(workload.model), hardware, max_response=workload.new_tokens)
    prompts = workload.prompts(task)
    rows = Sequences.of([START, *(each + FIRST for each in ids), END] for ids in prompts)
    settings, samples = GREEDY, 1
    if task == "best_of":
        settings = GREEDY.at(timing.BEST_OF_TEMPERATURE).model_copy(update={"top_p": timing.TOP_P})
        samples = timing.BEST_OF

    def generate() -> list[list[int]]:
        replies = respond_in_ids(model, rows, settings, 0, samples)
        return [[each - FIRST for each in ids if each >= FIRST] for ids in replies]

    timing.time_rounds(generate, len(prompts), count=True)


def judging(workload: Workload, quick: bool) -> None:
    """The workload's model as the judge, without the readers of logs, which a GPU host lacks."""
    judge = Judge(str(workload.model), claim_hardware("auto", "auto"))
    chats = list(read_conversations(workload.folder / "likelihood.parquet").values())
    places = [range(1, len(each.messages), 2) for each in chats]
    timing.time_rounds(lambda: judge.turns(chats, places, quick), sum(map(len, places)), True)


if __name__ == "__main__":
    task, workload = sys.argv[1], WORKLOADS[sys.argv[2]]
    if task in ("decoding", "best_of"):
        generation(task, workload)
    elif task in ("quick", "thorough"):
        judging(workload, task == "quick")
    else:
        {"reward": reward, "likelihood": likelihood}[task](workload)
