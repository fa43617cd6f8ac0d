"""`score --by`."""

# ruff: noqa: F811
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reviews import own_cache, score, stand_in, write_chats, write_csv  # noqa: F401
from scipy import stats

from posterior_gan.review.groups import Groups, group_turns
from posterior_gan.review.rates import failure_rates, rate
from posterior_gan.review.turns import Turn, Verdict, choose_turns
from posterior_gan.text.conversation import Conversation, Message


def test_versions_are_compared(stand_in, cli, score):
    chats = [[("Sorry." if at < 24 else "Here.", "v9")] for at in range(40)]
    chats += [[("Sorry." if at < 4 else "Here.", "v10")] for at in range(40)]
    found = score(write_chats("a.csv", chats, "version"), "--by", "Version")
    assert [(each["group"], each["rate"]) for each in found["groups"]] == [
        ("v9", 0.6),
        ("v10", 0.1),
    ]
    assert found["overall"]["failed"] == 28
    assert (
        "v10 fails less often than v9: -50 points" in cli("score", "a.csv", "--by", "version").out
    )

    write_chats("few.csv", chats[23:26] + chats[-3:], "version")
    assert "v10 and v9 do not clearly differ" in cli("score", "few.csv", "--by", "version").out


def test_a_column_may_be_on_the_users_rows_and_a_wrong_one_is_named_at_once(stand_in, cli, score):
    rows = [(1, "user", "Tea?", "drinks"), (1, "bot", "Sorry.", ""), (1, "user", "Jam?", "")]
    write_csv(
        "a.csv", [*rows, (1, "bot", "Yes.", "")], ("conversation", "speaker", "text", "intent")
    )
    assert "'intent'" in cli("score", "a.csv", "--by", "topic", fails=True)
    assert stand_in == []
    groups = score("a.csv", "--by", "intent")["groups"]
    assert [(each["group"], each["failed"]) for each in groups] == [("drinks", 1), ("(none)", 0)]


@pytest.mark.parametrize(
    ("column", "values", "names"),
    [
        ("at", ["2026-03-10T09:00:00Z", "2026-03-09 23:59", "2026-03-10"],
         ["2026-03-09", "2026-03-10"]),
        ("at", ["01/04/2026 9:00 AM", "31/03/2026, 10:00", "01/04/2026 11:00"],
         ["31/03/2026", "01/04/2026"]),
        ("at", ["1/2/26 9:00", "12/31/25 9:00", ""], ["12/31/25", "1/2/26", "(none)"]),
        ("at", ["Mar 9, 2026 4:00 PM", "Mon, 09 Mar 2026 10:00:00 GMT"], ["2026-03-09"]),
        ("created", ["1773100800", "1773100900123"], ["2026-03-10"]),
        ("build", ["1773100800", "1773100900"], ["1773100800", "1773100900"]),
        ("version", ["1.2.10", "1.2.9", "1.10.11"], ["1.2.9", "1.2.10", "1.10.11"]),
        ("model", ["m-2026-03-09", "marvin 2026 b2"], ["m-2026-03-09", "marvin 2026 b2"]),
        ("model", ["2026-03-09", "new"], ["2026-03-09", "new"]),
    ],
)  # fmt: skip
def test_times_are_grouped_by_day_and_nothing_else_is(column, values, names):
    turns = choose_turns([Conversation([Message("Hi", columns={column: v})]) for v in values], ())
    assert group_turns(turns, column, None).names == names


def test_with_a_turn_a_conversation_the_interval_is_wilsons():
    expected = stats.binomtest(300, 2000).proportion_ci(method="wilson")
    found = rate(np.arange(2000) < 300, np.arange(2000))
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-4)


@given(st.lists(st.booleans(), min_size=1, max_size=30), st.integers(2, 9))
def test_repeating_each_conversations_verdict_adds_no_certainty(failed, times):
    once = rate(np.array(failed), np.arange(len(failed)))
    often = rate(np.repeat(failed, times), np.repeat(np.arange(len(failed)), times))
    assert often[3:] == pytest.approx(once[3:])
    assert 0 <= once.low <= once.rate + 1e-9 <= once.high + 2e-9


@pytest.mark.parametrize("count", [2, 4, 8])
def test_groups_that_are_alike_rarely_differ_and_intervals_hold_the_true_rate(count):
    draw, alarms, held = np.random.default_rng(0), [], []
    turns = [Turn(number, None, 0, "") for number in range(20 * count) for _ in range(6)]
    groups = Groups("v", list("abcdefgh"), [turn.number % count for turn in turns])
    for _ in range(100):
        failed = draw.random(len(turns)) < np.repeat(draw.beta(0.5, 1.5, 20 * count), 6)
        verdicts = [
            Verdict(turn, {}, bad, "", None) for turn, bad in zip(turns, failed, strict=True)
        ]
        rates = failure_rates(verdicts, groups)
        alarms.append(any(each.differs for each in rates.comparisons))
        held += [each.low < 0.25 < each.high for _, each in rates.groups]
    assert np.mean(alarms) <= 0.08
    assert 0.92 <= np.mean(held) <= 0.985
