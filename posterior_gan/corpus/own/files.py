"""Choose a file's reader, by its name where that settles it, and else by what it holds."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from posterior_gan.common.errors import UserError
from posterior_gan.corpus import sheets
from posterior_gan.corpus.own import captions, plain, records, values
from posterior_gan.corpus.own.columns import candidates, count_recognised
from posterior_gan.corpus.own.spreadsheets import sheet_tables
from posterior_gan.corpus.own.table import Chat, Reading
from posterior_gan.corpus.text import inner_suffix, lines, read_bytes

FORMATS = "CSV, TSV, xlsx, Parquet, JSON, JSON Lines, text, SRT or WebVTT"
_TEXT, _JSON = (".txt", ".text"), (".json", ".jsonl", ".ndjson")
_DELIMITED, _CAPTIONS = (".csv", ".tsv"), (".srt", ".vtt")
_PERHAPS_TEXT = ("", ".log", ".md", ".dat", ".tab")
# These surely hold data, so passing over them would lose it.
_TO_CONVERT = (
    *(".zip", ".tgz", ".7z", ".tar", ".rar", ".zst", ".gz", ".bz2", ".xz"),
    *(".xml", ".numbers", ".arrow", ".feather", ".ass", ".ssa", ".sbv", ".ttml"),
)
_NOTES = ("readme", "license", "licence")
_STARTS_AS_JSON = re.compile(r'\s*(?:\[\s*){0,3}(?:\{\s*"[^"\n]*"\s*:|\[\s*"[^"\n]*"\s*,)')

Tables = Iterable[list[Chat]]  # One for each sheet of a workbook.


def file_tables(path: Path, pause: float, reading: Reading, asked_for: bool) -> Tables | None:
    """None if the file does not hold conversations. One that is `asked_for` is not a README."""
    name, suffix = str(path), inner_suffix(path)
    if path.suffix.lower() in sheets.WORKBOOKS:
        recognised = partial(count_recognised, settings=reading.settings)
        return sheet_tables(sheets.read_sheets(path, recognised), reading)
    if suffix in (".parquet", ".pq"):
        return [records.read_values(values.parquet_values(path), reading)]
    if suffix not in (*_TEXT, *_PERHAPS_TEXT, *_DELIMITED, *_JSON, *_CAPTIONS):
        if path.suffix.lower() in _TO_CONVERT:
            raise UserError(f"{path} cannot be read as it is. Unpack it, or save it as {FORMATS}.")
        return None
    surely = suffix in _TEXT and (asked_for or path.stem.lower() not in _NOTES)
    return text_tables(name, reading.decode(name, read_bytes(path)), pause, reading, suffix, surely)


def text_tables(
    name: str, text: str, pause: float, reading: Reading, suffix: str = "", surely: bool = True
) -> Tables | None:
    start = [line.strip() for line in lines(text[: 2**16])[:50] if line.strip()][:5]
    start = [] if suffix in (*_DELIMITED, *_JSON, *_CAPTIONS) else start
    if suffix in _JSON or (start and _STARTS_AS_JSON.match(text)):
        return [records.read_values(list(values.json_values(name, text)), reading)]
    if suffix in _CAPTIONS or any(map(captions.TIMING.match, start)):
        return [captions.caption_chats(name, lines(text), pause, reading)]
    if suffix in _DELIMITED or any(_is_header(line, reading) for line in start):
        recognised = partial(count_recognised, settings=reading.settings)
        return sheet_tables(sheets.delimited_sheets(name, text, recognised), reading)
    if (chats := plain.marked_chats(name, lines(text), reading)) is not None:
        return [chats]
    return [plain.turn_a_line(name, lines(text), reading)] if surely else None


def _is_header(line: str, reading: Reading) -> bool:
    names = [name[:100] for name in re.split(r"[,;\t|]", line)[: sheets.MAX_COLUMNS + 1]]
    spoken = any(candidates(tuple(names), each, reading.settings) for each in ("text", "reply"))
    known = count_recognised(names, reading.settings)
    return known > 1 and (spoken or "\t" in line) and not line.endswith((".", "?", "!"))
