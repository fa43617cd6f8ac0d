"""The critic, on a tiny model."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_lm import save_tiny_lm, start
from toys import PARAMS, changed
from transformers import GPT2Config

from posterior_gan.adversarial import critic
from posterior_gan.adversarial.loop import AdversarialTrainer
from posterior_gan.adversarial.reward import Context
from posterior_gan.adversarial.systems import build_reward, check_systems, load_system
from posterior_gan.common.errors import UserError
from posterior_gan.networks.hardware import CPU
from posterior_gan.networks.rows import nll, to_tensor
from posterior_gan.text.conversation import Conversation
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.triples import Triple, write_triples
from posterior_gan.text.vocabulary import PAD
from posterior_gan.training.batches import fixed_batches
from posterior_gan.training.likelihood import pretrain

PLUS = "posterior_gan_plus"
QUERIES = [f"{word} please" for word in ("one", "two", "three", "four", "five", "six")]


def rows(model, texts, part):
    ids = Sequences.of(model.codec.encode([text], part) for text in texts)
    return to_tensor(ids, np.arange(len(texts)), CPU.device)


def rate(monkeypatch, folder, **ratings):
    lines = (json.dumps({"turns": [query], "replies": ratings}) + "\n" for query in QUERIES * 20)
    (folder / "rated.jsonl").write_text("".join(lines))
    monkeypatch.setattr(critic, "RATED", folder / "rated.jsonl")


def triples_of(model, folder, replies):
    talks = [(query, reply, "fine") for query in QUERIES for reply in replies]
    triples = [Triple(n, [], "", [], [q], r, [f], 1) for n, (q, r, f) in enumerate(talks)]
    write_triples(triples, dict(enumerate(map(Conversation.of, talks))), folder / "triples")
    return model.codec.read_triples(folder / "triples")


@pytest.mark.parametrize("kind", ["llama", GPT2Config])
def test_one_pass_gives_the_log_probs_and_the_states_of_plain_transformers(kind, tmp_path):
    model = start(save_tiny_lm(tmp_path, kind=kind, num_hidden_layers=3), trains=False)
    network, words = model.network, rows(model, ["jam", "jam rain here", "rain", "it"], "response")
    memory = network.encode(rows(model, ["Tea, please.", "Where is it?"], "prompt"))
    log_probs, states = network.log_probs_and_states(memory, words, 0.7)
    torch.testing.assert_close(log_probs, network.log_probs(memory, words, 0.7))
    for at, row in enumerate(words):
        ids, _ = network.target(row.tolist())
        whole = torch.tensor([memory.tokens[at // 2] + ids])
        plain = network.model(whole, output_hidden_states=True).hidden_states[2][0, -len(ids) :]
        wanted = torch.rms_norm(plain, plain.shape[1:])
        torch.testing.assert_close(states[at, : len(ids)], wanted, atol=1e-4, rtol=1e-4)
        assert not states[at, len(ids) :].any()


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 99))
def test_a_prompts_own_level_teaches_nothing(seed):
    torch.manual_seed(seed)
    found, ratings = [*torch.randn(30, 4, 9)], [*torch.randn(30, 4)]
    shifted = ([each + torch.randn_like(each[0]) for each in part] for part in (found, ratings))
    torch.testing.assert_close(critic.fit_within(*shifted), critic.fit_within(found, ratings))


def test_padding_changes_no_feature():
    log_probs, states = -torch.rand(1, 3), torch.randn(1, 3, 4)
    real = torch.tensor([[True, True, True, False]])
    padded = (torch.cat([each, 0 * each[:, :1]], 1) for each in (log_probs, states))
    wanted = critic.features(log_probs, states, real[:, :3])
    torch.testing.assert_close(critic.features(*padded, real), wanted)


def test_it_rates_and_credits_length_only_where_the_true_reply_is_short(tmp_path, monkeypatch):
    rate(monkeypatch, tmp_path, jam=5, rain=1)
    model = start(save_tiny_lm(tmp_path / "base"), trains=False, max_response=99)
    triples = triples_of(model, tmp_path, ["jam", "jam " * critic.LONGEST])
    (batch,) = fixed_batches(triples, 99, "response", CPU.device)
    words = rows(model, ["jam", "rain"] * len(batch.rows), "response")
    fitted = critic.Critic(model.network, model.codec, 1.0)
    ratings, credited = (fitted.read(batch, words, credit)[0].view(-1, 2) for credit in (0, 2))
    long = (batch.response != PAD).sum(1) > critic.LONGEST
    assert long.sum() == len(QUERIES) and not credited[long].any()
    assert (ratings[~long, 0] > ratings[~long, 1]).all()
    lengths = (words != PAD).sum(1).view(-1, 2)
    torch.testing.assert_close((credited - ratings)[~long], 2 * lengths.log()[~long])


@pytest.mark.parametrize(("liked", "other"), [("jam", "rain"), ("rain", "jam")])
def test_the_game_learns_what_the_ratings_prefer(liked, other, tmp_path, monkeypatch):
    rate(monkeypatch, tmp_path, **{liked: 5, other: 1})
    model = start(save_tiny_lm(tmp_path / "base", text=[" jam rain"] * 9, initializer_range=0.05))
    triples = triples_of(model, tmp_path, ["jam", "rain"])
    fine = changed(PARAMS.lm.pretrain, epochs=99, max_steps=60, batch=12, learning_rate=0.01)
    pretrain(model.network, "generator", triples, triples, fine, seed=0)
    model.save(tmp_path / "generator")

    def pretrained(role, trains):
        return start(tmp_path / "generator", role, trains=trains).network

    unused = ("forward_weight", "backward_weight", "word_weight", "teacher_clip")
    alone = dict.fromkeys(unused, 0.0) | {"critic_weight": 1.0, "teacher_weight": 0.1}
    system = load_system(PARAMS, PLUS).model_copy(update=alone)
    reward = build_reward(system, Context(model.network, model.codec, pretrained, CPU, 1.0))
    game = changed(PARAMS.lm.adversarial, updates=15, learning_rate=0.002, min_diversity=0)
    trainer = AdversarialTrainer(model.network, reward, system, game, triples, 0)
    for update in range(game.updates):
        trainer.generator_step(update)
    prompts = rows(model, QUERIES, "prompt")
    surprise = nll(model.network, prompts, rows(model, [liked] * len(QUERIES), "response")).sum(1)
    assert (-surprise).exp().min() > 0.7


def test_an_lstm_is_refused_before_it_trains():
    systems = PARAMS.systems | {PLUS: PARAMS.systems[PLUS] | {"critic_weight": 1}}
    with pytest.raises(UserError, match="critic_weight: the critic reads a pretrained model"):
        check_systems(PARAMS.model_copy(update={"systems": systems, "run": [PLUS]}))


def test_every_shipped_prompt_has_replies_to_compare():
    rated = [critic.Rated(**json.loads(line)) for line in critic.RATED.read_bytes().splitlines()]
    assert all(each.turns and len(each.replies) > 1 for each in rated)
    assert {rating for each in rated for rating in each.replies.values()} == {1, 2, 3, 4, 5}
