import gzip
import zipfile
from collections import Counter

import pytest

from posterior_gan.common.errors import UserError
from posterior_gan.corpus import opensubtitles
from posterior_gan.corpus.opensubtitles import read_opensubtitles
from posterior_gan.corpus.subtitles import seconds

# A number is a time mark: odd ones in order start a subtitle, and the next ends it.
SENTENCES = [
    [1, "- Are you there ?", 2],
    [3, "I am , but", 4, 9, "not for long ."],
    ["[ bell rings ]"],
    ["< i > Why not ? < / i >", 10],
    [20, "♪ la la ♪", 21],
    [21, "Good morning .", "bad"],
    [50, "Hello .", 51],
]
EXPECTED = [
    ["Are you there ?", "I am , but not for long .", "Why not ?"],
    ["Good morning .", "Hello ."],
]


def document(tokenised=True):
    marks, body = 0, ""
    for sentence in SENTENCES:
        body += "<s>"
        for part in sentence:
            if isinstance(part, int) or part == "bad":
                body += f'<time id="T{marks // 2}{"SE"[marks % 2]}" value="00:00:{part},000"/>'
                marks += 1
            else:
                words = part.replace("<", "&lt;").split()
                body += "".join(f"<w>{w}</w>" for w in words) if tokenised else " ".join(words)
        body += "</s>\n"
    return f"<document>{body}<meta><year>2001</year></meta></document>".encode()


def read(*paths):
    skipped = Counter()
    return list(read_opensubtitles(list(paths), 2.0, 0, skipped)), +skipped


@pytest.mark.parametrize("tokenised", [True, False])
@pytest.mark.parametrize("name", ["film.xml", "film.xml.gz"])
def test_dialogues_are_cut_at_pauses_and_cleaned(tmp_path, tokenised, name):
    (tmp_path / name).write_bytes((gzip.compress if "gz" in name else bytes)(document(tokenised)))
    dialogues, skipped = read(tmp_path / name)
    assert [each.turns for each in dialogues] == EXPECTED
    assert skipped == {"subtitles without speech": 2, "malformed time marks": 1}


def test_an_archive_is_read_by_film_in_both_layouts(tmp_path):
    with zipfile.ZipFile(tmp_path / "en.zip", "w") as archive:
        for name in (
            "xml/en/2001/77/1.xml",
            "xml/en/2001/77/2.xml",
            "en/a/5_1_1_x.xml",
            "5_2_2_x.xml",
        ):
            archive.writestr(name, document())
        archive.writestr("xml/en/2001/78/3.xml", "<document><s>")
        archive.writestr("README", "")
    dialogues, skipped = read(tmp_path / "en.zip")
    assert Counter(each.group for each in dialogues) == {"77": 2, "5": 4}
    for what in (
        "other versions of a film",
        "unreadable files in an archive",
        "files that are not subtitles",
    ):
        assert skipped[what] == 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", b"<document>\n<s>", r"a\.xml: damaged .*line 2"),
        ("a.xml.gz", gzip.compress(b"<document/>")[:-9], r"a\.xml\.gz: damaged"),
        ("a.xml.gz", gzip.compress(b" " * 9999), "the limit for one film"),
        ("a.xml", b"<html/>", "not OPUS XML"),
        ("a.zip", b"PK", "not a whole ZIP"),
    ],
    ids=["cut XML", "cut gzip", "too large", "other XML", "cut archive"],
)
def test_a_bad_file_is_named(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(opensubtitles, "MAX_XML_BYTES", 999)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("clock", "value"), [("01:02:03,450", 3723.45), ("02:03.5", 123.5), ("00:3", None), ("", None)]
)
def test_times(clock, value):
    assert seconds(clock) == value
