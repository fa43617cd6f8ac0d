"""The parts of `make judge` and `make agreement` that need no download."""

import numpy as np
import pytest
from judges import tiny_judges
from scipy import stats
from sklearn.metrics import roc_auc_score

from posterior_gan.judge.coefficients import affine
from posterior_gan.judge.reader import Reader
from posterior_gan.networks.hardware import CPU
from posterior_gan.text.conversation import Conversation, Prompt
from study import labelled
from study.fitting import Ridge
from study.intervals import auc, resampled, spearman
from study.ratings import Label, Logged, Rated, continuations
from study.readings import CachedReader
from study.sets import Set, measure


def test_the_interval_counts_prompts_and_not_replies():
    people, noise = np.random.default_rng(0).normal(size=(2, 200))
    scores, prompt = (people + 2 * noise).round(), np.arange(200)
    for copies in (1, 4):
        value, *draws = resampled(spearman, *(np.tile(x, copies) for x in (scores, people, prompt)))
        assert value == pytest.approx(stats.spearmanr(scores, people).statistic)
        assert np.percentile(draws, [2.5, 97.5]) == pytest.approx(
            np.tanh(np.arctanh(value) + np.array([-2, 2]) / 14), abs=0.03
        )
    assert auc(scores, people < -1) == pytest.approx(roc_auc_score(people < -1, -scores))


def test_a_fit_learns_nothing_from_a_corpus_left_out_or_from_a_set_s_style():
    first, second, third = np.random.default_rng(0).normal(size=(3, 300, 3))
    styled = second + np.array([0, 9, 0])
    sets = [("a", first, first[:, 0]), ("b", styled, second[:, 0] + 9)]
    alone = Ridge(sets, 1).solve()
    assert Ridge([*sets, ("c", third, third[:, 2])], 1).solve("c") == pytest.approx(alone)
    assert alone[:3, 0] == pytest.approx([1, 0, 0], abs=0.1)
    assert affine(np.r_[first, styled], alone).mean() == pytest.approx(0)


def test_a_sample_is_read_once_and_keeps_only_the_failures_of_some(tmp_path, monkeypatch):
    monkeypatch.setenv("POSTERIOR_GAN_DOWNLOADS", str(tmp_path))
    model = tiny_judges(tmp_path, " is the tea hot")[1]
    chat = Conversation.of(["Tea?", "Hot.", "Is it?", "It is."])
    given = Set("", [Logged(chat, {1: Label(1, True), 3: Label(5)})] * 3)
    drawn = {"whole": [2], "failed": [0]}
    first = measure(CachedReader(model, CPU, 1), "", given, drawn)
    assert [each.tolist() for each in first[-3:]] == [[2, 2, 0], [1, 3, 1], [True, True, False]]
    monkeypatch.setattr(Reader, "_read_pack", None)
    again = measure(CachedReader(model, CPU, 1), "", given, drawn)
    np.testing.assert_array_equal(np.c_[*again.features], np.c_[*first.features])


def test_a_reply_that_was_not_sent_answers_the_same_prompt_as_the_one_that_was():
    (chat, *_), (unsent, *_) = labelled.chats("support.txt")
    assert unsent.prompt == chat.conversation.prompt(1) and unsent.prompt.system
    assert [each.failed for each in chat.labels.values()] == [False, True, False]
    assert all(len(each.replies) == len(each.labels) for each in labelled.generated("everyday"))


def test_a_true_reply_is_taken_only_where_the_corpus_leaves_no_doubt():
    dialogues = [
        Conversation.of(["Hi.", "Tea?", "Yes!", "Here."]),
        Conversation.of(["Hello.", "Tea?", "No."]),
    ]
    items = [Rated(Prompt(query), [], []) for query in (["hi .", "tea ?"], ["tea ?"], ["jam ?"])]
    assert list(continuations(items, dialogues)) == [["Yes!", "Here."], [], []]
