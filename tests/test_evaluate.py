"""The `evaluate` command."""

import json
from pathlib import Path


def test_evaluate_needs_no_pipeline(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("said").write_bytes(b"\xef\xbb\xbfI don't\r\n\r\n")
    Path("true").write_text("i do n't\nno")
    Path("vectors").write_text("i 1 0\nno 0 1\n")
    found = json.loads(cli("evaluate", "said", "true", "--vectors", "vectors", "--json").out)
    assert (found["length"], found["average"], found["dist_1"]) == (1.5, 0.5, 1)
    assert "said has 2 lines and - has 1" in cli("evaluate", "said", "-", stdin="a\n", fails=True)
    assert "nowhere" in cli("evaluate", "said", "nowhere", fails=True)
