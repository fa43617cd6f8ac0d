"""Users' own conversations, as they really save them.

Each format becomes a `table.Table` of messages, which `dialogues` groups, orders and checks.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from posterior_gan.common.errors import UserError
from posterior_gan.common.progress import say
from posterior_gan.corpus.dialogue import Dialogue
from posterior_gan.corpus.own.dialogues import OneSided, to_dialogues
from posterior_gan.corpus.own.formats import FORMATS, file_tables, text_tables
from posterior_gan.corpus.own.table import Reading, Table
from posterior_gan.params.schema import Own

_LITTER = ("._", "~$", ".~lock.")  # What macOS, Excel and LibreOffice leave beside a file.


def read_file(path: Path, reading: Reading, pause: float) -> list[Dialogue]:
    tables = file_tables(path, pause, reading, asked_for=True)
    if tables is None:
        raise UserError(f"{path} is not in a format that can be read. Save it as {FORMATS}.")
    return _dialogues(tables, reading, str(path))


def read_typed(content: bytes, reading: Reading, pause: float) -> list[Dialogue]:
    """The dialogues of standard input, read as a text file's would be."""
    text = reading.decode("Standard input", content)
    return _dialogues(text_tables("Standard input", text, pause, reading), reading, None)


def read_files(
    paths: list[Path], settings: Own, pause: float, skipped: Counter[str]
) -> Iterator[Dialogue]:
    """Every dialogue in the files of a folder, some of which may be strays."""
    speakers: set[str] = set()
    for path in paths:
        reading = Reading(settings, skipped)
        litter = path.name.startswith(_LITTER)
        tables = None if litter else file_tables(path, pause, reading, asked_for=False)
        if tables is None:
            say(f"Skipping {path}. If it holds conversations, rename it or save it as {FORMATS}.")
            skipped["stray files"] += 1
            continue
        try:
            dialogues = _dialogues(tables, reading, str(path))
        except OneSided as error:  # With a file a ticket, some tickets had no answer.
            say(f"Skipping {error}")
            skipped["files in which nobody answers"] += 1
            continue
        if not (
            settings.encoding or (reading.encoding or "utf").lower().startswith(("utf", "ascii"))
        ):
            say(f"{path} was read as {reading.encoding}. If that is wrong, set own.encoding.")
        if not dialogues:
            say(f"{path} has no dialogue")
            skipped["files without a dialogue"] += 1
        speakers.update(name.casefold() for each in dialogues for name in each.speakers or ())
        yield from dialogues
    for name in settings.responders:
        if name.casefold() not in speakers:
            raise UserError(
                f"own.responder: no speaker is called {name!r}. "
                "`posterior-gan inspect FILE` lists a file's speakers."
            )


def _dialogues(tables: Iterable[Table], reading: Reading, file: str | None) -> list[Dialogue]:
    found = [replace(each, file=file) for table in tables for each in to_dialogues(table, reading)]
    if reading.unread:
        names = ", ".join(repr(name[:40]) for name in sorted(reading.unread)[:10])
        say(f"{file or 'Standard input'}: the text under {names} is in no turn")
    return found
