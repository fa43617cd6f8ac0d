"""Standard input and output."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def read_lines(path: Path | None) -> list[str]:
    """The lines of a file, or of standard input if there is none or it is `-`."""
    from posterior_gan.corpus import text

    if path is None or str(path) == "-":
        return text.lines(text.decode("Standard input", read_standard_input()))
    return text.lines(text.read_text(path))


def read_standard_input() -> bytes:
    from posterior_gan.corpus import text

    content = sys.stdin.buffer.read(text.MAX_FILE_BYTES + 1)
    text.check_size("Standard input", len(content))
    return content


def printable(text: str) -> str:
    """Text may quote a corpus, whose control characters must not reach a terminal."""
    return _CONTROL.sub("\ufffd", text)


def show(text: str) -> None:
    print(printable(text), flush=True)


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))
