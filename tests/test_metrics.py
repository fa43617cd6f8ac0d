"""Each metric against a value worked out by hand."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judges import tiny_judges
from sacrebleu.metrics import BLEU

from posterior_gan.evaluation.adversary import adversarial_scores
from posterior_gan.evaluation.judge import Judge
from posterior_gan.evaluation.references import reference_responses
from posterior_gan.evaluation.scores import Scores, against_references, in_context
from posterior_gan.evaluation.similarity import greedy
from posterior_gan.text.triples import Triple
from posterior_gan.text.vocabulary import Vocabulary
from posterior_gan.vectors.table import Vectors

VECTORS = Vectors({"a": [1, 0], "b": [0, 1], "c": [-3, 4]}, 2)
SENTENCES = st.lists(st.sampled_from("abcd"), max_size=8).map(" ".join)


def triple(dialogue, query, response, future=("later",)):
    return Triple(dialogue, query, response, future, query, response, future)


def metrics(responses, references, **options):
    return Scores(against_references(responses, references, VECTORS), **options).metrics()


def test_counting_metrics():
    found = metrics(["a b a b", "a b c", ""], ["a"] * 3)
    assert (found["dist_1"], found["dist_2"], found["dist_3"]) == (3 / 7, 3 / 5, 1)
    assert found["repetition"] == pytest.approx(1 / 3)
    assert found["length"] == pytest.approx(7 / 3)


def test_bleu():
    found = metrics(["a b c d x"], ["a b c d e f"])
    brevity = math.exp(1 - 6 / 5)
    assert found["bleu_1"] == pytest.approx(brevity * 4 / 5)
    assert found["bleu_2"] == pytest.approx(brevity * (4 / 5 * 3 / 4) ** (1 / 2))
    assert found["bleu_4"] == pytest.approx(brevity * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** (1 / 4))


@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=6))
def test_bleu_is_sacrebleus_and_every_metric_is_in_range(pairs):
    responses, references = map(list, zip(*pairs, strict=True))
    found = metrics(responses, references, frequent_words=["a", "b"])
    for order in (1, 2, 4):
        bleu = BLEU(tokenize="none", max_ngram_order=order).corpus_score(responses, [references])
        assert found[f"bleu_{order}"] == pytest.approx(bleu.score / 100)
    assert all(abs(value) <= 1 + 1e-6 for name, value in found.items() if name != "length")


def test_embedding_metrics():
    found = metrics(["a b unknown"], ["a c"])
    assert found["average"] == pytest.approx(2 / math.sqrt(2 * 20))  # (1, 1) and (-2, 4)
    assert found["extrema"] == pytest.approx(1 / math.sqrt(2 * 25))  # (1, 1) and (-3, 4)
    assert found["greedy"] == pytest.approx((1 + 0.8) / 2)
    assert metrics(["a"], ["a b"])["greedy"] == pytest.approx((1 + 0.5) / 2)


@given(SENTENCES, SENTENCES)
def test_greedy_is_the_same_for_a_long_text_that_goes_in_blocks(response, reference):
    first, second = (VECTORS.known(text.split()) for text in (response, reference))
    assert greedy(np.tile(first, (300, 1)), second) == pytest.approx(
        greedy(first, second), abs=1e-6
    )


def test_a_pair_with_no_known_word_scores_zero_and_still_counts():
    found = metrics(["a", "unknown", "", "a"], ["a", "a", "a", "unknown"])
    assert [found[name] for name in ("average", "extrema", "greedy")] == [0.25] * 3


def test_frequency_similarity():
    found = metrics(["a a x", "b"], ["a c", "c x"], frequent_words=["a", "b", "c"])
    assert found["frequency_similarity"] == pytest.approx(2 / 5)  # (2, 1, 0) and (1, 0, 2)


def test_metrics_in_context_and_perplexity():
    triples = [triple(0, ["the x y", "z a"], "r r", ["b"]), triple(1, ["a"], "r", ["a"])]
    responses = ["the x y z q .", "a"]
    table = against_references(responses, ["r r", "r"], VECTORS)
    table = table.join(in_context(responses, triples, VECTORS, {"the", "a"}))
    surprise = [math.log(2), 4 * math.log(64)]
    found = Scores(table.assign(surprise=surprise, surprise_tokens=[1, 4])).metrics()
    assert found["copying"] == 1 / 4  # "x y z" spans two turns, and is not copied.
    assert found["query_overlap"] == (3 / 4 + 0) / 2
    assert found["context_greedy"] == (0 + 1) / 2
    assert found["perplexity"] == pytest.approx(32)  # 25 bits over 5 of the model's tokens.


def test_a_metric_of_a_sample_is_the_mean_of_those_that_have_it():
    table = against_references(["a"] * 3, ["a"] * 3, None).assign(coherence=[1, np.nan, 4])
    scores = Scores(table)
    assert scores.metrics()["coherence"] == 2.5
    assert scores.metrics(np.array([True, True, False]))["coherence"] == 1
    assert "coherence" not in scores.metrics(np.array([False, True, False]))


def test_a_classifier_catches_a_constant_response_but_not_a_human_one():
    topics = np.random.default_rng(0).choice(list("abcd"), 200)
    triples = [triple(at, [topic], f"{topic} {topic}") for at, topic in enumerate(topics)]
    vocabulary = Vocabulary([*"abcd", "no"])
    found = adversarial_scores(triples, ["no no"] * 200, vocabulary)
    assert found["adversarial_success"].mean() == 0
    found = adversarial_scores(triples, np.roll([each.response for each in triples], 1), vocabulary)
    assert list(found["adversarial_success"]) == list(topics == np.roll(topics, 1))
    assert found["classifier_accuracy"].mean() == pytest.approx(7 / 8, abs=0.05)


def test_a_classifier_that_can_only_memorise_is_at_chance():
    words = [f"w{n}" for n in range(400)]
    triples = [triple(at, ["q"], true) for at, true in enumerate(words[:200])]
    found = adversarial_scores(triples, words[200:], Vocabulary([*words, "q"]))
    assert found["classifier_accuracy"].mean() == pytest.approx(0.5, abs=0.05)


def test_reference_rows():
    triples = [triple(0, ["early", "last"], "true", ["later"])] * 3
    rows = reference_responses(triples, ["x", "y", "y"], seed=0)
    assert (rows["human"][0], rows["echo"][0], rows["constant"][0]) == ("true", "last", "y")
    assert sorted(rows["random"]) == ["x", "y", "y"]


def test_the_judge_gives_an_empty_text_zero_and_skips_an_empty_reference(tmp_path):
    judge = Judge(tiny_judges(tmp_path, "tea jam")[0], "cpu")
    tea, jam, empty, again = judge.embed(["tea", "jam", " ", "tea"])
    assert (tea @ again, tea @ empty) == pytest.approx((1, 0))
    found = judge.closest(
        ["tea", "tea", "", "tea"], [["jam", "", "jam", ""], ["tea", "jam", "", ""]]
    )
    assert found == pytest.approx([1, tea @ jam, 0, 0], abs=1e-5)
