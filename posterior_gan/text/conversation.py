"""A conversation: what every reader yields, and what training, the judges and `score` take."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from types import MappingProxyType
from typing import Any, Final, Literal, NamedTuple, Self

from posterior_gan.text.masking import mask

USER: Final = "user"
ASSISTANT: Final = "assistant"
SYSTEM: Final = "system"
MAX_HISTORY = 200  # Messages before a reply. A chat app's export is one conversation of years.

Columns = Mapping[str, str]  # The user's other columns, by the names in their file.
_NO_COLUMNS: Columns = MappingProxyType({})


@dataclass(frozen=True, slots=True)
class Message:
    content: str
    # None throughout a conversation with no assistant, in which anyone's turn is a response.
    role: Literal["user", "assistant"] | None = None
    speaker: str = ""  # As the source names them.
    learn: bool = True  # False where the source says that it is only context.
    columns: Columns = field(default_factory=lambda: _NO_COLUMNS)


class Prompt(NamedTuple):
    """What a reply answers. The turns alternate, and the last is the user's."""

    turns: list[str]
    system: str = ""

    def messages(self) -> list[dict[str, str]]:
        """In the shape that transformers, TRL and OpenAI's API take."""
        roles = [USER if (len(self.turns) - at) % 2 else ASSISTANT for at in range(len(self.turns))]
        pairs = [(SYSTEM, self.system)] * bool(self.system) + [*zip(roles, self.turns, strict=True)]
        return [{"role": role, "content": content} for role, content in pairs]


@dataclass(frozen=True, slots=True)
class Conversation:
    messages: list[Message]
    system: str = ""
    id: str | None = None  # The user's own, where the file has one.
    columns: Columns = field(default_factory=lambda: _NO_COLUMNS)
    group: str | None = None  # Conversations of one group, such as a film, stay in one split.
    file: str | None = None  # Where it was read, if that was a user's file.

    @classmethod
    def of(cls, turns: Iterable[str], speakers: Iterable[str] | None = None, **rest: Any) -> Self:
        """Between people, of whom none is the assistant."""
        if speakers is None:
            return cls(list(map(Message, turns)), **rest)
        return cls([Message(t, speaker=s) for t, s in zip(turns, speakers, strict=True)], **rest)

    @property
    def turns(self) -> list[str]:
        return [each.content for each in self.messages]

    def same_side(self, first: int, second: int) -> bool:
        """Whether two messages share a role, or else a speaker. Unnamed speakers take turns."""
        one, other = self.messages[first], self.messages[second]
        if one.role:
            return one.role == other.role
        if one.speaker and other.speaker:
            return one.speaker == other.speaker
        return (first - second) % 2 == 0

    def prompt(self, place: int) -> Prompt:
        """What the message at `place` answers, with its own side as the assistant."""
        earlier = range(max(place - MAX_HISTORY, 0), place)
        runs = [
            (own, "\n".join(self.messages[at].content for at in run))
            for own, run in groupby(earlier, lambda at: self.same_side(at, place))
        ]
        if runs and runs[-1][0]:  # After a handover, both answer the same message of the user.
            runs.pop()
        return Prompt([text for _, text in runs], self.system)

    def in_turns(self) -> Self:
        """With each run of one role as one message, since chat templates need roles to alternate.

        A run that is partly to be learnt keeps only that part.
        """
        if not any(each.role for each in self.messages):
            return self
        turns = []
        for _, run in groupby(self.messages, lambda each: each.role):
            whole = list(run)
            kept = [each for each in whole if each.learn] or whole
            turns.append(replace(kept[0], content="\n".join(each.content for each in kept)))
        return replace(self, messages=turns)

    def masked(self) -> Self:
        messages = [replace(each, content=mask(each.content)) for each in self.messages]
        return replace(self, messages=messages, system=mask(self.system))
