"""The `inspect` command."""

import json
from pathlib import Path


def test_inspect_shows_how_a_file_was_read(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("role,text\nuser,Hi\x1b[2J\nbot,How can I help you?\nuser,NA\n")
    found = json.loads(cli("inspect", "a.csv", "--json").out)
    assert found["dialogues"] == [["Hi\x1b[2J", "How can I help you?", "NA"]]
    assert (found["speakers"], found["triples"]) == ({"user": 2, "bot": 1}, 1)
    shown = cli("inspect", "a.csv").out
    assert "Dropped 1 responses with too few turns before" in shown
    assert "\x1b" not in shown
