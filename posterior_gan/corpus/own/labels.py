"""Speakers' names inside the text: "Agent: Hello", and the marks of chat templates."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from posterior_gan.corpus.own import roles
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.text.messages import END_OF_TURN

_DATE = r"\d{1,4}[./-]\d{1,2}[./-]\d{1,4}"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,6})?(?:\s?[AaPp]\.?[Mm]\b\.?|Z| ?UTC)?"
_TIME = rf"[\[(]?(?:{_DATE},?[ T])?{_CLOCK}(?:,? {_DATE})?[\])]?"
_IN_WORD = (
    r"""[^\s:：,，。!?！？"“”()<>\[\]{}*|=;]"""  # Not \w, which leaves out accents and emoji.
)
_NAME = rf"(?P<name>(?!\d+\b)[^\W_]{_IN_WORD}{{0,30}}(?:,?\s{_IN_WORD}{{1,30}}){{0,3}}?)"
_LABELS = tuple(
    map(
        re.compile,
        (
            rf"{_TIME}\s+From\s+{_NAME}(?:\s+[Tt]o\s+[^:]{{1,60}})?\s?:",  # Zoom's chat.
            rf"(?:{_TIME}[\s|–-]{{0,4}}|\d{{1,4}}[.)]\s)?"
            rf"(?:[#*\[<-]{{1,3}} ?)?{_NAME}[#*\]>]{{0,2}}"
            rf"(?:\s?\([^()]{{1,40}}\)|,?\s{_TIME})?\s?(?::(?:\*\*)?(?![\d/\\)(])|：)",
            rf"(?:{_TIME}\s)?<[@+ ]?{_NAME}>\s",  # IRC.
            rf"\[?{_NAME}\]?\s{{1,9}}{_TIME}$",  # Otter and Teams: the speech is on the next line.
            rf"(?=\[){_TIME}\s{_NAME}$",  # Discord, likewise.
            rf"(?:{_TIME}\s)?\[(?![a-z]+\]){_NAME}\]\s",
            rf"(?:{_TIME}\s)?(?![a-z]){_NAME}\s[-–—]\s",
        ),
    )
)
_AFTER_A_NAME = re.compile(r"[:：]|[>\]–—-]\s")
_TIMED = re.compile(rf"{_TIME}\s")
_NOTICE = re.compile(rf"{_TIME}\s+(?:\*+|-!-|--+>?|<--)\s")  # IRC: someone joins or leaves.
_HEADING = re.compile(
    r"note|nb|ps|step\d*|example\d*|option\d*|tip|warning|subject|date|time|title|topic|summary"
    r"|duration|participants|attendees|(conversation|dialog(ue)?|chat|ticket|call|session)(id)?\d*"
)
_ROLE = "|".join(sorted(roles.KNOWN))
_TEMPLATE = re.compile(
    r"<\|im_start\|>(\w+)|<start_of_turn>(\w+)|<\|start_header_id\|>(\w+)<\|end_header_id\|>"
    rf"|<\|({_ROLE})\|>|###\s?({_ROLE})\s?:|<({_ROLE})>:",
    re.IGNORECASE,
)
_MAY_BE_MARKED = re.compile(r"[:<\[\n]")
_TEMPLATE_ENDS = re.compile(r"<\|\w{1,20}\|>|</?s>|<(?:bos|eos|end_of_turn)>|###\s?Input:")
_LLAMA_2 = {"<<SYS>>": "system", "<</SYS>>": "user", "[INST]": "user", "[/INST]": "assistant"}
_INLINE_ROLE = re.compile(rf"(?<=\s)(?=[A-Z])(?=(?i:{_ROLE}):)")


def opening(line: str) -> tuple[str, str] | None:
    """What may be a speaker's name at the start of a line, and the rest of the line."""
    if not _AFTER_A_NAME.search(line, 0, 250):
        return None
    for label in _LABELS:
        if (match := label.match(line)) and not _HEADING.fullmatch(plain_name(match["name"])):
            return match["name"], line[match.end() :].strip()
    return None


def find_speakers(lines: Sequence[str]) -> set[str]:
    """The plain names of the speakers, or none if these lines are not a transcript."""
    filled = [line for line in lines if line]
    found = [opening(line) for line in filled]
    names = [each[0] for each in found if each]
    counts = Counter(map(plain_name, names))
    known = roles.KNOWN.intersection(counts)
    repeated = {name for name, count in counts.items() if count > 1}
    # Between "User:" and "Assistant:", anything else before a colon is likely part of an answer.
    by_role = len(known) > 1 and 2 * sum(counts[name] for name in known) > len(names)
    if by_role and any(each and plain_name(each[0]) in known for each in found[:6]):
        return {*known, *(plain_name(name) for name in names if name.isupper()), *repeated}
    speakers = {*known, *repeated}
    speakers.update(
        plain_name(each[0])
        for each, line in zip(found, filled, strict=True)
        if each and (_is_capitalised(each[0]) or _TIMED.match(line))
    )
    if len(speakers) < 2 and len(names) < 4:
        return set()
    spoken = [each for each in found if each and plain_name(each[0]) in speakers]
    # A name alone on its line takes the next line for its speech.
    covered = sum(1 if speech else 2 for _, speech in spoken)
    changes = sum(a[0] != b[0] for a, b in pairwise(spoken))
    recurring = sum(counts[name] for name in repeated) > len(names) / 2
    if recurring and covered > len(filled) / 2:
        return speakers
    if recurring and changes > 2 and found[0] and covered > len(filled) / 5:  # Wrapped lines.
        return speakers
    plainly = all(":" in line[:80] or "：" in line[:80] for line in filled)
    return speakers if plainly and len(spoken) == len(filled) > 1 else set()


def speeches(lines: Iterable[str], speakers: set[str]) -> Iterator[tuple[str, str]]:
    """Each speaker and what they say. Text before the first name has no speaker."""
    name = ""
    said: list[str] = []
    for line in lines:
        notice = _NOTICE.match(line)
        found = ("action", line) if notice else opening(line)
        if found and (notice or plain_name(found[0]) in speakers):
            if name or any(said):
                yield name, "\n".join(said).strip()
            name, said = found[0], [found[1]]
        else:
            said.append(line)
    if name or any(said):
        yield name, "\n".join(said).strip()


def transcript_lines(text: str) -> list[str]:
    """The lines of a text, with a template's marks written as labels that each start a line."""
    if not _MAY_BE_MARKED.search(text):
        return [text]
    if "[/INST]" in text:
        for mark, role in _LLAMA_2.items():
            text = text.replace(mark, f"<|{role}|>")
    text, marks = _TEMPLATE.subn(lambda mark: f"\n{mark[mark.lastindex or 0]}: ", text)
    if marks or "<|endoftext|>" in text:
        text = _TEMPLATE_ENDS.sub("", text)
    elif "\n" not in text and _INLINE_ROLE.match(f" {text}", 1):
        text = _INLINE_ROLE.sub("\n", text)
    return [line.strip() for line in text.strip().split("\n")]


def ended_turns(text: str) -> list[str]:
    """The Ubuntu corpus ends a message with __eou__, and a speaker's turn with __eot__."""
    end = "__eot__" if "__eot__" in text else END_OF_TURN
    turns = text.removesuffix(end).split(end)
    return [" ".join(filter(None, map(str.strip, turn.split(END_OF_TURN)))) for turn in turns]


def holds_dialogue(text: str) -> bool:
    """Whether one string has the turns of several speakers."""
    if END_OF_TURN in text.removesuffix(END_OF_TURN):
        return True
    lines = transcript_lines(text)
    return len(lines) > 1 and len(find_speakers(lines)) > 1


def are_speakers(names: Sequence[str], one_dialogue: bool) -> bool:
    """Whether the first halves of some pairs are speakers, rather than turns."""
    known = sum(plain_name(name) in roles.KNOWN for name in names)
    if known > len(names) / 2:
        return True
    if not all(opening(f"x{name}: ") and not name.endswith(".") for name in set(names)):
        return False
    changes = sum(a != b for a, b in pairwise(names))
    if 1 < len(set(names)) <= min(2 * len(names) / 3, changes):
        return True
    like_names = all(name.count(" ") < 2 and _is_capitalised(name) for name in names)
    return one_dialogue and (known > 0 or like_names) and len(names) > 1


def _is_capitalised(name: str) -> bool:
    return not any(word[0].islower() for word in name.split())
