"""The significance tests."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scoring import scored as scored_against

from posterior_gan.evaluation.metric import ngrams
from posterior_gan.evaluation.scores import Scores
from posterior_gan.report.significance import Resampled, compare


def babble(count, words, seed, length=6):
    random = np.random.default_rng(seed)
    return [" ".join(f"w{n}" for n in random.zipf(1.3, length) % words) for _ in range(count)]


def scored(responses):
    return scored_against(responses, babble(len(responses), 300, 99))


def gaps(ours, theirs, dialogue):
    paired = Resampled.of(ours, dialogue), Resampled.of(theirs, dialogue)
    return compare([ours.metrics()], [theirs.metrics()], paired)


def test_identical_systems_do_not_differ_and_a_planted_difference_is_found():
    control = scored(babble(300, 40, 0))
    systems = {"twin": scored(babble(300, 40, 0)), "richer": scored(babble(300, 300, 1, length=7))}
    found = {name: gaps(each, control, np.arange(300) // 3) for name, each in systems.items()}
    assert not any(each["significant"] for each in found["twin"].values())
    assert found["twin"]["length"]["p"] == 1
    for metric in ("dist_1", "length"):
        assert found["richer"][metric]["significant"]
        assert found["richer"][metric]["low"] > 0
    columns = (each.table["repetition"] for each in (systems["richer"], control))
    assert found["richer"]["repetition"]["t_test_p"] == pytest.approx(
        stats.ttest_rel(*columns).pvalue
    )


@pytest.mark.parametrize(("exponent", "words"), [(2.0, 300), (1.3, 5000), (1.3, 100)])
def test_intervals_match_the_spread_over_fresh_test_sets(exponent, words):
    """Resampling halves would make Dist's half as wide again, where few words are rare."""
    random = np.random.default_rng(0)

    def draw():
        drawn = zip(
            random.zipf(exponent, (120, 9)) % words, random.integers(3, 9, 120), strict=True
        )
        return [" ".join(map(str, row[:length].tolist())) for row, length in drawn]

    def measures(responses):
        grams = [[gram for each in responses for gram in ngrams(each, size)] for size in (1, 2, 3)]
        return np.array([*(len(set(each)) / len(each) for each in grams), len(grams[0]) / 120])

    true = np.std([measures(draw()) for _ in range(1000)], axis=0) * 2**0.5
    rows = [Resampled.of(scored_against(draw()), np.arange(120) // 2) for _ in range(30)]
    for metric, spread in zip(("dist_1", "dist_2", "dist_3", "length"), true, strict=True):
        found = np.mean([a.variance(b, metric).value for a, b in pairwise(rows)]) ** 0.5
        assert found == pytest.approx(spread, rel=0.1), metric


def test_responses_of_one_dialogue_do_not_count_as_independent():
    longer = scored(["a b c"] * 100 + ["a b"] * 300)
    found = gaps(longer, scored(["a b"] * 400), np.arange(400) // 100)
    assert found["length"]["t_test_p"] < 1e-6 < 0.05 < found["length"]["p"]
    assert not found["length"]["significant"]


def test_a_sampled_metric_is_tested_on_its_sample_and_an_unshared_one_is_not():
    random, table = np.random.default_rng(0), scored(babble(400, 40, 0)).table
    gains = np.where(np.arange(400) % 4, np.nan, random.normal(0.5, 1, 400))
    ours = Scores(table.assign(coherence=gains, surprise=9.0, surprise_tokens=3))
    found = gaps(ours, Scores(table.assign(coherence=gains * 0)), np.arange(400))
    expected = stats.ttest_1samp(gains[::4], 0)
    assert found["coherence"]["t_test_p"] == pytest.approx(expected.pvalue)
    assert found["coherence"]["low"] == pytest.approx(expected.confidence_interval().low, abs=0.02)
    assert "perplexity" not in found


def test_over_seeds_alone_it_is_welchs_test_and_needs_two_a_side():
    ours, theirs = [0.5, 0.62, 0.58], [0.4, 0.41, 0.45, 0.39]
    a, b = ([{"dist_2": value} for value in each] for each in (ours, theirs))
    found = compare(a, b, None)["dist_2"]
    expected = stats.ttest_ind(ours, theirs, equal_var=False)
    assert (found["low"], found["high"]) == pytest.approx(expected.confidence_interval())
    assert found["p"] == pytest.approx(expected.pvalue)
    assert compare(a, b[:1], None) == {}


def test_the_spread_over_seeds_widens_an_interval():
    dialogue, control = np.arange(90) // 3, scored(["a b"] * 90)
    seeds = [scored(["a b" + " c" * extra] * 90) for extra in (1, 6)]
    assert all(gaps(each, control, dialogue)["length"]["significant"] for each in seeds)
    mean = Resampled.mean([Resampled.of(each, dialogue) for each in seeds])
    paired = mean, Resampled.of(control, dialogue)
    found = compare([each.metrics() for each in seeds], [control.metrics()], paired)["length"]
    assert (found["difference"], found["significant"]) == (3.5, False)


@settings(max_examples=10)
@given(st.lists(st.tuples(*[st.text("ab ", max_size=9)] * 2, st.integers(0, 3)), min_size=1))
def test_swapping_two_rows_mirrors_every_interval(items):
    ours, theirs, dialogue = zip(*items, strict=True)
    a, b, dialogue = scored(ours), scored(theirs), np.array(dialogue)
    there, back = gaps(a, b, dialogue), gaps(b, a, dialogue)
    assert bool(there) == (len(set(dialogue)) > 1)
    for metric, found in there.items():
        assert found["low"] <= found["difference"] <= found["high"]
        assert (found["p"] < 0.05) == found["significant"] == (found["low"] * found["high"] > 0)
        assert found["low"] == pytest.approx(-back[metric]["high"])
