"""What every format is turned into, before it is grouped, ordered and checked."""

from collections import Counter
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from posterior_gan.corpus import text
from posterior_gan.params.schema import Own

Record = dict[str, Any]
Located = tuple[str, Any]  # Where a value is, for messages, and the value.
Role = Literal["user", "assistant"] | None


@dataclass(slots=True)
class Entry:
    """A message as the file has it. What the file does not give is empty."""

    where: str  # The file, and the line or item.
    text: str
    speaker: str = ""
    conversation: str = ""
    date: str = ""
    time: str = ""
    position: str = ""  # A turn's number.
    id: str = ""
    parent: str = ""  # The id of the message that it answers.
    _: KW_ONLY
    columns: dict[str, str] = field(default_factory=dict)
    threaded: bool = False  # Whether having no parent surely makes it the start of a thread.
    replies: tuple["Entry", ...] = ()  # In the same row, so they follow it in any order of rows.
    role: Role = None
    learn: bool = True
    logged: bool = False  # The reply to a request, and not part of the history that was sent.


_NO_ROW = Entry("", "")


@dataclass(slots=True)
class Chat:
    """The messages of one list, block or sheet. A conversation never spans two."""

    entries: list[Entry]
    row: Entry = field(default_factory=lambda: _NO_ROW)  # The record that holds them, if any.
    system: str = ""
    group: str | None = None


@dataclass
class Dialogue:
    """What a record holds, when that is more than a message or an exchange."""

    turns: Any  # A list, a transcript, or a record that holds them.
    others: Record  # The record's other keys.
    question: str = ""  # What the user said after the turns.
    reply: list[Any] | None = None
    single: bool = True  # If not, a file's only record may hold many conversations.
    request: str = ""  # Records that share this are parts of one request.


@dataclass
class Reading:
    """What the readers of one file share."""

    settings: Own
    skipped: Counter[str]
    encoding: str | None = None  # Known once the file's bytes have been read as text.
    formats: set[str] = field(default_factory=set)  # The names of those that were taken.
    unread: set[str] = field(default_factory=set)  # Columns and keys whose text is in no turn.

    def decode(self, name: object, content: bytes) -> str:
        self.encoding = self.settings.encoding or text.encoding_of(content)
        return text.decode(name, content, self.encoding)
