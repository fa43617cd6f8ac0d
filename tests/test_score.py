"""The `score` command."""

import csv
import io
import json

import pytest


def test_scores_do_not_depend_on_other_dialogues_and_stay_text(project, cli):
    dialogue = "=1+1 tea\nrain maybe jam\nunheard of\n"
    alone = json.loads(cli("score", "--json", stdin=dialogue).out)
    assert [row["forward"] is None for row in alone] == [False, False, True]
    rows = list(csv.DictReader(io.StringIO(cli("score", stdin=f"jam\ntea tea\n\n{dialogue}").out)))
    assert rows[2]["text"] == "'=1+1 tea"
    for score in ("forward", "backward"):
        assert float(rows[2][score]) == pytest.approx(alone[0][score], abs=0.002)
