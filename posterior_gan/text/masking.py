"""Hide e-mail addresses and long numbers."""

import re

MASKS = ("[email]", "[number]")
_EMAIL = re.compile(r"(?<![\w.%+'-])[\w.%+'-]+@[\w-]+(?:\.[\w-]+)+")
_LONG_NUMBER = re.compile(r"[+(]{0,2}\d(?:[\s()./–-]{0,3}\d){5,}")


def mask(text: str) -> str:
    """The text as it was written, but for what is hidden. Masking it again changes nothing."""
    return _LONG_NUMBER.sub(MASKS[1], _EMAIL.sub(MASKS[0], text))
