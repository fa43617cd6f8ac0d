"""Who won a run, and whether to believe it. Names are in backticks, as in Markdown."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from posterior_gan.evaluation.names import BETTER, HEADLINE, decimals
from posterior_gan.params.schema import REFERENCE_ROWS
from posterior_gan.report.runs import Run
from posterior_gan.report.tables import Summary, number, outcome

_WORDS = {1: "is better than", -1: "is worse than", 0: "is not shown to differ from"}


class Sentence(NamedTuple):
    outcome: int  # 1 is good, -1 bad, and 0 neither.
    text: str


def headline_metrics(summary: Summary) -> list[str]:
    """The first of them decides the verdict."""
    return [metric for metric in HEADLINE if all(metric in row for row in summary.values())]


def ranked(summary: Summary, metric: str) -> list[str]:
    """The systems, best first."""
    systems = (row for row in summary if row not in REFERENCE_ROWS)
    return sorted(systems, key=lambda row: -BETTER[metric] * summary[row][metric])


class Verdict:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.metrics = headline_metrics(run.summary)
        self.metric = self.metrics[0]
        self.systems = ranked(run.summary, self.metric)
        # The headline metrics on which rows with no model do as well as a system that won.
        self.gamed = {
            metric: rows
            for metric in self.metrics
            if (rows := self._unbeaten(self._last_winner(metric), metric))
        }

    def title(self) -> str:
        best = self.systems[0]
        value = number(self.metric, self._run.summary[best][self.metric])
        return f"`{best}` has the best `{self.metric}` ({value})."

    def trust(self) -> Sentence:
        """Whether the title says that the system's replies are the best."""
        run, metric, best = self._run, self.metric, self.systems[0]
        if rows := self._unbeaten(best, metric):
            text = f"No proof of better replies: {_listed(rows)} did as well with no model."
            return Sentence(-1, text)
        if not run.lead:
            return Sentence(0, "It was not tested against a runner-up.")
        gap = f"`{self.systems[1]}`: {interval(metric, run.lead)}"
        if not run.lead["significant"]:
            return Sentence(0, f"Too close to call against {gap}.")
        if self._margin(best, "human", metric) > 0:
            text = f"No proof of better replies, since it is above `human`. It leads {gap}."
            return Sentence(0, text)
        return Sentence(1, f"A clear lead over the next, {gap}.")

    def sentences(self) -> Iterator[Sentence]:
        """One for each system, against the baseline."""
        for row in self.systems:
            gaps = self._run.significance.get(row, {})
            if self.metric not in gaps:
                continue
            found = {metric: outcome(metric, gaps.get(metric)) for metric in self.metrics}
            result = found.pop(self.metric)
            text = (
                f"`{row}` {_WORDS[result]} `{self._run.baseline}` on `{self.metric}`: "
                f"{interval(self.metric, gaps[self.metric])}."
            )
            for sign, word in ((1, "Better"), (-1, "Worse")):
                if others := [metric for metric in found if found[metric] == sign]:
                    text += f" {word} on {_listed(others)}."
            rows = self._unbeaten(row, self.metric)
            if rows and not self._unbeaten(self.systems[0], self.metric):
                text += f" No better than {_listed(rows)} on `{self.metric}`."
            yield Sentence(result, text)

    def warnings(self) -> Iterator[str]:
        """What is wrong with this run as evidence."""
        run = self._run
        if run.signature["preset"] == "quick":
            yield "`quick` shows that the pipeline works. Its models are too small to rank methods."
        leaks = run.triples["leaks"][run.signature["split"]]
        if any(leaks.values()):
            yield (
                f"This split leaks: {leaks['dialogue']:.1%} of its triples have their dialogue in "
                f"train, and {leaks['pair']:.1%} their last turn and response."
            )
        for reason in dict.fromkeys(run.withheld.values()):
            metrics = [metric for metric in run.withheld if run.withheld[metric] == reason]
            yield f"Withheld: {_listed(metrics)}. {reason}"
        if run.baseline not in run.summary:
            yield "No row is tested against a baseline. Set `evaluate.baseline` to one of them."

    def notes(self) -> Iterator[str]:
        """How to read the headline table."""
        if self._run.significance:
            yield (
                f"↑ ↓ differ from `{self._run.baseline}` at 95%. Intervals cover the luck of the "
                "test set, and not that of training: this is one seed."
            )
        if lower := [metric for metric in self.metrics if BETTER[metric] < 0]:
            yield f"Lower is better for {_listed(lower)}."
        if self.gamed:
            cases = (f"`{metric}` by {_listed(rows)}" for metric, rows in self.gamed.items())
            yield f"† A win here is matched with no model: {'; '.join(cases)}."
        above = [row for row in self.systems if self._margin(row, "human", self.metric) > 0]
        if above and self.metric == "coherence":
            yield (
                f"Above `human` on `coherence`: {_listed(above)}. The judge favours a language "
                "model's likeliest replies, so this is no proof of better ones."
            )

    def _last_winner(self, metric: str) -> str:
        """The lowest system that beats the baseline, or else the best one."""
        systems, gaps = ranked(self._run.summary, metric), self._run.significance
        better = [row for row in systems if outcome(metric, gaps.get(row, {}).get(metric)) > 0]
        return better[-1] if better else systems[0]

    def _margin(self, row: str, other: str, metric: str) -> float:
        summary = self._run.summary
        return BETTER[metric] * (summary[row][metric] - summary[other][metric])

    def _unbeaten(self, row: str, metric: str) -> list[str]:
        others = (other for other in REFERENCE_ROWS if other != "human")
        return [other for other in others if self._margin(row, other, metric) <= 0]


def interval(metric: str, gap: Mapping[str, Any]) -> str:
    size, low, high = (f"{gap[k]:+.{decimals(metric)}f}" for k in ("difference", "low", "high"))
    return f"{size} ({low} to {high})"


def _listed(names: list[str]) -> str:
    *rest, last = (f"`{name}`" for name in names)
    return f"{', '.join(rest)} and {last}" if rest else last
