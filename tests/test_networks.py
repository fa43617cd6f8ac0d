"""The fast paths equal the plain computation, and no row depends on another."""

import pytest
import torch
from torch.testing import assert_close
from toys import network, random_rows

from benchmarks.plain import PlainSeq2Seq
from posterior_gan.networks import decoding, output
from posterior_gan.networks.hardware import CPU, Hardware
from posterior_gan.networks.lstm import layers
from posterior_gan.networks.lstm.classifier import Classifier, split_turns
from posterior_gan.networks.rows import nll
from posterior_gan.text.vocabulary import END, PAD, TURN


def twins(**shape):
    fast, plain = network(**shape), network(kind=PlainSeq2Seq, **shape)
    plain.load_state_dict(fast.state_dict())
    return fast, plain


@pytest.mark.parametrize("modern", [True, False])
@pytest.mark.parametrize(
    ("sources", "samples", "temperature"), [(70, 1, None), (9, 8, 0.7), (3, 2, 1)]
)
def test_log_probs_and_gradients_equal_the_plain_ones(
    either_path, monkeypatch, modern, sources, samples, temperature
):
    monkeypatch.setattr(output, "_AT_ONCE", 3000)
    monkeypatch.setattr(output, "_MOST_KEPT", 9000)  # The larger batches are above it.
    source, target = random_rows(sources), random_rows(sources * samples, seed=1)
    weights, results = torch.randn(target.shape), []
    for each in twins(residual=modern, tied=modern):
        log_probs = each.log_probs(each.encode(source), target, temperature)
        gradients = torch.autograd.grad((weights * log_probs).sum(), list(each.parameters()))
        results.append((log_probs, gradients))
    assert_close(*results, atol=2e-4, rtol=1e-4)


def test_greedy_equals_the_plain_loop(either_path):
    fast, plain = twins(size=150)
    for each in (fast, plain):
        each.bias.data[END] = 2.0
    source = random_rows(40)
    said = decoding.greedy(fast, source, 12)
    assert len(set((said != PAD).sum(1).tolist())) > 1  # Rows finish at different times.
    assert torch.equal(said, plain.write(plain.encode(source), 12, None))


def test_bfloat16_is_close_to_float32():
    each, source, target = network(), random_rows(70), random_rows(70, seed=1)
    results = []
    for hardware in (CPU, Hardware(CPU.device, bfloat16=True)):
        each.place(hardware)
        values = nll(each, source, target)
        assert decoding.sample(each, each.encode(source), torch.rand(70, 5)).shape == (70, 5)
        gradients = torch.autograd.grad(values.sum(), list(each.parameters()))
        results.append((values, torch.cat([gradient.flatten() for gradient in gradients])))
    (exact, exact_gradient), (rough, rough_gradient) = results
    assert 0 < (exact - rough).abs().max() < 0.15
    assert torch.cosine_similarity(exact_gradient, rough_gradient, 0) > 0.999


def test_a_confident_word_keeps_its_gradient_in_bfloat16():
    features, weight = torch.tensor([[1.0]], requires_grad=True), torch.tensor([[8.0], [0.0]])
    with torch.autocast("cpu", torch.bfloat16):
        found = output.token_log_probs(features, weight, torch.zeros(2), torch.tensor([0]))
    doubt = torch.tensor(-8.0).sigmoid().item()
    assert found.item() == pytest.approx(-doubt, rel=0.01)
    assert torch.autograd.grad(found, features)[0].item() == pytest.approx(8 * doubt, rel=0.01)


def test_a_score_does_not_depend_on_the_batch(either_path):
    each, source, target = network(), random_rows(70), random_rows(70, seed=1)
    together = nll(each, source, target)
    for row in range(0, 70, 9):
        alone = nll(each, *(part[row][part[row] != PAD][None] for part in (source, target)))
        assert_close(alone[0], together[row][target[row] != PAD])
    assert not together[target == PAD].any()


def test_dropout_is_off_unless_asked_for():
    each, source = network(dropout=0.5), random_rows(4)
    assert torch.equal(nll(each, source, source), nll(each, source, source))
    assert not torch.equal(nll(each, source, source), nll(each, source, source, True))


def test_a_query_splits_into_its_turns():
    query = torch.tensor([[7, 8, TURN, 9, END], [7, END, PAD, PAD, PAD]])
    assert split_turns(query).tolist() == [
        [[7, 8, TURN], [9, END, PAD], [PAD] * 3],
        [[7, END, PAD], [PAD] * 3, [PAD] * 3],
    ]


def test_the_classifier_scores_each_prefix_as_it_would_alone(either_path):
    judge = Classifier(8, 30)
    query = torch.tensor([[7, 8, TURN, 9, END], [7, END, PAD, PAD, PAD]])
    response = torch.tensor([[5, 6, 7, END], [8, 9, END, PAD]])
    together = judge.prefix_log_odds(judge.encode(query), response)
    for length in (1, 2, 3):
        alone = judge.log_odds(judge.encode(query[1:, :2]), response[1:, :length])
        assert_close(alone[0], together[1, length])
    assert_close(judge.log_odds(judge.encode(query), response), together[[0, 1], [4, 3]])


def test_the_classifier_gives_the_same_in_groups_as_in_one_padded_batch(monkeypatch):
    judge, query, response = Classifier(8, 30), random_rows(70), random_rows(70, seed=1)
    results = []
    for rows in (16, 999):
        monkeypatch.setattr(layers, "_ROWS_IN_A_GROUP", rows)
        seen = judge.encode(query)
        prefixes = judge.prefix_log_odds(seen, response)[:, 1:][response != PAD]
        values = torch.cat([judge.log_odds(seen, response), prefixes])
        results.append((values, torch.autograd.grad(values.sum(), list(judge.parameters()))))
    assert_close(*results, atol=1e-4, rtol=1e-4)
