"""Sort the rows of several runs into repeats of one setting, and average each over its seeds."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from posterior_gan.common.errors import UserError
from posterior_gan.evaluation.names import METRICS
from posterior_gan.params.schema import REFERENCE_ROWS
from posterior_gan.report import settings
from posterior_gan.report.runs import TRIED, Run
from posterior_gan.report.settings import Settings

Spread = dict[str, dict[str, Any]]  # {metric: {mean, std, runs}}


@dataclass
class Repeats:
    """One row, in the runs that made it by the same settings."""

    row: str
    settings: Settings | None
    runs: list[Run] = field(default_factory=list)  # One for each seed.
    names: list[str] = field(default_factory=list)  # Of those, and of runs with the same numbers.

    @property
    def values(self) -> list[dict[str, float]]:
        return [run.summary[self.row] for run in self.runs]

    def spread(self) -> Spread:
        columns = {name: [each[name] for each in self.values if name in each] for name in METRICS}
        return {
            metric: {
                "mean": statistics.fmean(values),
                "std": statistics.stdev(values) if len(values) > 1 else None,
                "runs": len(values),
            }
            for metric, values in columns.items()
            if values
        }

    def take(self, run: Run, made_by: Settings | None) -> bool:
        """Add `run` if it is another seed of this setting, or a copy of one."""
        if made_by != self.settings:
            return False
        outside = f"outside.{self.row}" in (made_by or {})  # No seed of ours made it.
        seeds = run.seeds_of(self.row)
        twin = next((e for e in self.runs if outside or e.seeds_of(self.row) == seeds), None)
        if twin and not outside and twin.summary[self.row] != run.summary[self.row]:
            return False
        if not twin:
            if self.runs and made_by is None:
                return False
            self.runs.append(run)
        self.names.append(run.name)
        return True


def group(runs: Sequence[Run], as_seeds: bool = False) -> dict[str, Repeats]:
    """By label: the row's name, or ROW@RUN where it was made in several ways.

    With `as_seeds` the caller vouches for unrecorded settings, and that no change of code matters.
    """
    found: list[Repeats] = []
    for run in runs:
        if differences := runs[0].incomparable(run):
            raise UserError(
                f"{runs[0].name} and {run.name} cannot be compared, because their signatures "
                f"differ: {differences}."
            )
        for row in run.summary:
            made_by = run.settings and settings.of_row(run.settings, row)
            if as_seeds:
                made_by = made_by or {key: run.signature[key] for key in TRIED}
                made_by.pop("code", None)
            others = [each for each in found if each.row == row]
            # The reference rows need no model, so the first run's stand for all.
            if not any(each.take(run, made_by) for each in others) and not (
                others and row in REFERENCE_ROWS
            ):
                found.append(Repeats(row, made_by, [run], [run.name]))
    ways = Counter(each.row for each in found)
    found.sort(key=lambda each: (each.row in REFERENCE_ROWS, list(ways).index(each.row)))
    return {f"{e.row}@{e.names[0]}" if ways[e.row] > 1 else e.row: e for e in found}


def why_apart(groups: dict[str, Repeats]) -> list[str]:
    """A line for each reason that rows of one name were not averaged."""
    first: dict[str, Repeats] = {}
    lines = []
    for each in groups.values():
        if (base := first.setdefault(each.row, each)) is each:
            continue
        if each.settings is None or base.settings is None:
            reason = "the settings are not on record. If only the seeds differ, add --as-seeds"
        else:
            reason = settings.differences(each.settings, base.settings)
        reason = reason or "the same seed gave other numbers, as another machine would"
        lines.append(f"{each.names[0]} against {base.names[0]}: {reason}.")
    return list(dict.fromkeys(lines))


def one_vocabulary(groups: dict[str, Repeats], as_seeds: bool = False) -> bool:
    """Whether the rows' perplexities may stand side by side."""
    runs = [each.runs[0] for each in groups.values() if "perplexity" in each.values[0]]
    if as_seeds and len({(run.vocabulary, run.signature["preset"]) for run in runs}) == 1:
        return True
    return all(run.shares_vocabulary(runs[0]) for run in runs)


def signature(runs: Sequence[Run]) -> dict[str, Any]:
    """The first run's, with every preset and decoding that the runs have."""
    found = {key: list(dict.fromkeys(run.signature[key] for run in runs)) for key in TRIED}
    return runs[0].signature | {key: " / ".join(values) for key, values in found.items()}
