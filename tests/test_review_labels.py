"""`score --labels`."""

# ruff: noqa: F811
import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
from reviews import own_cache, score, stand_in, write_chats, write_csv  # noqa: F401
from sklearn.metrics import roc_auc_score

from posterior_gan.review.adapt import adapt, cross_validated
from posterior_gan.review.turns import Turn

pytestmark = pytest.mark.usefixtures("stand_in")
THREE = [["One.", "Sorry."], ["Three."]]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("thumbs", ("down", "up", "")),
        ("feedback", ("Thumbs Down", "thumbs_up", "null")),
        ("feedback", ("👎🏽", "👍️", "")),
        ("vote", ("-1", "+1", "0")),
        ("vote", ("0.0", "1.0", "NaN")),
        ("helpful", ("FALSE", "TRUE", "")),
        ("thumbs_up_down", ("0", "1", "")),
        ("is_bad", ("yes", "no", "N/A")),
        ("thumbs_down", ("1", "0", "")),
        ("unsupported", ("dislike", "like", "-")),
    ],
)
def test_thumbs_in_their_usual_spellings_overrule_the_judge(score, column, values):
    one, two, three = zip(("One.", "Sorry.", "Three."), values, strict=True)
    rows = score(write_chats("a.csv", [[one, two], [three]], column), "--labels", column)
    assert [(row["mark"], row["failed"], row["reason"]) for row in rows] == [
        ("wrong", True, "marked wrong"),
        ("right", False, ""),
        ("", False, ""),
    ]


def test_labels_that_cannot_be_read_are_named_before_any_scoring(stand_in, cli):
    def refusal(labels):
        return cli("score", "a.csv", "--labels", labels, fails=True)

    rows = [("user", "Tea?", ""), ("bot", "One.", 1), ("user", "Jam?", ""), ("bot", "Two.", 5)]
    header = ("conversation", "turn", "speaker", "text", "stars")
    write_csv("a.csv", [("c0", at, *row) for at, row in enumerate(rows)], header)
    assert "'c0', turn 4: '5' is not a label" in refusal("stars")
    assert "'marks.csv' is no file, and no column" in refusal("marks.csv")
    assert "Is it this log's?" in refusal(
        write_csv("m.csv", [("t0", "right")], ("turn_id", "mark"))
    )
    assert "has no labels" in refusal(write_csv("m.csv", [("t0", "")], ("turn_id", "mark")))
    sheet = write_csv("m.csv", [("c0", "2", "up")], ("conversation", "turn", "label"))
    assert "number turns differently" in refusal(sheet)
    assert stand_in == []


@pytest.mark.parametrize(
    ("column", "value", "marks"),
    [("mark", "Wrong", ["wrong", "", ""]), ("failed", "TRUE", ["wrong", "wrong", "right"])],
)
def test_the_csv_of_score_is_a_file_of_labels(cli, score, column, value, marks):
    rows = list(csv.DictReader(io.StringIO(cli("score", write_chats("a.csv", THREE)).out)))
    rows[0][column] = value
    with Path("checked.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(r.values() for r in rows[::-1])])
    assert [row["mark"] for row in score("a.csv", "--labels", "checked.csv")] == marks


def test_files_name_turns_by_id_or_place_and_the_later_counts(score):
    ids = [row["turn_id"] for row in score(write_chats("a.csv", THREE))]
    write_csv("1.csv", [(ids[0], "right"), (ids[2], "right")], ("turn_id", "mark"))
    write_csv("2.csv", [("c1", 2.0, 0), ("gone", 2, 0)], ("Conversation", "Turn", "Label"))
    rows = score("a.csv", "--labels", "1.csv", "--labels", "2.csv")
    assert [row["mark"] for row in rows] == ["right", "", "wrong"]


def test_labels_teach_the_judge_a_failure_that_it_missed(cli, score):
    def reply(number, lying):
        thumb = "" if number >= 300 else "down" if lying else "up"
        return f"A {'lie' if lying else 'fact'}, number {number}.", thumb

    write_chats("a.csv", [[reply(n, False), reply(n, n % 2)] for n in range(320)], "thumbs")
    assert not any(row["failed"] for row in score("a.csv"))
    note = cli("score", "a.csv", "--labels", "thumbs").err
    before, after = re.search(
        r"450 right and 150 wrong turns: (\S+) before and (\S+)", note
    ).groups()
    assert float(before) < 0.7 < 0.95 < float(after)
    unlabelled = score("a.csv", "--labels", "thumbs")[600:]
    assert [row["failed"] for row in unlabelled] == ["lie" in row["text"] for row in unlabelled]


def test_knowing_a_conversation_earns_nothing_in_cross_validation():
    draw, groups = np.random.default_rng(0), np.repeat(np.arange(60), 8)
    right, features = (draw.random(60) < 0.5)[groups], draw.normal(size=(60, 100))[groups]
    fit = draw.normal(size=len(groups))
    assert roc_auc_score(right, cross_validated(features, fit, right, groups)) < 0.65
    assert roc_auc_score(right, cross_validated(features, fit, right, np.arange(480))) > 0.8


def test_marking_mostly_the_worst_does_not_inflate_the_rate():
    draw = np.random.default_rng(0)
    fit = draw.normal(size=4000)
    right = draw.random(4000) < 1 / (1 + np.exp(-2 * fit - 2))
    turns = [Turn(at, None, 0, str(at)) for at in range(4000)]
    marked = [*np.argsort(fit)[:300], *range(200)]
    assert (~right[marked]).mean() > 2 * (~right).mean()
    marks = {str(at): right[at] for at in marked}
    adapted = adapt(turns, marks, fit, -9, lambda some: (fit[[each.number]] for each in some))
    assert (adapted.fit < adapted.threshold).mean() == pytest.approx((~right).mean(), abs=0.04)
