"""What subtitles of every format have in common: clutter around the speech, and pauses."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from posterior_gan.text.conversation import Conversation

_MARKUP = re.compile(
    r"< ?/? ?(?:[ibuvc]|font|ruby|rt|lang|\d[\d:.]+)(?:[ ./][^<>]{0,200})?>|\{[^{}]{0,200}\}",
    re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"< ?/? ?[bB][rR] ?/? ?>|\\[Nn]")
_INVISIBLE = re.compile(r"[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\u061c\ufeff]")
_SOUND = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|[♪♫][^♪♫]*[♪♫]?|^\s*#\s.*|^\s*\*.*\*\s*$", re.DOTALL)
_SPEAKER_DASH = re.compile(r"(?:^|\n|(?<=[.?!؟\"…]) ) ?(?:[-–—]+(?!\d)|>>+)")
_SPEAKER_NAME = re.compile(r"^[A-Z][A-Z.' ]{1,30}\d? ?:(?!\S)")
_WORD = re.compile(r"\w")
_CLOCK = re.compile(r"(?:(\d+):)?(\d{1,2}):(\d{1,2})(?:[,.:](\d{1,3}))?")


class Line(NamedTuple):
    text: str
    after_pause: bool
    speaker: str = ""


def seconds(clock: str) -> float | None:
    """01:02:03,450 as a number, or None if it is malformed."""
    match = _CLOCK.fullmatch(clock.strip())
    if not match or not (match[1] or match[4]):  # 00:3 is a time that was cut short.
        return None
    hours, minutes, whole, fraction = match.groups("0")
    return int(hours) * 3600 + int(minutes) * 60 + float(f"{whole}.{fraction}")


def is_pause(end: float | None, start: float, pause: float) -> bool:
    """A long silence, or a clock that starts again, as on a second disc."""
    return end is not None and not -60 < round(start - end, 3) <= pause


def without_markup(text: str) -> str:
    text = _MARKUP.sub("", _LINE_BREAK.sub("\n", text)).replace("\\h", " ")
    return _INVISIBLE.sub("", html.unescape(text))


def speeches(text: str) -> list[str]:
    """What is said, cut at each speaker's dash. The first is empty if a dash opens the text."""
    text = _SOUND.sub(" ", without_markup(text))
    parts = (" ".join(part.split()) for part in _SPEAKER_DASH.split(text.strip()))
    return [_SPEAKER_NAME.sub("", part).strip() if _WORD.search(part) else "" for part in parts]


def dialogues(lines: Iterable[Line], film: str, skipped: Counter[str]) -> Iterator[Conversation]:
    """Start a new dialogue after each pause. Lines without text are counted and left out."""
    spoken: list[Line] = []
    for line in (*lines, None):
        if spoken and (line is None or line.after_pause):
            speakers = [each.speaker for each in spoken]
            turns = [each.text for each in spoken]
            yield Conversation.of(turns, speakers, group=film)
            spoken = []
        if line and line.text:
            spoken.append(line)
        elif line:
            skipped["subtitles without speech"] += 1
