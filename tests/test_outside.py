"""Outside systems: `prompts`, their answers, and the stage that scores them."""

import json
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judges import tiny_judges
from projects import SECRET, make_project, run_stage, set_params

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import read_json
from posterior_gan.corpus.text import lines
from posterior_gan.evaluation.prompts import as_messages, parse_answers, prompt_ids
from posterior_gan.evaluation.scores import Scores
from posterior_gan.text.triples import read_triples

IDS = prompt_ids("valid", [["a"], ["b"], ["c"]])


def jsonl(pairs):
    return "".join(json.dumps({"id": key, "response": text}) + "\n" for key, text in pairs)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A project with both judges and its reference rows, in which nothing has been trained."""
    folder = make_project(tmp_path_factory.mktemp("judged"))
    words = f" tea jam rain do maybe script alert {SECRET}"
    encoder, causal = tiny_judges(tmp_path_factory.mktemp("judges"), words)
    judges = {"quick.embeddings.judge": encoder, "coherence": {"model": causal, "items": 4}}
    set_params(folder, judges)
    for stage in ("download", "triples", "embeddings", "references"):
        run_stage(folder, stage)
    return folder


@pytest.fixture
def here(prepared, tmp_path, monkeypatch):
    folder = shutil.copytree(prepared, tmp_path / "project")
    monkeypatch.chdir(folder)
    return folder


def echoes(cli):
    asked = list(map(json.loads, cli("prompts").out.splitlines()))
    assert all(list(each) == ["id", "messages"] for each in asked)
    return [(each["id"], each["messages"][-1]["content"]) for each in asked]


def test_an_outside_echo_scores_as_the_reference_row_does(here, cli):
    answers = echoes(cli)
    random.Random(0).shuffle(answers)
    file = paths.OUTSIDE / "Parrot-1.5.jsonl"
    content = jsonl(answers).replace("\n", "\r\n\r\n").encode("utf-16")
    file.write_bytes(content)
    run_stage(here, "outside")
    table = pd.read_parquet(paths.OUTSIDE_SCORES / "Parrot-1.5.parquet")
    pd.testing.assert_frame_equal(
        table, pd.read_parquet(paths.REFERENCES / "echo.parquet"), atol=0.05
    )
    assert table["coherence"].count() == 4 < len(table)
    assert {"coherence", "judge_future", "greedy", "copying"} <= set(Scores(table).metrics())
    assert file.read_bytes() == content

    file.unlink()
    (paths.OUTSIDE / ".DS_Store").write_text("stray")
    run_stage(here, "outside")
    assert not list(paths.OUTSIDE_SCORES.glob("*.parquet"))


def test_a_queued_experiment_finds_the_workspaces_answers(here, cli, tmp_path, monkeypatch):
    queued = shutil.copytree(here, tmp_path / "queued")
    (paths.OUTSIDE / "mine.jsonl").write_text(jsonl(echoes(cli)))
    monkeypatch.setenv("DVC_ROOT", str(here))
    run_stage(queued, "outside")
    assert read_json(queued / paths.OUTSIDE_ROWS) == ["mine"]
    assert (queued / paths.OUTSIDE_SCORES / "mine.parquet").is_file()


def test_answers_to_another_split_are_caught(here, cli):
    (paths.OUTSIDE / "old.jsonl").write_text(jsonl(echoes(cli)))
    set_params(here, {"split_seed": 5})
    run_stage(here, "triples")
    with pytest.raises(SystemExit, match=r"old\.jsonl answers the prompts of another split"):
        run_stage(here, "outside")


@pytest.mark.parametrize(
    ("name", "message"),
    [("dp_gan", "a system"), ("Human", "a reference row"), ("my model", "a row's name")],
)
def test_a_bad_name_is_refused(here, name, message):
    (paths.OUTSIDE / f"{name}.jsonl").touch()
    with pytest.raises(SystemExit, match=message):
        run_stage(here, "outside")


def test_prompts_need_the_triples(here, cli):
    paths.triples("valid").unlink()
    assert "dvc repro triples" in cli("prompts", fails=True)


@pytest.mark.parametrize("whole", [True, False])
def test_references_are_whole_unless_the_preset_cuts_them(here, whole):
    set_params(here, {"quick.triples.max_response": 2, "quick.triples.whole_references": whole})
    for stage in ("triples", "embeddings", "references"):
        run_stage(here, stage)
    human, drawn = (pd.read_parquet(paths.REFERENCES / f"{r}.parquet") for r in ("human", "random"))
    triples = list(read_triples(paths.triples("valid")))
    if whole:
        assert list(human["response_text"]) == [triple.response_text for triple in triples]
    else:
        assert list(human["reference"]) == [triple.response for triple in triples]
    for column in (human["reference"], human["response_text"], drawn["response_text"]):
        assert set(column.str.endswith(SECRET)) == {whole}
    assert human["judge_reference"].to_numpy() == pytest.approx(1, abs=1e-4)


@given(st.lists(st.text(), min_size=1, max_size=3))
def test_messages_alternate_and_end_with_the_user(query):
    messages = as_messages(query)
    assert [each["content"] for each in messages] == query
    assert [each["role"] for each in messages] == ["user", "assistant", "user"][-len(query) :]


@given(st.lists(st.text(), min_size=3, max_size=3), st.permutations(range(3)))
def test_any_text_comes_back_in_the_order_of_the_prompts(texts, order):
    written = (
        json.dumps({"id": IDS[at], "response": texts[at]}, ensure_ascii=False) for at in order
    )
    assert list(parse_answers("f", lines("\n".join(written)), IDS).values()) == texts


def test_half_an_emoji_can_be_stored():
    assert parse_answers("f", lines(jsonl([("a", "hi \ud83d")])), None) == {"a": "hi \ufffd"}


def test_missing_repeated_and_unknown_ids_are_named():
    with pytest.raises(UserError) as raised:
        parse_answers(Path("f"), lines(jsonl((key, "") for key in (*IDS[:2], IDS[0], 7))), IDS)
    for part in (f"missing: '{IDS[2]}'.", f"repeated: '{IDS[0]}'.", "unknown: '7'."):
        assert part in str(raised.value)


@pytest.mark.parametrize(
    "line",
    [
        '{"id": "a", "respo',
        '["a"]',
        '{"response": "b"}',
        '{"id": "a", "response": null}',
        "[" * 10**5,
    ],
    ids=range(5),
)
def test_a_bad_line_is_named(line):
    with pytest.raises(UserError, match="f, line 2: "):
        parse_answers("f", ["", line], IDS)
