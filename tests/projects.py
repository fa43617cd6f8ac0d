"""Tiny copies of the project, and ways to drive them."""

import contextlib
import copy
import csv
import importlib
import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import yaml
from toys import USUAL

from posterior_gan.project.template import write_project

SECRET = "zanzibarquokka"  # In every message, speaker's name and file name of the corpus.
TINY = {
    "corpus": "own",
    "rating.url": None,
    "run": ["seq2seq", "posterior_gan"],
    **{
        f"{preset}.{key}": value
        for preset in ("quick", "laptop")
        for key, value in {
            "embeddings.source": "word2vec",
            "embeddings.width": 8,
            "embeddings.judge": None,
            "model.width": 16,
            "pretrain.max_steps": 30,
            "pretrain.batch": 16,
            "adversarial.updates": 6,
            "adversarial.batch": 16,
            "adversarial.warmup_steps": 2,
            "adversarial.min_diversity": 0,
            "temperatures": [],
            "adversarial_success": False,
        }.items()
    },
}


def make_project(folder, params=None):
    write_project(folder)
    set_params(folder, copy.deepcopy(USUAL) | TINY | (params or {}))
    draw = random.Random(0)
    words = ["tea", "jam", "rain", "don't", "maybe", "<script>alert(1)</script>", "=1+1"]
    with (folder / f"data/own/{SECRET}.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["conversation", "speaker", "text"])
        for chat in range(80):
            for turn in range(5):
                text = " ".join([*draw.choices(words, k=4), SECRET])
                writer.writerow([chat, f"{SECRET}{turn % 2}", text])
    return folder


def set_params(folder, changes):
    values = yaml.safe_load((folder / "params.yaml").read_bytes())
    for key, value in changes.items():
        *sections, name = key.split(".")
        section = values
        for each in sections:
            section = section[each]
        section[name] = value
    (folder / "params.yaml").write_text(yaml.safe_dump(values, sort_keys=False))


def run_stage(folder, name, item=""):
    """In this process, which saves the seconds that imports take."""
    with contextlib.chdir(folder), mock.patch.object(sys, "argv", ["stage", item]):
        importlib.import_module(f"stages.{name}").STAGE.run()


def run_pipeline(folder):
    systems = yaml.safe_load((folder / "params.yaml").read_bytes())["run"]
    for name, stage in yaml.safe_load((folder / "dvc.yaml").read_bytes())["stages"].items():
        items = stage.get("foreach", [""])
        for item in systems if items == "${run}" else items:
            run_stage(folder, name, item)


def summary(folder):
    return json.loads((folder / "metrics/summary.json").read_bytes())


def environment(**more):
    names = dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "tests")
    emails = dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "tests@example.invalid")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("GITHUB_")}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # Users have __pycache__ folders.
    return inherited | names | emails | {"PATH": path, "DVC_NO_ANALYTICS": "1"} | more


def shell(folder, command, check=True, **more):
    """Everything that the command printed."""
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=environment(**more),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    assert (done.returncode == 0) == check, done.stdout
    return done.stdout


def stages_run(output):
    return set(re.findall(r"Running stage '(.*?)'", output))
