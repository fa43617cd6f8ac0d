"""A chat that WhatsApp exported, from Android or iOS, in any locale's dates."""

import re
from collections import Counter
from itertools import dropwhile

from posterior_gan.corpus.own.table import Entry

_DATE = r"\d{1,4}[./-] ?\d{1,2}[./-] ?\d{1,4}\.?,?\s"
_CLOCK = r"(?:[^\W\d]{1,9}\s?)?\d{1,2}[:.]\d\d(?:[:.]\d\d)?(?:\s?[^\W\d][\w.\s]{0,11}?)?"
_STAMP = re.compile(rf"[\u200e\u200f]?(?:\[{_DATE}{_CLOCK}\]|{_DATE}{_CLOCK}\s[-–])\s")
_SAID = re.compile(r"""([^:"“]{1,80}):(?:\s(.*))?""", re.DOTALL)
# iOS puts a left-to-right mark before whatever the app wrote. Android has angle brackets.
_PLACEHOLDER = re.compile(
    r"\u200e.*|<[^<>]{1,60}>|null|(This message was|You) deleted( this message)?\.?"
    r"|Missed (voice|video) call|(image|video|audio|sticker|GIF) omitted",
    re.DOTALL,
)
_ADDED = re.compile(
    r"\u200e?<This message was edited>$|\u200e<[^<>]{1,200}>$|^\S{1,200} \(file attached\)"
    r"|\u200e\w+ omitted$|[\u2068\u2069]"
)


def is_whatsapp(lines: list[str]) -> bool:
    """Other logs have such dates too, but no notices, and may have gaps between dialogues."""
    start = list(dropwhile(lambda line: not line.strip(), lines[:200]))
    stamps = list(map(_STAMP.match, start))
    said = [_SAID.fullmatch(stamp.string[stamp.end() :]) for stamp in stamps if stamp]
    if not (len(said) > 1 and stamps[0] and any(said)):
        return False
    gaps = any(stamp and not line.strip() for line, stamp in zip(start, stamps[1:], strict=False))
    return not gaps or not said[0] or any("\u200e" in line for line in start)


def whatsapp_messages(name: str, lines: list[str], skipped: Counter[str]) -> list[Entry]:
    """The file is in order, so its dates are not read."""
    entries: list[tuple[int, list[str]]] = []
    for number, line in enumerate(lines, 1):
        if stamp := _STAMP.match(line):
            entries.append((number, [line[stamp.end() :]]))
        elif entries:
            entries[-1][1].append(line)
    messages = []
    for number, entry in entries:
        said = _SAID.fullmatch("\n".join(map(str.rstrip, entry)).strip())
        text = _ADDED.sub("", said[2] or "").strip() if said else ""
        if said and text and not _PLACEHOLDER.fullmatch(text):
            speaker = said[1].strip("~ \u202f\u200e\u202a\u202c")
            messages.append(Entry(f"{name}, line {number}", text, speaker))
        else:
            skipped["notices of a chat app"] += 1
    return messages
