"""`python -m study.run [NAME ...]`: run experiments through DVC, and keep their numbers."""

import subprocess
import sys
import time

from dvc.api import DVCFileSystem

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError, plain_errors
from study import RUNS
from study.experiments import EXPERIMENTS, Changes

_KEPT = (paths.SUMMARY, paths.RUN, paths.SIGNIFICANCE)


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in EXPERIMENTS]:
        raise UserError(f"No experiment is called {unknown[0]}. There are: {' '.join(EXPERIMENTS)}")
    for name in names or EXPERIMENTS:
        experiment, folder = run(name, EXPERIMENTS[name]), RUNS / name
        folder.mkdir(parents=True, exist_ok=True)
        for path in _KEPT:
            (folder / path.name).write_bytes(experiment.read_bytes(path.as_posix()))


def run(name: str, changes: Changes) -> DVCFileSystem:
    revision = f"{name}-{int(time.time())}"  # DVC refuses a name that it has seen.
    settings = [f"--set-param={key}={value}" for key, value in changes.items()]
    if subprocess.call(["dvc", "exp", "run", "--temp", "--name", revision, *settings]):
        raise UserError(f"{name} failed. {RUNS} is as it was before it.")
    return DVCFileSystem(rev=revision)


if __name__ == "__main__":
    with plain_errors():
        main(sys.argv[1:])
