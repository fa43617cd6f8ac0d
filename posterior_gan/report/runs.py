"""Finished runs, read from a folder or from git, and their mean over seeds."""

import json
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.evaluation.names import METRICS


@dataclass(frozen=True)
class Run:
    name: str
    summary: dict[str, dict[str, float]]
    signature: dict[str, Any]
    seed: int
    hardware: str

    @classmethod
    def load(cls, name: str) -> Self:
        """`name` is a project's folder, a metrics folder, an experiment or a git revision."""
        try:
            summary, run = (json.loads(_read(name, path)) for path in (paths.SUMMARY, paths.RUN))
            return cls(name, summary, run["signature"], run["seed"], run["hardware"])
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"The metrics of {name} are damaged. Run `dvc repro` again.") from error

    def differences(self, other: Self) -> list[str]:
        """Where the two signatures disagree."""
        return [
            f"{key} is {self.signature.get(key)} against {other.signature.get(key)}"
            for key in {**self.signature, **other.signature}
            if self.signature.get(key) != other.signature.get(key)
        ]


def over_seeds(runs: list[Run]) -> dict[str, dict[str, dict[str, Any]]]:
    """{row: {metric: {mean, std, runs}}}. A row counts only the runs that have it."""
    seen: dict[tuple[str, int], Run] = {}
    for run in runs:
        if differences := runs[0].differences(run):
            raise UserError(
                f"{runs[0].name} and {run.name} cannot be averaged, because their signatures "
                f"differ: {'; '.join(differences)}."
            )
        for row, values in run.summary.items():
            twin = seen.setdefault((row, run.seed), run)
            if twin.summary[row] != values:
                raise UserError(
                    f"{twin.name} and {run.name} both have seed {run.seed} but differ on {row}, so "
                    "they are not repeats of one setting. Compare them with `dvc exp diff`."
                )
    table = {}
    for row in dict.fromkeys(row for row, _ in seen):
        repeats = [run.summary[row] for (name, _), run in seen.items() if name == row]
        columns = {
            metric: [each[metric] for each in repeats if metric in each] for metric in METRICS
        }
        table[row] = {metric: _spread(values) for metric, values in columns.items() if values}
    return table


def _spread(values: list[float]) -> dict[str, Any]:
    std = statistics.stdev(values) if len(values) > 1 else None
    return {"mean": statistics.fmean(values), "std": std, "runs": len(values)}


def _read(name: str, path: Path) -> bytes:
    for file in (Path(name) / path, Path(name) / path.name):
        if file.is_file():
            return file.read_bytes()
    # DVC keeps an experiment as the git reference refs/exps/<baseline>/<name>.
    revisions = _git("for-each-ref", "--format=%(objectname)", f"refs/exps/*/*/{name}").split()
    if len(set(revisions)) > 1:
        raise UserError(f"Several experiments are called {name}. Give the commit of one.")
    revision = revisions[0].decode() if revisions else name
    if content := _git("show", "--end-of-options", f"{revision}:./{path.as_posix()}"):
        return content
    raise UserError(
        f"{name} is not a folder, experiment or git revision with {path}. "
        "`dvc exp list -A` lists experiments, and `dvc repro` makes the file."
    )


def _git(*arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], capture_output=True, check=False).stdout
