"""The parts of `make agreement` that need no download."""

import numpy as np
import pytest
from scipy import stats

from posterior_gan.text.conversation import Conversation
from study.agreement import correlation
from study.ratings import Rated, continuations


def test_the_interval_counts_queries_and_not_replies():
    people, noise = np.random.default_rng(0).normal(size=(2, 200))
    scores, query = (people + 2 * noise).round(), np.arange(200)
    value, low, high = correlation(scores, people, query)
    assert value == pytest.approx(stats.spearmanr(scores, people).statistic)
    assert (low, high) == pytest.approx(
        np.tanh(np.arctanh(value) + np.array([-2, 2]) / 14), abs=0.03
    )
    copied = correlation(*(np.tile(each, 4) for each in (scores, people, query)))
    assert copied == pytest.approx((value, low, high))


def test_a_true_reply_is_taken_only_where_the_corpus_leaves_no_doubt():
    dialogues = [
        Conversation.of(["Hi.", "Tea?", "Yes!", "Here."]),
        Conversation.of(["Hello.", "Tea?", "No."]),
    ]
    items = [Rated(query, "", 1) for query in (["hi .", "tea ?"], ["tea ?"], ["jam ?"])]
    assert list(continuations(items, dialogues)) == [["Yes!", "Here."], [], []]
