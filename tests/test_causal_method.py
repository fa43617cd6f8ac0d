"""The toy game of test_method.py, with one frozen causal model as both discriminators."""

import numpy as np
import pytest
from test_method import DULL, OPINIONS, TOPICS
from tiny_lm import save_tiny_lm, start
from toys import PARAMS, changed

from posterior_gan.adversarial.loop import AdversarialTrainer
from posterior_gan.adversarial.reward import Context
from posterior_gan.adversarial.systems import build_reward, load_system
from posterior_gan.networks.decoding import GREEDY
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.generation import respond
from posterior_gan.networks.hardware import CPU
from posterior_gan.text.conversation import Conversation
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.triples import Triple, write_triples
from posterior_gan.training.likelihood import pretrain


@pytest.fixture(scope="module")
def dull_world(tmp_path_factory):
    """Two replies in five are the dull one. Only the others name what the future is about."""
    folder = tmp_path_factory.mktemp("dull")
    replies = [DULL] * 8 + [f"{opinion} {{}} it is" for opinion in OPINIONS] * 3
    talks = [
        (f"what about {t}", reply.format(t), f"so {t} then") for t in TOPICS for reply in replies
    ]
    triples = [Triple(n, [], "", [], [q], r, [f], 1) for n, (q, r, f) in enumerate(talks)]
    write_triples(triples, dict(enumerate(map(Conversation.of, talks))), folder / "triples")
    save_tiny_lm(
        folder / "base",
        text=[f" {turn}" for talk in talks for turn in talk],
        initializer_range=0.05,
    )

    # A real model comes knowing that a topic carries over, whoever speaks. This one must learn it.
    model = start(folder / "base")
    orders = [[query, reply, future] for query, reply, future in talks]
    orders += [
        turns for _, reply, future in talks for turns in ([future, reply], ["", reply, future])
    ]
    codec, encoded = model.codec, model.codec.read_triples(folder / "triples")
    examples = type(encoded)(
        np.arange(len(orders)),
        Sequences.of(
            codec.encode(turns[:1] if turns[0] else turns[1:2], "query") for turns in orders
        ),
        Sequences.of(
            codec.encode(turns[1:] if turns[0] else turns[2:], "future") for turns in orders
        ),
        Sequences.of([] for _ in orders),
    )
    settings = changed(
        PARAMS.lm.pretrain, epochs=99, max_steps=200, batch=24, learning_rate=0.01, log_every=999
    )
    pretrain(model.network, "generator", examples, encoded, settings, seed=0)
    model.save(folder / "generator")
    return folder / "generator", encoded


def specific_share(name, world, sign=1):
    """Of the greedy replies after training, how many are whole and name their query's topic."""
    folder, triples = world
    model = TrainedModel.load(folder, trains=True)
    system = load_system(PARAMS, name).model_copy(
        update={"teacher_weight": 0.3, "teacher_clip": 0.0, "samples": 4, "temperature": 1.0}
    )

    def pretrained(role, trains):
        return start(folder, role, trains=trains).network

    reward = build_reward(system, Context(model.network, model.codec, pretrained, CPU, 1.0))
    if reward:
        honest = reward.advantages
        reward.advantages = lambda drawn: (sign * honest(drawn)[0], {})
    short = {
        "updates": 40,
        "schedule": "constant",
        "batch": 48,
        "learning_rate": 0.001,
        "log_every": 99,
    }
    settings = changed(PARAMS.lm.adversarial, **short, min_diversity=0, max_perplexity_ratio=1e9)
    AdversarialTrainer(model.network, reward, system, settings, triples, 0).train(name, triples)
    prompts = Sequences.of(model.codec.encode([f"what about {t}"], "prompt") for t in TOPICS)
    said = respond(model, prompts, GREEDY, 0)
    pairs = zip(TOPICS, said, strict=True)
    return np.mean([reply.partition(" ")[2] == f"{topic} it is" for topic, reply in pairs])


def test_likelihood_answers_dully(dull_world):
    assert specific_share("seq2seq_control", dull_world) == 0


@pytest.mark.parametrize("name", ["posterior_gan_f", "posterior_gan_plus"])
def test_the_reward_cures_dullness_and_its_opposite_does_not(name, dull_world):
    assert [specific_share(name, dull_world, sign) for sign in (1, -1)] == [1, 0]
