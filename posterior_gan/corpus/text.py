"""Read a text file that a user brings."""

import re
from pathlib import Path

import charset_normalizer

from posterior_gan.common.errors import UserError

MAX_FILE_BYTES = 2**30
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def check_size(name: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UserError(f"{name} holds more than 1 GB, the limit for one file. Split it.")


def read_text(path: Path) -> str:
    check_size(path, path.stat().st_size)
    return decode(path, path.read_bytes())


def decode(name: object, content: bytes) -> str:
    """The text, with every line ending as a plain newline and no padding of NULs."""
    match = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UserError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", str(match).lstrip("\ufeff").replace("\0", ""))


def lines(text: str) -> list[str]:
    """Unlike `splitlines`, this never breaks at a separator character inside a message."""
    return text.removesuffix("\n").split("\n") if text else []
