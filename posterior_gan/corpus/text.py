"""Read a text file that a user brings."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import chardet

from posterior_gan.common.errors import UserError

MAX_FILE_BYTES = 2**30
_PACKED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def check_size(name: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UserError(f"{name} holds more than 1 GB, the limit for one file. Split it.")


def inner_suffix(path: Path) -> str:
    """`.csv` for both chats.CSV and chats.csv.gz."""
    return (path.with_suffix("") if path.suffix.lower() in _PACKED else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked."""
    check_size(path, path.stat().st_size)
    if path.suffix.lower() not in _PACKED:
        return path.read_bytes()
    content = bytearray()
    with _PACKED[path.suffix.lower()](path) as file:
        try:
            while chunk := file.read(2**20):
                content += chunk
                check_size(f"{path}, unpacked,", len(content))
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise UserError(
                f"{path} is not a whole {path.suffix} file ({error}). Copy or download it again."
            ) from error
    return bytes(content)


def read_text(path: Path) -> str:
    return decode(path, read_bytes(path))


def encoding_of(content: bytes) -> str:
    # Short English with one curly quote would otherwise pass for a DOS or old Mac code page.
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(content, encoding_era=era, max_bytes=MAX_FILE_BYTES)
    return found["encoding"] or "utf-8"  # chardet names none for text with control characters.


def decode(name: object, content: bytes, encoding: str | None = None) -> str:
    """The text, with every line ending as a plain newline and no padding of NULs."""
    encoding = encoding or encoding_of(content)
    try:
        text = content.decode(encoding)
    except LookupError as error:
        raise UserError(
            f"own.encoding: {encoding!r} is not an encoding. Use a name such as utf-8 or cp1250."
        ) from error
    except UnicodeError as error:
        raise UserError(f"{name} is not {encoding} text ({error}). Save it as UTF-8.") from error
    return re.sub(r"\r\n?", "\n", text.replace("\0", "")).lstrip("\ufeff")


def lines(text: str) -> list[str]:
    """Unlike `splitlines`, this never breaks at a separator character inside a message."""
    return text.removesuffix("\n").split("\n") if text else []
