"""What `score` does with a judge's scores: verdicts, the cache, the export, and where they go."""

# ruff: noqa: F811
import csv
import io
import json
import re
import subprocess
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from imports import ROOT
from reviews import own_cache, score, stand_in, write_chats, write_csv  # noqa: F401

from posterior_gan.cli.streams import show_json, show_json_list
from posterior_gan.params import load_params
from posterior_gan.report.tables import as_csv
from posterior_gan.review import Reviewer, cache
from posterior_gan.review.reasons import reason
from posterior_gan.review.settings import Settings
from posterior_gan.review.turns import choose_turns
from posterior_gan.text.conversation import Conversation, Message, Prompt

pytestmark = pytest.mark.usefixtures("stand_in")
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def chat(*texts, **rest):
    roles = ("user", "assistant")
    return Conversation([Message(text, roles[at % 2]) for at, text in enumerate(texts)], **rest)


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_row_is_the_assistants_turn_with_its_verdict_and_the_users_columns(cli):
    chats = [[("Here.", "", "", "2"), ("Sorry.", "-1", "billing", "2")]]
    out, err = cli("score", write_chats("a.csv", chats, "thumbs", "reason", "version"))
    wanted = ("speaker", "previous", "failed", "reason", "thumbs", "log.reason", "version")
    assert [[row[name] for name in wanted] for row in table(out)] == [
        ["bot", "Question 0, 0?", "false", "", "", "", "2"],
        ["bot", "Question 0, 1?", "true", "a low score", "-1", "billing", "2"],
    ]
    assert "1 of 2 turns failed" in err


def test_a_file_that_names_no_assistant_has_everyone_scored(score):
    people = write_csv("b.csv", [(1, "Ann", "Tea?"), (1, "Bo", "Yes."), (1, "Ann", "Here.")])
    rows = score(write_chats("a.csv", [["Hello."]]), people)
    assert [(row["speaker"], row["failed"]) for row in rows] == [
        ("bot", False),
        ("Ann", None),
        ("Bo", False),
        ("Ann", False),
    ]


def test_an_unanswered_ticket_stops_nothing(cli, score):
    write_csv("one.csv", [(7, "customer", "Hello?"), (7, "customer", "Anybody?")])
    write_csv("two.csv", [(8, "Ann", "Hello?"), (8, "Ann", "Anybody?")])
    rows = score("one.csv", "two.csv", write_chats("a.csv", [["Hello."]]))
    assert [row["text"] for row in rows if row["fit"] is not None] == ["Hello."]
    options = ("--by", "speaker", "--html", "a.html", "--export", "a.jsonl")
    assert "No turn has a score" in cli("score", "one.csv", *options).err


@pytest.mark.parametrize(
    "options", [(), ("--json",), ("--worst", 3), ("--by", "v"), ("--by", "v", "--json")]
)
def test_no_control_character_reaches_a_terminal(cli, options):
    nasty = "sorry \x1b[2J \x9b31m \x9d0;title\x9c \x7f"
    out, err = cli("score", write_chats("a.csv", [[(nasty, nasty)]], "v"), *options)
    assert "31m" in out
    assert not CONTROL.search(out + err.replace("\r", ""))


@given(st.lists(st.dictionaries(st.text(), st.text(st.characters()) | st.none()), max_size=3))
def test_json_is_escaped_without_loss_and_streams_alike(values):
    with redirect_stdout(whole := io.StringIO()):
        show_json(values)
    with redirect_stdout(streamed := io.StringIO()):
        show_json_list(iter(values))
    assert streamed.getvalue() == whole.getvalue()
    assert json.loads(whole.getvalue().encode()) == json.loads(json.dumps(values))
    assert not CONTROL.search(whole.getvalue())


ASKED, SAID = "Where is my parcel now?", "It is at the depot in the north of town."


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([ASKED, SAID, "When?", SAID.upper(), "Oh."], "repeats an earlier reply"),
        (
            [ASKED, SAID, "When?", f"Well, {SAID}", "Oh."],
            "has nearly the words of an earlier reply",
        ),
        (["Hi.", "Hello.", ASKED, ASKED, "Oh."], "echoes the message before"),
        (["Hi.", "Hello.", ASKED, SAID, ASKED.lower()], "the user asked again"),
        (["Hi.", "Hello.", SAID, "Good.", SAID], "the user said the same again"),
        (
            ["Hi.", "Hi.", ASKED, SAID, f"So {ASKED}"],
            "the user wrote again in nearly the same words",
        ),
        (
            ["Hi.", "Hi.", ASKED, SAID, "That’s not what i asked"],
            'the user answered "not what I asked"',
        ),
        (["Hi.", "Hi.", ASKED, "I cannot help with that.", "Oh."], 'says "I cannot help"'),
        # None of these is a repeat: the user's words of long ago, a short answer, another side.
        ([SAID, "Hello.", ASKED, SAID, "Oh."], "a low score"),
        (["Yes.", "Thank you.", "Yes.", "Thank you.", "Yes."], "a low score"),
        ([ASKED, SAID, "When?", "Soon.", ASKED], "a low score"),
    ],
)
def test_a_reason_is_a_fact_of_the_turn(texts, expected):
    assert reason(choose_turns([chat(*texts)], ())[1], marked=False) == expected


def test_only_what_is_new_is_scored(stand_in, score):
    long = [f"Reply {at}." for at in range(6)]
    first = score(write_chats("monday.csv", [["One.", "Two."], long]))
    assert score("monday.csv") == first
    assert len(stand_in) == 8

    stand_in.clear()
    later = score(write_chats("tuesday.csv", [["One.", "Two."], [*long, "More."], ["New."]]))
    assert stand_in == ["Reply 4.", "Reply 5.", "More.", "New."]  # Two now have more after them.
    assert [row["turn_id"] for row in later[:8]] == [row["turn_id"] for row in first]


def test_a_change_in_what_the_judge_reads_is_scored_again(stand_in):
    asked, run = Message("Tea?", "user"), [Message(f"Part {at}.", "assistant") for at in range(5)]
    logs = [
        Conversation([asked, *run]),
        Conversation([asked, *run, Message("What?", "user")]),
        Conversation([asked, *run], system="Be brief."),
        Conversation([Message("Jam?", "user"), *run]),
    ]
    for log in logs * 2:
        Reviewer(judge=True).score([log])
    assert stand_in.count("Part 0.") == len(logs)


def test_an_interrupted_run_keeps_its_rows_and_goes_on(stand_in, cli, capsys, monkeypatch):
    write_chats("a.csv", [[f"Reply {at}."] for at in range(10)])
    put = cache.Cache._put

    def interrupted(self, *arguments):
        if len(stand_in) == 8:
            raise KeyboardInterrupt
        put(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(cache.Cache, "_put", interrupted)
        assert cli("score", "a.csv", fails=True) == 130
    out, err = capsys.readouterr()
    assert "the same command goes on" in err
    assert table(out) == table(cli("score", "a.csv").out)[:8]
    assert len(stand_in) == 10


def test_the_cache_holds_no_text_and_a_broken_one_stops_nothing(own_cache, cli):
    first = cli("score", write_chats("a.csv", [["Marmalade."]])).out
    (file,) = own_cache.iterdir()
    assert not re.search(rb"Marmalade|Question|customer", file.read_bytes())
    file.write_bytes(b"broken" * 999)
    out, err = cli("score", "a.csv")
    assert out == first
    assert "will not be kept" in err


def test_a_turns_id_is_its_own_and_tells_nothing_that_masking_hides():
    one, other = (chat("Call 0171 555 0100.", "I will.", id=f"{n}@example.org") for n in "ab")
    changed = chat("Call 0171 555 0199.", "I will.", id="c@example.org")
    assert choose_turns([one], ())[0].id == choose_turns([changed], ())[0].id
    assert len({turn.id for turn in choose_turns([one, other, changed], ())}) == 3


def write_exportable(path):
    def record(*texts):
        roles = ("system", "user", "assistant", "user", "assistant")
        return {"messages": [{"role": r, "content": t} for r, t in zip(roles, texts, strict=False)]}

    records = [
        record("Be brief.", "I am jo@example.org.", "Sorry, what?", "My order?", "Here it is."),
        record("Be kind.", "Tea?", "Call 0171 555 0100."),
    ]
    Path(path).write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def test_the_export_is_masked_unpaired_preferences(cli):
    cli("score", write_exportable("a.jsonl"), "--export", "out/turns.jsonl")
    rows = list(map(json.loads, Path("out/turns.jsonl").read_text().splitlines()))
    assert [row["label"] for row in rows] == [False, True, True]
    assert rows[0] == {
        "prompt": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "I am [email]."},
        ],
        "completion": [{"role": "assistant", "content": "Sorry, what?"}],
        "label": False,
    }
    assert rows[2]["completion"][0]["content"] == "Call [number]."
    cli("score", "a.jsonl", "--export", "out/turns.jsonl", "--unmasked")
    assert "jo@example.org" in Path("out/turns.jsonl").read_text()
    assert [path.name for path in Path("out").iterdir()] == ["turns.jsonl"]


def test_the_pipeline_learns_only_the_good_turns_of_an_export(cli):
    cli("score", write_exportable("a.jsonl"), "--export", "turns.jsonl")
    conversations = json.loads(cli("inspect", "turns.jsonl", "--json").out)["conversations"]
    messages = [message for each in conversations for message in each["messages"]]
    learnt = [each["content"] for each in messages if each["role"] == "assistant" and each["learn"]]
    assert sorted(learnt) == ["Call [number].", "Here it is."]


@pytest.mark.slow
def test_the_real_kto_trainer_learns_from_the_export(cli, tmp_path):
    from tiny_lm import save_tiny_lm

    chats = [[f"Here is number {at}.", "Sorry, no."] for at in range(8)]
    cli("score", write_chats("a.csv", chats), "--export", "data/turns.jsonl")
    page = (ROOT / "docs/reviewing.md").read_text(encoding="utf-8")
    (example,) = (each for each in re.findall(r"```python\n(.*?)```", page, re.S) if "KTO" in each)
    model = save_tiny_lm(tmp_path / "tiny", "adds a system message")
    example = example.replace("HuggingFaceTB/SmolLM2-135M-Instruct", str(model))
    example = example.replace("data_files=", f"cache_dir={str(tmp_path)!r}, data_files=")
    small = "max_steps=8, learning_rate=0.01, logging_steps=4, use_cpu=True, bf16=False, "
    names = {}
    exec(example.replace("KTOConfig(", f"KTOConfig({small}"), names)
    logged = names["trainer"].state.log_history[1]
    assert logged["rewards/chosen"] > 0 > logged["rewards/rejected"]


@pytest.mark.parametrize(
    "options",
    [
        ("--export", "a.csv"),
        ("--html", "./sub/../a.csv"),
        ("--html", "link.html"),
        ("--export", "b.csv"),  # As from `score --export *.csv`.
        ("--html", "b.csv", "--labels", "b.csv"),
        ("--html", "both", "--export", "both"),
        ("--html", "sub"),
    ],
)
def test_no_file_of_the_users_is_overwritten(stand_in, cli, options):
    before = [Path(write_chats(name, [["Hello."]])).read_bytes() for name in ("a.csv", "b.csv")]
    Path("sub").mkdir()
    Path("link.html").hardlink_to("a.csv")
    assert "Choose a new name" in cli("score", "a.csv", *options, fails=True)
    assert [Path(name).read_bytes() for name in ("a.csv", "b.csv")] == before
    assert stand_in == []


def test_git_ignores_logs_and_what_is_made_of_them_but_nothing_of_a_project(cli):
    cli("init", "project")

    def ignored():
        command = ["git", "ls-files", "--others", "--ignored", "--exclude-standard"]
        return set(subprocess.check_output(command, cwd="project", text=True).split())

    Path("project/metrics/summary.json").touch()
    assert ignored() == set()
    names = ("chats.csv", "logs/may.jsonl.gz", "tickets.xlsx", "review.html", "marks.csv")
    names += ("turns.jsonl", "logs/chat.txt", "traces.json", "data/own/any", "a.parquet")
    for name in names:
        write_csv(Path("project", name), [])
    assert ignored() == set(names)


def test_outside_a_project_the_settings_are_a_new_projects():
    assert Settings.here() == Settings.of(load_params(ROOT / "params.yaml"))


def test_the_turns_before_a_regenerated_answer_count_once(tmp_path):
    said = ["Tea?", "Gladly.", "Where is it?"]
    rows = [
        {"session_id": "s", "messages": Prompt(said[:count]).messages(), "response": reply}
        for count, reply in ((1, "Gladly."), (3, "No idea."), (3, "Right here."))
    ]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    turns = choose_turns(Reviewer(judge=True).read(tmp_path / "log.jsonl"), ())
    assert sorted(each.message.content for each in turns) == ["Gladly.", "No idea.", "Right here."]


def test_a_formula_stays_text_in_a_spreadsheet_that_splits_at_semicolons():
    assert (
        as_csv([["a;=1+1", "b; @SUM(A1)", "fine ;-)", "=2"]]) == "a;'=1+1,b;' @SUM(A1),fine ;-),'=2"
    )


def test_a_files_name_puts_no_control_character_in_a_note_or_an_error(tmp_path, cli):
    file = tmp_path / "a\x1b[2J.csv"
    assert not CONTROL.search(cli("inspect", file, fails=True))
    file.write_text("speaker,text,summary\nA,Hi,It was all fine.\nB,Hello,It was all fine.\n")
    notes = cli("inspect", file).err
    assert "in no turn" in notes and not CONTROL.search(notes)
