"""Each metric against a value worked out by hand."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judges import tiny_fitted_judges, tiny_judges
from sacrebleu.metrics import BLEU
from scoring import scored, setup_of

from posterior_gan.evaluation.metrics.word_vectors import greedy
from posterior_gan.evaluation.pipeline import reference_rows
from posterior_gan.evaluation.scores import Scorer, Scores
from posterior_gan.vectors.table import Vectors

VECTORS = Vectors({"a": [1, 0], "b": [0, 1], "c": [-3, 4]}, 2)
SENTENCES = st.lists(st.sampled_from("abcd"), max_size=8).map(" ".join)


def metrics(responses, references, **tools):
    return scored(responses, references, vectors=VECTORS, **tools).metrics()


def test_prose_repeats_only_if_it_loops():
    prose = " ".join(f"of the w{n}" for n in range(50))
    assert metrics([prose], ["a"])["repetition"] == 0
    assert metrics([f"{prose} {' '.join(prose.split()[:20])}"], ["a"])["repetition"] == 1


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
    found = metrics(responses, references, train_words=["a", "b"])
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
    words = {"train_words": ["the", "7", "a", "b", "c"], "stop_words": {"the"}}
    found = metrics(["a a x the", "b 7"], ["a c the", "c x"], **words)
    assert found["frequency_similarity"] == pytest.approx(2 / 5)  # (2, 1, 0) and (1, 0, 2)


def test_metrics_in_context_and_perplexity():
    queries, futures = [["the x y", "z a"], ["a"]], [["b"], ["a"]]
    tools = {
        "vectors": Vectors({"a": [1, 0], "b": [0, 1], "r": [1, 1]}, 2),
        "stop_words": {"the", "a"},
    }
    table = scored(["the x y z q .", "a"], ["r r", "r"], queries, futures, **tools).table
    surprise = [math.log(2), 4 * math.log(64)]
    found = Scores(table.assign(surprise=surprise, surprise_tokens=[1, 4])).metrics()
    assert found["copying"] == 1 / 4  # "x y z" spans two turns, and is not copied.
    assert found["query_overlap"] == (3 / 4 + 0) / 2
    assert found["context_greedy"] == (0 + 1) / 2
    assert found["perplexity"] == pytest.approx(32)  # 25 bits over 5 of the model's tokens.


def test_a_metric_of_a_sample_is_the_mean_of_those_that_have_it():
    table = scored(["a"] * 3).table.assign(coherence=[1, np.nan, 4])
    scores = Scores(table)
    assert scores.metrics()["coherence"] == 2.5
    assert scores.metrics(np.array([True, True, False]))["coherence"] == 1
    assert "coherence" not in scores.metrics(np.array([False, True, False]))


def test_a_classifier_catches_a_constant_response_but_not_a_human_one():
    topics = np.random.default_rng(0).choice(list("abcd"), 200)
    true = [f"{topic} {topic}" for topic in topics]
    setup = setup_of(true, [[topic] for topic in topics], adversary_words=[*"abcd", "no"])
    found = Scorer(setup).score({"constant": ["no no"] * 200, "others": np.roll(true, 1)})
    assert found["constant"]["adversarial_success"].mean() == 0
    assert list(found["others"]["adversarial_success"]) == list(topics == np.roll(topics, 1))
    assert found["others"]["classifier_accuracy"].mean() == pytest.approx(7 / 8, abs=0.05)


def test_a_classifier_that_can_only_memorise_is_at_chance():
    words = [f"w{n}" for n in range(400)]
    found = scored(words[200:], words[:200], [["q"]] * 200, adversary_words=[*words, "q"])
    assert found.metrics()["classifier_accuracy"] == pytest.approx(0.5, abs=0.05)


def test_reference_rows():
    items = setup_of(["true"] * 3, [["early", "last"]] * 3).items
    rows = reference_rows(items, ["x", "y", "y"], seed=0)
    assert (rows["human"][0], rows["echo"][0], rows["constant"][0]) == ("true", "last", "y")
    assert sorted(rows["random"]) == ["x", "y", "y"]


def test_the_encoder_gives_an_empty_text_zero_and_skips_an_empty_reference(tmp_path):
    references = [["jam", "tea"], ["", "jam"], ["jam", ""], ["", ""], ["jam", "jam"]]
    encoder = tiny_judges(tmp_path, "tea jam")[0]
    found = scored(["tea", "tea", " ", "tea", "tea"], references, encoder=encoder).table
    *cosines, other = found["judge_reference"]
    assert other < 0.999 and cosines == pytest.approx([1, other, 0, 0], abs=1e-5)


def test_quality_sees_no_future_and_an_empty_reply_does_not_escape_it(tmp_path):
    judge = tiny_fitted_judges(tmp_path, " is the tea hot it was not")[1]
    said, queries = ["it was", ""], [["is the tea hot"]] * 2
    first, second = (
        scored(said, None, queries, [[future]] * 2, judge=judge).table[["quality", "coherence"]]
        for future in ("it was not", "the tea is hot")
    )
    assert first.equals(second) and first.notna().all(axis=None)


def test_quality_is_withheld_for_a_judge_that_it_was_not_fitted_to(tmp_path):
    judge = tiny_judges(tmp_path, " is the tea hot")[1]
    scorer = Scorer(setup_of([[]], [["is the tea hot"]], judge=judge))
    assert (list(scorer.withheld), list(scorer.signature)) == (["quality"], ["coherence"])
    assert {"quality", "coherence"} & set(scorer.score({"": ["the tea"]})[""]) == {"coherence"}
