"""The `results` and `table` commands."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from outside_rows import add_outside
from projects import SECRET, run_stage, set_params, shell, summary

from posterior_gan.common.files import read_json, write_json

RUN = Path("metrics/run.json")


def test_results_open_with_the_verdict_and_keep_the_rest_behind_a_flag(project, cli):
    shown = cli("results").out
    assert "has the best dist_2" in shown.splitlines()[0]
    assert shown.count(" seq2seq_control on dist_2: ") == 9
    assert "| echo " in shown and "\x1b" not in shown
    assert "bleu_4" not in shown and "bleu_4" in cli("results", "--all").out
    assert json.loads(cli("results", "--json").out) == summary(project)


def test_results_print_no_private_text_in_ci(project, cli, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    assert SECRET in cli("results").out
    monkeypatch.setenv("CI", "true")
    shown = cli("results").out
    assert "dist_2" in shown
    assert SECRET not in shown


@pytest.mark.parametrize("ci", ["", "true"])
def test_replies_left_beside_another_runs_metrics_are_not_printed(project, cli, monkeypatch, ci):
    monkeypatch.setenv("CI", ci)
    RUN.write_text(RUN.read_text().replace('"corpus": "own"', '"corpus": "chitchat"'))
    shown = cli("results").out
    assert "corpus: chitchat" in shown
    assert SECRET not in shown and "index.html" not in shown


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"quick.model.width": 32}, "model.width is 32 against 16"),
        ({"quick.systems": {"dp_gan": {"discount": 0.5}}}, "systems.dp_gan.discount is 0.5"),
        ({"evaluate.baseline": "echo"}, "baseline is echo"),
        ({"own.responder": SECRET}, "own differs"),
        ({"seed": -1}, "no longer valid"),
        ("posterior_gan/training/learner.py", "code differs"),
        ("data/own/more.txt", "corpus_files differs"),
        ("data/outside/new.jsonl", "outside.new differs"),
    ],
)
def test_results_say_what_changed_since_the_run(project, cli, change, said):
    set_params(project, {"laptop.model.width": 64, "checkpoint_seconds": 1})  # These are not read.
    assert "OUT OF DATE" not in cli("results").out
    set_params(project, change) if isinstance(change, dict) else Path(change).write_text("")
    first = cli("results").out.splitlines()[0]
    assert first.startswith("OUT OF DATE") and said in first
    assert said in cli("results", "--json").err
    assert said in cli("table").err and said in cli("table", ".").err
    if "valid" not in said:
        refused = said.startswith(("own", "corpus"))
        found = cli("ranking", "export", "--raters", 1, fails=refused)
        assert "out of date" in found if refused else said in found.err


def other_run(name, seed, dist_2, settings=None, vocabulary="same", **signature):
    run = read_json(RUN)
    run |= {"seed": seed, "signature": run["signature"] | signature, "vocabulary": vocabulary}
    write_json(Path(name, "run.json"), run | {"settings": run["settings"] | (settings or {})})
    row = summary(Path())["dp_gan"] | {"dist_2": dist_2, "repetition": dist_2}
    write_json(Path(name, "summary.json"), {"dp_gan": row})
    return name


def seeds_by_row(cli, *arguments):
    rows = json.loads(cli("table", *arguments, "--json").out)["rows"]
    return {label: row["dist_2"]["runs"] for label, row in rows.items()}


def test_table_gives_mean_and_spread_in_each_format(project, cli):
    runs = [other_run("a", 1, 0.1), other_run("b", 2, 0.2), other_run("c", 3, 0.3), "a"]
    arguments = ["table", *runs, "--metrics", "dist_2", "--format"]
    assert "| dp_gan | 3 | 0.200 ± 0.100 |" in " ".join(cli(*arguments, "markdown").out.split())
    assert r"dp\_gan & 3 & 0.200 $\pm$ 0.100 \\" in cli(*arguments, "latex").out
    assert cli(*arguments, "csv").out == "system,seeds,dist_2,dist_2_std\ndp_gan,3,0.2,0.1\n"


def test_table_averages_a_row_only_with_rows_of_the_same_settings(project, cli):
    first, apart = other_run("a", 1, 0.1), {"dp_gan@a": 1, "dp_gan@b": 1}
    for key in ("model.width", "systems.dp_gan.reward_weight", "generate", "code"):
        assert list(seeds_by_row(cli, first, other_run("b", 2, 0.2, {key: 7})).values()) == [1, 1]
    assert "b against a: code differs" in cli("table", "a", "b").out
    for key in ("systems.posterior_gan.reward_weight", "run", "device"):
        assert seeds_by_row(cli, first, other_run("b", 2, 0.2, {key: 7})) == {"dp_gan": 2}
    assert seeds_by_row(cli, first, other_run("b", 1, 0.2)) == apart


def test_table_refuses_runs_that_were_measured_differently(project, cli):
    other = other_run("b", 2, 0.1, split="test")
    assert "split is valid against test" in cli("table", other_run("a", 1, 0.1), other, fails=True)
    assert "nowhere is not" in cli("table", "nowhere", fails=True)
    assert "Did you mean 'dp_gan'" in cli("table", "--against", "dp_gam", fails=True)


def test_perplexities_of_two_vocabularies_are_not_set_side_by_side(project, cli):
    first = other_run("a", 1, 0.1)
    for vocabulary in ("same", "another"):
        other = other_run("b", 1, 0.2, {"preset": "lm"}, vocabulary, preset="lm")
        found = json.loads(cli("table", first, other, "--json").out)
        assert found["signature"]["preset"] == "quick / lm"
        assert ("perplexity" in found["rows"]["dp_gan@preset=lm"]) == (vocabulary == "same")


def test_latex_marks_differences_and_bolds_the_best(project, cli):
    runs = [other_run(f"a{seed}", seed, 0.1 + seed / 1000) for seed in (1, 2, 3)]
    runs += [other_run(f"b&{seed}", seed, 0.3 + seed / 1000, {"code": ""}) for seed in (1, 2, 3)]
    arguments = ["table", *runs, "--against", "a1", "--metrics", "dist_2,repetition", "--format"]
    text = cli(*arguments, "latex").out
    assert r"dp\_gan@a1 & 3 & 0.102 $\pm$ 0.001 & \textbf{0.102} $\pm$ 0.001 \\" in text
    assert r"dp\_gan@b\&1 & 3 & $\uparrow$ \textbf{0.302} $\pm$ 0.001 & $\uparrow$ 0.302" in text
    assert "% Tested over seeds alone" in text
    assert "dp_gan@b&1,3,0.302,0.001,0.2,0.197733,0.202267" in cli(*arguments, "csv").out


def test_one_experiment_is_tested_against_another_on_the_same_items(project, cli, tmp_path):
    recorded = read_json(Path("metrics/significance.json"))["dp_gan"]
    other = shutil.copytree(project, tmp_path / "other")
    set_params(other, {"run": ["seq2seq_control"], "systems.seq2seq_control.teacher_weight": 2})
    shutil.copytree("data/scores/dp_gan", other / "data/scores/seq2seq_control", dirs_exist_ok=True)
    for stage in ("scatter", "report"):
        run_stage(other, stage)
    label, arguments = (
        "seq2seq_control@teacher_weight=2",
        ("table", ".", other, "--against", ".", "--json"),
    )
    found = json.loads(cli(*arguments).out)["differences"]
    assert list(found) == [label]
    for metric, expected in recorded.items():
        assert found[label][metric] == pytest.approx(expected, rel=1e-3, abs=1e-3)

    shutil.copytree("data/scores", other / "data/scores", dirs_exist_ok=True)  # Another run's.
    found = json.loads(cli(*arguments).out)
    assert found["differences"] == {label: {}}
    assert found["notes"][-1].startswith("Not tested")


def test_games_from_one_generator_are_seeds_of_every_system_that_plays(project, cli):
    for game in (0, 1):
        shutil.copytree("metrics", f"kept/{game}")
        run = read_json(RUN)
        run["settings"]["game_seed"] = game
        write_json(Path(f"kept/{game}/run.json"), run)
    found = seeds_by_row(cli, "kept/0", "kept/1")
    assert (found["dp_gan"], found["seq2seq_control"], found["seq2seq"]) == (2, 2, 1)


def test_an_outside_row_has_no_seeds_to_average(project, cli):
    add_outside(project, "mine", "Tea and jam.")
    for seed in (1, 2):
        set_params(project, {"seed": seed})
        run_stage(project, "report")
        shutil.copytree("metrics", f"kept/{seed}")
    found = seeds_by_row(cli, "kept/1", "kept/2")
    assert (found["mine"], found["dp_gan"]) == (1, 2)


def test_runs_that_were_trained_on_other_text_or_weights_are_not_seeds(project, cli):
    shutil.copytree("metrics", "kept/first")
    set_params(project, {"seed": 2})
    write_json(Path("data/base.json"), "other weights")
    run_stage(project, "report")
    assert "first: base_weights differs." in cli("table", "kept/first", ".").out
    messages = pd.read_parquet(file := "data/triples/train.messages.parquet")
    messages.loc[0, "content"] = "Another word."
    messages.to_parquet(file)
    run_stage(project, "report")
    assert "training_text differs" in cli("table", "kept/first", ".").out
    assert set(seeds_by_row(cli, "kept/first", ".").values()) == {1}


def test_a_change_of_a_local_base_model_is_seen(project, cli):
    write_json(Path("mine/config.json"), 1)
    set_params(project, {"preset": "lm", "lm.model.name": "mine"})
    for stage in ("settings", "report"):
        run_stage(project, stage)
    assert "OUT OF DATE" not in cli("results").out
    write_json(Path("mine/config.json"), 2)
    assert "base_weights differs" in cli("results").out
    assert read_json(Path("data/base/config.json")) == 2  # What DVC watches.


def test_a_sweep_is_named_and_plotted_by_its_value(project, cli):
    key = "systems.dp_gan.reward_weight"
    runs = [other_run(f"s{n}", 1, n / 100, {key: n}) for n in (12, 3)]
    runs.append(other_run("again", 2, 0.05, {key: 3}))
    found = json.loads(cli("table", *runs, "--against", "dp_gan@s12", "--json").out)
    assert list(found["rows"]) == ["dp_gan@reward_weight=3", "dp_gan@reward_weight=12"]
    assert found["rows"]["dp_gan@reward_weight=3"]["dist_2"]["mean"] == pytest.approx(0.04)
    assert found["against"] == {"dp_gan@reward_weight=3": "dp_gan@reward_weight=12"}
    cli("table", *runs, "--metrics", "length", "--plot", "sweep.svg")
    assert all(
        f"<!-- {text} -->" in Path("sweep.svg").read_text() for text in ("reward_weight", "length")
    )
    assert "differ in one setting" in cli("table", "s3", "--plot", "none.png", fails=True)


@pytest.mark.slow
def test_revisions_are_tested_from_dvcs_cache_and_the_manuals_exp_show_fits_a_screen(project, cli):
    shell(project, "dvc commit --force && git add -A && git commit -qm base")
    set_params(project, {"systems.dp_gan.reward_weight": 9})
    shutil.copytree("data/scores/seq2seq", "data/scores/dp_gan", dirs_exist_ok=True)
    run_stage(project, "report")
    shell(project, "dvc commit --force && git commit -qam heavier")
    shutil.rmtree("data/scores")
    found = json.loads(cli("table", "HEAD~", "HEAD", "--against", "HEAD~", "--json").out)
    assert found["against"] == {"dp_gan@reward_weight=9": "dp_gan@reward_weight=3.0"}
    assert "p" in found["differences"]["dp_gan@reward_weight=9"]["length"]

    manual = Path("docs/experiments.md").read_text(encoding="utf-8").splitlines()
    (command,) = (line for line in manual if line.startswith("dvc exp show"))
    shown = shell(project, f"{command} --num 2 --md")
    assert "dp_gan.dist_2" in shown and "reward_weight" in shown
    assert max(map(len, shown.splitlines())) <= 120
