"""Users' own conversations, as they really save them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from posterior_gan.common.errors import UserError
from posterior_gan.common.progress import say
from posterior_gan.corpus import sheets
from posterior_gan.corpus.dialogue import Dialogue
from posterior_gan.corpus.own.captions import read_captions
from posterior_gan.corpus.own.plain import read_plain
from posterior_gan.corpus.own.records import read_json_records
from posterior_gan.corpus.own.tables import read_table
from posterior_gan.params.schema import Own

_FORMATS = "CSV, TSV, xlsx, JSON, JSON Lines, text, SRT or WebVTT"
# These surely hold data, so passing over them would lose it.
_TO_CONVERT = (".zip", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".tar", ".parquet", ".xml", ".numbers")
_NOTES = ("readme", "license", "licence")


def read_file(path: Path, settings: Own, pause: float, skipped: Counter[str]) -> list[Dialogue]:
    found = _reader(path, settings, pause, skipped)
    if found is None:
        raise UserError(f"{path} is not in a format that can be read. Save it as {_FORMATS}.")
    return [replace(each, file=str(path)) for each in found]


def read_files(
    paths: list[Path], settings: Own, pause: float, skipped: Counter[str]
) -> Iterator[Dialogue]:
    """Every dialogue in the files of a folder, some of which may be strays."""
    speakers: set[str] = set()
    for path in paths:
        found = None if _is_stray(path) else _reader(path, settings, pause, skipped)
        if found is None:
            say(f"Skipping {path}, which is not a file of conversations")
            skipped["stray files"] += 1
            continue
        count = 0
        for dialogue in found:
            speakers.update(name.casefold() for name in dialogue.speakers or ())
            count += 1
            yield replace(dialogue, file=str(path))
        skipped["files without a dialogue"] += not count
    for name in settings.responders:
        if name.casefold() not in speakers:
            raise UserError(
                f"own.responder: no speaker is called {name!r}. "
                "`posterior-gan inspect FILE` lists a file's speakers."
            )


def _is_stray(path: Path) -> bool:
    return path.name.startswith((".", "~$")) or path.stem.lower() in _NOTES


def _reader(
    path: Path, settings: Own, pause: float, skipped: Counter[str]
) -> Iterator[Dialogue] | None:
    suffix = path.suffix.lower()
    if suffix in sheets.SUFFIXES:
        return read_table(path, settings, skipped)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return read_json_records(path, settings, skipped)
    if suffix in (".txt", ".text"):
        return read_plain(path, skipped)
    if suffix in (".srt", ".vtt"):
        return read_captions(path, pause, skipped)
    if suffix in _TO_CONVERT:
        raise UserError(f"{path} cannot be read as it is. Unpack it, or save it as {_FORMATS}.")
    return None
