"""Standard input and output."""

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")  # And half characters.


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
    print(_as_json(value))


def show_json_list(values: Iterable[Any]) -> None:
    """As `show_json` would, but with one value in memory at a time."""
    opening = "["
    for value in values:
        print(opening + _as_json([value])[1:-2], end="")
        opening = ","
    print("[]" if opening == "[" else "\n]")


def _as_json(value: Any) -> str:
    """JSON itself escapes only the first 32 control characters."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
