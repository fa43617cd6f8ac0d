"""What every corpus reader yields, and what is cut from it."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Dialogue:
    """One conversation as it was written, before tokenising."""

    turns: list[str]
    speakers: list[str] | None = None  # One a turn, where the source names them.
    group: str | None = None  # Dialogues of one group, such as a film, stay in one split.


class Triple(NamedTuple):
    """A response between the turns before and after it. A turn is tokens joined by spaces."""

    dialogue: int
    query: list[str]
    response: str
    future: list[str]
