"""The significance tests."""

import numpy as np
import pytest
from scipy import stats

from posterior_gan.evaluation.scores import Scores, against_references
from posterior_gan.report.significance import compare


def babble(count, words, seed, length=6):
    random = np.random.default_rng(seed)
    return [" ".join(f"w{n}" for n in random.zipf(1.3, length) % words) for _ in range(count)]


def scored(responses):
    return Scores(against_references(responses, babble(len(responses), 300, 99), None))


def test_identical_systems_do_not_differ_and_a_planted_difference_is_found():
    control = scored(babble(300, 40, 0))
    systems = {"twin": scored(babble(300, 40, 0)), "richer": scored(babble(300, 300, 1, length=7))}
    found = compare(systems, control, np.arange(300) // 3)
    assert not any(each["significant"] for each in found["twin"].values())
    assert found["twin"]["length"]["p"] == 1
    for metric in ("dist_1", "length"):
        assert found["richer"][metric]["significant"]
        assert found["richer"][metric]["low"] > 0
    columns = (each.table["repetition"] for each in (systems["richer"], control))
    assert found["richer"]["repetition"]["p"] == pytest.approx(stats.ttest_rel(*columns).pvalue)


def test_intervals_match_the_spread_over_fresh_test_sets():
    pairs = [
        (scored(babble(120, 300, seed)), scored(babble(120, 300, seed + 500))) for seed in range(60)
    ]
    gaps = [a.metrics()["dist_2"] - b.metrics()["dist_2"] for a, b in pairs]
    found = [compare({"a": a}, b, np.arange(120))["a"]["dist_2"] for a, b in pairs[:6]]
    margin = np.mean([each["high"] - each["difference"] for each in found])
    assert margin == pytest.approx(1.96 * np.std(gaps), rel=0.25)


def test_responses_of_one_dialogue_do_not_count_as_independent():
    longer = scored(["a b c"] * 100 + ["a b"] * 300)
    found = compare({"longer": longer}, scored(["a b"] * 400), np.arange(400) // 100)
    assert found["longer"]["length"]["p"] < 1e-6
    assert not found["longer"]["length"]["significant"]
