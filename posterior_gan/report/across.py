"""Test the rows of several runs against one another."""

import math
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.params import hint
from posterior_gan.params.schema import REFERENCE_ROWS
from posterior_gan.report.runs import Run, folder_of, revision
from posterior_gan.report.seeds import Repeats

if TYPE_CHECKING:
    from posterior_gan.report.significance import Resampled

_NO_SCORES = "since the scores of single replies are not in data/ or DVC's cache"


def pair_up(groups: dict[str, Repeats], against: str | None, first: Run) -> dict[str, str]:
    """The label that each is tested against. The default is the first run's baseline."""
    tested = [label for label, each in groups.items() if each.row not in REFERENCE_ROWS]
    if against is None:
        against = f"{first.baseline}@{first.name}"
        if first.baseline not in first.summary:
            return {}
    by_run = {f"{e.row}@{name}": label for label, e in groups.items() for name in e.names}
    against = by_run.get(against, against)
    if against in groups:
        return {label: against for label in tested if label != against}
    bases = {each.row: label for label, each in groups.items() if against in each.names}
    if not bases:
        names = [*groups, *(name for each in groups.values() for name in each.names)]
        raise UserError(f"--against: no row or run is called {against!r}.{hint(against, names)}")
    pairs = {label: bases.get(groups[label].row, label) for label in tested}
    if not (pairs := {label: base for label, base in pairs.items() if base != label}):
        raise UserError(f"--against: no other run has a system of {against} with other settings.")
    return pairs


def differences(
    groups: dict[str, Repeats], pairs: dict[str, str]
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Each label's differences by metric, and notes on the luck that the tests leave out."""

    @cache
    def resampled(label: str) -> "Resampled | None":
        from posterior_gan.report.significance import Resampled

        seeds = [_resampled(run, groups[label].row) for run in groups[label].runs]
        return Resampled.mean(list(filter(None, seeds))) if all(seeds) else None

    found, unpaired = {}, []
    for label, base in pairs.items():
        ours, theirs = groups[label], groups[base]
        run, *more = ours.runs + theirs.runs[1:]
        recorded = run.baseline == theirs.row and ours.row in run.significance
        if recorded and not more and run.name in theirs.names:
            found[label] = run.significance[ours.row]
            continue
        from posterior_gan.report.significance import compare  # It takes a second to import.

        a, b = resampled(label), resampled(base)
        found[label] = compare(ours.values, theirs.values, (a, b) if a and b else None)
        if not (a and b):
            unpaired.append(label)

    tested = [label for label in found if found[label]]
    sides = (groups[side] for label in tested for side in (label, pairs[label]))
    notes = []
    if any(len(each.runs) == 1 for each in sides):
        notes.append("With one seed, a test does not count the luck of training.")
    if labels := [label for label in unpaired if label in tested]:
        notes.append(f"Tested over seeds alone, {_NO_SCORES}: {', '.join(labels)}.")
    if labels := [label for label in unpaired if label not in tested]:
        notes.append(f"Not tested, {_NO_SCORES}: {', '.join(labels)}.")
    return found, notes


def _resampled(run: Run, row: str) -> "Resampled | None":
    """From the run's data/ or DVC's cache. None if its scores are gone, or are another run's."""
    import pandas as pd
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException
    from fsspec.implementations.dirfs import DirFileSystem

    from posterior_gan.evaluation.scores import Scores
    from posterior_gan.report.rows import score_file
    from posterior_gan.report.significance import Resampled

    try:
        if folder := folder_of(run.name):
            files = DirFileSystem(str(folder.resolve().parent), target_protocol="file")
        else:
            files = DVCFileSystem(rev=revision(run.name))

        def table(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
            with files.open(path.as_posix()) as file:
                return pd.read_parquet(file, columns=columns)

        outside = f"outside.{row}" in run.settings
        scores = Scores(table(score_file(row, outside)), run.measures)
        dialogue = table(paths.triples(run.signature["split"]), ["dialogue"])["dialogue"]
        now = scores.metrics()
    except (OSError, KeyError, DvcException):
        return None
    same = len(dialogue) == len(scores.table) and all(
        math.isclose(now[metric], value, rel_tol=1e-4)
        for metric, value in run.summary[row].items()
        if metric in now
    )
    return Resampled.of(scores, dialogue.to_numpy()) if same else None
