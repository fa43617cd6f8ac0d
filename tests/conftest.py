import io
import os
import shutil
import sys

import pytest
import torch
from hypothesis import settings
from projects import make_project, run_pipeline
from toys import TRAINED

from posterior_gan.adversarial.rewards import classifier as classifier_reward
from posterior_gan.cli import main
from posterior_gan.networks import rows
from posterior_gan.networks.lstm import classifier, layers, seq2seq

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
# The tests' networks are tiny, and the tests themselves run side by side.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A project in which all ten systems have been through every stage. Copy it to change it."""
    extras = {"run": TRAINED, "quick.temperatures": [0.5, 1.0]}
    folder = make_project(tmp_path_factory.mktemp("finished"), extras)
    run_pipeline(folder)
    return folder


@pytest.fixture
def project(finished, tmp_path, monkeypatch):
    """A copy of that project, as the working folder."""
    folder = shutil.copytree(finished, tmp_path / "project")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs `posterior-gan`. It gives what was printed, or with `fails` the error."""

    def run(*arguments, stdin="", fails=False):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["posterior-gan", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8"))
        with pytest.raises(SystemExit) as ended:
            main()
        assert bool(ended.value.code) == fails, ended.value.code
        return ended.value.code if fails else capsys.readouterr()

    return run


@pytest.fixture(params=["skipping padding", "fixed shapes, as on a GPU"])
def either_path(request, monkeypatch):
    if "GPU" in request.param:
        for module in (layers, seq2seq, rows, classifier, classifier_reward):
            monkeypatch.setattr(module, "dynamic_shapes", lambda _: False)


@pytest.fixture(params=[False, True], ids=["end to end", "padded"])
def padded(request, monkeypatch):
    """Causal models that are loaded now run their blocks as a CPU does, and then as a GPU does."""
    from posterior_gan.networks.causal import weights

    monkeypatch.setattr(weights, "_FROZEN", {})
    if request.param:
        monkeypatch.setattr(weights, "allow_blocks", lambda model: None)
