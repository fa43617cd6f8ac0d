"""Standard input and output."""

import json
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from posterior_gan.common.terminal import CONTROL, printable

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def read_standard_input() -> bytes:
    from posterior_gan.corpus import text

    content = sys.stdin.buffer.read(text.MAX_FILE_BYTES + 1)
    text.check_size("Standard input", len(content))
    return content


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
    return CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
