"""The two ways to score a turn: the judge, and a project's trained discriminators."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import read_json, value_digest
from posterior_gan.common.hub import fetch_model
from posterior_gan.evaluation.future_scores import Discriminators
from posterior_gan.judge.model import Judge
from posterior_gan.networks.card import CARD
from posterior_gan.networks.hardware import choose_hardware
from posterior_gan.params.schema import Tokens
from posterior_gan.review.settings import Settings
from posterior_gan.review.turns import Turn
from posterior_gan.text.tokens import Tokeniser
from posterior_gan.vectors.coverage import judge_fault, sample_words

STRETCH = 100  # Messages. It is more than the judge reads on either side of a turn.
_LANGUAGE_SAMPLE = 2000  # Turns.


class Scored(NamedTuple):
    values: np.ndarray  # [turns, the scorer's names].
    cut: np.ndarray  # [turns].
    features: np.ndarray  # [turns, any number], for a regression on the user's labels.


class Scorer(Protocol):
    names: tuple[str, ...]
    signature: str  # Changes whenever scores would.
    threshold: float  # A lower `fit` is a failure.
    chunk: int  # Turns to score at once, and so the most that an interruption loses.
    unread: str  # Why a turn that it tried may have no score.

    def check(self, turns: Sequence[Turn]) -> None: ...

    def tries(self, turn: Turn) -> bool: ...

    def score(self, turns: Sequence[Turn]) -> Scored: ...


class ByJudge:
    names: tuple[str, ...] = ("coherence", "fit", "quality", "reaction")
    unread = "the judge found nothing to read before them."

    def __init__(self, name: str, settings: Settings, quick: bool) -> None:
        hardware = choose_hardware(settings.device, settings.precision)
        self._name, self._language = name, settings.language
        self._judge = Judge(name, hardware, int8=quick and settings.precision == "auto")
        self.signature = value_digest([self._judge.signature, quick])
        self._quick = quick
        self.threshold = self._judge.threshold
        self.chunk = 32 if hardware.device.type == "cpu" else 256

    def check(self, turns: Sequence[Turn]) -> None:
        tokenise = Tokeniser(Tokens(language=self._language, mask=False))
        sample = turns[:: max(len(turns) // _LANGUAGE_SAMPLE, 1)]
        tokenised = [tokenise(turn.message.content) for turn in sample]
        tokenise.check(tokenised, "`language` in params.yaml")
        if fault := judge_fault(self._name, fetch_model(self._name), sample_words(tokenised)):
            raise UserError(f"{fault} Give --judge-model a language model of the text's language.")

    def tries(self, turn: Turn) -> bool:
        return bool(turn.message.content.strip() and turn.before())

    def score(self, turns: Sequence[Turn]) -> Scored:
        stretches, places = [], []
        for (_, start), run in groupby(turns, lambda turn: (turn.number, _start(turn.place))):
            dialogue = (same := list(run))[0].dialogue
            messages = dialogue.messages[start : start + 3 * STRETCH]
            stretches.append(replace(dialogue, messages=messages))
            places.append([turn.place - start for turn in same])
        judged = self._judge.turns(stretches, places, self._quick)
        values = np.stack([getattr(judged, name) for name in self.names], 1)
        return Scored(values, judged.cut, judged.features)


def _start(place: int) -> int:
    """Where the judge begins. Each chunk of a chat of years would else go through all of it."""
    return max(place // STRETCH - 1, 0) * STRETCH


class ByDiscriminators:
    names: tuple[str, ...] = ("forward", "backward", "fit")
    threshold = 0.0  # What follows is no likelier after this turn than after an unrelated one.
    chunk = 256
    unread = (
        "the discriminators know too few of their words, or of those that follow. "
        "Train on such text, or use the judge."
    )

    def __init__(self, folder: Path, settings: Settings) -> None:
        if not (folder / "forward").is_dir():
            raise UserError(
                f"{folder} has no forward/ and backward/. Train them with `dvc repro`, "
                "or use the judge, which needs no training."
            )
        self._models = Discriminators.load(folder, choose_hardware(settings.device, "float32"))
        self.signature = value_digest([read_json(folder / role / CARD) for role in self.names[:2]])

    def check(self, turns: Sequence[Turn]) -> None:
        """Any language will do: a turn of unknown words only gets no score."""

    def tries(self, turn: Turn) -> bool:
        return bool(turn.message.content.strip() and turn.after())

    def score(self, turns: Sequence[Turn]) -> Scored:
        futures = [[each.content for each in turn.after()] for turn in turns]
        both = self._models.comparable([turn.message.content for turn in turns], futures)
        return Scored(np.column_stack([both, both.sum(1)]), np.zeros(len(turns), bool), both)
