"""The table of messages that every format is turned into."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

from posterior_gan.corpus import text
from posterior_gan.params.schema import Own


@dataclass(slots=True)
class Entry:
    """A message as the file has it. What the file does not give is empty."""

    where: str  # The file, and the line or item.
    text: str
    speaker: str = ""
    part: int = 0  # The list or block that holds it. A conversation never spans two.
    conversation: str = ""
    date: str = ""
    time: str = ""
    position: str = ""  # A turn's number.
    id: str = ""
    parent: str = ""  # The id of the message that it answers.
    threaded: bool = False  # Whether having no parent surely makes it the start of a thread.
    replies: tuple["Entry", ...] = ()  # In the same row, so they follow it in any order of rows.
    role: Literal["user", "assistant"] | None = None
    learn: bool = True
    columns: dict[str, str] = field(default_factory=dict)  # Of its row.
    about: dict[str, str] | None = None  # The columns of the record that holds its dialogue.


@dataclass
class Reading:
    """What the readers of one file share."""

    settings: Own
    skipped: Counter[str]
    encoding: str | None = None  # Known once the file's bytes have been read as text.
    unread: set[str] = field(default_factory=set)  # Columns and keys whose text is in no turn.
    parts: Iterator[int] = field(default_factory=lambda: count(1))

    def decode(self, name: object, content: bytes) -> str:
        self.encoding = self.settings.encoding or text.encoding_of(content)
        return text.decode(name, content, self.encoding)


@dataclass
class Table:
    """One file, or one sheet of a workbook."""

    name: str
    messages: list[Entry]
    hint: str  # What to do if no message turns out to answer another.
    group: str | None = None
