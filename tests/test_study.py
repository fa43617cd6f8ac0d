"""The study's experiments are valid, and the manual shows what they measured."""

import json
import shutil

import pytest
import yaml
from imports import ROOT
from projects import make_project, set_params, shell

from posterior_gan.params import load_params
from posterior_gan.report.runs import Run
from posterior_gan.report.settings import DIGESTS, of_params
from posterior_gan.text.conversation import ASSISTANT, USER, Conversation, Message
from study import RUNS, TALLIES, write
from study.blind import logs, tables
from study.experiments import EXPERIMENTS, PLUS
from study.ratings import Label, Logged


@pytest.mark.parametrize("page", write.PAGES, ids=lambda page: page.name)
def test_the_manuals_tables_are_those_of_the_runs(page):
    text = page.read_text(encoding="utf-8")
    assert "<!-- study: " in text
    assert write.filled(text, write.PAGES[page]) == text, "Run `python -m study.write`."


def test_every_experiment_has_its_run_and_no_other_is_kept():
    assert {folder.name for folder in RUNS.iterdir()} == set(EXPERIMENTS)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_still_has_the_settings_of_its_run(name, tmp_path):
    assert not retuned(name, tmp_path), f"Pin them in experiments.py, or run {name} again."


def test_retuning_the_preset_is_noticed(tmp_path):
    assert retuned("lstm-2", tmp_path, {"laptop.model.dropout": 0.3}) == ["model.dropout"]


def retuned(name, folder, edits=None):
    shutil.copy(ROOT / "params.yaml", folder)
    changes = {key: yaml.safe_load(str(value)) for key, value in EXPERIMENTS[name].items()}
    set_params(folder, (edits or {}) | changes)
    now = of_params(load_params(folder / "params.yaml"))
    then = Run.load(str(RUNS / name)).settings
    assert now["split"] == "test"
    ignored = {*DIGESTS, "headline", "trained_on"}
    return [
        key
        for key in now | then
        if not {key, key.partition(".")[0]} & ignored
        # A key that is newer than the run changes nothing while it is off.
        and (now.get(key) != then[key] if key in then else now[key])
    ]


@pytest.mark.parametrize(("wins", "verdict"), [(80, "met"), (79, "**missed**")])
def test_a_target_is_met_only_by_the_unrounded_ratio(wins, verdict, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "TALLIES", shutil.copytree(TALLIES, tmp_path / "tallies"))
    tally = tables.tally("dailydialog")
    tally["systems"][PLUS] |= {"wins": wins, "losses": 40}
    (tables.TALLIES / "dailydialog.json").write_text(json.dumps(tally))
    (line,) = (line for line in tables.targets().splitlines() if "Greedy: wins" in line)
    assert line.split()[-2] == verdict


def test_each_choice_of_a_logs_turns_is_what_training_learns(cli, tmp_path):
    def logged(number):
        messages = [Message(f"Turn {at}, {number}", (USER, ASSISTANT)[at % 2]) for at in range(6)]
        return Logged(Conversation(messages), {at: Label(0, failed=at == 3) for at in (1, 3, 5)})

    log = [logged(number) for number in range(4)]
    choices = logs.choose(log, {(number, 5) for number in range(4)})
    assert [len(each) for each in choices.values()] == [12, 4, 4, 8]
    (file := tmp_path / "log.jsonl").write_text(logs.as_lines(log, choices[logs.PEOPLE]))
    for each in json.loads(cli("inspect", str(file), "--json").out)["conversations"]:
        assert [at for at, message in enumerate(each["messages"]) if message["learn"]] == [1, 5]


@pytest.mark.slow
def test_running_an_experiment_keeps_its_numbers_and_leaves_the_workspace_alone(tmp_path):
    folder = make_project(tmp_path, {"run": ["seq2seq"]})
    shutil.copytree(
        ROOT / "study", folder / "study", ignore=shutil.ignore_patterns("runs", "__*__")
    )
    experiments = folder / "study/experiments.py"
    small = experiments.read_text().replace('"dailydialog"', '"own"')
    experiments.write_text(small)
    shell(folder, "git add -A && git commit -qm base && python -m study.run lstm-2")
    kept = folder / "study/runs/lstm-2"
    assert json.loads((kept / "run.json").read_bytes())["signature"]["split"] == "test"
    assert shell(folder, "git status --porcelain") == "?? study/runs/\n"
