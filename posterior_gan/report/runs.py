"""A finished run's numbers, read from a folder or from git."""

import json
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import value_digest
from posterior_gan.evaluation.names import HEADLINE, Measure
from posterior_gan.params import describe_seeds
from posterior_gan.report import settings
from posterior_gan.report.settings import Settings

# In a signature these say what was tried. The rest say how it was measured.
TRIED = ("preset", "decoding")


@dataclass(frozen=True)
class Run:
    name: str
    summary: dict[str, dict[str, float]]
    significance: dict[str, dict[str, Any]]
    # The rest is run.json.
    signature: dict[str, Any]
    seed: int
    hardware: str
    triples: dict[str, Any]
    baseline: str | None
    lead: dict[str, Any] | None  # The best system less the second, on the deciding metric.
    withheld: dict[str, str]
    vocabulary: str  # A digest of what perplexity is counted in.
    settings: Settings
    # On record, since the command that reads a run may lack the project's own metrics.
    measures: dict[str, Measure]
    dialogues: int | None = None  # Of the evaluated split.
    training: dict[str, float] = field(default_factory=dict)  # What was seen, and what was cut.
    unended: dict[str, int] = field(default_factory=dict)  # Replies, by system.
    cut_by_judge: dict[str, int] = field(default_factory=dict)  # Items, by row.

    @classmethod
    def load(cls, name: str) -> Self:
        """`name` is a project's folder, a metrics folder, an experiment or a git revision."""
        summary, run = (_read(name, path) for path in (paths.SUMMARY, paths.RUN))
        if summary is None or run is None:
            raise UserError(
                f"{name} is not a folder, experiment or git revision with {paths.SUMMARY}. "
                "`dvc exp list -A` lists experiments, and `dvc repro` makes the file."
            )
        try:
            record = {k: v for k, v in json.loads(run).items() if k in cls.__annotations__}
            measures = {k: Measure(k, **v) for k, v in record.pop("measures", {}).items()}
            if not measures:  # As in the study's runs.
                from posterior_gan.evaluation import scores

                measures = scores.measures()
            significance = json.loads(_read(name, paths.SIGNIFICANCE) or b"{}")
            return cls(name, json.loads(summary), significance, measures=measures, **record)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"The metrics of {name} are damaged, or too old to read. Run `dvc repro` again."
            ) from error

    @property
    def headline(self) -> list[str]:
        return list(self.settings.get("headline", HEADLINE))

    @property
    def trained_on(self) -> dict[str, list[str]]:
        """By row, the metrics that are no evidence for it."""
        return {row: self.settings.get(f"trained_on.{row}", []) for row in self.summary}

    @property
    def digest(self) -> str:
        return value_digest([self.summary, self.signature, self.settings])

    @property
    def seeds(self) -> str:
        return describe_seeds(self.seed, self.settings.get("game_seed", 0))

    def seeds_of(self, row: str) -> str:
        """Those that bear on `row`. The pretrained generator plays no game."""
        plays = self.settings.get(f"systems.{row}.reward") != "pretrained"
        return self.seeds if plays else str(self.seed)

    def incomparable(self, other: Self) -> str:
        """Where the two were measured differently, or nothing."""
        ours, theirs = (
            {key: value for key, value in run.signature.items() if key not in TRIED}
            for run in (self, other)
        )
        return settings.differences(ours, theirs)

    def shares_vocabulary(self, other: Self) -> bool:
        """Whether the two runs' perplexities can be compared."""
        return self.vocabulary == other.vocabulary


def revision(name: str) -> str:
    """DVC keeps an experiment as the git reference refs/exps/<baseline>/<name>."""
    found = (_git("for-each-ref", "--format=%(objectname)", f"refs/exps/*/*/{name}") or b"").split()
    if len(set(found)) > 1:
        raise UserError(f"Several experiments are called {name}. Give the commit of one.")
    return found[0].decode() if found else name


def matching(name: str) -> list[str]:
    """The experiments that a name with * stands for, in the order of their numbers."""
    if "*" not in name:
        return [name]
    found = _git("for-each-ref", "--format=%(refname:lstrip=4)", f"refs/exps/*/*/{name}") or b""
    if not (names := set(found.decode().split())):
        raise UserError(f"No experiment matches {name}. `dvc exp list -A` lists them.")
    return sorted(names, key=lambda each: re.sub(r"\d+", lambda n: n[0].zfill(9), each))


def folder_of(name: str) -> Path | None:
    """The folder with the run's summary. A branch may have the name of some other folder."""
    folders = (Path(name, paths.METRICS), Path(name))
    return next((each for each in folders if (each / paths.SUMMARY.name).is_file()), None)


def _read(name: str, path: Path) -> bytes | None:
    if folder := folder_of(name):
        file = folder / path.name if folder == Path(name) else name / path
        return file.read_bytes() if file.is_file() else None
    return _git("show", "--end-of-options", f"{revision(name)}:./{path.as_posix()}")


def _git(*arguments: str) -> bytes | None:
    done = subprocess.run(["git", *arguments], capture_output=True, check=False)
    return None if done.returncode else done.stdout
