"""Review logs: score how well each turn fits its conversation, and find the worst."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.hub import fetch_model
from posterior_gan.common.progress import say
from posterior_gan.corpus.own import read_file
from posterior_gan.corpus.own.table import Reading
from posterior_gan.evaluation.coherence import Coherence
from posterior_gan.evaluation.future_scores import Discriminators
from posterior_gan.networks.hardware import choose_hardware
from posterior_gan.params import Params
from posterior_gan.params.schema import TURNS
from posterior_gan.project.template import project_params
from posterior_gan.text.conversation import Conversation
from posterior_gan.text.tokens import Tokeniser
from posterior_gan.vectors.coverage import judge_fault, sample_words

Row = dict[str, Any]
Log = str | PathLike[str] | Iterable[Conversation | Sequence[str]]


class Turn(NamedTuple):
    number: int  # Of its dialogue, from 1.
    dialogue: Conversation
    place: int

    @property
    def text(self) -> str:
        return self.dialogue.messages[self.place].content

    @property
    def speaker(self) -> str:
        return self.dialogue.messages[self.place].speaker

    def before(self) -> list["Turn"]:
        return self._spoken(range(max(self.place - TURNS, 0), self.place))

    def after(self) -> list["Turn"]:
        return self._spoken(range(len(self.dialogue.messages))[self.place + 1 :][:TURNS])

    def _spoken(self, places: range) -> list["Turn"]:
        return [
            self._replace(place=at) for at in places if self.dialogue.messages[at].content.strip()
        ]


class Reviewer:
    """Scores with the discriminators in `models`, or else with a pretrained `judge`.

    `judge=True` is the `coherence.model` of params.yaml, and a string names another.
    """

    def __init__(self, models: str | PathLike[str] | None = None, judge: bool | str = False):
        if models and judge:
            raise UserError("Score with the trained models or with the judge, not with both.")
        self._params, self._models = project_params(), Path(models or paths.PRETRAINED)
        self._judge_name = self._params.coherence.model if judge is True else judge or ""
        # A project that trains on a GPU may be reviewed where there is none.
        self._device = "cpu" if self._params.device == "cpu" else "auto"

    def score(
        self, log: Log, speakers: str | Sequence[str] = (), worst: int | None = None
    ) -> list[Row]:
        """A row for each turn of `speakers`, or the `worst` few with the turns around them."""
        if worst is not None and worst < 1:
            raise UserError(f"worst should be at least 1, not {worst}.")
        names = [speakers] if isinstance(speakers, str) else speakers
        turns = _turns(_dialogues(log, self._params), names)
        scores = self._judged(turns) if self._judge_name else self._discriminated(turns)
        rows = [_row(turn, scores, at) for at, turn in enumerate(turns)]
        if worst is None:
            return rows
        scored = np.flatnonzero(~np.isnan(scores["fit"]))
        lowest = scored[np.argsort(scores["fit"][scored], kind="stable")[:worst]]
        return [rows[at] | _context(turns[at]) for at in lowest]

    def _judged(self, turns: list[Turn]) -> dict[str, np.ndarray]:
        chosen = [at for at, turn in enumerate(turns) if turn.text.strip() and turn.before()]
        coherence = np.full(len(turns), np.nan)
        if chosen:
            self._check_language([turn.text for turn in turns])
            queries = [[each.text for each in turns[at].before()] for at in chosen]
            coherence[chosen] = self._judge.score(queries, [turns[at].text for at in chosen])
        return {"coherence": coherence, "fit": coherence}

    def _discriminated(self, turns: list[Turn]) -> dict[str, np.ndarray]:
        chosen = [at for at, turn in enumerate(turns) if turn.text.strip() and turn.after()]
        futures = [[each.text for each in turns[at].after()] for at in chosen]
        scores = np.full((len(turns), 2), np.nan)
        scores[chosen] = self._discriminators.comparable([turns[at].text for at in chosen], futures)
        if unread := int(np.isnan(scores[chosen, 0]).sum()):
            say(
                f"{unread} of {len(chosen)} turns have no score: the discriminators know too few "
                "of their words, or of those that follow. Train on such text, or use --judge."
            )
        forward, backward = scores.T
        return {"forward": forward, "backward": backward, "fit": forward + backward}

    def _check_language(self, texts: list[str]) -> None:
        tokenise = Tokeniser(self._params.tokens)
        tokenised = list(map(tokenise, texts))
        tokenise.check(tokenised, "`language` in params.yaml")
        folder = fetch_model(self._judge_name)
        if fault := judge_fault(self._judge_name, folder, sample_words(tokenised)):
            raise UserError(f"{fault} Give --judge-model a language model of the text's language.")

    @cached_property
    def _judge(self) -> Coherence:
        return Coherence(self._judge_name, choose_hardware(self._device, self._params.precision))

    @cached_property
    def _discriminators(self) -> Discriminators:
        if not (self._models / "forward").is_dir():
            raise UserError(
                f"{self._models} has no forward/ and backward/. Train them with `dvc repro`, "
                "or use --judge, which needs no training."
            )
        return Discriminators.load(self._models, choose_hardware(self._device, "float32"))


def _dialogues(log: Log, params: Params) -> list[Conversation]:
    if not isinstance(log, str | PathLike):
        return [each if isinstance(each, Conversation) else _dialogue(each) for each in log]
    if not Path(log).is_file():
        raise UserError(f"{log} is not a file.")
    reading = Reading(params.own, Counter())
    dialogues = read_file(Path(log), reading, params.opensubtitles.pause)
    say_dropped(+reading.skipped)
    return dialogues


def _dialogue(turns: object) -> Conversation:
    if not isinstance(turns, list | tuple) or not all(isinstance(turn, str) for turn in turns):
        raise UserError(f"A dialogue is a list of strings, not {str(turns)[:60]!r}.")
    return Conversation.of(list(turns))


def say_dropped(skipped: Counter[str]) -> None:
    for what, count in skipped.items():
        say(f"Dropped {count} {what}")


def _turns(dialogues: list[Conversation], speakers: Sequence[str]) -> list[Turn]:
    turns = [
        Turn(number, dialogue, place)
        for number, dialogue in enumerate(dialogues, 1)
        for place in range(len(dialogue.turns))
    ]
    named = {turn.speaker.casefold(): turn.speaker for turn in turns if turn.speaker}
    for name in speakers:
        if name.casefold() not in named:
            found = ", ".join(map(repr, list(named.values())[:20])) or "no names"
            raise UserError(f"No speaker is called {name!r}. Found: {found}.")
    wanted = {name.casefold() for name in speakers}
    return [turn for turn in turns if not wanted or turn.speaker.casefold() in wanted]


def _row(turn: Turn, scores: dict[str, np.ndarray], at: int) -> Row:
    found = {
        name: None if np.isnan(values[at]) else round(float(values[at]), 3)
        for name, values in scores.items()
    }
    return {
        "dialogue": turn.number,
        "turn": turn.place + 1,
        "speaker": turn.speaker,
        "forward": found.pop("forward", None),
        "backward": found.pop("backward", None),
        "text": turn.text,
        "file": turn.dialogue.file,
        "conversation": turn.dialogue.id,
        **found,
    }


def _context(turn: Turn) -> Row:
    return {
        side: [{"speaker": each.speaker, "text": each.text} for each in turns]
        for side, turns in (("before", turn.before()), ("after", turn.after()))
    }
