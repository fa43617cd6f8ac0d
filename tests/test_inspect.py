"""The `inspect` command."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


def test_inspect_shows_how_a_file_was_read(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("role,text\nuser,Hi\x1b[2J\nbot,How can I help you?\nuser,NA\n")
    found = json.loads(cli("inspect", "a.csv", "--json").out)
    assert found["dialogues"] == [["Hi\x1b[2J", "How can I help you?", "NA"]]
    assert (found["speakers"], found["triples"]) == ({"user": 2, "bot": 1}, 1)
    assert found["format"] == "a message a row"
    shown = cli("inspect", "a.csv").out
    assert "Format: a message a row" in shown
    assert "Nothing is learnt" in cli("inspect", "a.csv", "--responder", "Otto").out
    assert "Dropped 2 responses of another speaker" in shown
    assert "\x1b" not in shown


def test_inspect_shows_what_training_will_see(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    turns = [
        "Schöne Grüße, a@b.org",
        "Ruf 555-123-4567 an " + "bitte " * 99,
        "Gern, bis später dann",
    ]
    Path("a.txt").write_bytes("\n".join(turns).encode("cp1252"))
    found = json.loads(cli("inspect", "a.txt", "--json").out)
    assert found["dialogues"][0][0] == turns[0]
    assert found["masked"][0][0] == "Schöne Grüße, [email]"
    assert found["masks"] == {"[email]": 1, "[number]": 1}
    assert found["encoding"] == "Windows-1252"
    assert (found["triples"], found["closing_turns"], found["cut_responses"]) == (1, 1, 1)
    shown = cli("inspect", "a.txt").out
    assert "Ruf [number] an" in shown
    assert "4567" not in shown


def test_inspect_reads_a_transcript_from_standard_input_without_torch():
    script = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules))"
    command = [sys.executable, "-c", f"{script}; from posterior_gan.cli import main; main()"]
    done = subprocess.run(
        [*command, "inspect"], input=b"Wren: Hi\nOtto: Hello", capture_output=True, check=True
    )
    assert b"2 speakers: Wren (1), Otto (1)" in done.stdout
    assert done.stdout.split()[-1] == b"False"


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parent.glob("cases/training/*.jsonl")), ids=lambda path: path.name
)
def test_inspect_shows_what_is_learnt(tmp_path, cli, monkeypatch, file):
    monkeypatch.chdir(tmp_path)
    expected = json.loads(file.with_suffix(".expected.json").read_bytes())
    named = [part for name in expected["responder"] or () for part in ("--responder", name)]
    (found,) = json.loads(cli("inspect", str(file), "--json", *named).out)["conversations"]
    learnt = [each["content"] for each in found["messages"] if each["learn"]]
    assert "\n".join(learnt).split("\n") == expected["learnt_as_assistant"]
    systems = [each["content"] for each in found["messages"] if each["role"] == "system"]
    assert "".join(systems) == expected.get("in_every_prompt", "")
