"""Read GloVe text, or word2vec text or binary, gzipped or not.

One pass keeps only the wanted words, where gensim would hold millions of vectors in memory, and
stumble on GloVe's keys that contain spaces.
"""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Container, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from posterior_gan.common.errors import UserError
from posterior_gan.vectors.table import Vectors

MAX_WIDTH = 10_000
_MAX_LINE = 2**20
_HEADER = re.compile(rb"\s*(\d+)\s+(\d+)\s*")
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_AGAIN = "If the file was cut short, fetch it again."

Entry = tuple[bytes, list[bytes] | np.ndarray]


def read_vector_file(path: Path, wanted: Container[str], first: int = 0) -> Vectors:
    with path.open("rb") as file:
        packed = file.peek(2).startswith(b"\x1f\x8b")
        try:
            return read_vectors(gzip.open(file) if packed else file, str(path), wanted, first)  # type: ignore[arg-type]
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(f"{path} is damaged ({error}). {_AGAIN}") from error


def read_vectors(file: IO[bytes], name: str, wanted: Container[str], first: int = 0) -> Vectors:
    """The wanted words' vectors, and the file's `first` ones, which are of its commonest words.

    Tokens are lower case, so a capitalised word stands in where the file has no other.
    """
    found: dict[str, np.ndarray] = {}
    exact: set[str] = set()
    width, entries = _entries(file, name)
    for row, (key, numbers) in enumerate(entries):
        word = key.decode(errors="replace")
        lower = word.lower()
        keep = row < first or lower in wanted or lower in found
        if keep and lower not in exact and (word == lower or lower not in found):
            try:
                found[lower] = np.asarray_chkfinite(np.array(numbers).astype(np.float32))
            except ValueError as error:
                raise UserError(f"{name}: the vector of {word!r} is not all numbers.") from error
            if word == lower:
                exact.add(lower)
    return Vectors(found, width, name)


def _entries(file: IO[bytes], name: str) -> tuple[int, Iterator[Entry]]:
    unmarked = iter(lambda: file.readline(_MAX_LINE).removeprefix(codecs.BOM_UTF8), b"")
    lines: Iterator[tuple[int, bytes]] = enumerate(unmarked, 1)
    at, first = next(((at, line) for at, line in lines if line.strip()), (0, b""))
    if header := _HEADER.fullmatch(first):
        count, width = int(header[1]), int(header[2])
    else:
        count, width = None, len(first.split()) - 1
        lines = chain([(at, first)], lines)
    if not 0 < width <= MAX_WIDTH or not (header or _is_text_row(first, width)):
        raise UserError(
            f"{name} is not a GloVe or word2vec file. Each line should be UTF-8 text: a word, "
            f"then up to {MAX_WIDTH} numbers, with spaces between."
        )
    if count is None:
        return width, _text_entries(lines, name, width, count)
    start = file.read(_MAX_LINE)
    if not _is_text_row(start.lstrip().partition(b"\n")[0], width):
        return width, _binary_entries(start, file, name, width, count)
    start_lines = io.BytesIO(start + file.readline(_MAX_LINE))
    rest = chain(start_lines, (line for _, line in lines))
    return width, _text_entries(enumerate(rest, at + 1), name, width, count)


def _is_text_row(line: bytes, width: int) -> bool:
    parts = line.split()
    return len(parts) > width and all(map(_NUMBER.fullmatch, parts[-width:]))


def _text_entries(
    lines: Iterator[tuple[int, bytes]], name: str, width: int, count: int | None
) -> Iterator[Entry]:
    rows = 0
    for at, line in lines:
        if not line.strip():
            continue
        key, *numbers = line.strip().rsplit(maxsplit=width)
        too_many = b" " in key and _NUMBER.fullmatch(key.split()[-1])
        if len(numbers) < width or too_many:
            raise UserError(f"{name}, line {at}: expected a word and {width} numbers. {_AGAIN}")
        shortest = min(map(len, numbers[:-1]), default=0) if not line[-1:].isspace() else 0
        if len(numbers[-1]) < shortest:
            raise UserError(
                f"{name}, line {at}: the file seems to stop inside a number. {_AGAIN} "
                "If it is whole, end it with a line break."
            )
        rows += 1
        yield key, numbers
    if count is not None and rows != count:
        raise UserError(f"{name} has {rows} vectors, but its first line says {count}. {_AGAIN}")


def _binary_entries(
    held: bytes, file: IO[bytes], name: str, width: int, count: int
) -> Iterator[Entry]:
    at = 0
    for row in range(count):
        if len(held) - at < _MAX_LINE // 2:
            held, at = held[at:] + file.read(_MAX_LINE), 0
        space = held.find(b" ", at)
        end = space + 1 + 4 * width
        if space < 0 or end > len(held):
            raise UserError(f"{name} ends after {row} of its {count} vectors. {_AGAIN}")
        yield held[at:space].lstrip(b"\n"), np.frombuffer(held, "<f4", width, space + 1)
        at = end
    if held[at:].strip():
        raise UserError(f"{name} does not hold {count} vectors of {width} numbers, as it says.")
