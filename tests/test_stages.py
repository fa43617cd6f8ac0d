"""The stages, and what dvc.yaml says of them."""

import importlib
import json
import math
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from imports import LAYERS, ROOT, code_of, imported_by
from projects import SECRET, make_project, run_pipeline, run_stage, set_params, summary
from safetensors.torch import load_file
from toys import PARAMS, TRAINED

import stages
from posterior_gan.adversarial.systems import check_systems, load_system
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import write_text
from posterior_gan.networks.card import Card
from posterior_gan.params import load_params
from posterior_gan.params.schema import REFERENCE_ROWS
from posterior_gan.report.settings import CODE

STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_the_code_that_it_imports_and_no_other(name):
    listed = STAGES[name].get("do", STAGES[name])["deps"]
    code = [Path(each) for each in listed if each.startswith(("stages", "posterior_gan"))]
    imported = list(map(Path, code_of(name)))
    if name == "report":  # It records a digest of these.
        imported += [Path("posterior_gan", folder) for folder in CODE]
    assert [path for path in imported if not any(map(path.is_relative_to, code))] == []
    assert [each for each in code if not any(path.is_relative_to(each) for path in imported)] == []


@pytest.mark.parametrize("name", STAGES)
def test_a_stages_script_names_the_inputs_that_dvc_has(project, name):
    each = STAGES[name].get("foreach")
    item = "" if not each else "dp_gan" if each == "${run}" else "forward"
    fields = {"preset": "quick", "corpus": "own", "evaluate.split": "valid"}
    fields["item"] = each[item] if isinstance(each, dict) else item
    block = STAGES[name].get("do", STAGES[name])
    by_system = {"data/systems.json": ["${item}"]}  # The settings stage copies it from params.yaml.
    params = ["${preset}.systems.${item}" if k == by_system else k for k in block.get("params", ())]
    keys, deps = (
        {re.sub(r"\$\{(.*?)}", lambda at: fields[at[1]], text) for text in texts}
        for texts in (params, block["deps"])
    )
    named = list(importlib.import_module(f"stages.{name}").inputs(load_params(), item))
    assert {each for each in named if isinstance(each, str)} == keys
    files = [each for each in named if isinstance(each, Path)]
    listed = [Path(each) for each in deps if not each.startswith("stages/")]
    assert [path for path in files if not any(map(path.is_relative_to, listed))] == []
    unnamed = [each for each in listed if not any(path.is_relative_to(each) for path in files)]
    assert [each for each in unnamed if each.is_file() or any(each.glob("[!.]*"))] == []


def test_imports_run_one_way():
    for path in (ROOT / "posterior_gan").rglob("[!_]*.py"):
        own = path.relative_to(ROOT / "posterior_gan").parts[0].removesuffix(".py")
        for module, _ in imported_by(path):
            if module.startswith("posterior_gan."):
                assert LAYERS.index(module.split(".")[1]) <= LAYERS.index(own), (path, module)


def test_talking_to_a_model_imports_no_training_code():
    code = (
        "import sys, posterior_gan.chatbot, posterior_gan.networks.lstm.files; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert not re.search(r"posterior_gan\.(training|adversarial)|transformers", loaded)


def test_no_stage_depends_on_a_part_of_an_output():
    def listed(kind):
        blocks = (stage.get("do", stage) for stage in STAGES.values())
        return {Path(each) for block in blocks for each in block[kind] if isinstance(each, str)}

    assert not {parent for each in listed("deps") for parent in each.parents} & listed("outs")


def test_the_training_stages_need_only_what_a_gpu_host_has():
    absent = ["dvc", "spacy", "gensim", "sklearn", "scipy", "matplotlib", "typer", "requests"]
    block = f"import sys; sys.modules.update(dict.fromkeys({absent}))"
    imports = "import stages.pretrain, stages.adversarial, stages.generate"
    imports += ", posterior_gan.networks.lstm.files"
    subprocess.run([sys.executable, "-c", f"{block}; {imports}"], cwd=ROOT, check=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"corpus": "dailydialogue"}, "corpus: .*'dailydialog'"),
        ({"run": ["posterior_gam"]}, "Did you mean 'posterior_gan'"),
        ({"sede": 1}, "sede: no such parameter"),
        ({"seed": True}, "seed: should be a number"),
        ({"gpu.pretrain.learning_rate": -1}, r"gpu\.pretrain\.learning_rate: .*greater than 0"),
        ({"quick.model.width": 15}, r"quick\.model\.width: .*multiple of 2"),
        ({"quick.triples.min_response": 99}, r"quick\.triples: min_response is above"),
        ({"systems.dp_gan.discount": 1.5}, r"systems\.dp_gan\.discount: "),
        ({"systems.posterior_gan_plus.samples": 1}, r"posterior_gan_plus\.samples: "),
        ({"systems.dp_gan.reward": "novelt"}, "Did you mean 'novelty'"),
        (
            {"preset": "paper", "paper.systems.dp_gan.discont": 1},
            r"paper\.systems\.dp_gan\.discont",
        ),
        ({"preset": "paper", "paper.systems.dpgan": {}}, "paper.systems: .*'dp_gan'"),
        ({"rating.url": "http://127.0.0.1/v1"}, "rating: a url needs a model"),
        ({"rating.url": "http://me:key@127.0.0.1/v1"}, "rating: .*no key or password"),
        ({"systems.human": {"reward": "pretrained"}}, "'human' is reserved"),
    ],
)
def test_a_bad_parameter_is_named(tmp_path, change, message):
    (tmp_path / "params.yaml").write_bytes((ROOT / "params.yaml").read_bytes())
    set_params(tmp_path, change)
    with pytest.raises(UserError, match=message):
        check_systems(load_params(tmp_path / "params.yaml"))


def test_a_presets_own_settings_win_and_paper_has_none_that_was_tuned():
    paper = PARAMS.model_copy(update={"preset": "paper"})
    for name in PARAMS.paper.systems:
        settings = load_system(paper, name)
        assert settings.learning_rate_scale == getattr(settings, "reward_weight", 1) == 1
    for name in ("posterior_gan", "posterior_gan_f", "posterior_gan_b"):
        assert paper.block(name)["learning_rate_scale"] == paper.block(name)["reward_weight"] == 1


def test_a_systems_file_changes_only_with_its_own_settings_under_the_preset(project):
    set_params(project, {"quick.systems": {"dp_gan": {"discount": 0.5}}})
    run_stage(project, "settings")
    found = json.loads(Path("data/systems.json").read_text())
    assert found == {name: {} for name in TRAINED} | {"dp_gan": {"discount": 0.5}}


def test_a_queued_run_that_lacks_a_reward_says_to_add_it(project, tmp_path, monkeypatch):
    set_params(project, {"systems.terse": {"reward": "terse"}})
    queued = shutil.copytree(project, tmp_path / "queued")
    Path("posterior_gan/adversarial/rewards/terse.py").touch()
    monkeypatch.setenv("DVC_ROOT", str(project))
    with pytest.raises(SystemExit, match=r"`git add posterior_gan/adversarial/rewards/terse\.py`"):
        run_stage(queued, "pretrain", "generator")


def test_the_report_imports_no_network():
    code = "import sys, stages.report; assert not {'torch', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_a_rate_as_dvc_writes_it_is_a_number(tmp_path):
    text = re.sub(r"learning_rate: \S+", "learning_rate: 1e-05", (ROOT / "params.yaml").read_text())
    (tmp_path / "params.yaml").write_text(text)
    assert load_params(tmp_path / "params.yaml").paper.pretrain.learning_rate == 1e-5


def test_all_ten_systems_and_the_reference_rows_are_measured(finished):
    found = summary(finished)
    assert list(found) == [*TRAINED, *REFERENCE_ROWS]
    assert all(math.isfinite(value) for row in found.values() for value in row.values())
    assert found["human"]["bleu_4"] == found["human"]["greedy"] == 1
    assert len({found[name]["perplexity"] for name in TRAINED}) == len(TRAINED)


def test_metrics_hold_no_text_of_the_corpus(finished):
    files = [path for path in (finished / "metrics").rglob("*") if path.is_file()]
    assert len(files) > 15
    assert not [path for path in files if SECRET in path.read_text()]


def test_the_same_seed_gives_the_same_metrics_and_another_does_not(finished, tmp_path):
    folder = make_project(tmp_path, {"run": ["posterior_gan"]})
    run_pipeline(folder)
    assert summary(folder)["posterior_gan"] == summary(finished)["posterior_gan"]
    assert json.loads((folder / "metrics/significance.json").read_text()) == {}  # No control.
    assert "↑" not in (folder / "reports/index.html").read_text(encoding="utf-8")
    set_params(folder, {"seed": 2})
    run_pipeline(folder)
    assert summary(folder)["posterior_gan"] != summary(finished)["posterior_gan"]
    assert summary(folder)["human"] == summary(finished)["human"]


def test_game_seed_gives_another_game_from_the_same_generator(finished, tmp_path):
    folder = make_project(tmp_path, {"run": ["seq2seq", "posterior_gan"], "game_seed": 2})
    run_pipeline(folder)
    assert summary(folder)["seq2seq"] == summary(finished)["seq2seq"]
    assert summary(folder)["posterior_gan"] != summary(finished)["posterior_gan"]
    assert Card.load(folder / "models/posterior_gan").seeds == "1 (game 2)"


@pytest.mark.parametrize("method", ["greedy", "sample"])
def test_other_futures_change_no_response(project, method):
    set_params(project, {"generate.method": method})
    split, results = project / "data/triples/valid.parquet", []
    for _ in range(2):
        run_stage(project, "generate", "posterior_gan")
        results.append(pd.read_parquet("data/responses/posterior_gan/responses.parquet"))
        pd.read_parquet(split).assign(future=lambda table: table["query"]).to_parquet(split)
    assert results[0].equals(results[1])


@pytest.mark.parametrize(("share", "steps", "inherits"), [(0.2, 6, True), (None, 30, False)])
def test_a_discriminator_may_start_from_the_generator(project, share, steps, inherits):
    changes = {"discriminator_share": share, "learning_rate": 1e-9}
    set_params(project, {f"quick.pretrain.{key}": value for key, value in changes.items()})
    run_stage(project, "pretrain", "backward")
    generator, backward = (
        load_file(f"models/pretrained/{role}/weights.safetensors")["mix.weight"]
        for role in ("generator", "backward")
    )
    assert torch.allclose(generator, backward, atol=1e-6) == inherits
    assert pd.read_csv("metrics/curves/pretrain/backward.csv")["step"].max() == steps


def in_stage(monkeypatch, name, item, work):
    monkeypatch.setattr(sys, "argv", ["stage", item])
    replace(importlib.import_module(f"stages.{name}").STAGE, main=work).run()


@pytest.mark.parametrize("path", ["posterior_gan/training/likelihood.py", "params.yaml"])
def test_a_stage_whose_inputs_change_while_it_runs_fails(project, monkeypatch, path):
    def edit(_):
        Path(path).write_text(
            Path(path).read_text().replace("seed", "seed ").replace("seed : 1", "seed: 7")
        )

    with pytest.raises(SystemExit, match=r"(likelihood\.py|seed) changed while pretrain ran"):
        in_stage(monkeypatch, "pretrain", "forward", edit)


@pytest.mark.parametrize(
    ("variables", "left"),
    [
        ({"WORLD_SIZE": "2", "RANK": "0"}, 0),
        ({"WORLD_SIZE": "2", "RANK": "1"}, 1),
        pytest.param({"RANK": "1"}, 0, id="alone, with another program's variable"),
    ],
)
def test_only_the_process_that_saves_the_model_deletes_the_checkpoint(
    project, monkeypatch, variables, left
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    in_stage(monkeypatch, "pretrain", "forward", lambda job: write_text(job.resume, ""))
    assert len(list(project.glob(".resume/*.pt"))) == left


def test_a_checkpoint_is_named_after_parameters_data_and_code(project, monkeypatch):
    def name():
        jobs = []
        in_stage(monkeypatch, "pretrain", "forward", jobs.append)
        return jobs[0].resume

    names = [name()]
    set_params(project, {"systems.dp_gan.discount": 0.5, "checkpoint_seconds": 1})
    for folder in ("models/pretrained/generator", "posterior_gan/networks"):
        Path(folder, ".DS_Store").write_text("ignored by DVC")
    assert name() == names[0]
    set_params(project, {"quick.pretrain.clip": 1.0})
    names.append(name())
    Path("data/triples/vocabulary.json").write_text("[]")
    names.append(name())
    monkeypatch.delitem(stages._CODE_AT_START, "posterior_gan/networks/lstm/layers.py")
    Path("posterior_gan/networks/lstm/layers.py").write_text("")
    names.append(name())
    Path("models/pretrained/generator/model.json").write_text("{}")
    assert len({*names, name()}) == 5
