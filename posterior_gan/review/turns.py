"""The turns under review, and what was found of each."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import isnan
from typing import Any, NamedTuple

from posterior_gan.common.errors import UserError
from posterior_gan.params.schema import TURNS
from posterior_gan.text.conversation import ASSISTANT, Columns, Conversation, Message
from posterior_gan.text.masking import mask

Row = dict[str, Any]
MARKS = {True: "right", False: "wrong", None: ""}
# A user's column of one of these names gains a prefix.
_OURS = frozenset(
    {"dialogue", "turn", "speaker", "forward", "backward", "text", "file", "conversation"}
    | {"coherence", "fit", "quality", "reaction", "failed", "reason", "previous", "mark", "turn_id"}
    | {"before", "after"}
)


class Turn(NamedTuple):
    number: int  # Of its dialogue, from 1.
    dialogue: Conversation
    place: int
    id: str

    @property
    def message(self) -> Message:
        return self.dialogue.messages[self.place]

    @property
    def columns(self) -> Columns:
        """The user's own, less the one that only names the speaker."""
        own = self.message.columns.items()
        return {**self.dialogue.columns, **{k: v for k, v in own if v != self.message.speaker}}

    def before(self) -> list[Message]:
        return _spoken(self.dialogue.messages[max(self.place - TURNS, 0) : self.place])

    def after(self) -> list[Message]:
        return _spoken(self.dialogue.messages[self.place + 1 : self.place + 1 + TURNS])


class Scores(NamedTuple):
    values: dict[str, float]  # `fit` and its parts. NaN is no score.
    cut: bool = False  # Whether the turn was too long to be read whole.


class Verdict(NamedTuple):
    turn: Turn
    scores: dict[str, float]
    failed: bool | None  # None with neither a score nor a mark.
    reason: str
    right: bool | None  # What a person said.

    @property
    def fit(self) -> float:
        return self.scores["fit"]

    def row(self, in_context: bool = False) -> Row:
        turn, before = self.turn, self.turn.before()
        scores = {name: None if isnan(v) else round(v, 3) for name, v in self.scores.items()}
        row: Row = {
            "dialogue": turn.number,
            "turn": turn.place + 1,
            "speaker": turn.message.speaker,
            "forward": scores.pop("forward", None),
            "backward": scores.pop("backward", None),
            "text": turn.message.content,
            "file": turn.dialogue.file,
            "conversation": turn.dialogue.id,
            **scores,
            "failed": self.failed,
            "reason": self.reason,
            "previous": before[-1].content if before else "",
            "mark": MARKS[self.right],
            "turn_id": turn.id,
            **{column_name(name): value for name, value in turn.columns.items()},
        }
        if in_context:
            for side, messages in (("before", before), ("after", turn.after())):
                row[side] = [{"speaker": each.speaker, "text": each.content} for each in messages]
        return row


def choose_turns(dialogues: Sequence[Conversation], speakers: Sequence[str]) -> list[Turn]:
    """Those of `speakers`, or else the assistant's, or in a file that has none, everyone's."""
    named = {m.speaker.casefold(): m.speaker for each in dialogues for m in each.messages}
    for name in speakers:
        if not name or name.casefold() not in named:
            found = ", ".join(map(repr, [*filter(None, named.values())][:20])) or "no names"
            raise UserError(f"No speaker is called {name!r}. Found: {found}.")
    wanted = {name.casefold() for name in speakers}
    with_roles = {each.file for each in dialogues if any(m.role for m in each.messages)}

    def exchange(dialogue: Conversation, place: int) -> tuple[str | None, ...]:
        return dialogue.group, *(
            m.content for m in dialogue.messages[max(place - 1, 0) : place + 1]
        )

    # A regenerated answer is a branch, which has the turns before it again as context.
    originals = {
        exchange(each, place)
        for each in dialogues
        for place, message in enumerate(each.messages if each.group else ())
        if message.learn
    }

    def chosen(dialogue: Conversation, place: int) -> bool:
        message = dialogue.messages[place]
        if not message.learn and exchange(dialogue, place) in originals:
            return False
        if wanted:
            return message.speaker.casefold() in wanted
        return message.role == ASSISTANT or dialogue.file not in with_roles

    turns, seen = [], Counter[bytes]()
    for number, dialogue in enumerate(dialogues, 1):
        # A masked page holds these ids, which must not let anyone check a guess at what it hides.
        said = ((mask(each.speaker), mask(each.content)) for each in dialogue.messages)
        for place, digest in enumerate(running_digests(mask(dialogue.id or ""), said)):
            if chosen(dialogue, place):
                seen[digest] += 1
                # The letter keeps a spreadsheet from reading 12e4 as a number.
                name = f"t{digest.hex()[:14]}" + f"-{seen[digest]}" * (seen[digest] > 1)
                turns.append(Turn(number, dialogue, place, name))
    return turns


def running_digests(start: object, items: Iterable[object]) -> Iterator[bytes]:
    """For each item, a digest of it and of all before it. Adding items changes no earlier one."""
    state = hashlib.blake2b(json.dumps(start).encode(), digest_size=16)
    for item in items:
        state.update(json.dumps(item).encode())
        yield state.digest()


def column_name(name: str) -> str:
    """What a row calls one of the user's columns."""
    return f"log.{name}" if name.removeprefix("log.").casefold() in _OURS else name


def column_names(turns: Iterable[Turn]) -> list[str]:
    return list({name: None for turn in turns for name in turn.columns})


def _spoken(messages: list[Message]) -> list[Message]:
    return [each for each in messages if each.content.strip()]
