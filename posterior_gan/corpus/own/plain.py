"""Text files: transcripts, a turn a line, or a dialogue a line."""

import re
from collections.abc import Iterator
from itertools import groupby

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.own import labels, roles, whatsapp
from posterior_gan.corpus.own.table import Chat, Entry, Reading
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.text.messages import END_OF_TURN

_DIVIDER = re.compile(
    r"[-=*_#~]{3,}+(?:[^:]{0,200}[-=*_#~]{3})?|#{1,3} [^:]{1,80}"
    r"|(?:conversation|dialog(?:ue)?|chat|ticket|call|session)(?: id)?[ :#]{1,4}\S{0,30}\d\S{0,30}",
    re.IGNORECASE,
)
_PARLAI = re.compile(r"(?:^|\t)text:[^\t]*\t(?:eval_)?labels:")

Line = tuple[str, str]  # Where it is, and its text.


def marked_chats(name: str, text: list[str], reading: Reading) -> list[Chat] | None:
    """The messages, if something in the text shows that it holds conversations."""
    if whatsapp.is_whatsapp(text):
        reading.formats.add("WhatsApp")
        return [Chat(whatsapp.whatsapp_messages(name, text, reading.skipped))]
    lines = _lines(name, text)
    filled = [line for _, line in lines if line]
    if any(map(_PARLAI.search, filled[:5])):
        reading.formats.add("ParlAI")
        return _parlai(lines)
    whole = sum(map(labels.holds_dialogue, filled[:50])) > len(filled[:50]) / 2
    if whole or any(END_OF_TURN in line.removesuffix(END_OF_TURN) for line in filled):
        reading.formats.add("a dialogue a line")
        return [Chat([Entry(*each)]) for each in lines if each[1]]
    if speakers := labels.find_speakers([line for line in filled if not _DIVIDER.fullmatch(line)]):
        reading.formats.add("transcript")
        return [_transcript(block, speakers, reading) for block in _blocks(lines, speakers)]
    return None


def turn_a_line(name: str, text: list[str], reading: Reading) -> list[Chat]:
    lines = _lines(name, text)
    filled = [line for _, line in lines if line]
    if sum("\t" in line or "+++$+++" in line for line in filled) > max(len(filled) / 2, 1):
        raise UserError(
            f"{name}: the lines have several fields, but no known header. Separate the fields "
            "with tabs and name them in a first line: prompt and reply, or conversation, speaker "
            "and text. If each line is one turn, replace its tabs with spaces."
        )
    reading.formats.add("a turn a line")
    blocks = groupby(lines, lambda line: line[1] not in ("", END_OF_TURN))
    return [Chat([Entry(*each) for each in block]) for has_text, block in blocks if has_text]


def _lines(name: str, text: list[str]) -> list[Line]:
    return [
        (f"{name}, line {number}", line.strip("\ufeff").strip().replace("__EOU__", END_OF_TURN))
        for number, line in enumerate(text, 1)
    ]


def _transcript(block: list[Line], speakers: set[str], reading: Reading) -> Chat:
    said = list(labels.speeches((line for _, line in block), speakers))
    reading.skipped["headings of a transcript"] += sum(not speaker for speaker, _ in said)
    return Chat([Entry(block[0][0], text, speaker) for speaker, text in said if speaker])


def _blocks(lines: list[Line], speakers: set[str]) -> Iterator[list[Line]]:
    """The lines of each dialogue. A gap ends one if it is wider than that between most turns."""
    starts, gaps, gap = set(), [], 0
    for place, (_, line) in enumerate(lines):
        if (found := labels.opening(line)) and plain_name(found[0]) in speakers:
            starts.add(place)
            gaps.append(gap)
        gap = 0 if line else gap + 1
    usual = sorted(gaps[1:] or [0])[(len(gaps) - 2) // 2 if len(gaps) > 1 else 0]
    block: list[Line] = []
    gap = 0
    for place, (where, line) in enumerate(lines):
        divides = bool(_DIVIDER.fullmatch(line)) and _turn_follows(lines, place, starts)
        if block and (divides or (place in starts and gap > usual)):
            yield block
            block = []
        block.append((where, line))
        gap = 0 if line else gap + 1
    yield block


def _turn_follows(lines: list[Line], place: int, starts: set[int]) -> bool:
    """A rule or a heading may also be part of a long answer."""
    has_fields = lines[place][1][0].isalpha()  # "Ticket 7" may go on with "Date: 1 May".
    for at in range(place + 1, min(place + 9, len(lines))):
        line = lines[at][1]
        if at in starts:
            return True
        if line and not (has_fields and ":" in line[:30]) and not _DIVIDER.fullmatch(line):
            return False
    return place + 9 > len(lines)


def _parlai(lines: list[Line]) -> list[Chat]:
    chats = [Chat([])]
    for where, line in lines:
        fields = dict(field.partition(":")[::2] for field in line.split("\t"))
        if line and "text" not in fields:
            raise UserError(f"{where}: ParlAI's lines each have a field text:. Correct the line.")
        label = fields.get("labels") or fields.get("eval_labels") or ""
        said = (fields.get("text", ""), roles.USER), (label.split("|")[0], roles.ASSISTANT)
        for text, speaker in said if line else ():
            text = text.replace("\\n", "\n").replace("\\t", "\t").replace("__PIPE__", "|")
            chats[-1].entries.append(Entry(where, text.strip(), speaker))
        if fields.get("episode_done", "").lower() in ("true", "1"):
            chats.append(Chat([]))
    return chats
