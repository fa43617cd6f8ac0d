"""`score` and `Reviewer` with real networks: the judge, and the trained discriminators."""

# ruff: noqa: F811
import csv
import io
import json
import re
import shutil

import pytest
from imports import ROOT
from judges import tiny_fitted_judges, tiny_judges
from projects import set_params
from reviews import own_cache, score, write_csv  # noqa: F401
from tiny_lm import save_tiny_lm, start

from posterior_gan.common.errors import UserError
from posterior_gan.evaluation import future_scores
from posterior_gan.judge.model import Judge
from posterior_gan.networks.hardware import CPU
from posterior_gan.review import Reviewer
from posterior_gan.text.conversation import Conversation
from posterior_gan.text.vocabulary import UNKNOWN

LOG = [
    ("=T-7", "Customer", "tea jam"),
    ("=T-7", "Agent", "rain maybe\njam"),
    ("=T-7", "Customer", "maybe tea tea"),
    ("=T-7", "Agent", "jam \x1b[2J rain rain"),
    ("=T-7", "Customer", "tea"),
    ("T-2", "Customer", "rain jam"),
    ("T-2", "Agent", "maybe"),
    ("T-2", "Customer", "jam jam tea"),
]
BOTH = ("--speaker", "agent", "--speaker", "customer")
TEXTS = [text for *_, text in LOG]


def write_log(path):
    return write_csv(path, LOG)


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    return tiny_fitted_judges(tmp_path_factory.mktemp("judges"), " ".join(TEXTS * 9))[1]


def test_scores_do_not_depend_on_other_dialogues_and_stay_text(project, cli, score, own_cache):
    dialogue = "=1+1 tea\nrain maybe jam\njam rain\n"
    alone = score("--trained", stdin=dialogue)
    assert [row["forward"] is None for row in alone] == [False, False, True]
    shutil.rmtree(own_cache)
    printed = cli("score", "--trained", stdin=f"jam\ntea tea\n\n{dialogue}").out
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert list(rows[0])[:6] == ["dialogue", "turn", "speaker", "forward", "backward", "text"]
    assert rows[2]["text"] == "'=1+1 tea"
    for column in ("forward", "backward", "fit"):
        assert float(rows[2][column]) == pytest.approx(alone[0][column], abs=0.002)


@pytest.mark.parametrize(
    ("turns", "scored"),
    [
        (["tea jam quux", "rain maybe"], True),
        (["tea quux frob", "rain maybe"], False),
        (["rain maybe", "tea quux frob"], False),
        (["Wo ist mein Paket?", "Es kommt morgen."], False),
        (["quux < > < > < >", "rain"], False),
        (["\u200b", "rain"], False),
        (["rain", "\u200b"], False),
    ],
)
def test_a_turn_that_the_discriminators_cannot_read_has_no_score(project, capsys, turns, scored):
    first, _ = Reviewer().score([turns])
    assert {first[column] is not None for column in ("forward", "backward", "fit")} == {scored}
    assert ("1 of 1 turns have no score" in capsys.readouterr().err) != scored


def test_an_unknown_word_is_no_evidence(project, monkeypatch, own_cache):
    turns = ["tea quux jam rain", "maybe frob rain jam"]
    before, nll = Reviewer().score([turns])[0], future_scores.nll

    def expects_unknown_words(network, source, target):
        """As trained networks do: one unknown word makes others likelier."""
        return nll(network, source, target) - 5 * (source == UNKNOWN).any() * (target == UNKNOWN)

    monkeypatch.setattr(future_scores, "nll", expects_unknown_words)
    shutil.rmtree(own_cache)
    assert Reviewer().score([turns])[0] == before
    assert before["fit"] is not None


def test_pretrained_discriminators_read_any_word(tmp_path, own_cache):
    start(save_tiny_lm(tmp_path / "base")).save(tmp_path / "generator")
    for role in ("forward", "backward"):
        start(tmp_path / "generator", role).save(tmp_path / role)
    turns = ["Wo ist es?", "Right here.", "Gut."]
    rows = Reviewer(tmp_path).score([turns])
    assert [row["fit"] is None for row in rows] == [False, False, True]
    shutil.rmtree(own_cache)
    assert Reviewer(tmp_path).score([turns, TEXTS])[1] == pytest.approx(rows[1], abs=0.002)


def test_rows_keep_the_users_files_and_ids(project, cli):
    printed = cli("score", "--trained", write_log("a.csv"), write_log("b.csv")).out
    rows = [row for row in csv.DictReader(io.StringIO(printed)) if row["turn"] == "2"]
    assert [(row["dialogue"], row["file"], row["conversation"]) for row in rows] == [
        ("1", "a.csv", "'=T-7"),
        ("2", "a.csv", "T-2"),
        ("3", "b.csv", "'=T-7"),
        ("4", "b.csv", "T-2"),
    ]


def test_the_judge_needs_no_project_and_scores_every_turn_but_a_first(
    judge, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert "use the judge" in cli("score", "--trained", write_log("a.csv"), fails=True)
    out, err = cli("score", "a.csv", "--judge-model", judge, "--thorough", "--json", *BOTH)
    rows = json.loads(out)
    assert [row["coherence"] is None for row in rows] == [row["turn"] == 1 for row in rows]
    assert [row["reaction"] is None for row in rows if row["dialogue"] == 2] == [True, False, True]
    assert "100%" in err


def test_the_default_is_the_projects_judge(project, judge, score):
    set_params(project, {"coherence.model": judge, "precision": "float32"})
    log, expected = write_log("a.csv"), Judge(judge, CPU)
    for flags in ([], ["--thorough"], ["--judge"]):
        rows = score(log, *flags)
        judged = expected.turns(Reviewer().read(log), [[1, 3], [1]], quick=not flags)
        for name in ("quality", "reaction", "fit", *["coherence"] * len(flags)):
            assert [row[name] for row in rows] == pytest.approx(getattr(judged, name), abs=0.002)
        assert (rows[0]["coherence"] is None) == (not flags)
        assert [row["failed"] for row in rows] == list(judged.fit < expected.threshold)


def test_a_judge_with_no_coefficients_gives_coherence_alone(tmp_path, judge):
    (_, fitted), (_, plain) = (
        Reviewer(judge=name).score([TEXTS[:2]])
        for name in (judge, tiny_judges(tmp_path, " ".join(TEXTS * 9))[1])
    )
    assert (plain["fit"], plain["quality"]) == (plain["coherence"], None)
    assert fitted["quality"] is not None


def test_a_very_long_conversation_is_read_in_stretches(judge, monkeypatch):
    turns, lengths = Judge.turns, []

    def counted(self, conversations, places, quick):
        lengths.extend(len(each.messages) for each in conversations)
        return turns(self, conversations, places, quick)

    monkeypatch.setattr(Judge, "turns", counted)
    speakers = ["Ann" if at in (1, 450) else f"Bo {at % 2}" for at in range(600)]
    rows = Reviewer(judge=judge).score([Conversation.of(TEXTS * 75, speakers)], "Ann")
    assert [row["reaction"] is not None for row in rows] == [True, True]
    assert max(lengths) == 300


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("Где моя посылка\nОна придёт завтра", "--judge-model"),
        ("我的包裹在哪里\n明天就会送到", "`language`"),
    ],
)
def test_the_judge_refuses_text_that_it_cannot_read(project, judge, cli, text, advice):
    assert advice in cli("score", "--judge-model", judge, stdin=text, fails=True)


@pytest.mark.parametrize("judged", [False, True])
def test_choosing_a_speaker_or_the_worst_changes_no_score(project, judge, score, judged, own_cache):
    set_params(project, {"precision": "float32"})
    log = (write_log("a.csv"), *(["--judge-model", judge] if judged else ["--trained"]))
    agents = [row for row in score(*log, *BOTH) if row["speaker"] == "Agent"]
    shutil.rmtree(own_cache)
    assert score(*log, "--speaker", "agent") == [pytest.approx(row, abs=0.002) for row in agents]

    worst = score(*log, "--speaker", "agent", "--worst", 2)
    lowest = sorted(row["fit"] for row in agents)[:2]
    assert [row["fit"] for row in worst] == pytest.approx(lowest, abs=0.002)
    for row in worst:
        around = [turn["text"] for turn in (*row["before"], row, *row["after"])]
        assert around == (TEXTS[:5] if row["dialogue"] == 1 else TEXTS[5:])


def test_the_worst_are_shown_in_context_and_unscored_turns_are_never_among_them(project, cli):
    printed = cli("score", "--trained", write_log("a.csv"), "--worst", 99, *BOTH).out
    blocks = printed.strip().split("\n\n")
    assert len(blocks) == len(LOG) - 2
    (block,) = (each for each in blocks if "a.csv, conversation =T-7, turn 2\n" in each)
    assert block.splitlines()[1:] == [
        "  | Customer: tea jam",
        "  > Agent: rain maybe jam",
        "  | Customer: maybe tea tea",
        "  | Agent: jam \ufffd[2J rain rain",
        "  | Customer: tea",
    ]
    assert (
        cli("score", "--trained", "--worst", 1, stdin="quux\nfrob\n").out
        == "No turn has a score.\n"
    )


def test_bad_input_is_named(project, cli):
    failure = cli("score", write_log("a.csv"), "--speaker", "bot", fails=True)
    assert "'bot'. Found: 'Customer', 'Agent'" in failure
    assert "not with both" in cli("score", "a.csv", "--judge", "--models", "models", fails=True)
    with pytest.raises(UserError, match="A dialogue is a list of strings, not 'tea'"):
        Reviewer().score(["tea", "jam"])
    with pytest.raises(UserError, match="absent is not a file"):
        Reviewer().score("absent")
    with pytest.raises(UserError, match="at least 1"):
        Reviewer().score("a.csv", worst=-1)
    assert Reviewer().score([]) == Reviewer().score([[]], worst=1) == []


def test_the_manuals_example_runs(project, judge, capsys):
    set_params(project, {"coherence.model": judge})
    write_log("data/own/chats.csv")
    page = (ROOT / "docs/reviewing.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(from posterior_gan.*?)```", page, re.DOTALL)[1], {})
    assert "T-2" in capsys.readouterr().out
