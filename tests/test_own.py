"""Users' files, as people really save them."""

import csv
import datetime
import io
import json
import zipfile
from collections import Counter

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from toys import PARAMS, changed

from posterior_gan.common.errors import UserError
from posterior_gan.common.local import files_under
from posterior_gan.corpus import own, text
from posterior_gan.corpus.own.table import Reading

EXPECTED = [["Hi, café? Anyone", "NA", "007"], ["null", "=1+1"]]
JOINED = [["Hi, café?\nAnyone", "NA", "007"], EXPECTED[1]]
HEADER = ["conversation_id", "speaker", "text", "timestamp"]
ROWS = [
    ["1", "user", "Hi, café?", datetime.datetime(2024, 1, 9, 9, 59)],
    ["2", "user", "null", datetime.datetime(2024, 1, 9, 10, 0)],
    ["1", "User", "Anyone", datetime.datetime(2024, 1, 9, 10, 1)],
    ["1", "agent", "NA", datetime.datetime(2024, 1, 9, 13, 0)],
    ["2", "agent", "=1+1", datetime.datetime(2024, 1, 13, 8, 0)],
    ["1", "user", "007", datetime.datetime(2024, 2, 1, 8, 0)],
]


@pytest.fixture
def read(tmp_path):
    def read(name, content, skipped=None, **settings):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        counts = Counter() if skipped is None else skipped
        reading = Reading(changed(PARAMS.own, **settings), counts)
        return [each.turns for each in own.read_file(path, reading, 2)]

    return read


def table(rows=ROWS, header=HEADER, separator=",", when="%Y-%m-%d %H:%M", above=()):
    out = io.StringIO()
    lines = [[*row[:3], row[3].strftime(when)] if row else [] for row in rows]
    csv.writer(out, delimiter=separator).writerows([*above, header, *lines])
    return out.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        table(),
        *(table(separator=separator) for separator in ";\t|"),
        *(table().encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        table().replace("\r\n", "\r"),
        table().replace("NA", "NA\0\0").replace("\n1,agent", "\n１,agent"),
        table(header=["Ticket ID", " AUTHOR ", "Message", "Sent At"]),
        table(header=["id", "who", "content", "date"]),
        table(above=[["Messages"], ["Exported on Monday", "by hand"], []]),
        "sep=;\n" + table(separator=";"),
        table([*ROWS[:2], [], *ROWS[2:]]) + ",,,\n",
        table(ROWS[:3]) + table(ROWS[3:]),
        table(ROWS[::-1]),
        table([ROWS[n] for n in (3, 0, 5, 4, 2, 1)]),
        *(
            table(ROWS[::-1], when=when)
            for when in ("%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M", "%b %d, %Y %H:%M")
        ),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert sorted(read("chats.CSV", content)) == JOINED


def test_a_workbook_with_a_cover_sheet_a_title_and_typed_cells(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported for the team"])
    sheet = book.create_sheet()
    for row in [["Chats"], [], HEADER, *([int(row[0]), *row[1:]] for row in ROWS[::-1])]:
        sheet.append(row)
    for cell in sheet["C"][3:]:
        cell.data_type = "s"
    book.save(tmp_path / "chats.xlsx")
    skipped = Counter()
    assert sorted(read("chats.xlsx", None, skipped)) == JOINED
    assert +skipped == {"sheets without messages": 1, "rows above the header": 1}


@pytest.mark.parametrize(
    "content",
    [
        "speaker,text,turn\na,third,10\nb,second,9\na,first,1\n",
        "speaker,text,time\na,third,10:01\nb,second,10:00\na,first,10:00\n",
        "date,time,speaker,text\n2024-01-02,9:00,a,third\n2024-01-01,9:00,a,first\n2024-01-01,10:00,b,second",
        "speaker,text,time\nb,second,2024-01-01T09:30Z\na,first,2024-01-01T10:00+02:00\na,third,2024-01-01T10:00Z",
        "speaker;text;time\na;third;2\nb;second;1\na;first;0.500\n",
        "speaker;text;turn\na;third;1,200\nb;second;800\na;first;9\n",
        "message_id,speaker,text\n12,a,third\n11,b,second\n9,a,first\n",
    ],
)
def test_messages_are_put_in_order(read, content):
    assert read("chats.csv", content) == [["first", "second", "third"]]


AMBIGUOUS = "speaker,text,date\na,one,01/02/2024\nb,two,02/01/2024\n"


def test_settings_settle_what_is_ambiguous(read):
    assert read("a.csv", AMBIGUOUS, day_first=True) == [["two", "one"]]
    assert read("a.csv", AMBIGUOUS, order_column="none") == [["one", "two"]]
    names = {"conversation_column": "Ref", "speaker_column": "none", "text_column": "said"}
    assert read("a.csv", "ref,mood,said\n1,x,a\n1,x,b\n2,x,c\n", **names) == [["a", "b"], ["c"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            "id,who,said\n1,a,hi\n",
            r"a\.csv: .*Found: id, who, said\. Set own\.text_column",
        ),
        (
            "a.csv",
            "ref,speaker,text\n1,a,hi\n1,b,no\n2,a,so\n",
            r"ref may.*own\.conversation_column",
        ),
        ("a.jsonl", "".join(f'{{"ref": {n // 2}, "text": "a"}}' for n in range(4)), "ref may"),
        ("a.csv", "speaker,text,message\na,b,c\n", "text and message could each"),
        ("a.csv", "speaker,text\na,hi\nb,well, no\n", "line 3: 3 cells under 2"),
        ("a.csv", 'speaker,text\na,"hi\nb,no\n', "line 2: a quoted cell"),
        ("a.csv", "chat,speaker,text\n1,a,hi\n,b,no\n", "line 3: .* no conversation"),
        ("a.csv", "speaker,text,time\na,hi,9:00\nb,no,soon\n", "line 3: 'soon' is not"),
        ("a.csv", "speaker,text,time\na,hi,23:59\nb,no,0:01\n", "cross midnight"),
        ("a.csv", AMBIGUOUS, r"line 2: 01/02/2024 .*own\.day_first"),
        ("a.csv", bytes(range(256)), "Save it as UTF-8"),
        ("a.xlsx", "speaker,text", "not a whole .xlsx workbook"),
        ("a.jsonl", '["a"]\n["b"\n', r"a\.jsonl, line 3, column 1: not valid JSON"),
        ("a.jsonl", '{"turns": ["a"]}\n{"lines": ["b"]}', "line 2: no key holds turns"),
        ("a.json", "[" * 50 + "]" * 50, "nested more than 20"),
        ("a.json", "[" * 100_000, "nested more than 20"),
        ("a.srt", "1\n00:00:01,000 --> soon\nHi\n", "line 2: the times"),
        ("a.zip", "", "Unpack it"),
    ],
)
def test_a_file_that_cannot_be_read_says_where_and_what_to_do(read, name, content, message):
    with pytest.raises(UserError, match=message):
        read(name, content)


def test_limits_refuse_before_reading(read, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 9999)
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 999)
    for name, content in (("a.xlsx", None), ("a.txt", "a" * 1000)):
        with pytest.raises(UserError, match="the limit for one file"):
            read(name, content)


def chat(turns):
    spoken = [
        {"role": ("user", "assistant")[n % 2], "content": turn} for n, turn in enumerate(turns)
    ]
    tools = [{"role": "assistant", "content": None}, {"role": "tool", "content": "42"}]
    return {"messages": [{"role": "System", "content": "Be kind"}, spoken[0], *tools, *spoken[1:]]}


def lines(values):
    return "\n\n".join(map(json.dumps, values))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(EXPECTED, indent=1)),
        (
            "a.json",
            json.dumps({"version": 2, "Dialogues": [{"id": 1, "turns": t} for t in EXPECTED]}),
        ),
        ("a.json", json.dumps({f"chat {n}": chat(turns) for n, turns in enumerate(EXPECTED)})),
        ("a.json", lines(EXPECTED)),
        ("a.jsonl", lines(map(chat, EXPECTED))),
        (
            "a.jsonl",
            lines(chat([[{"type": "text", "text": t}] for t in each]) for each in EXPECTED),
        ),
        ("a.jsonl", lines(dict(zip(HEADER, map(str, row), strict=True)) for row in ROWS[::-1])),
        ("a.txt", "\n \n\n".join("\r\n".join(turns) for turns in EXPECTED)),
        ("a.txt", "\n".join(" __eou__ ".join(turns) + " __eou__" for turns in EXPECTED)),
    ],
)
def test_json_and_text(read, name, content):
    assert sorted(read(name, content)) == (JOINED if "conversation_id" in content else EXPECTED)


def test_only_text_is_taken_from_a_wrapped_message(read):
    parts = [
        {"type": "image", "id": "f1"},
        {"type": "tool_result", "content": "x"},
        {"text": "Look"},
    ]
    messages = [{"author": {"name": "a"}, "message": {"role": "user", "content": parts}}]
    assert read("a.json", json.dumps(messages)) == [["Look"]]


def test_json_numbers_stay_as_written(read):
    assert read("a.json", '["a", 1.50, 1e3]') == [["a", "1.50", "1e3"]]


SRT = """1
00:00:01,000 --> 00:00:02,000
<i>If you ask me,</i>

2
00:00:02,100 --> 00:00:03,000
{\\an8}it is
too late.

3
00:00:03,000 --> 00:00:04,000
- MAN: Is it? (sighs)
- Yes &amp; no.

4
00:00:04,000 --> 00:00:09,000
[door slams]

5
00:00:09,000 --> 00:00:10,000
007
"""
VTT = """WEBVTT

NOTE not speech

opening
00:01.000 --> 00:03.000 align:start
<v Ann>If you ask me,</v>

00:03.000 --> 00:03.500
<v Ann>it is <c.loud>too</c> late.

NOTE nor this

00:03.500 --> 00:04.000
<v Bo>Is it?
<v Ann>Yes &amp; no.

00:09.000 --> 00:10.000
007
"""


@pytest.mark.parametrize(("name", "content"), [("a.srt", SRT), ("a.vtt", VTT)])
def test_subtitles(read, name, content):
    assert read(name, content) == [
        ["If you ask me, it is too late.", "Is it?", "Yes & no."],
        ["007"],
    ]


def test_stray_files_are_counted_and_a_misspelt_responder_is_named(tmp_path):
    for name in (".DS_Store", "Thumbs.db", "~$chats.xlsx", "README.txt", ".gitkeep"):
        (tmp_path / name).write_bytes(b"\0\1")
    (tmp_path / "chats.csv").write_text(table(), encoding="utf-8")
    skipped = Counter()
    assert len(list(own.read_files(files_under(tmp_path), PARAMS.own, 2, skipped))) == 2
    assert +skipped == {"stray files": 4}
    with pytest.raises(UserError, match="no speaker is called 'agnet'"):
        list(
            own.read_files(
                files_under(tmp_path), changed(PARAMS.own, responder="agnet"), 2, skipped
            )
        )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text("ab ,;\t\"\n'é😀\u2028", min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_message_survives_a_table(read, messages, separator):
    rows = [["1", f"s{n}", message, ROWS[0][3]] for n, message in enumerate(messages)]
    assert read("a.csv", table(rows, separator=separator)) == [messages]
