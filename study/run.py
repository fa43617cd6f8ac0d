"""`python -m study.run [NAME ...]`: run experiments through DVC, and keep their numbers."""

import subprocess
import sys
import time
from pathlib import Path

from dvc.api import DVCFileSystem

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError, plain_errors
from posterior_gan.common.files import read_json, write_json
from study import FOLDER, REPLIES, RUNS, outside
from study.experiments import EXPERIMENTS, LM, OUTSIDE_LSTMS, PRETRAINED, Changes

_KEPT = (paths.SUMMARY, paths.RUN, paths.SIGNIFICANCE)


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in EXPERIMENTS]:
        raise UserError(f"No experiment is called {unknown[0]}. There are: {' '.join(EXPERIMENTS)}")
    names = names or list(EXPERIMENTS)
    if pretrained := [name for name in names if name in PRETRAINED]:
        with outside.answers(run("lstms", OUTSIDE_LSTMS, "adversarial")):
            run_and_keep(pretrained)
    run_and_keep([name for name in names if name not in PRETRAINED])


def run_and_keep(names: list[str]) -> None:
    for name in names:
        keep(run(name, EXPERIMENTS[name]), RUNS / name, with_replies=name == LM)


def run(name: str, changes: Changes, *stages: str) -> DVCFileSystem:
    revision = f"{name}-{int(time.time())}"  # DVC refuses a name that it has seen.
    settings = [f"--set-param={key}={value}" for key, value in changes.items()]
    if subprocess.call(["dvc", "exp", "run", "--temp", "--name", revision, *settings, *stages]):
        raise UserError(f"{name} failed. {RUNS} is as it was before it.")
    return DVCFileSystem(rev=revision)


def keep(experiment: DVCFileSystem, folder: Path, with_replies: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in _KEPT:
        (folder / path.name).write_bytes(experiment.read_bytes(path.as_posix()))
    if with_replies:
        trained = read_json(folder / paths.RUN.name)["settings"]["run"]
        said = {system: replies(experiment, system) for system in trained}
        write_json(folder / REPLIES, said)


def replies(experiment: DVCFileSystem, system: str) -> dict[str, str]:
    """The system's greedy reply to each prompt."""
    prompts = (FOLDER / "prompts.txt").read_text(encoding="utf-8").splitlines()
    with outside.trained(experiment, system) as bot:
        return dict(zip(prompts, bot.replies(prompts), strict=True))


if __name__ == "__main__":
    with plain_errors():
        main(sys.argv[1:])
