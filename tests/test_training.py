"""The policy gradient, the schedule, the batches, and training that goes wrong."""

import math
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from toys import PARAMS, REWARDED, as_sampled, changed, chatter, game, network, whole_batch

from benchmarks.plain import PlainSeq2Seq
from posterior_gan.adversarial.loop import given_words, schedule
from posterior_gan.common.errors import UserError
from posterior_gan.networks import hardware
from posterior_gan.text.encoded import OtherDialogues, Sequences
from posterior_gan.text.vocabulary import END, PAD, UNKNOWN
from posterior_gan.training import likelihood
from posterior_gan.training.adamw import AdamW
from posterior_gan.training.batches import Batches
from posterior_gan.training.likelihood import COLUMNS, perplexity, pretrain

TRAINED = ["seq2seq_control", *REWARDED]


def gradient(loss, module):
    return torch.cat([each.flatten() for each in torch.autograd.grad(loss, module.parameters())])


def test_the_policy_gradient_is_on_the_sampled_words_at_their_temperature():
    triples, words = chatter(2)
    generator = network(len(words), dropout=0.5)
    system = {"temperature": 0.7, "reward_weight": 1.0}
    trainer = game("dp_gan", triples, words, {"generator": generator}, system)
    said = torch.tensor([[5, 6, 7, END], [UNKNOWN, END, PAD, PAD]])
    # Of mean square 1 on the four chosen words. Given words and padding must earn nothing.
    advantages = torch.tensor([[99.0, 1, -1, 1], [99, -1, 99, 99]])
    trainer.reward.advantages = lambda _: (advantages, {})
    found = trainer.policy_loss(as_sampled(trainer, whole_batch(triples), said, given=1), {})

    plain = network(len(words), kind=PlainSeq2Seq)
    plain.load_state_dict(generator.state_dict())
    log_p = plain.log_probs(plain.encode(whole_batch(triples).query), said, 0.7)
    expected = -(log_p[0, 0] + log_p[0, 1] - log_p[0, 2] + log_p[0, 3] - log_p[1, 1]) / 6
    assert_close(found, expected)
    assert_close(gradient(found, generator), gradient(expected, plain))


@pytest.mark.parametrize("name", REWARDED)
def test_more_padding_changes_no_loss(name):
    triples, words = chatter(4)
    trainer = game(name, triples, words)
    drawn = trainer.sample(whole_batch(triples), 8, 0)
    padded = as_sampled(trainer, drawn.batch, torch.nn.functional.pad(drawn.words, (0, 3)))
    losses = []
    for each in (drawn, padded):
        torch.manual_seed(0)
        losses.append(trainer.policy_loss(each, {}))
    assert_close(*losses, atol=1e-4, rtol=1e-3)


def test_the_curriculum_starts_from_true_words_and_fades_by_half_way():
    assert [given_words(update, 16, 8.2) for update in range(10)] == [4, 4, 3, 3, 2, 2, 1, 1, 0, 0]
    triples, words = chatter(8)
    drawn = game("posterior_gan", triples, words).sample(whole_batch(triples), 1, 4)
    assert torch.equal(drawn.words[:, :4], drawn.batch.response[:, :4])
    assert not drawn.chosen[:, :4].any()


@pytest.mark.parametrize(("kind", "share"), [("constant", 1), ("cosine", 0.5)])
def test_the_generators_rate_follows_the_schedule_and_the_systems_scale(kind, share):
    triples, words = chatter(4)
    system = {"learning_rate_scale": 3.0}
    trainer = game(
        "seq2seq_control", triples, words, None, system, learning_rate=0.01, schedule=kind
    )
    trainer.learner.optimiser = mock.Mock()
    trainer.generator_step(3)  # Of 6.
    trainer.learner.optimiser.step.assert_called_once_with(pytest.approx(0.03 * share))


@pytest.mark.parametrize("fused", [True, False])
def test_our_adamw_takes_the_steps_of_torchs(fused):
    ours, theirs = ([torch.ones(3, requires_grad=True) for _ in range(2)] for _ in range(2))
    optimiser, usual = AdamW(ours, 0.2, fused), torch.optim.AdamW(theirs, weight_decay=0.2)
    for step, rate in enumerate([0.1, 0.3, 0.02, 0.1]):
        gradient = torch.randn(3)
        for first, second in (ours, theirs):
            first.grad, second.grad = gradient.clone(), gradient**2 if step % 2 else None
        usual.param_groups[0]["lr"] = rate
        usual.step()
        optimiser.step(rate)
        assert_close(ours, theirs)


def test_every_system_gets_the_same_generator_updates():
    triples, words = chatter(4)

    def moves(name):
        trainer = game(name, triples, words, updates=5, discriminator_steps=2)
        return "".join(player[0] for player, _ in schedule(trainer.settings, trainer.reward))

    assert moves("seq2seq_control") == moves("posterior_gan_plus") == "ggggg"
    assert moves("posterior_gan") == "ggddggddg"
    assert moves("dp_gan") == moves("adver_reinforce") == "wwggddggddg"


@pytest.mark.parametrize("name", TRAINED)
@pytest.mark.parametrize("case", ["fewer triples than a batch", "every response empty"])
def test_awkward_batches_train_without_nan(name, case):
    triples, words = chatter(1 if "fewer" in case else 20)
    trainer = game(name, triples, words, system={"learns": True} if name in REWARDED else {})
    if "empty" in case:
        trainer.generator.bias.data[END] = 40.0
    curves = trainer.train(name, triples)
    assert curves.points[-1][0] == 6
    assert all(math.isfinite(value) for _, _, value in curves.points)
    assert all(each.isfinite().all() for each in trainer.generator.parameters())


@pytest.mark.parametrize("name", TRAINED)
def test_every_system_trains_in_bfloat16(name, either_path):
    triples, words = chatter(40)
    half = hardware.Hardware(torch.device("cpu"), bfloat16=True)
    curves = game(name, triples, words, hardware=half, learning_rate=0.003).train(name, triples)
    first, *_, last = curves.values("valid_perplexity")
    assert last < first


@pytest.mark.parametrize(
    "name", ["posterior_gan", "posterior_gan_plus", "adver_regs_mc", "adver_regs_partial", "dp_gan"]
)
def test_a_step_never_reads_a_value_off_the_device(name):
    """Tensors on the meta device have no values, so any wait for one would be an error."""
    triples, words = chatter(40)
    trainer = game(name, triples, words, hardware=hardware.Hardware(torch.device("meta"), False))
    networks = [trainer.learner, *trainer.reward.learners.values()]
    for learner in networks:  # Fused Adam has no meta kernel.
        learner.optimiser = mock.Mock()
    trainer.limit = 4
    with (
        mock.patch("torch.autocast", mock.MagicMock()),
        mock.patch("torch.is_autocast_enabled", lambda _: False),
    ):
        assert trainer.generator_step(0)["loss"].is_meta
        assert all(value.is_meta for value in trainer.discriminator_step(0).values())


@pytest.mark.parametrize("name", ["posterior_gan_f", "posterior_gan", "posterior_gan_plus"])
def test_equal_rewards_give_no_gradient(name):
    triples, words = chatter(1)
    trainer = game(name, triples, words)
    same = as_sampled(trainer, whole_batch(triples), torch.tensor([[5, 6, END]] * 8))
    assert gradient(trainer.policy_loss(same, {}), trainer.generator).abs().max() < 1e-3


def test_pretraining_keeps_the_best_weights_not_the_last():
    (train, _), (valid, _) = chatter(8), chatter(50, seed=1)
    each = network(30)
    settings = changed(PARAMS.quick.pretrain, epochs=60, learning_rate=0.02, log_every=5)
    seen = pretrain(each, "generator", train, valid, settings, 0).values("valid_perplexity")
    assert perplexity(each, "generator", valid, 99) == pytest.approx(min(seen))
    assert min(seen) < seen[-1] / 2


def test_a_loss_that_is_not_finite_stops_training_and_names_the_setting():
    triples, words = chatter(8)
    settings = changed(PARAMS.quick.pretrain, learning_rate=1e30)
    with pytest.raises(UserError, match=r"diverged.*pretrain\.learning_rate"):
        pretrain(network(len(words)), "generator", triples, triples, settings, 0)
    trainer = game("posterior_gan", triples, words)
    trainer.reward.networks["forward"].bias.data.fill_(math.nan)
    with pytest.raises(UserError, match=r"diverged.*systems\.posterior_gan\.reward_weight"):
        trainer.train("posterior_gan", triples)


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"min_diversity": 0.1, "max_perplexity_ratio": 1e30}, "distinct bigrams"),
        ({}, "perplexity"),
    ],
)
def test_a_collapsed_generator_stops_training(limits, cause):
    triples, words = chatter(40)
    system = {"teacher_weight": 0.0}
    trainer = game("dp_gan", triples, words, None, system, updates=40, learning_rate=0.05, **limits)
    trainer.reward.advantages = lambda drawn: ((drawn.words == END).float() - 0.5, {})
    with pytest.raises(UserError, match=f"collapsed.*{cause}.*learning_rate_scale"):
        trainer.train("dp_gan", triples)


@given(st.integers(1, 200), st.integers(1, 70))
def test_each_epoch_has_every_triple_and_any_step_can_be_drawn_afresh(count, size):
    triples, _ = chatter(count)
    batches, afresh = (Batches(triples, size, "query", 0, torch.device("cpu")) for _ in range(2))
    steps = range(batches.per_epoch, 2 * batches.per_epoch)
    assert {row for step in steps for row in batches[step].rows} == set(range(count))
    assert list(afresh[steps[-1]].rows) == list(batches[steps[-1]].rows)


@pytest.mark.parametrize("role", COLUMNS)
def test_pretraining_batches_have_like_sources_and_mixed_targets(role, monkeypatch):
    triples, words = chatter(1024)
    step = mock.Mock(wraps=likelihood.likelihood_step)
    monkeypatch.setattr(likelihood, "likelihood_step", step)
    settings = changed(PARAMS.quick.pretrain, epochs=1, batch=32, valid_triples=8)
    pretrain(network(len(words)), role, triples, triples, settings, 0)

    def share_of_spread(column):
        lengths = getattr(triples, column).lengths
        return (
            np.mean([lengths[call.args[3].rows].std() for call in step.call_args_list])
            / lengths.std()
        )

    source, target = map(share_of_spread, COLUMNS[role])
    assert source < 0.2
    assert target > 0.9


@given(st.lists(st.integers(0, 4), min_size=2).filter(lambda ids: len(set(ids)) > 1))
def test_a_mismatched_triple_is_always_of_another_dialogue(ids):
    dialogue = np.array(ids)
    others = OtherDialogues(dialogue).draw(np.arange(len(ids)), np.random.default_rng(0))
    assert (dialogue[others] != dialogue).all()


def test_an_unusable_gpu_is_named_with_the_remedy(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(hardware, "_installed_gpu", lambda: "Tesla K80")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with pytest.raises(UserError, match=r"cannot use Tesla K80.*pytorch\.org"):
        hardware.choose_hardware("cuda", "auto")
    with pytest.warns(UserWarning, match="cannot use Tesla K80, so this runs on the CPU"):
        assert hardware.choose_hardware("auto", "auto").device.type == "cpu"


@pytest.mark.parametrize("native", [True, False])
def test_bfloat16_is_chosen_only_where_the_cpu_has_it(monkeypatch, native):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert hardware.choose_hardware("cpu", "auto").bfloat16 == native
    assert not hardware.choose_hardware("cpu", "float32").bfloat16
    assert hardware.choose_hardware("cpu", "auto", PARAMS.paper.model).bfloat16 == native
    narrow = changed(PARAMS.paper.model, width=96)
    assert not hardware.choose_hardware("cpu", "auto", narrow).bfloat16
    assert hardware.claim_hardware("cpu", "bfloat16", narrow).bfloat16


def test_a_narrow_lstm_takes_half_the_threads_unless_the_user_chose(monkeypatch):
    monkeypatch.setattr(hardware, "_THREADS", 8)
    monkeypatch.setattr(torch, "set_num_threads", chosen := mock.Mock())
    narrow, wide = (changed(PARAMS.paper.model, width=width) for width in (128, 256))
    hardware.claim_hardware("cpu", "auto", narrow)
    monkeypatch.delenv("OMP_NUM_THREADS")
    for shape in (wide, PARAMS.lm.model, None, narrow):
        hardware.claim_hardware("cpu", "auto", shape)
    chosen.assert_called_once_with(4)


def test_more_processes_than_gpus_blames_the_launcher(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setenv("LOCAL_RANK", "1")
    with pytest.raises(UserError, match="nproc-per-node to 1"):
        hardware.choose_hardware("auto", "auto")


def test_float32_is_not_tf32():
    hardware.claim_hardware("cpu", "bfloat16")
    assert torch.backends.cudnn.allow_tf32
    hardware.claim_hardware("cpu", "float32")
    assert not torch.backends.cudnn.allow_tf32


def test_closing_turns_are_taught_and_never_rewarded():
    triples, words = chatter(12)
    futures = [[] if row % 2 else [5, END] for row in range(12)]
    triples = replace(triples, future=Sequences.of(futures))
    trainer = game("posterior_gan_plus", triples, words, batch=12)
    taught = trainer.teacher_batches[0]
    assert set(taught.rows) == set(range(12))
    assert not (taught.others % 2).any()
    for batches in (trainer.policy_batches, trainer.discriminator_batches):
        assert {row for step in range(9) for row in batches[step].rows} == set(range(0, 12, 2))
    weights = trainer.reward.teacher_weights(taught)[taught.rows % 2 == 1]
    assert len(weights.unique()) == 2  # Padding's, and one for every word.


def test_an_epoch_has_every_whole_response_and_a_new_share_of_the_cut_ones():
    triples, _ = chatter(40)
    triples = replace(triples, response=Sequences.of([[5, END]] * 20 + [[5, 6]] * 20))
    batches = Batches(triples, 5, "query", 0, torch.device("cpu"), cut_share=0.25)
    epochs = [{row for at in range(5) for row in batches[5 * n + at].rows} for n in range(30)]
    assert all(len(each) == 25 and each > set(range(20)) for each in epochs)
    assert set.union(*epochs) == set(range(40))
