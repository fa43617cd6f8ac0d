"""`preset: lm` through the real stages, on a tiny model."""

import json
import math
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from projects import SECRET, make_project, run_pipeline, run_stage, set_params, shell, summary
from safetensors.torch import load_file
from tiny_lm import save_tiny_lm
from toys import PARAMS

from posterior_gan.chatbot import Chatbot
from posterior_gan.common.errors import UserError
from posterior_gan.text.triples import read_prompts
from posterior_gan.training.learner import Learner
from posterior_gan.trl import future_reward

SMALL = {
    "embeddings.source": "word2vec",
    "embeddings.width": 8,
    "embeddings.judge": None,
    "model.name": "base",
    "triples.max_response": 10,
    "pretrain.max_steps": 6,
    "pretrain.learning_rate": 0.01,
    "adversarial.updates": 3,
    "adversarial.batch": 8,
    "adversarial.learning_rate": 0.001,
    "adversarial.generator_steps": 2,
    "adversarial.warmup_steps": 1,
    "adversarial.min_diversity": 0,
}
USUAL = {
    "preset": "lm",
    "own.responder": f"{SECRET}1",
    "own.system": "Be brief.",
    "checkpoint_seconds": 0,
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("lm"), USUAL | {"run": list(PARAMS.systems)})
    set_params(folder, {f"lm.{key}": value for key, value in SMALL.items()})
    save_tiny_lm(
        folder / "base", text=[f" tea jam rain maybe {SECRET}"] * 9, initializer_range=0.05
    )
    run_pipeline(folder)
    return folder


@pytest.fixture
def project(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "project"))
    return Path.cwd()


def test_all_ten_systems_train_and_no_text_reaches_the_metrics_or_the_card(trained):
    found = summary(trained)
    assert all(math.isfinite(value) for row in found.values() for value in row.values())
    assert len({found[name]["perplexity"] for name in PARAMS.systems}) == len(PARAMS.systems)
    card = trained / "models/posterior_gan/README.md"
    assert "its maker's own conversations" in card.read_text()
    files = [card, *(path for path in (trained / "metrics").rglob("*") if path.is_file())]
    assert not [path for path in files if SECRET in path.read_text()]


def test_base_is_the_model_as_it_came_and_the_weights_are_as_readable_as_the_rest(project):
    base, came = (load_file(f"{folder}/model.safetensors") for folder in ("models/base", "base"))
    assert all(torch.equal(base[name], came[name]) for name in came)
    assert "was not trained" in Path("models/base/README.md").read_text()
    assert len({each.stat().st_mode for each in Path("models/seq2seq").iterdir()}) == 1


def test_a_copied_block_is_a_preset(project):
    block = yaml.safe_load(Path("params.yaml").read_bytes())["lm"]
    set_params(project, {"mine": block, "preset": "mine"})
    set_params(project, {"mine.triples.max_response": None})
    run_stage(project, "pretrain", "generator")
    card = Chatbot("models/pretrained/generator").card
    assert (card.preset, card.max_response) == ("mine", 256)
    facts = json.loads(Path("models/pretrained/generator/training.json").read_bytes())
    assert facts["cut_responses"] == facts["cut_prompts"] == 0 < facts["seen"] < 1


def test_other_futures_change_no_response_and_the_command_gives_the_same(project, cli):
    split, file = Path("data/triples/valid.parquet"), "data/responses/dp_gan/responses.parquet"
    before, triples = pd.read_parquet(file), pd.read_parquet(split)
    triples.assign(future_text=triples["query_text"]).to_parquet(split)
    run_stage(project, "generate", "dp_gan")
    assert before.equals(pd.read_parquet(file))
    prompts = read_prompts(split)
    assert {each.system for each in prompts} == {"Be brief."}
    said = Chatbot("models/dp_gan", system="Be brief.").replies([each.turns for each in prompts])
    assert said == list(before["response"])


@pytest.mark.parametrize("lora", [None, 2])
def test_an_interrupted_game_ends_with_the_same_weights(project, monkeypatch, lora):
    set_params(project, {"lm.model.lora": lora, "lm.pretrain.discriminator_share": 0.4})
    for role in ("generator", "forward", "backward"):
        run_stage(project, "pretrain", role)
    run_stage(project, "adversarial", "posterior_gan")
    weights = Path("models/posterior_gan/model.safetensors")
    expected, taken, step = weights.read_bytes(), [], Learner.step

    def interrupted(*arguments):
        taken.append(None)
        if len(taken) == 5:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(Learner, "step", interrupted)
    with pytest.raises(SystemExit):
        run_stage(project, "adversarial", "posterior_gan")
    (checkpoint,) = Path(".resume").glob("*.pt")
    saved = torch.load(checkpoint)["generator"]["network"]
    assert all("lora_" in name for name in saved) == bool(lora)
    run_stage(project, "adversarial", "posterior_gan")
    assert (len(taken), weights.read_bytes()) == (6, expected)


def test_a_discriminator_refuses_another_generator_than_its_own(project):
    reward = future_reward("models/pretrained/forward", "cpu")
    frozen = future_reward("models/pretrained/generator", "cpu")
    assert reward(["tea"], [["jam"]]) != frozen(["tea"], [["jam"]])  # It has learnt the users.
    assert not Path("models/pretrained/backward/adapter.safetensors").exists()
    shutil.copytree("models/dp_gan", "models/pretrained/generator", dirs_exist_ok=True)
    with pytest.raises(UserError, match=r"generator/model\.json is missing or has changed"):
        future_reward("models/pretrained/forward", "cpu")


@pytest.mark.slow
@pytest.mark.parametrize("lora", [None, 2])
def test_both_loops_train_under_torchrun(project, lora):
    set_params(project, {"lm.model.lora": lora})
    weights = Path("models/posterior_gan/model.safetensors")
    before = weights.read_bytes()
    launcher = "torchrun --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    shell(project, f"{launcher} -m stages.pretrain generator")
    for role in ("forward", "backward"):
        run_stage(project, "pretrain", role)
    shell(project, f"{launcher} -m stages.adversarial posterior_gan")
    assert weights.read_bytes() != before
    assert Chatbot("models/posterior_gan").card.name == "posterior_gan"
