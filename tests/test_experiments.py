"""The real dvc, at a tiny size."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
import yaml
from projects import SECRET, environment, make_project, set_params, shell, stages_run, summary
from tiny_lm import save_tiny_lm

pytestmark = pytest.mark.slow
SYSTEM = {f"{stage}@posterior_gan" for stage in ("adversarial", "generate", "evaluate")}
AFTER = {"scatter", "report"}
WEIGHTS = "models/posterior_gan/weights.safetensors"


@pytest.fixture(scope="module")
def committed(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("committed"))
    shell(folder, "dvc repro && git add -A && git commit -qm base")
    return folder


@pytest.fixture
def repo(committed, tmp_path):
    return shutil.copytree(committed, tmp_path / "repo")


def training(output):
    return {name for name in stages_run(output) if name.startswith(("pretrain", "adversarial"))}


def test_a_second_run_does_nothing_and_a_bad_value_trains_nothing(repo):
    assert not stages_run(shell(repo, "dvc repro"))
    assert not shell(repo, "git status --porcelain")
    output = shell(repo, "dvc exp run -S seed=2 -S generate.method=gredy", check=False)
    assert "generate.method: " in output
    assert "Traceback" not in output
    assert "Training on" not in output


def test_one_systems_setting_reruns_that_system_and_shows_in_dvc(repo):
    output = shell(repo, "dvc exp run -n heavy -S systems.posterior_gan.reward_weight=9")
    assert stages_run(output) == SYSTEM | AFTER
    assert "posterior_gan.perplexity" in shell(
        repo, "dvc metrics diff HEAD --targets metrics/summary.json"
    )
    assert "posterior_gan.dist_2" in shell(repo, "dvc exp diff --all HEAD heavy")
    assert "heavy" in shell(repo, "dvc exp show --csv")
    assert "posterior_gan" in shell(repo, "posterior-gan table heavy")
    shell(repo, "dvc plots diff HEAD heavy")
    assert "gradient_norm" in (repo / "dvc_plots/index.html").read_text()


def test_one_systems_setting_under_the_preset_retrains_that_system_alone(repo):
    output = shell(repo, "dvc exp run -S +quick.systems.posterior_gan.reward_weight=9")
    assert stages_run(output) == {"settings"} | SYSTEM | AFTER


def test_dvc_sees_a_local_base_model_change(repo, tmp_path):
    base = save_tiny_lm(tmp_path / "base")
    set_params(repo, {"preset": "lm", "lm.model.name": str(base)})
    shell(repo, "dvc repro settings")
    assert "up to date" in shell(repo, "dvc status settings")
    (base / "model.safetensors").write_bytes(b"other")
    assert "modified" in shell(repo, "dvc status settings")
    (base / "model.safetensors").rename(base / "model-1.safetensors")
    assert stages_run(shell(repo, "dvc repro settings")) == {"settings"}
    moved = base.rename(tmp_path / "moved")
    set_params(repo, {"lm.model.name": str(moved)})
    assert stages_run(shell(repo, "dvc repro settings")) == {"settings"}
    set_params(repo, {"preset": "quick"})
    assert stages_run(shell(repo, "dvc exp run settings")) == {"settings"}
    assert (moved / "model-1.safetensors").read_bytes() == b"other"


def test_the_manuals_sweep_runs_as_written(repo):
    def blocks(page, language):
        text = (repo / "docs" / page).read_text(encoding="utf-8")
        return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)

    reward, metric = blocks("extending.md", "python")
    (repo / "posterior_gan/adversarial/rewards/length.py").write_text(reward)
    (repo / "posterior_gan/evaluation/metrics/short.py").write_text(metric)
    terse = yaml.safe_load(blocks("extending.md", "yaml")[0])["terse"]
    set_params(repo, {"systems.terse": terse, "run": ["terse"], "evaluate.headline": ["short"]})
    (commands,) = (block for block in blocks("experiments.md", "sh") if "--plot" in block)
    output = shell(repo, " && ".join(commands.splitlines()))
    assert re.search(r"short.*\n.*\n\| terse@words=3 .*\n\| terse@words=12 ", output)
    assert (repo / "words.png").is_file()


def test_an_experiment_needs_nothing_of_the_committed_run(repo):
    for folder in (".dvc/cache", ".dvc/tmp", "data/triples", "data/embeddings", "models"):
        shutil.rmtree(repo / folder)
    output = shell(repo, "dvc exp run --temp -S split_seed=1 -S 'run=[seq2seq]'")
    assert "report" in stages_run(output)


def test_decoding_retrains_nothing_and_a_dropped_system_leaves_the_table(repo):
    output = shell(repo, "dvc exp run -S generate.method=beam -S 'run=[posterior_gan]'")
    assert (
        stages_run(output)
        == {"settings", "generate@posterior_gan", "evaluate@posterior_gan"} | AFTER
    )
    assert "seq2seq" not in summary(repo)


def test_editing_a_reward_redoes_no_pretraining(repo):
    with (repo / "posterior_gan/adversarial/rewards/classifier.py").open("a") as file:
        file.write("# edited\n")
    assert training(shell(repo, "dvc repro")) == {
        "adversarial@seq2seq",
        "adversarial@posterior_gan",
    }


def test_going_to_another_preset_and_back_retrains_nothing(repo):
    before = summary(repo)
    assert len(training(shell(repo, "dvc exp run -S preset=laptop"))) == 5
    assert not training(shell(repo, "dvc exp run -S preset=quick"))
    assert summary(repo) == before


def test_a_fresh_clone_is_restored_from_a_remote(repo, tmp_path):
    shell(repo, "dvc remote add -d store ../store && git commit -qam remote && dvc push")
    shell(tmp_path, "git clone -q repo clone && cd clone && dvc pull")
    clone = tmp_path / "clone"
    assert (clone / WEIGHTS).read_bytes() == (repo / WEIGHTS).read_bytes()
    shutil.copytree(repo / "data/own", clone / "data/own", dirs_exist_ok=True)
    assert stages_run(shell(clone, "dvc repro")) == {"settings", "outside"}  # They look for files.


def test_private_text_reaches_no_git_object_and_no_log(repo):
    corpus = repo / f"data/own/{SECRET}.csv"
    corpus.write_text(
        corpus.read_text() + "".join(f"new,{n},{SECRET} a b c {n}\n" for n in range(4))
    )
    kept = corpus.read_bytes()
    log = shell(repo, "dvc exp run -n mine -S corpus=own && posterior-gan results", CI="true")
    log += shell(repo, "dvc exp run -S quick.pretrain.learning_rate=1e30", check=False, CI="true")
    assert "diverged" in log
    log += shell(repo, "dvc exp apply mine && posterior-gan ranking export --folder elsewhere")
    log += shell(repo, "posterior-gan ranking export && dvc exp apply mine && git add -A")
    assert SECRET not in log
    assert corpus.read_bytes() == kept
    assert (repo / "rankings/key.json").exists()
    objects = shell(repo, "git cat-file --batch-all-objects --batch")
    assert "dist_2" in objects
    # The tests themselves are in the repository, and name the secret once.
    assert objects.count(SECRET) == 1
    assert "rater_1.xlsx" not in objects.replace('"rater_1.xlsx" not in', "")
    assert ".parquet\0" not in objects


def test_queued_experiments_run_side_by_side_on_an_own_corpus(repo):
    for weight in (2, 3):
        shell(
            repo,
            f"dvc exp run --queue -n w{weight} -S systems.posterior_gan.reward_weight={weight}",
        )
    shell(repo, "dvc queue start --jobs 2")
    deadline = time.monotonic() + 600
    while (status := shell(repo, "dvc queue status")).count("Success") < 2:
        assert "Failed" not in status and time.monotonic() < deadline, status
        time.sleep(5)
    shell(repo, "dvc queue stop")
    output = shell(repo, "dvc exp run --temp -n again -S systems.posterior_gan.reward_weight=2")
    assert not training(output)
    tables = [
        json.loads(shell(repo, f"posterior-gan table {n} --json")) for n in ("w2", "again", "w3")
    ]
    assert tables[0] == tables[1] != tables[2]
    assert not shell(repo, "git status --porcelain")


@pytest.mark.skipif(os.name != "posix", reason="kills a process group")
@pytest.mark.parametrize(
    ("stage", "output", "how"),
    [
        ("pretrain@generator", "models/pretrained/generator", "SIGKILL"),
        ("adversarial@posterior_gan", "models/posterior_gan", "SIGINT"),
    ],
)
def test_a_killed_stage_resumes_to_the_same_weights(repo, stage, output, how):
    more = {"quick.pretrain.epochs": 99, "quick.pretrain.max_steps": 150}
    set_params(repo, more | {"quick.adversarial.updates": 60, "checkpoint_seconds": 0})
    shell(repo, f"python -m stages.{stage.replace('@', ' ')}")  # Outside DVC and its run cache.
    weights = repo / output / "weights.safetensors"
    expected = weights.read_bytes()

    command = f"dvc repro --single-item {stage}"
    running = subprocess.Popen(
        command.split(),
        cwd=repo,
        env=environment(),
        start_new_session=True,
        # A test run in the background would pass on its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not list(repo.glob(".resume/*.pt")):
        assert running.poll() is None
        time.sleep(0.02)
    os.killpg(running.pid, getattr(signal, how))
    assert running.wait() != 0
    assert "resuming after step" in shell(repo, command)
    assert weights.read_bytes() == expected
    assert not list(repo.glob(".resume/*.pt"))


def test_one_parameter_trains_under_torchrun(repo):
    before = (repo / WEIGHTS).read_bytes()
    set_params(
        repo, {"launcher": "torchrun --standalone --local-addr 127.0.0.1 --nproc-per-node 2"}
    )
    output = shell(repo, "dvc repro --single-item pretrain@generator adversarial@posterior_gan")
    assert output.count("Training on") == 2
    assert (repo / WEIGHTS).read_bytes() != before
    assert "entropy" in Path(repo, "metrics/curves/adversarial/posterior_gan.csv").read_text()
