"""Rewards, returns and baselines against values worked out by hand."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor
from torch.testing import assert_close
from toys import as_sampled, chatter, game, network, whole_batch

from posterior_gan.adversarial import maths
from posterior_gan.adversarial.rewards import novelty, posterior
from posterior_gan.adversarial.rewards import posterior_plus as plus
from posterior_gan.adversarial.rewards.classifier import random_prefix_lengths
from posterior_gan.networks.lstm.classifier import cross_entropy
from posterior_gan.networks.rows import ended
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.vocabulary import END, PAD, TURN

CHOSEN = tensor([[True, True], [True, False]])
R1, R2 = tensor([-2.0, -4.0]), tensor([[1.0, 2.0], [5.0, 0.0]])


def unigram(probabilities):
    """A network that gives each word a fixed probability, whatever it has read."""
    each = network(size=8, tied=False)
    each.output.weight.data.zero_()
    each.bias.data = tensor([probabilities.get(word, 1e-9) for word in range(8)]).log()
    return each


def test_r1_is_the_mean_log_probability_of_the_future_with_capped_surprise():
    forward = unigram({5: 0.5, 6: 0.25, END: 0.25})
    future = tensor([[5, 6, END], [7, END, PAD]])
    found = posterior.forward_reward(forward, tensor([[5, END], [6, END]]), future, cap=12)
    assert_close(found, tensor([-math.log(32) / 3, -(12 + math.log(4)) / 2]))


def test_r2_is_each_words_capped_surprise():
    backward = unigram({5: 0.5, 6: 0.25, END: 0.25})
    found = posterior.backward_reward(backward, tensor([[5, 7, END, PAD]]), tensor([[END]]), cap=12)
    assert_close(found, tensor([[math.log(2), 12, math.log(4), 0]]))


def test_returns_discount_from_each_word_on():
    assert_close(
        maths.discounted_returns(tensor([[1.0, 2.0, 4.0]]), 0.5), tensor([[3.0, 4.0, 4.0]])
    )
    assert_close(maths.discounted_returns(tensor([[1.0, 2.0]]), 0.0), tensor([[1.0, 2.0]]))


@pytest.mark.parametrize(
    ("r1", "r2", "expected"),
    [
        (R1, None, [1, 1, -1]),  # Less the mean over responses, -3.
        (None, R2, [-1, -1, 2]),  # Returns 2, 2 and 5, less their mean, 3.
        (R1, R2, [4 / 3, 4 / 3, -8 / 3]),  # R1 - min is 2 and 0: returns 4, 4 and 0.
    ],
)
def test_posterior_advantages(r1, r2, expected):
    found = posterior.posterior_advantages(r1, r2, CHOSEN, discount=0.5)
    assert found[CHOSEN].tolist() == pytest.approx(expected)


def test_advantages_are_divided_by_their_deviation_over_chosen_words():
    found = maths.unit_spread(tensor([[-1.0, -1.0], [2.0, 99.0]]), CHOSEN)
    assert_close(found, tensor([[-1.0, -1.0], [2.0, 0.0]]) / math.sqrt(2))


def test_dp_gan_returns():
    # Mean surprises are 1.5 and 5, so the rewards are 1.5, 3 and 25.
    assert_close(novelty.novelty_returns(R2, CHOSEN, 0.5), tensor([[3.0, 3.0], [25.0, 0.0]]))


def test_evidence_is_clipped_and_a_repeated_word_counts_once():
    evidence, words = tensor([[5.0, -4.0, 2.0, 0.5, 9.0]]), tensor([[7, 8, 7, END, PAD]])
    assert_close(plus.clipped_evidence(evidence, words, clip=3), tensor([[3, -3, 0, 0.5, 0]]))


def test_a_word_of_its_own_query_gains_less_but_loses_as_much():
    words, query = tensor([[5, 6, 7]] * 4), tensor([[5, 6, END], [7, END, PAD]])
    found = plus.discount_echoes(tensor([[2.0, -2.0, 2.0]] * 4), words, query, credit=0.25)
    assert found.tolist() == [[0.5, -2, 2]] * 2 + [[2, -2, 0.5]] * 2


def test_the_end_marker_is_no_echo_of_the_query():
    found = plus.discount_echoes(tensor([[2.0, 2.0]]), tensor([[5, END]]), tensor([[5, END]]), 0.25)
    assert found.tolist() == [[0.5, 2]]


def test_copied_runs_are_counted_within_a_turn():
    words = tensor([[5, 6, 7, 8, END], [6, 5, END, PAD, PAD], [8, END, PAD, PAD, PAD]])
    found = maths.copied_runs(words, tensor([[5, 6, 7, TURN, 8, END]]), 9)
    assert found.tolist() == [[1, 2, 3, 1, 0], [1, 1, 0, 0, 0], [1, 0, 0, 0, 0]]


def test_prose_may_repeat_a_phrase_that_a_line_may_not_and_no_sample_gains_by_length():
    prose = [word for at in range(50) for word in (5, 6, 10 + at)]  # "of the" fifty times.
    rows = [prose, prose[:9], [*prose[:120], *prose[:30]], prose[:9], prose[:9], prose[:40]]
    words = torch.from_numpy(Sequences.of([*row, END] for row in rows).padded(np.arange(6)))
    run, most = maths.repeat_lengths(words, group=2)
    assert run[:, 0].tolist() == [8, 8, 8, 8, 2, 2]
    loops = (maths.repeated_runs(words, most) >= run).any(1)
    assert loops.tolist() == [False, False, True, False, True, True]
    assert maths.first_uses(words)[2, 120:150].sum() == 10  # All but "of the".


@given(*[st.lists(st.sampled_from([TURN, 5, 6]), min_size=1, max_size=9)] * 2, st.integers(1, 4))
def test_a_copied_run_is_a_slice_of_one_turn_of_the_query(words, query, size):
    slices = [query[at : at + size] for at in range(len(query) - size + 1)]
    runs = [words[: end + 1][-size:] for end in range(len(words))]
    found = maths.copied_runs(tensor([words]), tensor([query]), size) >= size
    assert found[0].tolist() == [run in slices and TURN not in run for run in runs]


def test_teacher_weights():
    found = plus.evidence_weights(tensor([[-1.0, math.log(3)], [math.log(8), 9.0]]), CHOSEN)
    assert_close(found, tensor([[1.0, 3.0], [8.0, 0.0]]) / 4)


def test_words_are_centred_within_each_query():
    values = tensor([[1.0, 2.0], [6.0, 99.0], [0.0, 0.0], [3.0, 99.0]])
    found = maths.centre_within(values, CHOSEN.repeat(2, 1), 2)
    assert found[CHOSEN.repeat(2, 1)].tolist() == [-2, -1, 3, -1, -1, 2]


def test_scores_are_standardised_within_each_query():
    found = maths.standardise_within(tensor([1.0, 3.0, 50.0, 10.0, 0.7, 0.7]), 2)
    assert_close(found, tensor([-1.0, 1.0, 1.0, -1.0, 0.0, 0.0]))


def indifferent_plus(**settings):
    """The game, and a batch, where the discriminators see no difference between responses."""
    triples, words = chatter(1)
    flat = {role: network(len(words), tied=False) for role in ("generator", "forward", "backward")}
    for each in flat.values():
        each.output.weight.data.zero_()
    return game("posterior_gan_plus", triples, words, flat, settings), whole_batch(triples)


def test_plus_penalises_a_repeating_response_and_the_word_that_repeats():
    trainer, batch = indifferent_plus(repeat_penalty=1.0, loop_penalty=4.0)
    drawn = as_sampled(trainer, batch, tensor([[5, 6, 5, 6, END], [5, 6, 6, 5, END]]))
    assert_close(trainer.reward.advantages(drawn)[0], tensor([[-1.0, -1, -1, -5, -1], [1.0] * 5]))


def test_plus_penalises_copying_the_query_and_never_ending():
    trainer, batch = indifferent_plus(copy_penalty=1.0, unfinished_penalty=1.0)
    a, b = batch.query[0, :2].tolist()
    for bad in ([a, b, END], [a, 4, 4]):
        drawn = as_sampled(trainer, batch, tensor([bad, [a, END, PAD]]))
        assert_close(trainer.reward.advantages(drawn)[0][:, 0], tensor([-1.0, 1.0]))


def test_plus_penalises_the_word_that_completes_a_quotation():
    trainer, batch = indifferent_plus(quote_penalty=4.0)
    batch.query = tensor([[5, 6, 7, END]])
    drawn = as_sampled(trainer, batch, tensor([[5, 6, 7, END], [5, 6, 8, END]]))
    assert_close(trainer.reward.advantages(drawn)[0], tensor([[0.0, 0, -4, 0], [0.0] * 4]))


def test_plus_penalises_each_word_by_how_much_likelier_it_has_become():
    trainer, batch = indifferent_plus(drift_penalty=0.5, temperature=1.0)
    for each, odds in ((trainer.reward.reference_model, 1.0), (trainer.generator, 3.0)):
        each.bias.data.fill_(-50)[[5, END]] = tensor([math.log(odds), 0])
    found, _ = trainer.reward.advantages(as_sampled(trainer, batch, tensor([[5, END]] * 2)))
    assert_close(found[0], -0.5 * tensor([0.75 / 0.5, 0.25 / 0.5]).log())


def test_plus_pays_a_response_for_its_evidence_and_each_word_for_its_own(monkeypatch):
    trainer, batch = indifferent_plus(word_weight=0.5, echo_credit=1.0)
    # The first has the greater sum, and the second the greater mean.
    evidence = tensor([[2.0, 1.0, 0.5], [1.5, 9.0, 9.0]])
    monkeypatch.setattr(plus, "future_evidence", lambda *_: evidence)
    drawn = as_sampled(trainer, batch, tensor([[5, 6, END], [END, PAD, PAD]]))
    expected = tensor([1.0, 1, 1, -1]) + 0.5 * (tensor([2, 1, 0.5, 1.5]) - 1.25)
    assert_close(trainer.reward.advantages(drawn)[0][drawn.real], expected)


@given(st.lists(st.integers(5, 7), max_size=8), st.integers(0, 3))
def test_repeated_bigrams_are_found_and_padding_is_none(words, padding):
    pairs = list(zip([None, *words], [*words, END], strict=True))
    found = maths.repeated_runs(tensor([[*words, END, *[PAD] * padding]]), 2) >= 2
    expected = [pair in pairs[:place] for place, pair in enumerate(pairs)]
    assert found[0].tolist() == expected + [False] * padding


def test_a_cut_response_is_given_an_end_before_it_is_read():
    found = ended(tensor([[5, 6], [5, END], [END, PAD]]))
    assert found.tolist() == [[5, 6, END], [5, END, PAD], [END, PAD, PAD]]


def test_the_classifiers_loss_and_prefixes():
    loss = cross_entropy(tensor([math.log(3)]), tensor([0.0]))
    assert loss.item() == pytest.approx(-(math.log(3 / 4) + math.log(1 / 2)) / 2)
    assert set(random_prefix_lengths(tensor([[5, 6, END, PAD]] * 99)).tolist()) == {1, 2, 3}


@pytest.mark.parametrize("name", ["adver_reinforce", "adver_regs_partial", "adver_regs_mc"])
def test_the_learned_baseline_is_subtracted_and_sees_only_earlier_words(name):
    triples, words = chatter(1)
    trainer = game(name, triples, words)
    reward = trainer.reward
    drawn = as_sampled(trainer, whole_batch(triples), tensor([[5, 6, END], [5, 7, 8]]))
    first, second = reward.expected(drawn)
    assert_close(first[:2], second[:2])
    for each, odds in ((reward.classifier, 3.0), (reward.baseline, 1.0)):
        each.classes.weight.data.zero_()
        each.classes.bias.data = tensor([0, math.log(odds)])
    assert_close(reward.advantages(drawn)[0], torch.full((2, 3), 0.75 - 0.5))


def test_monte_carlo_averages_the_classifier_over_completions(either_path):
    triples, words = chatter(1)
    coin = network(len(words), tied=False)
    coin.output.weight.data.zero_()
    coin.bias.data.fill_(-50)[[5, END]] = 0
    trainer = game("adver_regs_mc", triples, words, {"generator": coin}, {"completions": 2000})
    reward = trainer.reward
    # Human exactly when it has two words: so after one word, one completion in four is.
    reward.classifier.log_odds = lambda _, said: torch.where((said == 5).sum(1) == 2, 50.0, -50.0)
    found = reward.completed_rewards(
        as_sampled(trainer, whole_batch(triples), tensor([[5, 5, END]]))
    )
    assert found[0].tolist() == pytest.approx([0.25, 0.5, 1], abs=0.04)


@pytest.mark.parametrize("role", ["forward", "backward"])
def test_equations_2_and_4_raise_the_true_responses_reward_above_the_generated_ones(role):
    triples, words = chatter(16)
    trainer = game("posterior_gan", triples, words)
    drawn = trainer.sample(whole_batch(triples), 1, 0)
    each, future = trainer.reward.networks[role], drawn.batch.future

    def reward(said):
        if role == "forward":
            return posterior.forward_reward(each, said, future, 12).mean()
        return maths.row_means(
            posterior.backward_reward(each, said, future, 12), said != PAD
        ).mean()

    lead = reward(drawn.batch.response) - reward(drawn.words)
    assert_close(trainer.reward.learn(drawn, 0.001)[f"{role}_loss"], -lead.detach())
    assert reward(drawn.batch.response) - reward(drawn.words) > lead
