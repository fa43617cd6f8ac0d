"""OPUS's OpenSubtitles XML, from a ZIP archive that stays packed, or from loose files."""

import gzip
import random
import re
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path, PurePath
from typing import IO, NamedTuple
from xml.etree import ElementTree

from posterior_gan.common.errors import UserError
from posterior_gan.common.progress import say
from posterior_gan.corpus import subtitles
from posterior_gan.corpus.subtitles import Line
from posterior_gan.text.conversation import Conversation

MAX_XML_BYTES = 64 * 2**20  # A long film has about 2 MB.
SUFFIXES = (".xml", ".xml.gz", ".zip")
_V1_NAME = re.compile(r"(\d+)_\d+_\d+_")


class _File(NamedTuple):
    path: PurePath
    archive: zipfile.ZipFile | None

    def __str__(self) -> str:
        return f"{self.archive.filename}: {self.path}" if self.archive else str(self.path)

    def open(self) -> IO[bytes]:
        if self.archive:
            return self.archive.open(self.path.as_posix())
        return Path(self.path).open("rb")


def read_opensubtitles(
    paths: list[Path], pause: float, seed: int, skipped: Counter[str]
) -> Iterator[Conversation]:
    """Films come in a seeded random order, so that any first part is a fair sample."""
    with ExitStack() as stack:
        films = _films(_files(paths, stack), skipped)
        names = sorted(films)
        random.Random(seed).shuffle(names)
        for film in names:
            for file in films[film]:
                try:
                    document = _parse(file)
                except UserError as error:
                    if not file.archive:
                        raise
                    say(f"Skipping {error}")  # Nobody can mend one member of a 24 GB archive.
                    skipped["unreadable files in an archive"] += 1
                    continue
                for each in subtitles.dialogues(_lines(document, pause, skipped), film, skipped):
                    yield replace(each, file=str(file))


def _files(paths: list[Path], stack: ExitStack) -> Iterator[_File]:
    for path in paths:
        if path.suffix.lower() != ".zip":
            yield _File(path, None)
            continue
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
        except zipfile.BadZipFile as error:
            raise UserError(f"{path} is not a whole ZIP archive. Download it again.") from error
        names = (name for name in sorted(archive.namelist()) if not name.endswith("/"))
        yield from (_File(PurePath(name), archive) for name in names)


def _films(files: Iterator[_File], skipped: Counter[str]) -> dict[str, list[_File]]:
    films = defaultdict(list)
    for file in files:
        name, folder = file.path.name.lower(), file.path.parent.name
        if name.startswith(".") or not name.endswith((".xml", ".xml.gz")):
            skipped["files that are not subtitles"] += 1
        elif v1 := _V1_NAME.match(name):  # Another file of this film may be its next disc.
            films[v1[1]].append(file)
        elif not (folder.isdigit() and name.partition(".")[0].isdigit()):
            films[name.removesuffix(".gz")].append(file)
        elif folder in films:  # Popular films have dozens of versions.
            skipped["other versions of a film"] += 1
        else:
            films[folder].append(file)
    return films


def _parse(file: _File) -> ElementTree.Element:
    try:
        with file.open() as stored:
            packed = file.path.suffix.lower() == ".gz"
            content = (gzip.open(stored) if packed else stored).read(MAX_XML_BYTES + 1)  # noqa: SIM115
        if len(content) > MAX_XML_BYTES:
            raise UserError(f"{file}: over 64 MB unpacked, the limit for one film. Remove it.")
        document = ElementTree.fromstring(content.lstrip())
    except (
        ElementTree.ParseError,
        EOFError,
        LookupError,
        ValueError,
        gzip.BadGzipFile,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise UserError(f"{file}: damaged ({error}). Download it again, or remove it.") from error
    if document.tag != "document":
        raise UserError(f"{file}: not OPUS XML, which has <s> in a <document>. Remove it.")
    return document


def _lines(document: ElementTree.Element, pause: float, skipped: Counter[str]) -> Iterator[Line]:
    """A sentence is a turn. A pause inside a sentence does not end the dialogue."""
    end, paused = None, False
    for sentence in document.iter("s"):
        words = (sentence.text or "").split()
        before, paused = paused, False
        for child in sentence:
            if child.tag != "time":
                words += child.itertext()
                paused = False
            elif (time := subtitles.seconds(child.get("value", ""))) is None:
                skipped["malformed time marks"] += 1
                end = None
            elif child.get("id", "").endswith("E"):
                end = time
            else:
                if subtitles.is_pause(end, time, pause):
                    before, paused = before or not words, bool(words)
                end = None
            if child.tail and not child.tail.isspace():
                words += child.tail.split()
                paused = False
        said = [speech for speech in subtitles.speeches(" ".join(words)) if speech] or [""]
        for place, speech in enumerate(said):
            yield Line(speech, before and not place)
