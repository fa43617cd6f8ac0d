"""An installed package, away from the checkout, makes a project that runs."""

import sysconfig
import venv
from pathlib import Path

import pytest
from imports import ROOT
from projects import TINY, set_params, shell, summary
from toys import USUAL

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_writes_a_project_that_runs(tmp_path, source):
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    # The libraries come from this environment, to save gigabytes. Its editable install does not.
    packages = next((tmp_path / "env").glob("lib/*/site-packages"))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    if source == "wheel":
        shell(tmp_path, f"python -m pip wheel --quiet --no-deps --wheel-dir dist '{ROOT}'")
    package = "dist/*.whl" if source == "wheel" else f"'git+{ROOT.as_uri()}'"
    shell(tmp_path, f"{python} -m pip install --quiet --no-deps --ignore-installed {package}")
    found = shell(tmp_path, f"{python} -c 'import posterior_gan; print(posterior_gan.__file__)'")
    assert Path(found.strip()).is_relative_to(packages)

    shell(tmp_path, "env/bin/posterior-gan init mine")
    project = tmp_path / "mine"
    assert (project / ".github/workflows/ci.yml").exists()
    sizes = {"vocabulary": 200, "train": 500, "valid": 40, "test": 40}
    small = {"corpus": "chitchat", "run": ["seq2seq"], "quick.triples.sizes": sizes}
    set_params(project, USUAL | TINY | small)
    target = "" if source == "wheel" else "download"
    shell(project, f'PATH="{python.parent}:$PATH" python -m dvc repro {target}')
    assert "seq2seq" in summary(project) if source == "wheel" else (project / "dvc.lock").exists()
