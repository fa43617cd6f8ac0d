"""The `results` and `table` commands."""

from pathlib import Path

from projects import SECRET, summary

from posterior_gan.common.files import read_json, write_json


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
