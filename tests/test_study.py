"""The study's experiments are valid, and the manual shows what they measured."""

import json
import shutil

import pytest
import yaml
from imports import ROOT
from projects import make_project, set_params, shell

from posterior_gan.common.errors import UserError
from posterior_gan.params import load_params
from posterior_gan.report.runs import Run
from posterior_gan.report.settings import DIGESTS, of_params
from study import RUNS, tables, write
from study.experiments import EXPERIMENTS, GAMES, INSTRUCT_ROW, PLUS


@pytest.mark.parametrize("page", write.PAGES, ids=lambda page: page.name)
def test_the_manuals_tables_are_those_of_the_runs(page):
    text = page.read_text(encoding="utf-8")
    assert "<!-- study: " in text
    assert write.filled(text) == text, "Run `python -m study.write`."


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
    ignored = {*DIGESTS, "headline", "triples.sizes.vocabulary" if "model.name" in now else ""}
    return [
        key
        for key in now | then
        if not {key, key.partition(".")[0]} & ignored
        # A key that is newer than the run changes nothing while it is off.
        and (now.get(key) != then[key] if key in then else now[key])
    ]


def test_older_scores_are_labelled_and_never_mixed_with_new_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "RUNS", shutil.copytree(RUNS, tmp_path / "runs"))

    def judged_by(signature, names):
        for file in (tables.RUNS / name / "run.json" for name in names):
            run = json.loads(file.read_bytes())
            run["signature"].pop("quality", None)
            file.write_text(json.dumps(run | {"signature": run["signature"] | signature}))

    judged_by({}, EXPERIMENTS)
    assert "older coherence" in tables.headline() and "older repetition" in tables.targets()
    judged_by({"quality": "new"}, ["lm-2"])
    with pytest.raises(UserError, match="two judges"):
        tables.headline()


@pytest.mark.parametrize(("ours", "verdict"), [(0.29, "met"), (0.27, "**missed**")])
def test_a_target_pits_the_mean_against_the_better_baseline(ours, verdict, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "RUNS", tmp_path)
    shutil.copytree(RUNS, tmp_path, dirs_exist_ok=True)
    for game, luck in zip(GAMES, (-0.02, 0.02, 0), strict=True):
        file = tmp_path / game / "summary.json"
        summary = json.loads(file.read_bytes())
        for row, value in (("seq2seq", 0.2), ("seq2seq_control", 0.1), (PLUS, ours + luck)):
            summary.get(row, {})["dist_2"] = value
        file.write_text(json.dumps(summary))
    (line,) = (line for line in tables.targets().splitlines() if "dist_2" in line)
    assert line.split()[-2] == verdict


@pytest.mark.slow
def test_running_an_experiment_keeps_its_numbers_and_leaves_the_workspace_alone(tmp_path):
    folder = make_project(tmp_path, {"run": ["seq2seq"]})
    shutil.copytree(
        ROOT / "study", folder / "study", ignore=shutil.ignore_patterns("runs", "__*__")
    )
    experiments = folder / "study/experiments.py"
    small = experiments.read_text().replace('"dailydialog"', '"own"')
    experiments.write_text(small + 'LM = "lstm-2"\n')
    shell(folder, "git add -A && git commit -qm base && python -m study.run lstm-2")
    kept = folder / "study/runs/lstm-2"
    assert json.loads((kept / "run.json").read_bytes())["signature"]["split"] == "test"
    assert len(json.loads((kept / "replies.json").read_bytes())["seq2seq"]) == 30
    assert INSTRUCT_ROW in json.loads((kept / "summary.json").read_bytes())
    assert not list(folder.glob("data/outside/*.jsonl"))
    assert shell(folder, "git status --porcelain") == "?? study/runs/\n"
