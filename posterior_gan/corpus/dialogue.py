"""What every corpus reader yields."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Dialogue:
    """One conversation as it was written, before tokenising."""

    turns: list[str]
    speakers: list[str] | None = None  # One a turn, where the source names them.
    group: str | None = None  # Dialogues of one group, such as a film, stay in one split.
    file: str | None = None  # Where it was read, if that was a user's file.
    conversation: str | None = None  # The user's own id, where the file has one.
