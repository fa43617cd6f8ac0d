"""What could be misread in silence is read right, or refused with advice that works."""

import gzip
import json
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from own_files import BOTH, KETTLE, as_csv, as_lines, read_dialogues, read_turns, said
from toys import PARAMS, changed

from posterior_gan.common.errors import UserError
from posterior_gan.common.local import files_under
from posterior_gan.corpus import own, text

A, B, C, D = KETTLE


def timed(header, *columns):
    """The kettle's conversation in its true order, beside other columns."""
    return as_csv(
        f"speaker,text,{header}", [(*a, *b) for a, *b in zip(said(KETTLE), *columns, strict=True)]
    )


def backwards(table):
    header, *rows = table.splitlines()
    return "\n".join([header, *rows[::-1]])


@pytest.mark.parametrize(
    "table",
    [
        timed(
            "date,time", ["01.03.2024"] * 2 + ["13.03.2024"] * 2, ["9.50", "23.55", "0.05", "10.1"]
        ),
        timed("date,time", ["2024-03-01"] * 2 + ["2024-03-02"] * 2, ["950", "2355", "5", "1010"]),
        timed(
            "date,time", ["2024-03-01"] * 2 + ["2024-03-02"] * 2, ["9h50", "23h55", "0h05", "1h10"]
        ),
        timed("sent", [f"13.03.2024 {at}" for at in ("9.50", "9.55", "10.05", "23.10")]),
        timed("time", [f"2024-10-27 02:{at}" for at in ("50 CEST", "55 CEST", "05 CET", "10 CET")]),
        timed("turn,time", "1234", ["0:40", "0:05", "1:10", "0:02"]),
        timed("turn,time", "1234", "9731"),
        timed("message_id,date", "1234", ["2024-03-02"] * 4),
        timed("time", ["11:58 AM", "12:01 PM", "12:58 PM", "1:02 PM"]),
    ],
)
def test_the_order_is_the_same_from_either_end(tmp_path, table):
    assert read_turns(tmp_path / "a.csv", table) == [KETTLE]
    assert read_turns(tmp_path / "a.csv", backwards(table)) == [KETTLE]


IN_FILE_ORDER = {"order_column": "none"}
NIGHT = [f"2024-11-03 01:{minute}" for minute in ("50", "58", "05", "10")]
REF = [(t[0][0], n % 2, *each) for t in BOTH for n, each in enumerate(said(t))]


@pytest.mark.parametrize(
    ("content", "message", "advice", "expected"),
    [
        (timed("time", ["11:50", "12:58", "1:02", "1:05"]), "12-hour", IN_FILE_ORDER, [KETTLE]),
        (
            timed("date,time", ["2024-03-01"] * 4, ["11:50", "12:58", "01:02", "01:05"]),
            "12-hour",
            IN_FILE_ORDER,
            [KETTLE],
        ),
        (timed("time", ["3.2", "1.1", "5", "0.4"]), "how long", IN_FILE_ORDER, [KETTLE]),
        (timed("order", [5531, 5531, 1200, 1200]), "may not number", IN_FILE_ORDER, [KETTLE]),
        (timed("time", NIGHT), "clocks may have gone back", IN_FILE_ORDER, [KETTLE]),
        (
            timed(
                "time", [f"2024-03-01 1{n}:00 {zone}" for n, zone in enumerate(["IST", "JST"] * 2)]
            ),
            "in IST and JST",
            IN_FILE_ORDER,
            [KETTLE],
        ),
        (
            as_csv("turn,time,text", [(2, 1, B), (1, 3, A), (4, 4, D), (3, 2, C)]),
            "different orders",
            {"order_column": "turn"},
            [KETTLE],
        ),
        (
            as_csv("ref,unread,speaker,text", REF),
            "the conversation, but ref may",
            {"conversation_column": "ref"},
            BOTH,
        ),
        (
            as_csv(
                "id,speaker,text",
                [(n, *each) for n, each in zip("1223", said(KETTLE), strict=True)],
            ),
            "id 2 is in several rows",
            {"conversation_column": "none"},
            [KETTLE],
        ),
        (
            as_csv("chat,user,mine,text", [(1, 77, n % 2, turn) for n, turn in enumerate(KETTLE)]),
            "the speaker, but mine may",
            {"speaker_column": "mine"},
            [KETTLE],
        ),
        (
            as_csv("chat,text,german", [(1, turn, f"Das ist Satz {turn}") for turn in KETTLE]),
            "the text of german would be in no turn",
            {"speaker_column": "none"},
            [KETTLE],
        ),
        (
            as_csv("ref,message,reply", [(t[0][0], *t[n : n + 2]) for t in BOTH for n in (0, 2)]),
            "the conversation, but ref may",
            {"conversation_column": "ref"},
            BOTH,
        ),
        (
            as_csv("lines", [[str(turns)] for turns in BOTH]),
            "Set own.text_column",
            {"text_column": "lines"},
            BOTH,
        ),
    ],
)
def test_following_the_advice_gives_the_right_answer(tmp_path, content, message, advice, expected):
    with pytest.raises(UserError, match=message) as refusal:
        read_turns(tmp_path / "a.csv", content)
    assert all(f"own.{name}" in str(refusal.value) for name in advice)
    assert read_turns(tmp_path / "a.csv", content, **advice) == expected


COMB = [(n, n - 2 + n % 2, "a") for n in range(2, 4000)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "\n\n".join(KETTLE), "only one message. Write a turn a line"),
        ("a.txt", f"{A}\t{B}\n{C}\t{D}", "name them in a first line"),
        ("a.csv", as_csv("chat,text", enumerate(KETTLE)), "only one message"),
        ("a.csv", "chat,who,text\n1,a,one and\nthen two\n1,b,three", "line 3: 'then two' would be"),
        ("a.csv", 'chat,who,text\n1,a,"one\n1,b,two\n1,a,15"', "line 2: a quoted cell"),
        ("a.csv", as_csv("dialog", [["['a', 'b"]]), "line 2: the list .* cut short"),
        ("a.csv", as_csv("dialog", [["['a' ... 'z']"]]), "line 2: the list .* cut short"),
        ("a.csv", "id,parent,text\n1,2,a\n2,1,b", "line 2: .* circle"),
        ("a.csv", "id,parent,text\n1,,a\n2,1,b\n2,1,c", "line 4: another message has the id 2"),
        ("a.csv", as_csv("id,parent,text", COMB), "over 100 times"),
        ("a.csv", "text" + ",x" * 1000 + "\na", "over 1,000 columns"),
        ("a.json", json.dumps([{"text": "a"} | dict.fromkeys(range(1000))]), "over 1,000 columns"),
        ("a.csv.gz", gzip.compress(b"text\na", mtime=0)[:-4], "not a whole .gz file"),
        ("a.parquet", "version https://git-lfs", "not a whole Parquet"),
        ("a.json", json.dumps([[A, "user", B, "bot"]]), "'user' would be read as turns"),
        ("a.json", json.dumps([{"dialog": [["9:00", "Wren", A]]}]), "not of a speaker and a text"),
        ("a.ass", "Dialogue: 0,0:00:01.00", "save it as CSV"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read_turns(tmp_path / name, content)


def test_a_thousand_columns_are_within_the_limit(tmp_path):
    assert read_turns(tmp_path / "a.csv", "text" + ",x" * 999 + "\na\nb") == [["a", "b"]]


def test_packed_files_are_held_to_the_limit_unpacked(tmp_path, monkeypatch):
    pd.DataFrame({"text": ["a" * 100] * 999}).to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 9999)
    for name, content in (("a.parquet", None), ("a.txt.gz", gzip.compress(b"a" * 10_000))):
        with pytest.raises(UserError, match="unpacked, holds more"):
            read_turns(tmp_path / name, content)


def test_turn_numbers_that_start_again_begin_a_conversation(tmp_path):
    rows = [(n, *each) for turns in BOTH for n, each in enumerate(said(turns))]
    assert read_turns(tmp_path / "a.csv", as_csv("turn,speaker,text", rows)) == BOTH


def test_system_is_a_speaker_only_where_it_answers(tmp_path):
    def rows(names):
        return [(t[0][0], *each) for t in BOTH for each in said(t, names)]

    notices = [("M", "System", "Ticket closed"), ("X", "Wren", "Hello?"), ("X", "System", "Closed")]
    table = as_csv("chat,who,text", rows(("Wren", "Otto")) + notices)
    assert read_turns(tmp_path / "a.csv", table) == [*BOTH, ["Hello?"]]
    assert read_turns(tmp_path / "a.csv", table, responder="system")[0] == [
        *KETTLE,
        "Ticket closed",
    ]
    assert read_turns(tmp_path / "a.csv", as_csv("chat,who,text", rows(("usr", "system")))) == BOTH


def test_a_speaker_has_one_spelling(tmp_path):
    rows = zip(["Customer", "agent", "customer", "AGENT"], KETTLE, strict=True)
    (found,) = read_dialogues(tmp_path / "a.csv", as_csv("who,text", rows))
    assert [each.speaker for each in found.messages] == ["Customer", "agent"] * 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", as_csv("ticket,who,text", [(t[0][0], *e) for t in BOTH for e in said(t)])),
        ("a.csv", as_csv("id,dialog", [(turns[0][0], turns) for turns in BOTH])),
        ("a.json", json.dumps({turns[0][0]: turns for turns in BOTH})),
        ("a.jsonl", as_lines({"dialogue_id": t[0][0], "turns": t} for t in BOTH)),
    ],
)
def test_a_dialogue_knows_its_file_and_its_id(tmp_path, name, content):
    found = [(each.file, each.id) for each in read_dialogues(tmp_path / name, content)]
    assert found == [(str(tmp_path / name), "M"), (str(tmp_path / name), "W")]


@pytest.mark.parametrize(
    ("encoding", "turns"),
    [
        ("cp1250", ["Dzień dobry, chciałbym zamówić bilet.", "Proszę podać godzinę."]),
        ("cp1254", ["Günaydın, nasılsınız?", "Teşekkür ederim, çok iyiyim."]),
        ("cp1251", ["Привет, как дела?", "Спасибо, хорошо."]),
        ("cp1252", ["I don’t know.", "It costs £5."]),
        ("cp932", ["こんにちは、元気ですか", "はい、元気です"]),
        ("utf-8", ["é", "ü"]),
        ("utf-16-le", ["Hello there", "café"]),
    ],
)
def test_encodings(tmp_path, encoding, turns):
    assert read_turns(tmp_path / "a.txt", "\n".join(turns).encode(encoding)) == [turns]


def test_the_encoding_can_be_set(tmp_path):
    content = "Grüße\nDanke schön".encode("cp850")
    assert read_turns(tmp_path / "a.txt", content, encoding="cp850") == [["Grüße", "Danke schön"]]
    for encoding, message in (("utf-8", "is not utf-8 text"), ("polish", "not an encoding")):
        with pytest.raises(UserError, match=message):
            read_turns(tmp_path / "a.txt", content, encoding=encoding)


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.txt"])
def test_text_that_looks_garbled_stays_as_it_was_written(tmp_path, name):
    turns = ["Why does my page show cafÃ© and donâ€™t?", "It reads UTF-8 as Latin-1, so é is Ã©."]
    saved = {"a.csv": as_csv("text", zip(turns)), "a.json": json.dumps([turns])}
    assert read_turns(tmp_path / name, saved.get(name, "\n".join(turns))) == [turns]


@pytest.mark.parametrize("name", ["chat.log", "chats", "README.txt"])
def test_a_file_that_cannot_be_decoded_is_no_stray(tmp_path, name):
    (tmp_path / name).write_bytes("Wren: Grüße\nOtto: Danke".encode("cp1252"))
    with pytest.raises(UserError, match=f"{name} is not utf-8 text"):
        list(own.read_files([tmp_path / name], changed(PARAMS.own, encoding="utf-8"), 2, Counter()))


@pytest.mark.parametrize("days", [("24-01-31", "24-02-01"), ("31/01/24", "01/02/24")])
def test_a_year_of_two_digits_may_come_first_or_last(tmp_path, days):
    table = timed("time", [f"{day} {hour}:00" for day in days for hour in (14, 15)])
    settings = {} if "-" in days[0] else {"day_first": True}
    assert read_turns(tmp_path / "a.csv", backwards(table), **settings) == [KETTLE]


def test_a_workbook_s_line_breaks_and_skipped_sheet(tmp_path, capsys):
    book = openpyxl.Workbook()
    for row in (["who", "text"], ["a", "one_x000D_\ntwo"], ["b", "_x0041_"]):
        book.active.append(row)
    book.create_sheet("Totals").append(["All", 2])
    book.save(tmp_path / "a.xlsx")
    assert read_turns(tmp_path / "a.xlsx") == [["one\ntwo", "_x0041_"]]
    assert "sheet Totals" in capsys.readouterr().err


def test_no_file_of_conversations_is_skipped_for_its_name(tmp_path, capsys):
    table = as_csv("who,text", said(KETTLE))
    script = "\n".join(map(": ".join, said(KETTLE)))
    files = {"license.csv": table, ".old.csv": table, "readme.txt": script, "chat.log": script}
    strays = {
        "LICENSE": "Use it.\nFreely.",
        "README.md": "# Chats\n\nOurs: all of them",
        "a.pdf": "",
    }
    unanswered = {"ticket.csv": as_csv("who,text", [("a", A), ("a", C)])}
    for name, content in (files | strays | unanswered).items():
        (tmp_path / name).write_text(content)
    skipped = Counter()
    found = own.read_files(files_under(tmp_path), changed(PARAMS.own), 2, skipped)
    assert [each.turns for each in found] == [KETTLE] * len(files)
    assert +skipped == {"stray files": 3, "files in which nobody answers": 1}
    notes = capsys.readouterr().err
    assert all(name in notes for name in strays | unanswered)


def test_what_dvc_ignores_is_not_there(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["a.csv", ".DS_Store", "in/.DS_Store", "in/b.bak", "in/keep.bak", "old/c.csv", "d.tmp"]
    for name in names:
        (tmp_path / "data/own" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data/own" / name).touch()
    (tmp_path / ".dvc").mkdir()
    (tmp_path / ".dvcignore").write_text(".DS_Store\n*.bak\n/data/own/old/\n")
    (tmp_path / "data/.dvcignore").write_text("own/*.tmp\n!keep.bak\n")
    for folder in (tmp_path / "data/own", (tmp_path / "data/own").relative_to(tmp_path)):
        assert files_under(folder) == [folder / "a.csv", folder / "in/keep.bak"]


SPEECH = st.text("ab ,;\t\"\n'\\[]{}:é😀", min_size=1).map(str.strip).filter(bool)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(SPEECH.map("(x) {}".format), min_size=2), st.sampled_from([json.dumps, repr, np.array])
)
def test_any_turns_survive_a_list_in_a_cell(tmp_path, turns, written):
    assert read_turns(tmp_path / "a.csv", as_csv("id,dialog", [(1, written(turns))])) == [turns]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(0, 99), min_size=1, max_size=20), st.randoms())
def test_any_tree_in_any_order_gives_its_paths(tmp_path, choices, random):
    paths = [["m0"]]
    for choice in choices:
        paths.append([*paths[choice % len(paths)], f"m{len(paths)}"])
    rows = [(path[-1], "".join(path[-2:-1]), path[-1]) for path in paths]
    random.shuffle(rows)
    leaves = [path for path in paths if not any(other[:-1] == path for other in paths)]
    assert sorted(read_turns(tmp_path / "a.csv", as_csv("id,parent,text", rows))) == sorted(leaves)
