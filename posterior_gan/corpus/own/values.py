"""Nested values from JSON, from Parquet and from a cell, and the text within one."""

import ast
import html
import io
import json
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.own.table import Located, Record
from posterior_gan.corpus.sheets import cell_text, check_width, plain_name
from posterior_gan.corpus.text import check_size, read_bytes

MAX_DEPTH = 20
# Where an object keeps its text, and where one that stands for a speaker or a chat keeps its name.
TEXT_KEYS, NAME_KEYS = ("text", "content", "body", "parts", "value"), ("role", "name", "id")
_NOT_SPOKEN = re.compile(r"tool|function|reasoning|thinking|thought|image|audio|video")
_EXTRAS = ("annotations", "logprobs", "citations", "cache_control")  # Of a piece of text.
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_LIST = re.compile(
    r"""(?:(?:\[|\(|array\()\s*){1,3}(?:["']|\{["'])|\[\]$|\{["']\w+["']: ?(?:\[|array)"""
)
# A string or a closing bracket, and the space after it if another item follows with no comma.
# Or else what NumPy wraps around a list within a list.
_ITEM_END = re.compile(
    r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|[}\])])(\s+(?=["'{\[a]))?|array|,\s+dtype=[^)]+"""
)
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_NESTED = re.compile(
    r"""[\[{][\s\[{]*["'].{0,2000}?\b(?:role|messages?|choices|content|question|answer|query|"""
    r"""input|output|text|kwargs|body|prompt|response)["']:""",
    re.DOTALL,
)
_BREAK = re.compile(r"<(?:br|/p|/div|/li|/h\d|/tr)\b[^<>]*>\s*", re.IGNORECASE)
_TAG = re.compile(r"<(style|script)\b[^<]*</\1>|</?[a-z!][^<>]*>", re.IGNORECASE)


def json_values(name: str, text: str) -> Iterator[Located]:
    """One value, or one after another as in JSON Lines. Numbers stay as they were written."""
    start, end, line = 0, 0, 1
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise UserError(
                f"{name}, line {error.lineno}, column {error.colno}: not valid JSON "
                f"({error.msg}). Correct it, or export the file again."
            ) from error
        except RecursionError as error:
            raise too_deep(f"{name}, line {line}") from error
        yield f"{name}, line {line}", value


def parquet_values(path: Path) -> list[Located]:
    import pyarrow.parquet  # Here, so that reading any other format starts sooner.

    rows, size = [], 0
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(read_bytes(path)))
        check_width(str(path), len(file.schema_arrow))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(f"{path}, unpacked,", sum(group.total_byte_size for group in groups))
        for batch in file.iter_batches(256):
            size += batch.nbytes  # A value that repeats is stored once, so the above may be less.
            check_size(f"{path}, unpacked,", size)
            rows += batch.to_pylist()
    except (pyarrow.ArrowException, ValueError) as error:
        raise UserError(
            f"{path} is not a whole Parquet file ({error}). Download it again. "
            "In a clone from Hugging Face, run `git lfs pull`."
        ) from error
    return [(f"{path}, row {number}", row) for number, row in enumerate(rows, 1)]


def is_written_list(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("[", "{")) and bool(_LIST.match(value))


def is_nested(value: Any) -> bool:
    """Whether a value is, or is the JSON of, messages or something that wraps them."""
    if isinstance(value, str):
        return bool(_NESTED.match(value))
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], list | dict) and not are_parts(value)
    return isinstance(value, dict) and bool(value)


def are_parts(values: list[Any]) -> bool:
    """The pieces of one message, such as text and an image."""
    parts = (each for each in values if isinstance(each, dict) and len(each.keys() - _EXTRAS) < 3)
    return any(str(each.get("type")).endswith("text") for each in parts)


def is_spoken(part: Record) -> bool:
    return part.get("thought") is not True and not _NOT_SPOKEN.search(str(part.get("type")).lower())


def unpacked(value: Any) -> Any:
    """A list that was written into a string, by JSON, Python or NumPy, as a list."""
    if not (
        isinstance(value, str) and (is_written_list(value) or value[:2] in ('{"', "{'", "{\n"))
    ):
        return value
    try:
        return _DECODER.decode(value)
    except (json.JSONDecodeError, RecursionError):
        # NumPy writes no commas, and Python would join its strings into one.
        with_commas = _ITEM_END.sub(lambda end: (end[1] or "") + "," * bool(end[2]), value)
    try:
        with warnings.catch_warnings(action="ignore"):  # About escapes such as \d.
            found = ast.literal_eval(with_commas)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        found = None
    if not isinstance(found, list | dict) or ... in found:
        raise UserError(
            f"the list that starts {value[:30]!r} is cut short or malformed. "
            "Save the data as JSON Lines or Parquet, which keep lists whole."
        )
    return found


def text_of(value: Any, keys: tuple[str, ...] = TEXT_KEYS, depth: int = 0) -> str:
    """A value as text. Chat formats wrap text in parts, and a speaker in an object."""
    if isinstance(value, str):
        text = value.replace("\0", "").strip()
        return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
    if depth > MAX_DEPTH or isinstance(value, bytes) or value != value:  # NaN is an empty cell.
        return ""
    if isinstance(value, list | tuple):
        return "\n".join(filter(None, (text_of(part, keys, depth + 1) for part in value)))
    if isinstance(value, dict):
        fields = {plain_name(str(key)): part for key, part in value.items() if part is not None}
        inner = next((fields[key] for key in keys if key in fields), None)
        return text_of(inner, keys, depth + 1) if is_spoken(fields) else ""
    return json.dumps(value) if isinstance(value, bool) else cell_text(value)


def scalars(record: Record, prefix: str = "") -> dict[str, str]:
    """The values that fill one cell, with names such as metadata.version for those within."""
    found = {}
    for key, value in record.items():
        whole = not isinstance(value, list | dict) or str(key).startswith("system")
        if whole and (text := text_of(value)):
            found[sys.intern(f"{prefix}{key}")] = sys.intern(text)
        elif isinstance(value, dict) and prefix.count(".") < 3:
            found |= scalars(value, f"{prefix}{key}.")
    return found


def without(record: Record, *keys: str) -> Record:
    return {key: value for key, value in record.items() if key not in keys}


def without_html(text: str) -> str:
    return html.unescape(_TAG.sub("", _BREAK.sub("\n", text))).strip()


def too_deep(where: str) -> UserError:
    return UserError(
        f"{where[:200]}: nested more than {MAX_DEPTH} levels deep, the limit. "
        "Save one message or one dialogue a record."
    )
