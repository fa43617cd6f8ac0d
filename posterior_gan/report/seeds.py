"""Sort the rows of several runs into repeats of one setting, and average each over its seeds."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from posterior_gan.common.errors import UserError
from posterior_gan.params.schema import REFERENCE_ROWS
from posterior_gan.report import settings
from posterior_gan.report.runs import TRIED, Run
from posterior_gan.report.settings import Settings

Spread = dict[str, dict[str, Any]]  # {metric: {mean, std, runs}}


@dataclass
class Repeats:
    """One row, in the runs that made it by the same settings."""

    row: str
    settings: Settings
    runs: list[Run] = field(default_factory=list)  # One for each seed.
    names: list[str] = field(default_factory=list)  # Of those, and of runs with the same numbers.

    @property
    def values(self) -> list[dict[str, float]]:
        return [run.summary[self.row] for run in self.runs]

    def spread(self) -> Spread:
        names = dict.fromkeys(name for each in self.values for name in each)
        columns = {name: [each[name] for each in self.values if name in each] for name in names}
        return {
            metric: {
                "mean": statistics.fmean(values),
                "std": statistics.stdev(values) if len(values) > 1 else None,
                "runs": len(values),
            }
            for metric, values in columns.items()
        }

    def take(self, run: Run, made_by: Settings) -> bool:
        """Add `run` if it is another seed of this setting, or a copy of one."""
        if made_by != self.settings:
            return False
        outside = f"outside.{self.row}" in made_by  # No seed of ours made it.
        seeds = run.seeds_of(self.row)
        twin = next((e for e in self.runs if outside or e.seeds_of(self.row) == seeds), None)
        if twin and not outside and twin.summary[self.row] != run.summary[self.row]:
            return False
        if not twin:
            self.runs.append(run)
        self.names.append(run.name)
        return True


def group(runs: Sequence[Run]) -> dict[str, Repeats]:
    """By label: the row's name, or where it was made in several ways, ROW@KEY=VALUE or ROW@RUN."""
    found: dict[str, list[Repeats]] = {}
    for run in runs:
        if differences := runs[0].incomparable(run):
            raise UserError(
                f"{runs[0].name} and {run.name} cannot be compared, because their signatures "
                f"differ: {differences}."
            )
        for row in run.summary:
            made_by, ways = settings.of_row(run.settings, row), found.setdefault(row, [])
            taken = any(each.take(run, made_by) for each in ways)
            # The reference rows need no model, so the first run's stand for all.
            if not taken and not (ways and row in REFERENCE_ROWS):
                ways.append(Repeats(row, made_by, [run], [run.name]))

    groups = {}
    for row in sorted(found, key=lambda row: row in REFERENCE_ROWS):
        ways, keys = found[row], swept(found[row])
        for each in _in_order(ways, keys):
            values = (f"{short_key(row, key)}={each.settings.get(key)}" for key in keys)
            groups[f"{row}@{','.join(values) or each.names[0]}" if ways[1:] else row] = each
    return groups


def swept(ways: Sequence[Repeats]) -> list[str]:
    """The one or two keys that are all that differs between the versions of a row, if so."""
    values = {
        key: [repr(each.settings.get(key)) for each in ways]
        for key in {key: None for each in ways for key in each.settings}
        if key not in ("training_text", "base_weights")  # They follow from other keys, if any.
    }
    keys = [key for key in values if len(set(values[key])) > 1]
    distinct = len(set(zip(*map(values.__getitem__, keys), strict=True))) == len(ways)
    readable = not any(key.partition(".")[0] in settings.DIGESTS for key in keys)
    return keys if distinct and readable and len(keys) <= 2 else []


def short_key(row: str, key: str) -> str:
    return key.removeprefix(f"systems.{row}.")


def _in_order(ways: list[Repeats], keys: list[str]) -> list[Repeats]:
    if all(isinstance(each.settings.get(key), int | float) for each in ways for key in keys):
        return sorted(ways, key=lambda each: [each.settings[key] for key in keys])
    return ways


def why_apart(groups: dict[str, Repeats]) -> list[str]:
    """A line for each reason that rows of one name were not averaged, unless the labels give it."""
    lines = []
    for row in dict.fromkeys(each.row for each in groups.values()):
        base, *others = ways = [each for each in groups.values() if each.row == row]
        named = dict.fromkeys(swept(ways))
        for each in others:
            reason = settings.differences(each.settings | named, base.settings | named)
            if not (reason or named):
                reason = "the same seed gave other numbers, as another machine would"
            if reason:
                lines.append(f"{each.names[0]} against {base.names[0]}: {reason}.")
    return list(dict.fromkeys(lines))


def one_vocabulary(groups: dict[str, Repeats]) -> bool:
    """Whether the rows' perplexities may stand side by side."""
    runs = [each.runs[0] for each in groups.values() if "perplexity" in each.values[0]]
    return all(run.shares_vocabulary(runs[0]) for run in runs)


def signature(runs: Sequence[Run]) -> dict[str, Any]:
    """The first run's, with every preset and decoding that the runs have."""
    found = {key: list(dict.fromkeys(run.signature[key] for run in runs)) for key in TRIED}
    return runs[0].signature | {key: " / ".join(values) for key, values in found.items()}
