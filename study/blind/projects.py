"""Train in a project of its own, as a user would."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from posterior_gan.common import paths
from posterior_gan.common.files import write_text
from posterior_gan.project.template import write_project

RATERS, SHEETS = 2, "ratings"


def start(project: Path, conversations: str = "") -> None:
    """`conversations` is JSON Lines, for `corpus: own`."""
    if project.exists():  # DVC goes on where an earlier try stopped.
        return
    write_project(project)
    if conversations:
        write_text(project / paths.DATA / "own" / "conversations.jsonl", conversations)
    for command in (["add", "."], ["commit", "--quiet", "--message", "Start the project"]):
        subprocess.run(["git", *command], cwd=project, check=True)


def train(project: Path, settings: Mapping[str, object], stage: str) -> None:
    """The settings stay in the project's params.yaml."""
    changes = [f"--set-param={key}={value}" for key, value in settings.items()]
    subprocess.run(["dvc", "exp", "run", *changes, stage], cwd=project, check=True)
