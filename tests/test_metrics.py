"""Each metric against a value worked out by hand."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU
from toys import encoded

from posterior_gan.evaluation.adversary import adversarial_scores
from posterior_gan.evaluation.judge import Judge
from posterior_gan.evaluation.references import reference_responses
from posterior_gan.evaluation.scores import Scores, against_references, in_context
from posterior_gan.text.triples import Triple
from posterior_gan.vectors.table import Vectors

VECTORS = Vectors({"a": [1, 0], "b": [0, 1], "c": [-3, 4]}, 2)
SENTENCES = st.lists(st.sampled_from("abcd"), max_size=8).map(" ".join)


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


def test_a_pair_with_no_known_word_scores_zero_and_still_counts():
    found = metrics(["a", "unknown", "", "a"], ["a", "a", "a", "unknown"])
    assert [found[name] for name in ("average", "extrema", "greedy")] == [0.25] * 3


def test_frequency_similarity():
    found = metrics(["a a x", "b"], ["a c", "c x"], frequent_words=["a", "b", "c"])
    assert found["frequency_similarity"] == pytest.approx(2 / 5)  # (2, 1, 0) and (1, 0, 2)


def test_metrics_in_context_and_perplexity():
    triples = [Triple(0, ["the x y", "z a"], "r r", ["b"]), Triple(1, ["a"], "r", ["a"])]
    responses = ["the x y z q .", "a"]
    table = against_references(responses, ["r r", "r"], VECTORS)
    table = table.join(in_context(responses, triples, VECTORS, {"the", "a"}))
    found = Scores(table.assign(surprise=[3 * math.log(2), 2 * math.log(64)])).metrics()
    assert found["copying"] == 1 / 4  # "x y z" spans two turns, and is not copied.
    assert found["query_overlap"] == (3 / 4 + 0) / 2
    assert found["context_greedy"] == (0 + 1) / 2
    assert found["perplexity"] == pytest.approx(8)  # 15 bits over 5 words, END included.


def test_the_judge_reads_detokenised_text(monkeypatch):
    known = {"I don't.": [1, 0], "Fine": [0.6, 0.8], "So? Yes.": [0, 1], "": [1, 0]}

    class Encoder:
        def encode(self, texts, **_):
            return [known[text] for text in texts]

    monkeypatch.setattr("posterior_gan.evaluation.judge._encoder", lambda _: Encoder())
    judge = Judge("anywhere", "en")
    triples = judge.embed_triples([Triple(0, ["q"], "i do n't .", ["so ?", "yes ."])] * 2)
    found = judge.score(["fine", ""], triples)
    assert {name: list(each) for name, each in found.items()} == {
        "judge_reference": [0.6, 0],
        "judge_future": [0.8, 0],
    }


def test_a_classifier_catches_a_constant_response_but_not_a_human_one():
    topics = np.random.default_rng(0).choice(list("abcd"), 200)
    triples, _ = encoded([(topic, f"{topic} {topic}", "no no") for topic in topics])
    assert adversarial_scores(triples, triples.future, 12)["adversarial_success"].mean() == 0
    shuffled = triples.response.subset(np.roll(np.arange(200), 1))
    found = adversarial_scores(triples, shuffled, 12)
    assert list(found["adversarial_success"]) == list(topics == np.roll(topics, 1))
    assert found["classifier_accuracy"].mean() == pytest.approx(7 / 8, abs=0.05)


def test_a_classifier_that_can_only_memorise_is_at_chance():
    words = [f"w{n}" for n in range(400)]
    triples, vocabulary = encoded(
        [("q", true, other) for true, other in zip(words[:200], words[200:], strict=True)]
    )
    found = adversarial_scores(triples, triples.future, len(vocabulary))
    assert found["classifier_accuracy"].mean() == pytest.approx(0.5, abs=0.05)


def test_reference_rows():
    triples = [Triple(0, ["early", "last"], "true", ["later"])] * 3
    rows = reference_responses(triples, ["x", "y", "y"], seed=0)
    assert (rows["human"][0], rows["echo"][0], rows["constant"][0]) == ("true", "last", "y")
    assert sorted(rows["random"]) == ["x", "y", "y"]
