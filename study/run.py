"""`python -m study.run [NAME ...]`: run experiments through DVC, and keep their numbers."""

import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from dvc.api import DVCFileSystem

from posterior_gan.chatbot import Chatbot
from posterior_gan.common import paths
from posterior_gan.common.errors import UserError, plain_errors
from posterior_gan.common.files import read_json, write_json
from study import FOLDER, REPLIES, RUNS, outside
from study.experiments import EXPERIMENTS, LM, Changes

_KEPT = (paths.SUMMARY, paths.RUN, paths.SIGNIFICANCE)


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in EXPERIMENTS]:
        raise UserError(f"No experiment is called {unknown[0]}. There are: {' '.join(EXPERIMENTS)}")
    for name in names or EXPERIMENTS:
        changes = EXPERIMENTS[name]
        with outside.answers(run("prompts", changes, "triples")) if name == LM else nullcontext():
            keep(run(name, changes), RUNS / name, with_replies=name == LM)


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
    with tempfile.TemporaryDirectory() as place:
        model = Path(place, system)
        experiment.get((paths.MODELS / system).as_posix(), str(model), recursive=True)
        return dict(zip(prompts, Chatbot(model).replies(prompts), strict=True))


if __name__ == "__main__":
    with plain_errors():
        main(sys.argv[1:])
