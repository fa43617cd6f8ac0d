"""What tables need to know of a metric."""

from typing import NamedTuple

GROUPS = DIVERSITY, REFERENCE, CONTEXT, HABITS, CLASSIFIER, OTHER = (
    *("Diversity", "Against the reference", "In context"),
    *("Habits", "Against a classifier", "Other"),
)
CONTROL = "seq2seq_control"
# The judges, then the habits that could game them. A project has its own, `evaluate.headline`.
HEADLINE = ("quality", "coherence", "judge_reference", "dist_2", "repetition", "copying")


class Measure(NamedTuple):
    """A column of the tables."""

    name: str
    better: int = 0  # 1 where more is better, and -1 where less is. 0 only describes.
    group: str = OTHER
    decimals: int = 3

    def text(self, value: float | None) -> str:
        return "" if value is None else f"{value:.{self.decimals}f}"
