"""Who won a run, and whether to believe it. Names are in backticks, as in Markdown."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from posterior_gan.evaluation.names import Measure
from posterior_gan.params.schema import JUDGED, REFERENCE_ROWS
from posterior_gan.report import caveats
from posterior_gan.report.caveats import listed
from posterior_gan.report.runs import Run
from posterior_gan.report.tables import Summary, mark, outcome

_WORDS = {1: "is better than", -1: "is worse than"}
_PLAIN_WORDS = {"↑": "is higher than", "↓": "is lower than", "": "is not shown to differ from"}


class Sentence(NamedTuple):
    outcome: int  # 1 is good, -1 bad, and 0 neither.
    text: str


def shared(summary: Summary, headline: Sequence[str]) -> list[str]:
    """The headline metrics that every system has."""
    systems = [each for row, each in summary.items() if row not in REFERENCE_ROWS]
    return [name for name in headline if all(name in each for each in systems)]


def deciding(
    summary: Summary, headline: Sequence[str], trained_on: Mapping[str, Sequence[str]]
) -> str:
    """The first shared metric that no row was trained on, or failing that the first."""
    used = {name for row in summary for name in trained_on.get(row, ())}
    return min(shared(summary, headline), key=used.__contains__)


def ranked(summary: Summary, metric: Measure) -> list[str]:
    """The systems, best first, or highest first where neither way is better."""
    systems = (row for row in summary if row not in REFERENCE_ROWS and metric.name in summary[row])
    return sorted(systems, key=lambda row: -(metric.better or 1) * summary[row][metric.name])


class Verdict:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.metric = run.measures[deciding(run.summary, run.headline, run.trained_on)]
        named = (run.measures[name] for name in run.headline if name in run.measures)
        self.metrics = [metric for metric in named if ranked(run.summary, metric)]
        self.systems = ranked(run.summary, self.metric)
        values = {row: run.summary[row][self.metric.name] for row in self.systems}
        self._best = self.metric.text(values[self.systems[0]])
        # A difference too small to print is a tie, unless it is shown to be more than luck.
        tied = [row for row in self.systems if self.metric.text(values[row]) == self._best]
        self._leaders = tied[:1] if run.lead and run.lead["significant"] else tied
        # The headline metrics on which rows with no model do as well as a system that won.
        self.gamed = {
            metric.name: rows
            for metric in self.metrics
            if (rows := self._unbeaten(self._last_winner(metric), metric))
        }

    def title(self) -> str:
        verb = "tie for" if self._leaders[1:] else "has"
        what = f"{'best' if self.metric.better else 'highest'} `{self.metric.name}`"
        return f"{listed(self._leaders)} {verb} the {what} ({self._best})."

    def trust(self) -> Sentence:
        """Whether the title says that the system's replies are the best."""
        run, metric, best = self._run, self.metric, self.systems[0]
        if not metric.better:
            return Sentence(0, f"No winner: more `{metric.name}` is neither better nor worse.")
        if metric.name in run.trained_on[best]:
            return Sentence(0, f"No winner: `{best}` was trained on `{metric.name}`.")
        if rows := self._unbeaten(best, metric):
            text = f"No proof of better replies: {listed(rows)} did as well with no model."
            return Sentence(-1, text)
        if self._leaders[1:]:
            return Sentence(0, "No winner.")
        if not run.lead:
            return Sentence(0, "It was not tested against a runner-up.")
        gap = f"`{self.systems[1]}`: {interval(metric, run.lead)}"
        if not run.lead["significant"]:
            return Sentence(0, f"Too close to call against {gap}.")
        if caveats.too_small(run):
            return Sentence(0, f"No proof of better replies on so small a split. It leads {gap}.")
        if best in self._above_human():
            text = f"No proof of better replies, since it is above `human`. It leads {gap}."
            return Sentence(0, text)
        return Sentence(1, f"A clear lead over the next, {gap}.")

    def sentences(self) -> Iterator[Sentence]:
        """One for each system, against the baseline."""
        name = self.metric.name
        for row in self.systems:
            gaps = self._run.significance.get(row, {})
            fair = [each for each in self.metrics if each.name not in self._run.trained_on[row]]
            if name not in gaps or self.metric not in fair:
                continue
            found = {metric.name: outcome(metric, gaps.get(metric.name)) for metric in fair}
            result = found.pop(name)
            text = (
                f"`{row}` {_WORDS.get(result) or _PLAIN_WORDS[mark(gaps[name])]} "
                f"`{self._run.baseline}` on `{name}`: {interval(self.metric, gaps[name])}."
            )
            kinds = {"Better": 1, "Worse": -1, "Higher": "↑", "Lower": "↓"}
            for word, kind in kinds.items():
                if others := [m for m in found if (found[m] or mark(gaps.get(m))) == kind]:
                    text += f" {word} on {listed(others)}."
            rows = self._unbeaten(row, self.metric)
            if rows and not self._unbeaten(self.systems[0], self.metric):
                text += f" No better than {listed(rows)} on `{name}`."
            yield Sentence(result, text)

    def warnings(self) -> Iterator[str]:
        return caveats.warnings(self._run)

    def notes(self) -> Iterator[str]:
        """How to read the headline table."""
        if self._run.significance:
            yield (
                f"↑ ↓ differ from `{self._run.baseline}` at 95%. Intervals cover the luck of the "
                "test set, and not that of training: this is one seed."
            )
        if lower := [metric.name for metric in self.metrics if metric.better < 0]:
            yield f"Lower is better for {listed(lower)}."
        if self.gamed:
            cases = (f"`{metric}` by {listed(rows)}" for metric, rows in self.gamed.items())
            yield f"† A win here is matched with no model: {'; '.join(cases)}."
        if (above := self._above_human()) and self.metric.name in JUDGED:
            yield (
                f"Above `human` on `{self.metric.name}`: {listed(above)}. The judge may favour a "
                "language model's likeliest replies, so this is no proof of better ones."
            )
        yield from caveats.notes(self._run)

    def _above_human(self) -> list[str]:
        beaten = (row for row in self.systems if self._margin(row, "human", self.metric) > 0)
        return list(beaten) if self.metric.name in self._run.summary["human"] else []

    def _last_winner(self, metric: Measure) -> str:
        """The lowest system that beats the baseline, or else the best one."""
        systems, gaps = ranked(self._run.summary, metric), self._run.significance
        better = [r for r in systems if outcome(metric, gaps.get(r, {}).get(metric.name)) > 0]
        return better[-1] if better else systems[0]

    def _margin(self, row: str, other: str, metric: Measure) -> float:
        ours, theirs = (self._run.summary[each].get(metric.name) for each in (row, other))
        return 1.0 if ours is None or theirs is None else metric.better * (ours - theirs)

    def _unbeaten(self, row: str, metric: Measure) -> list[str]:
        others = (other for other in REFERENCE_ROWS if other != "human" and metric.better)
        return [other for other in others if self._margin(row, other, metric) <= 0]


def interval(metric: Measure, gap: Mapping[str, Any]) -> str:
    size, low, high = (f"{gap[k]:+.{metric.decimals}f}" for k in ("difference", "low", "high"))
    return f"{size} ({low} to {high})"
