"""The manual's code runs as written, and its links lead somewhere."""

import re
from pathlib import Path

import pandas as pd
import pytest
import yaml
from imports import ROOT
from projects import set_params, shell, summary


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_example_reward_trains_a_generator(project):
    Path("posterior_gan/adversarial/rewards/length.py").write_text(
        blocks("extending.md", "python")[0]
    )
    terse = yaml.safe_load(blocks("extending.md", "yaml")[0])["terse"] | {"teacher_weight": 0}
    faster = {"updates": 40, "log_every": 10, "learning_rate": 0.005, "max_perplexity_ratio": 99}
    set_params(project, {f"quick.adversarial.{key}": value for key, value in faster.items()})
    set_params(project, {"systems.terse": terse})
    shell(project, "python -m stages.adversarial terse")
    curves = pd.read_csv("metrics/curves/adversarial/terse.csv")
    first, *_, last = curves["value"][curves["measure"] == "reward_length"]
    assert last > first / 2


def test_the_example_metric_decides_a_verdict_and_needs_no_pipeline(project, cli):
    (example,) = (block for block in blocks("extending.md", "python") if "(Metric)" in block)
    Path("posterior_gan/evaluation/metrics/short.py").write_text(example)
    Path("said").write_text("Yes.\nOne two three four five six.\n")
    set_params(project, {"run": ["posterior_gan"], "evaluate.headline": ["short", "length"]})
    # In a process that imports the project's own code, as DVC's do.
    Path("run.py").write_text(
        "import runpy, sys\n"
        "for stage, *sys.argv[1:] in ['references'], ['evaluate', 'posterior_gan'], ['report']:\n"
        "    runpy.run_module(f'stages.{stage}', run_name='__main__')\n"
        "sys.argv[1:] = ['evaluate', 'said', 'said', '--json']\n"
        "from posterior_gan.cli import main; main()"
    )
    assert '"short": 0.5' in shell(project, "python run.py")
    assert summary(project)["human"]["short"] == 1
    # This process has no such metric, as an installed command would not.
    assert "posterior_gan has the best short" in cli("results").out


def test_the_python_example_prints_replies(project, capsys):
    exec(blocks("commands.md", "python")[0], {})
    assert len(capsys.readouterr().out.splitlines()) == 2


def test_links_lead_to_pages_and_headings():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        text = page.read_text(encoding="utf-8")
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            found = (page.parent / target if target else page).read_text(encoding="utf-8")
            titles = re.findall(r"^#+ (.*)", found, re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
            assert not anchor or anchor in anchors, (page.name, target, anchor)


@pytest.mark.slow
def test_the_example_trains_with_the_real_grpo_trainer(tmp_path, monkeypatch):
    from tiny_lm import save_tiny_lm

    (example,) = (block for block in blocks("pretrained.md", "python") if "GRPOTrainer" in block)
    monkeypatch.chdir(tmp_path)
    model = save_tiny_lm(tmp_path / "tiny", "adds a system message")
    example = example.replace("HuggingFaceTB/SmolLM2-135M-Instruct", str(model))
    names = {}
    exec(example.replace("max_steps=2,", "max_steps=2, use_cpu=True, bf16=False,"), names)
    logged = names["trainer"].state.log_history[0]
    assert logged["rewards/future_reward/mean"] < 0 < logged["rewards/future_reward/std"]
    assert logged["grad_norm"] > 0


@pytest.mark.slow
def test_the_judge_is_a_reward_for_the_real_grpo_trainer(tmp_path):
    from datasets import Dataset
    from judges import tiny_fitted_judges
    from tiny_lm import save_tiny_lm
    from trl import GRPOConfig, GRPOTrainer

    from posterior_gan.trl import quality_reward

    model = save_tiny_lm(tmp_path / "tiny", "adds a system message")
    reward = quality_reward(tiny_fitted_judges(tmp_path, " is the tea hot")[1], "cpu")
    data = Dataset.from_list([{"prompt": [{"role": "user", "content": "Tea?"}]}] * 2)
    small = {"num_generations": 4, "max_completion_length": 8, "max_steps": 1, "logging_steps": 1}
    settings = GRPOConfig(str(tmp_path / "grpo"), use_cpu=True, bf16=False, **small)
    trainer = GRPOTrainer(str(model), reward, settings, train_dataset=data)
    trainer.train()
    logged = trainer.state.log_history[0]
    assert logged["rewards/quality_reward/std"] > 0 and logged["grad_norm"] > 0
