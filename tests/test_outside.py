"""Outside systems: `prompts`, their answers, and the stage that scores them."""

import json
import random
import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judges import tiny_fitted_judges
from projects import SECRET, make_project, run_stage, set_params

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import read_json
from posterior_gan.evaluation.prompts import prompt_ids, read_replies
from posterior_gan.evaluation.scores import Scores
from posterior_gan.text.conversation import Prompt
from posterior_gan.text.triples import read_triples

IDS = prompt_ids("valid", [Prompt([turn]) for turn in "abc"])


def jsonl(pairs):
    return "".join(json.dumps({"id": key, "response": text}) + "\n" for key, text in pairs)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A project with both judges and its reference rows, in which nothing has been trained."""
    folder = make_project(tmp_path_factory.mktemp("judged"))
    words = f" tea jam rain do maybe script alert {SECRET}"
    encoder, causal = tiny_fitted_judges(tmp_path_factory.mktemp("judges"), words)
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
    assert {"quality", "coherence", "judge_future", "greedy", "copying"} <= set(
        Scores(table).metrics()
    )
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
    run_stage(here, "references")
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


def test_prompts_are_whole_conversations_and_their_ids_follow_the_system_prompt(here, cli):
    before = list(map(json.loads, cli("prompts").out.splitlines()))
    set_params(here, {"own.system": "Be brief."})
    run_stage(here, "triples")
    after = list(map(json.loads, cli("prompts").out.splitlines()))
    assert all(each["messages"][0] == {"role": "system", "content": "Be brief."} for each in after)
    assert [each["messages"][1:] for each in after] == [each["messages"] for each in before]
    assert not {each["id"] for each in before} & {each["id"] for each in after}


@pytest.mark.parametrize("change", [{"corpus": "chitchat"}, {"own.mask": False}, "the corpus"])
def test_prompts_of_another_corpus_are_not_printed(here, cli, change):
    if isinstance(change, dict):
        set_params(here, change)
    else:
        (here / "data/own/more.txt").write_text("Tea?\nYes.\nHere.\n")
    assert "data/triples is out of date" in cli("prompts", fails=True)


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


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("answers") / "f.jsonl"
    return lambda text: (file.write_text(text, "utf-8"), read_replies(file))[1]


@given(st.lists(st.text(), min_size=3, max_size=3), st.permutations(range(3)))
def test_any_text_comes_back_in_the_order_of_the_prompts(read, texts, order):
    assert read(jsonl((IDS[at], texts[at]) for at in order)).in_order(IDS) == texts


def test_half_an_emoji_can_be_stored(read):
    assert read(jsonl([("a", "hi \ud83d")])).values == ["hi \ufffd"]


def test_missing_repeated_and_unknown_ids_are_named(read):
    with pytest.raises(UserError, match=f"missing: '{IDS[2]}'.*unknown: '7'"):
        read(jsonl((key, "") for key in (*IDS[:2], 7))).in_order(IDS)
    with pytest.raises(UserError, match=f"repeated: '{IDS[0]}'"):
        read(jsonl((key, "") for key in (*IDS, IDS[0])))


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
def test_a_bad_line_is_named(read, line):
    with pytest.raises(UserError, match="jsonl, line 2: "):
        read(jsonl([("z", "")]) + line)
