"""Users' own conversations, as they really save them.

`files` opens a file, `formats` names what its records are, and `dialogues` groups their messages.
"""

import gc
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from posterior_gan.common.errors import UserError
from posterior_gan.common.progress import say
from posterior_gan.corpus.own.dialogues import check_turns, to_conversations
from posterior_gan.corpus.own.files import FORMATS, Tables, file_tables, text_tables
from posterior_gan.corpus.own.table import Reading
from posterior_gan.params.schema import Own
from posterior_gan.text.conversation import ASSISTANT, Conversation

_LITTER = ("._", ".DS_Store", "~$", ".~lock.")  # Left by macOS, Excel and LibreOffice.


def read_file(path: Path, reading: Reading, pause: float) -> list[Conversation]:
    found = _read(path, reading, pause, asked_for=True)
    if found is None:
        raise UserError(f"{path} is not in a format that can be read. Save it as {FORMATS}.")
    return found


def read_typed(content: bytes, reading: Reading, pause: float) -> list[Conversation]:
    """The dialogues of standard input, read as a text file's would be."""
    text = reading.decode("Standard input", content)
    return _dialogues(text_tables("Standard input", text, pause, reading) or (), reading, None)


def read_files(
    paths: list[Path], settings: Own, pause: float, skipped: Counter[str]
) -> Iterator[Conversation]:
    """Every dialogue in the files of a folder, some of which may be strays."""
    speakers: set[str] = set()
    for path in paths:
        dialogues = _read_or_skip(path, Reading(settings, skipped), pause)
        speakers.update(m.speaker.casefold() for each in dialogues for m in each.messages)
        yield from dialogues
    for name in settings.responders:
        if name.casefold() not in speakers:
            raise UserError(
                f"own.responder: no speaker is called {name!r}. "
                "`posterior-gan inspect FILE` lists a file's speakers."
            )


def _read_or_skip(path: Path, reading: Reading, pause: float) -> list[Conversation]:
    litter = path.name.startswith(_LITTER)
    found = None if litter else _read(path, reading, pause, asked_for=False)
    guessed = None if reading.settings.encoding else reading.encoding
    if found is None:
        say(f"Skipping {path}. If it holds conversations, rename it or save it as {FORMATS}.")
        reading.skipped["stray files"] += 1
    elif not found:
        say(f"{path} has no dialogue")
        reading.skipped["files without a dialogue"] += 1
    elif all(len(each.messages) == 1 for each in found):  # With a file a ticket, this is usual.
        say(f"Skipping {path}, in which nobody answers. If someone does, check own.speaker_column.")
        reading.skipped["files in which nobody answers"] += 1
        return []
    elif reading.settings.responders and not any(
        message.role == ASSISTANT for each in found for message in each.messages
    ):
        say(f"Nothing of {path} is learnt, since own.responder never speaks in it")
    elif guessed and not guessed.lower().startswith(("utf", "ascii")):
        say(f"{path} was read as {guessed}. If that is wrong, set own.encoding.")
    return found or []


def _read(path: Path, reading: Reading, pause: float, asked_for: bool) -> list[Conversation] | None:
    # Reading makes many objects and no cycles, and the collector would go over them all many times.
    collecting = gc.isenabled()
    gc.disable()
    try:
        tables = file_tables(path, pause, reading, asked_for)
        return None if tables is None else _dialogues(tables, reading, str(path))
    finally:
        if collecting:
            gc.enable()


def _dialogues(tables: Tables, reading: Reading, file: str | None) -> list[Conversation]:
    found = [each for chats in tables for each in to_conversations(chats, reading, file)]
    check_turns(file or "Standard input", found)
    if reading.unread:
        names = ", ".join(repr(name[:40]) for name in sorted(reading.unread)[:10])
        say(f"{file or 'Standard input'}: the text under {names} is in no turn")
    return found
