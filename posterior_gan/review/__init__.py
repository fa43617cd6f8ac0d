"""Review a bot's logs: find the turns that failed, count them, and keep the rest to train on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest
from os import PathLike
from pathlib import Path

import numpy as np

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.progress import say
from posterior_gan.corpus.own import read_file
from posterior_gan.corpus.own.table import Reading
from posterior_gan.review.adapt import Adapted, adapt
from posterior_gan.review.cache import Cache
from posterior_gan.review.labels import Marks, read_labels
from posterior_gan.review.reasons import reason
from posterior_gan.review.scorers import ByDiscriminators, ByJudge, Scorer
from posterior_gan.review.settings import Settings
from posterior_gan.review.turns import Row, Scores, Turn, Verdict, choose_turns
from posterior_gan.text.conversation import Conversation

Log = str | PathLike[str] | Iterable[Conversation | Sequence[str]]


@dataclass(frozen=True)
class Review:
    verdicts: Iterator[Verdict]  # Without labels, each is scored only when it is asked for.
    notes: list[str]  # What the labels did.


class Reviewer:
    """Scores with the discriminators in `models`, or else with a pretrained `judge`.

    `judge=True` is the `coherence.model` of params.yaml, and a string names another. A `quick`
    judge takes a quarter of the time, and gives no `coherence`.
    """

    def __init__(
        self,
        models: str | PathLike[str] | None = None,
        judge: bool | str = False,
        settings: Settings | None = None,
        quick: bool = False,
    ) -> None:
        if models and judge:
            raise UserError("Score with the trained models or with the judge, not with both.")
        self._settings, self._models = settings or Settings.here(), Path(models or paths.PRETRAINED)
        self._judge = self._settings.judge if judge is True else judge or ""
        self._quick = quick

    def score(
        self,
        log: Log,
        speakers: str | Sequence[str] = (),
        worst: int | None = None,
        labels: str | PathLike[str] | None = None,
    ) -> list[Row]:
        """A row for each turn of `speakers`, or the `worst` few with the turns around them."""
        if worst is not None and worst < 1:
            raise UserError(f"worst should be at least 1, not {worst}.")
        turns = choose_turns(self.read(log), [speakers] if isinstance(speakers, str) else speakers)
        review = self.review(turns, read_labels([str(labels)], turns) if labels else {})
        for note in review.notes:
            say(note)
        if worst:
            return worst_rows(review.verdicts, worst)
        return [verdict.row() for verdict in review.verdicts]

    def review(self, turns: list[Turn], marks: Marks) -> Review:
        if not turns:
            return Review(iter(()), [])
        scorer = self._scorer
        scorer.check(turns)
        if not marks:
            scored = zip(turns, self._cache.scores(turns), strict=True)
            return Review((_verdict(*each, scorer.threshold) for each in scored), [])
        fit = np.array([each.values["fit"] for each in self._cache.scores(turns)])
        adapted = adapt(turns, marks, fit, scorer.threshold, self._cache.features)
        return Review(self._adapted(turns, marks, adapted), adapted.notes)

    def _adapted(self, turns: list[Turn], marks: Marks, adapted: Adapted) -> Iterator[Verdict]:
        for turn, scores, fit in zip(turns, self._cache.kept(turns), adapted.fit, strict=True):
            scores.values["fit"] = float(fit)
            yield _verdict(turn, scores, adapted.threshold, marks.get(turn.id))

    def read(self, log: Log) -> list[Conversation]:
        if not isinstance(log, str | PathLike):
            return [each if isinstance(each, Conversation) else _dialogue(each) for each in log]
        if not Path(log).is_file():
            raise UserError(f"{log} is not a file.")
        reading = Reading(self._settings.own, Counter())
        dialogues = read_file(Path(log), reading, self._settings.pause)
        say_dropped(+reading.skipped)
        return dialogues

    @cached_property
    def _scorer(self) -> Scorer:
        if self._judge:
            return ByJudge(self._judge, self._settings, self._quick)
        return ByDiscriminators(self._models, self._settings)

    @cached_property
    def _cache(self) -> Cache:
        return Cache(self._scorer)


def worst_rows(verdicts: Iterable[Verdict], count: int) -> list[Row]:
    scored = (each for each in verdicts if not np.isnan(each.fit))
    lowest = nsmallest(count, scored, lambda each: each.fit)
    return [each.row(in_context=True) for each in lowest]


def say_dropped(skipped: Counter[str]) -> None:
    for what, count in skipped.items():
        say(f"Dropped {count} {what}")


def _verdict(turn: Turn, scores: Scores, threshold: float, right: bool | None = None) -> Verdict:
    fit = scores.values["fit"]
    failed = None if np.isnan(fit) else bool(fit < threshold)
    if right is not None:  # A person's word counts for more than the judge's.
        failed = not right
    why = reason(turn, marked=right is not None) if failed else ""
    return Verdict(turn, scores.values, failed, why, right)


def _dialogue(turns: object) -> Conversation:
    if not isinstance(turns, list | tuple) or not all(isinstance(turn, str) for turn in turns):
        raise UserError(f"A dialogue is a list of strings, not {str(turns)[:60]!r}.")
    return Conversation.of(list(turns))
