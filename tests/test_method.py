"""The method works: networks learn, and each reward teaches what it is meant to."""

import copy

import numpy as np
import pytest
import torch
from toys import PARAMS, REWARDED, changed, encoded, game, network, whole_batch

from posterior_gan.networks.decoding import greedy, sample
from posterior_gan.text.encoded import EncodedTriples
from posterior_gan.training.likelihood import pair_accuracy, pretrain

DULL = "i do not know"
TOPICS = ("tea", "jazz", "rome", "chess", "snow", "cats")
OPINIONS = ("lovely", "awful", "strange", "famous")


def trained(role, triples, words, steps, **shape):
    torch.manual_seed(0)
    each = network(len(words), encoder_layers=1, decoder_layers=1, **{"width": 24} | shape)
    settings = changed(
        PARAMS.quick.pretrain, epochs=999, max_steps=steps, batch=32, learning_rate=0.02
    )
    pretrain(each, role, triples, triples, changed(settings, discriminator_share=None), seed=0)
    return each


def part(triples, rows):
    columns = (triples.query, triples.response, triples.future)
    return EncodedTriples(triples.dialogue[rows], *(each.subset(rows) for each in columns))


def test_the_network_learns_to_reverse_unseen_sequences_exactly():
    random = np.random.default_rng(0)
    texts = sorted(
        {" ".join(random.choice(list("abcdef"), random.integers(3, 6))) for _ in range(4000)}
    )
    triples, words = encoded([(text, text[::-1], "x") for text in texts])
    order = random.permutation(len(texts))
    reverser = trained("generator", part(triples, order[100:]), words, 500, width=48, attention=24)
    said = greedy(reverser, whole_batch(part(triples, order[:100])).query, 8)
    assert list(map(words.decode, said.tolist())) == [texts[row][::-1] for row in order[:100]]


def test_the_papers_deep_network_and_small_weights_learn_more_than_word_frequencies():
    triples, words = encoded([(topic, "a b c d", "x") for topic in TOPICS])
    deep = network(len(words), **PARAMS.paper.model.model_dump() | {"width": 32, "attention": 8})
    settings = changed(PARAMS.paper.pretrain, epochs=100)
    curves = pretrain(deep, "generator", triples, triples, settings, seed=0)
    assert min(curves.values("valid_perplexity")) < 1.5  # Frequencies alone give 5.


@pytest.fixture(scope="module")
def dull_world():
    """Two replies in five are the dull one. Only the others name what the future is about."""
    replies = [DULL] * 8 + [f"{opinion} {{}} it is" for opinion in OPINIONS] * 3
    rows = [
        (f"what about {topic}", reply.format(topic), f"so {topic} then")
        for topic in TOPICS
        for reply in replies
    ]
    triples, words = encoded(rows)
    roles = ("generator", "forward", "backward")
    networks = {role: trained(role, triples, words, 150) for role in roles}
    specific = part(triples, np.flatnonzero([reply != DULL for _, reply, _ in rows]))
    return triples, specific, words, networks


@torch.no_grad()
def specific_shares(generator, triples, words):
    """How many greedy replies, and how many sampled ones, name their query's topic."""
    query = whole_batch(triples).query
    topics = [words.decode(row).split()[-1] for row in query.tolist()]
    memory = generator.encode(query)
    both = greedy(generator, query, 6), sample(generator, memory, torch.rand(len(query), 6))
    return [
        np.mean(
            [
                topic in words.decode(row).split()
                for topic, row in zip(topics, said.tolist(), strict=True)
            ]
        )
        for said in both
    ]


def play(name, world, sign=1):
    triples, specific, words, networks = world
    system = {"teacher_weight": 0.1}
    if name.startswith("adver"):
        # A classifier can only tell the generator from humans who differ from it. Without teacher
        # forcing, only the classifier can pass that on.
        triples, system = specific, {"teacher_weight": 0.0, "completions": 2}
    if name == "posterior_gan_plus":
        system["teacher_clip"] = 0.0
    trainer = game(
        name,
        triples,
        words,
        copy.deepcopy(networks),
        system,
        updates=40,
        batch=64,
        learning_rate=0.002,
        schedule="constant",
        generator_steps=5,
        warmup_steps=40,
        warmup_learning_rate=0.01,
        log_every=99,
        max_perplexity_ratio=1e9,
    )
    if trainer.reward:
        honest = trainer.reward.advantages
        trainer.reward.advantages = lambda drawn: (sign * honest(drawn)[0], {})
    trainer.train(name, triples)
    return specific_shares(trainer.generator, world[0], words)


def test_likelihood_answers_dully_however_long_it_trains(dull_world):
    triples, _, words, networks = dull_world
    said = greedy(networks["generator"], whole_batch(triples).query, 6)
    assert set(map(words.decode, said.tolist())) == {DULL}
    assert play("seq2seq_control", dull_world)[0] == 0


def test_the_discriminators_prefer_true_pairs(dull_world):
    _, specific, _, networks = dull_world
    for role in ("forward", "backward"):  # A sixth of the mismatches have the same topic.
        assert pair_accuracy(networks[role], role, specific, 99) > 0.85


@pytest.mark.parametrize("name", REWARDED)
def test_each_reward_moves_the_generator_to_specific_replies(name, dull_world):
    by_greedy, by_sampling = play(name, dull_world)
    assert by_greedy == 1
    assert by_sampling > 0.75


@pytest.mark.parametrize("name", REWARDED)
def test_with_its_sign_flipped_it_does_not(name, dull_world):
    by_greedy, by_sampling = play(name, dull_world, sign=-1)
    assert by_greedy == 0
    assert by_sampling < 0.4


def test_weighted_teacher_forcing_favours_the_words_that_the_future_tells_of(dull_world):
    triples, _, words, networks = dull_world
    batch = whole_batch(triples)
    batch.others = np.roll(batch.rows, 20)  # The next topic's future.
    weights = game("posterior_gan_plus", triples, words, networks).reward.teacher_weights(batch)
    topical = torch.isin(batch.response, torch.tensor(words.encode([" ".join(TOPICS)])[:-1]))
    assert weights[topical].min() > 5 * weights[~topical].max()
