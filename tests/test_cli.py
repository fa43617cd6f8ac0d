"""The command line and the Python API."""

import csv
import io
import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from imports import ROOT
from projects import SECRET, summary

from posterior_gan.chatbot import Chatbot
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import read_json, write_json
from posterior_gan.project.template import TEMPLATE

MODEL = Path("models/posterior_gan")


def test_help_imports_nothing_slow():
    code = "import sys, posterior_gan.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"torch", "spacy", "pandas", "numpy", "dvc", "pydantic"} & set(loaded)


def test_chat_names_its_model_and_keeps_three_turns(project, cli, monkeypatch):
    seen, reply = [], Chatbot.reply
    monkeypatch.setattr(
        Chatbot, "reply", lambda bot, turns: seen.append([*turns]) or reply(bot, turns)
    )
    out, err = cli("chat", "posterior_gan", stdin="one\ntwo\nthree\n\nfour\n")
    assert "posterior_gan" in err
    assert "trained on own" in err
    assert seen[2:] == [["two", out.splitlines()[1], "three"], ["four"]]


def test_generate_gives_a_readable_line_for_each_line(project, cli):
    lines = ["Tea?\tDon't!", "", "Ωmega qwerty", *["jam " * 999] * 40]
    said = cli("generate", MODEL, "--temperature", 1, stdin="\n".join(lines)).out.splitlines()
    assert len(said) == len(lines)
    assert said[1] == ""
    assert "n't" in " ".join(said)
    assert not [line for line in said if "<unk>" in line or "do n't" in line.lower()]


def test_a_model_folder_works_anywhere(project, tmp_path, monkeypatch):
    expected = Chatbot(MODEL, beam=3).replies(["tea", ["dropped", "rain", "jam", "tea"]])
    shutil.move(MODEL, tmp_path / "shared")
    monkeypatch.chdir(tmp_path)
    bot = Chatbot("shared", beam=3)
    assert [bot.reply("tea"), bot.reply(["rain", "jam", "tea"])] == expected


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors", "vocabulary.json"])
@pytest.mark.parametrize("harm", ["cut", "gone"])
def test_a_damaged_model_folder_is_named(project, name, harm):
    path = MODEL / name
    path.unlink() if harm == "gone" else path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UserError, match=f"posterior_gan is (damaged|not a model).*{name}"):
        Chatbot(MODEL)


def test_a_newer_model_or_a_discriminator_is_refused(project, cli):
    write_json(MODEL / "model.json", {"format_version": 2})
    assert "Upgrade" in cli("chat", MODEL, fails=True)
    assert "discriminator" in cli("chat", "models/pretrained/forward", fails=True)


def test_evaluate_needs_no_pipeline(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("said").write_bytes(b"\xef\xbb\xbfI don't\r\n\r\n")
    Path("true").write_text("i do n't\nno")
    Path("vectors").write_text("i 1 0\nno 0 1\n")
    found = json.loads(cli("evaluate", "said", "true", "--vectors", "vectors", "--json").out)
    assert (found["length"], found["average"], found["dist_1"]) == (1.5, 0.5, 1)
    assert "said has 2 lines and - has 1" in cli("evaluate", "said", "-", stdin="a\n", fails=True)
    assert "nowhere" in cli("evaluate", "said", "nowhere", fails=True)


def test_inspect_shows_how_a_file_was_read(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("role,text\nuser,Hi\x1b[2J\nbot,How can I help you?\nuser,NA\n")
    found = json.loads(cli("inspect", "a.csv", "--json").out)
    assert found["dialogues"] == [["Hi\x1b[2J", "How can I help you?", "NA"]]
    assert (found["speakers"], found["triples"]) == ({"user": 2, "bot": 1}, 1)
    shown = cli("inspect", "a.csv").out
    assert "Dropped 1 responses with too few turns before" in shown
    assert "\x1b" not in shown


def test_scores_do_not_depend_on_other_dialogues_and_stay_text(project, cli):
    dialogue = "=1+1 tea\nrain maybe jam\nunheard of\n"
    alone = json.loads(cli("score", "--json", stdin=dialogue).out)
    assert [row["forward"] is None for row in alone] == [False, False, True]
    rows = list(csv.DictReader(io.StringIO(cli("score", stdin=f"jam\ntea tea\n\n{dialogue}").out)))
    assert rows[2]["text"] == "'=1+1 tea"
    for score in ("forward", "backward"):
        assert float(rows[2][score]) == pytest.approx(alone[0][score], abs=0.002)


def test_results_print_no_private_text_in_ci(project, cli, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    assert SECRET in cli("results").out
    monkeypatch.setenv("CI", "true")
    shown = cli("results").out
    assert "dist_2" in shown
    assert SECRET not in shown


def other_run(name, seed, dist_2, **signature):
    run = read_json(Path("metrics/run.json"))
    write_json(
        Path(name, "run.json"), run | {"seed": seed, "signature": run["signature"] | signature}
    )
    write_json(
        Path(name, "summary.json"), {"dp_gan": summary(Path())["dp_gan"] | {"dist_2": dist_2}}
    )
    return name


def test_table_gives_mean_and_spread_in_each_format(project, cli):
    runs = [other_run("a", 1, 0.1), other_run("b", 2, 0.2), other_run("c", 3, 0.3), "a"]
    arguments = ["table", *runs, "--metrics", "dist_2", "--format"]
    assert "| dp_gan |     3 | 0.200 ± 0.100 |" in cli(*arguments, "markdown").out
    assert r"dp\_gan & 3 & 0.200 $\pm$ 0.100 \\" in cli(*arguments, "latex").out
    assert cli(*arguments, "csv").out == "system,seeds,dist_2,dist_2_std\ndp_gan,3,0.2,0.1\n"


def test_table_refuses_runs_that_are_not_repeats(project, cli):
    first = other_run("a", 1, 0.1)
    assert "split is valid against test" in cli(
        "table", first, other_run("b", 2, 0.1, split="test"), fails=True
    )
    assert "both have seed 1" in cli("table", first, other_run("c", 1, 0.2), fails=True)
    assert "nowhere is not" in cli("table", "nowhere", fails=True)


def test_init_overwrites_nothing(tmp_path, cli):
    (tmp_path / "params.yaml").write_text("mine")
    assert "already has params.yaml" in cli("init", tmp_path, fails=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("params.yaml", "mine")
    ]


def test_the_wheel_carries_the_whole_template():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    assert set(build["targets"]["wheel"]["force-include"]) == set(TEMPLATE)
