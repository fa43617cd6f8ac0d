from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import PARAMS, changed, network, random_rows

from posterior_gan.networks import choice
from posterior_gan.networks.decoding import beam_search, decode, greedy, sample
from posterior_gan.text.vocabulary import END, PAD, START, TURN, UNKNOWN

METHODS = ["greedy", "beam", "sample"]


def words(row):
    return [word for word in row.tolist() if word != PAD]


@pytest.mark.parametrize("method", METHODS)
def test_a_response_does_not_depend_on_the_batch(method):
    each, source, noise = network(), random_rows(12), torch.rand(12, 8)
    each.bias.data[END] = 1.5
    settings = changed(PARAMS.generate, method=method, top_p=0.9)
    together = decode(each, each.encode(source), noise, settings)
    for row in range(12):
        memory = each.encode(torch.tensor([words(source[row])]))
        assert words(decode(each, memory, noise[row, None], settings)[0]) == words(together[row])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [1, 2, 3])
def test_no_marker_and_no_blocked_ngram_is_said(method, size):
    each = network()
    each.bias.data[[PAD, UNKNOWN, START, TURN, 7, 8]] = 9.0
    settings = changed(PARAMS.generate, method=method, no_repeat=size)
    for said in map(words, decode(each, each.encode(random_rows(6)), torch.rand(6, 15), settings)):
        grams = [tuple(said[at : at + size]) for at in range(len(said) - size + 1)]
        assert len(set(grams)) == len(grams) > 0
        assert not {UNKNOWN, START, TURN} & set(said)
        assert END not in said[:-1]


@pytest.mark.parametrize("temperature", [0.6, 1.0])
def test_samples_follow_the_distribution_that_the_gradient_uses(temperature):
    each, count = network(size=8), 20_000
    memory = each.encode(torch.tensor([[5, 6, END]]))
    said = sample(each, memory, torch.rand(count, 2), temperature)
    responses, seen = said.unique(dim=0, return_counts=True)
    expected = each.log_probs(memory, responses, temperature).sum(1).exp()
    assert expected.sum().item() == pytest.approx(1, abs=1e-3)
    assert (seen / count - expected).abs().max() < 0.01


def test_sampling_goes_on_from_a_prefix_as_if_it_had_drawn_it():
    each, noise = network(), torch.rand(30, 10)
    memory = each.encode(random_rows(30))
    free = sample(each, memory, noise)
    assert (free[:, :4] == END).any()
    assert torch.equal(sample(each, memory, noise, prefix=free[:, :4]), free)


def test_a_beam_of_one_is_greedy():
    each = network()
    source = random_rows(9)
    assert torch.equal(beam_search(each, each.encode(source), 9, 8, 1), greedy(each, source, 8))


def test_a_beam_as_wide_as_the_language_finds_the_best_response():
    each, source = network(size=8), random_rows(4, size=8)
    ended = [[*body, END, PAD, PAD][:3] for n in range(3) for body in product((5, 6, 7), repeat=n)]
    every = torch.tensor(ended + [list(body) for body in product((5, 6, 7), repeat=3)])
    found = beam_search(each, each.encode(source), 4, 3, len(every))
    for row in range(4):
        totals = each.log_probs(each.encode(source[row, None]), every, 1.0).sum(1)
        assert words(found[row]) == words(every[(totals / (every != PAD).sum(1)).argmax()])


def test_top_p_keeps_the_fewest_words_that_reach_it():
    weights = torch.tensor([[1.0, 5.0, 3.0, 1.0]])
    assert choice.nucleus(weights, 0.7).tolist() == [[0, 5, 3, 0]]
    assert choice.nucleus(weights, 0.01).tolist() == [[0, 5, 0, 0]]


@given(st.integers(2, 300), st.integers(0, 99))
def test_choosing_by_blocks_equals_choosing_directly(size, seed):
    random = torch.Generator().manual_seed(seed)
    weights = torch.rand(20, size, generator=random) * (torch.arange(size) % 3 == 1)
    noise = torch.cat([torch.rand(18, generator=random), torch.tensor([0, 1 - 2**-24])])
    assert torch.equal(choice.likeliest(weights), weights.argmax(1))
    drawn = choice.draw(weights, noise)[:, None]
    assert (weights.gather(1, drawn) > 0).all()
    above = (weights.cumsum(1) / weights.sum(1, keepdim=True)).gather(1, drawn)[:, 0]
    below = above - (weights / weights.sum(1, keepdim=True)).gather(1, drawn)[:, 0]
    assert ((below - 1e-5 <= noise) & (noise <= above + 1e-5)).all()
