"""SRT and WebVTT.

Read here, because subtitle libraries made for SRT take WebVTT's notes and cue names for speech.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from posterior_gan.common.errors import UserError
from posterior_gan.corpus import subtitles
from posterior_gan.corpus.own import labels
from posterior_gan.corpus.own.table import Chat, Entry, Reading
from posterior_gan.corpus.subtitles import Line

TIMING = re.compile(r"(\d+:[^\s>-]{0,20}) ?\s{0,9}[-–—]{1,3}>\s*(\S*)")
_VOICE = re.compile(r"<v(?:\.[\w.-]{1,50})? ([^<>]{1,100})>", re.IGNORECASE)
_SENTENCE_END = re.compile(r"""[.?!…。？！؟۔।–—-]["'”»)」]?$""")
_NOT_A_CUE = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")
_CREDIT = re.compile(
    r"\W*(?:(?:english )?(?:sub(?:title)?s|subtitled|caption(?:s|ed|ing)|(?:re-?)?sync(?:ed)?"
    r"|transcript|translation|translated|ripped|encoded)(?:,? (?:and |& )?\w+){0,2}"
    r"(?: by\b|:)(?!.*\?)|(?:subtitles )?downloaded from\s+\S+\.\w|(?:https?://|www\.)\S+\W*$)"
    r"|.*(?:opensubtitles|addic7ed|amara\.org|subscene|yifysubtitles)",
    re.IGNORECASE | re.DOTALL,
)


class _Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]
    speaker: str = ""


def caption_chats(name: str, text: list[str], pause: float, reading: Reading) -> list[Chat]:
    cues = _unrolled(sorted(_cues(name, text), key=lambda cue: cue.start))
    turns = _turns(_with_names(_without_credits(cues, reading.skipped)), pause)
    reading.formats.add("captions")
    return [
        Chat([Entry(name, each.content, each.speaker) for each in dialogue.messages], group=name)
        for dialogue in subtitles.dialogues(turns, name, reading.skipped)
    ]


def _cues(name: str, text: list[str]) -> Iterator[_Cue]:
    rows = [line.strip() for line in text]
    places = [place for place, row in enumerate(rows) if "-->" in row or TIMING.match(row)]
    web = any(row.upper().startswith("WEBVTT") for row in rows[:5]) or ".vtt" in name[-8:].lower()
    if not places and any(rows[web:]):
        raise UserError(f"{name} has no line such as 00:00:01,000 --> 00:00:02,000. Is it text?")
    for place, following in zip(places, [*places[1:], len(rows)], strict=False):
        match = TIMING.match(rows[place])
        start, end = map(subtitles.seconds, match.groups() if match else ("", ""))
        if start is None or end is None:
            raise UserError(
                f"{name}, line {place + 1}: the times cannot be read. "
                "Write them as 00:00:01,000 --> 00:00:02,000."
            )
        body = rows[place + 1 : following]
        blocks = [list(block) for filled, block in groupby(body, bool) if filled]
        if following < len(rows) and blocks:  # The next cue's number or name is not speech.
            named = web and len(blocks[-1]) == 1 and body[-1] and len(body) > 1
            if named or (blocks[-1][-1].isdigit() and (not web or len(blocks) > 1)):
                blocks[-1].pop()
        spoken = (each for each in blocks if each and not (web and _is_note(each, body)))
        yield _Cue(start, end, [line for block in spoken for line in block])


def _is_note(block: list[str], body: list[str]) -> bool:
    return bool(_NOT_A_CUE.match(block[0])) and block[0] != body[0]


def _unrolled(cues: list[_Cue]) -> list[_Cue]:
    """Live captions roll upwards, so a cue starts with the lines that the last one ended with."""
    shown = [[subtitles.without_markup(line).split() for line in cue.lines] for cue in cues]
    repeats = [0] + [
        next((n for n in (3, 2, 1) if len(now) >= n and before[-n:] == now[:n]), 0)
        for before, now in pairwise(shown)
    ]
    rolled = sum(0 < n < len(lines) for n, lines in zip(repeats, shown, strict=False))
    if rolled < max(2, len(cues) / 4):
        return cues
    return [
        cue._replace(lines=cue.lines[n:])
        for cue, n in zip(cues, repeats, strict=True)
        if cue.lines[n:]
    ]


def _without_credits(cues: list[_Cue], skipped: Counter[str]) -> list[_Cue]:
    """Whoever made or hosts the subtitles signs them at the start or the end."""
    kept = [
        cue
        for place, cue in enumerate(cues)
        if 5 <= place < len(cues) - 5
        or not _CREDIT.match(subtitles.without_markup(" ".join(cue.lines))[:300])
    ]
    skipped["credits of subtitles"] += len(cues) - len(kept)
    return kept


def _with_names(cues: list[_Cue]) -> list[_Cue]:
    """Zoom starts a cue with its speaker. A cue without one goes on with the last."""
    firsts = [cue.lines[0] if cue.lines else "" for cue in cues]
    speakers = set() if any(map(_VOICE.match, firsts)) else labels.find_speakers(firsts)
    if not speakers:
        return cues
    named, speaker = [], ""
    for cue in cues:
        for name, text in list(labels.speeches(cue.lines, speakers)) or [("", "")]:
            speaker = name or speaker
            named.append(cue._replace(lines=[text], speaker=speaker))
    return named


def _turns(cues: list[_Cue], pause: float) -> list[Line]:
    """A cue is a turn, unless dashes cut it or it goes on with a sentence or a named speaker."""
    speeches = list(_speeches(cues, pause))
    # Without punctuation, as in automatic captions, no sentence would ever end.
    ends = [bool(_SENTENCE_END.search(line.text)) for line, _ in speeches if line.text]
    punctuated = sum(ends) > len(ends) / 4
    # Broadcasters and YouTube mark every change of speaker.
    marked = sum(line.startswith((">>", "&gt;&gt;")) for cue in cues for line in cue.lines) > 1
    turns: list[list[Line]] = []
    for line, dashed in speeches:
        last = turns[-1][-1] if turns else None
        if not (last and last.text and line.text) or line.after_pause:
            goes_on = False
        elif line.speaker or last.speaker:
            goes_on = line.speaker.casefold() == last.speaker.casefold()
        elif last.text.endswith(("-", "–")) and line.text[0].islower() and dashed:
            # Nordic and Dutch subtitles put a dash on both sides of a break in a sentence.
            turns[-1][-1], goes_on = last._replace(text=last.text.rstrip("-– ")), True
        else:
            unfinished = marked or (punctuated and not _SENTENCE_END.search(last.text))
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
        pieces = [cue.speaker, *_VOICE.split("\n".join(cue.lines))]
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
