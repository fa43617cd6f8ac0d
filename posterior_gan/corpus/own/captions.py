"""SRT and WebVTT.

Read here, because subtitle libraries made for SRT take WebVTT's notes and cue names for speech.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from posterior_gan.common.errors import UserError
from posterior_gan.corpus import subtitles
from posterior_gan.corpus.dialogue import Dialogue
from posterior_gan.corpus.subtitles import Line
from posterior_gan.corpus.text import lines, read_text

_TIMING = re.compile(r"(\d+:[^\s>-]{0,20}) ?\s{0,9}[-–—]{1,3}>\s*(\S*)")
_VOICE = re.compile(r"<v(?:\.[\w.-]{1,50})? ([^<>]{1,100})>", re.IGNORECASE)
_SENTENCE_END = re.compile(r"""[.?!…。？！–—-]["'”»)]?$""")


class _Cue(NamedTuple):
    start: float
    end: float
    text: str


def read_captions(path: Path, pause: float, skipped: Counter[str]) -> Iterator[Dialogue]:
    cues = sorted(_cues(path), key=lambda cue: cue.start)
    return subtitles.dialogues(_turns(cues, pause), str(path), skipped)


def _cues(path: Path) -> Iterator[_Cue]:
    rows = [line.strip() for line in lines(read_text(path))]
    places = [place for place, row in enumerate(rows) if "-->" in row or _TIMING.match(row)]
    web = path.suffix.lower() == ".vtt" or any(row.upper().startswith("WEBVTT") for row in rows[:1])
    if not places and any(rows[web:]):
        raise UserError(f"{path} has no line such as 00:00:01,000 --> 00:00:02,000. Is it text?")
    for place, following in zip(places, [*places[1:], len(rows)], strict=False):
        match = _TIMING.match(rows[place])
        start, end = map(subtitles.seconds, match.groups() if match else ("", ""))
        if start is None or end is None:
            raise UserError(
                f"{path}, line {place + 1}: the times cannot be read. "
                "Write them as 00:00:01,000 --> 00:00:02,000."
            )
        body = rows[place + 1 : following]
        # In WebVTT a blank line ends the speech. In SRT only the next cue's number does.
        body = list(takewhile(bool, body) if web else filter(None, body))
        if not web and following < len(rows) and body and body[-1].isdigit():
            body.pop()
        yield _Cue(start, end, "\n".join(body))


def _turns(cues: list[_Cue], pause: float) -> list[Line]:
    """A cue is a turn, unless dashes cut it or it goes on with a sentence or a named speaker."""
    speeches = list(_speeches(cues, pause))
    # Without punctuation, as in automatic captions, no sentence would ever end.
    ends = [bool(_SENTENCE_END.search(line.text)) for line, _ in speeches if line.text]
    punctuated = sum(ends) > len(ends) / 4
    turns: list[list[Line]] = []
    for line, dashed in speeches:
        last = turns[-1][-1] if turns else None
        if not (last and last.text and line.text) or line.after_pause:
            goes_on = False
        elif line.speaker or last.speaker:
            goes_on = line.speaker.casefold() == last.speaker.casefold()
        else:
            unfinished = punctuated and not _SENTENCE_END.search(last.text)
            goes_on = not dashed and (unfinished or line.text.startswith(("...", "…")))
        if goes_on:
            turns[-1].append(line)
        else:
            turns.append([line])
    return [turn[0]._replace(text=" ".join(line.text for line in turn)) for turn in turns]


def _speeches(cues: list[_Cue], pause: float) -> Iterator[tuple[Line, bool]]:
    """Each piece of speech, and whether a dash opened it."""
    end = None
    for cue in cues:
        pieces = ["", *_VOICE.split(cue.text)]
        said = [
            (speaker.strip(), speech, place > 0)
            for speaker, text in zip(pieces[::2], pieces[1::2], strict=True)
            for place, speech in enumerate(subtitles.speeches(text))
            if speech
        ]
        if not said:  # A sound does not keep a conversation going.
            yield Line("", after_pause=False), False
            continue
        for place, (speaker, speech, dashed) in enumerate(said):
            paused = not place and subtitles.is_pause(end, cue.start, pause)
            yield Line(speech, paused, speaker), dashed
        end = cue.end
