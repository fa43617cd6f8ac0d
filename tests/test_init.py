"""The `init` command, and the project that it writes."""

import re
import tomllib
from pathlib import Path

import pytest
from imports import ROOT
from projects import set_params, shell

from posterior_gan.project.template import TEMPLATE


@pytest.fixture
def written(tmp_path, cli):
    cli("init", tmp_path)
    return tmp_path


def test_init_overwrites_nothing(tmp_path, cli):
    (tmp_path / "params.yaml").write_text("mine")
    assert "already has params.yaml" in cli("init", tmp_path, fails=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("params.yaml", "mine")
    ]


def test_the_wheel_carries_the_whole_template():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    assert set(build["targets"]["wheel"]["force-include"]) == set(TEMPLATE)


def test_a_project_has_all_that_it_names_and_nothing_of_our_study(written):
    assert [name for name in TEMPLATE if not (written / name).exists()] == []
    assert not {"study", "benchmarks"} & {path.name for path in written.iterdir()}
    for name in ("Makefile", "pyproject.toml", "requirements.txt"):
        assert not re.search(r"\b(study|benchmarks|trl==)", (written / name).read_text()), name
    targets = re.findall(r"^([\w-]+):", (written / "Makefile").read_text(), re.MULTILINE)
    assert {"run", "install", "lint", "test", "test-slow", "test-gpu"} <= set(targets)


def test_a_projects_tests_import_only_what_it_has(written):
    ours = {"study", "benchmarks", *(path.stem for path in (ROOT / "tests").iterdir())}
    absent = ours - {path.stem for path in (written / "tests").iterdir()}
    for path in written.glob("tests/*.py"):
        imported = re.findall(r"^ *(?:from|import) (\w+)", path.read_text("utf-8"), re.MULTILINE)
        assert not absent.intersection(imported), f"{path.name} needs more in template.py"


def test_a_projects_links_lead_somewhere(written):
    for page in (written / "README.md", *written.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_installed_command_works_beside_a_reward_that_only_the_project_has(project, cli):
    assert not (ROOT / "posterior_gan/adversarial/rewards/homemade.py").exists()
    Path("posterior_gan/adversarial/rewards/homemade.py").write_text("raise SystemExit(1)")
    set_params(project, {"systems.mine": {"reward": "homemade", "words": 2}})
    assert "posterior_gan" in cli("results").out
    set_params(project, {"run": ["seq2seq", "mine"]})
    assert "1 dialogues, 3 turns" in cli("inspect", stdin="Tea?\nYes.\nHere.\n").out


@pytest.mark.slow
def test_a_projects_own_checks_pass(written):
    # This environment stands in for the one that make would build, to save gigabytes.
    shell(written, "make --old-file .venv/installed lint test", PYTHONPATH="")
