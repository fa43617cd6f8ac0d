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
from posterior_gan.corpus.own.table import Reading, Table
from posterior_gan.corpus.text import inner_suffix, lines, read_bytes

FORMATS = "CSV, TSV, xlsx, Parquet, JSON, JSON Lines, text, SRT or WebVTT"
_TEXT = (".txt", ".text")
_PERHAPS_TEXT = ("", ".log", ".md", ".dat", ".tab")
# These surely hold data, so passing over them would lose it.
_TO_CONVERT = (
    *(".zip", ".tgz", ".7z", ".tar", ".rar", ".zst", ".gz", ".bz2", ".xz"),
    *(".xml", ".numbers", ".arrow", ".feather", ".ass", ".ssa", ".sbv", ".ttml"),
)
_NOTES = ("readme", "license", "licence")
_STARTS_AS_JSON = re.compile(r'\s*(?:\[\s*){0,3}(?:\{\s*"[^"\n]*"\s*:|\[\s*"[^"\n]*"\s*,)')


def file_tables(
    path: Path, pause: float, reading: Reading, asked_for: bool
) -> Iterable[Table] | None:
    """None if the file does not hold conversations. One that is `asked_for` is not a README."""
    name, suffix = str(path), inner_suffix(path)

    def text() -> str:
        return reading.decode(name, read_bytes(path))

    if path.suffix.lower() in sheets.WORKBOOKS:
        recognised = partial(count_recognised, settings=reading.settings)
        return sheet_tables(sheets.read_sheets(path, recognised), reading)
    if suffix in (".csv", ".tsv"):
        return _delimited_tables(name, text(), reading)
    if suffix in (".parquet", ".pq"):
        messages = records.list_messages(values.parquet_values(path), reading)
        return [Table(name, messages, records.HINT)]
    if suffix in (".json", ".jsonl", ".ndjson"):
        return [_json_table(name, text(), reading)]
    if suffix in (".srt", ".vtt"):
        return [captions.caption_table(name, lines(text()), pause, reading)]
    if suffix in _TEXT and (asked_for or path.stem.lower() not in _NOTES):
        return text_tables(name, text(), pause, reading)
    found = None
    if suffix in (*_TEXT, *_PERHAPS_TEXT):
        try:
            content = text()
        except UserError:  # Such a name may also be a binary file's.
            content = ""
        found = _marked_tables(name, content, pause, reading)
    if found is None and path.suffix.lower() in _TO_CONVERT:
        raise UserError(f"{path} cannot be read as it is. Unpack it, or save it as {FORMATS}.")
    return found


def text_tables(name: str, text: str, pause: float, reading: Reading) -> Iterable[Table]:
    found = _marked_tables(name, text, pause, reading)
    return [plain.turn_a_line(name, lines(text), reading)] if found is None else found


def _marked_tables(name: str, text: str, pause: float, reading: Reading) -> Iterable[Table] | None:
    if _STARTS_AS_JSON.match(text):
        return [_json_table(name, text, reading)]
    start = [line.strip() for line in lines(text[: 2**16])[:50] if line.strip()]
    if any(map(captions.TIMING.match, start[:5])):
        return [captions.caption_table(name, lines(text), pause, reading)]
    if any(_is_header(line, reading) for line in start[:5]):
        return _delimited_tables(name, text, reading)
    table = plain.marked_table(name, lines(text), reading)
    return None if table is None else [table]


def _is_header(line: str, reading: Reading) -> bool:
    names = [name[:100] for name in re.split(r"[,;\t|]", line)[: sheets.MAX_COLUMNS + 1]]
    spoken = any(candidates(tuple(names), each, reading.settings) for each in ("text", "reply"))
    known = count_recognised(names, reading.settings)
    return known > 1 and (spoken or "\t" in line) and not line.endswith((".", "?", "!"))


def _json_table(name: str, text: str, reading: Reading) -> Table:
    found = list(values.json_values(name, text))
    return Table(name, records.file_messages(name, found, reading), records.HINT)


def _delimited_tables(name: str, text: str, reading: Reading) -> Iterable[Table]:
    recognised = partial(count_recognised, settings=reading.settings)
    return sheet_tables(sheets.delimited_sheets(name, text, recognised), reading)
