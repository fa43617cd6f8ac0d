"""Text may quote a corpus, whose control characters must not reach a terminal."""

import re

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")  # And half characters.


def printable(text: str) -> str:
    return CONTROL.sub("\ufffd", text)
