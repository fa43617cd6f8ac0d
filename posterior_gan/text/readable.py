"""Tokens back to text that reads as if typed."""

import re

_JOINS = (
    (re.compile(r" (?=[.,!?;:%)\]}。，！？、]+(?: |$))"), ""),
    (re.compile(r"(?<=[(\[{$£€¥¿¡]) "), ""),
    (re.compile(r"(?<=\w) ([-/]) (?=\w)"), r"\1"),
    (re.compile(r'" ([^"]*?) "'), r'"\1"'),
    (re.compile(r"(?<=[\u3040-\u9fff]) (?=[\u3040-\u9fff])"), ""),
)
_CLITIC = re.compile(r" (n't|'(?:s|m|d|ll|ve|re))(?!\w)")
_ELISION = re.compile(r"(?<=\w') (?=\w)")
_SENTENCE_START = re.compile(r"""(?:^|(?<!\.)[.!?] )["(¿¡]?\w""")
_LOOSE_APOSTROPHE = re.compile(
    r"(?<=\w) ?['’] ?(?=(?:s|t|m|d|ll|ve|re|clock)\b(?!['-]))|(?<=\b[Mm]a) ?['’] ?(?=am\b)"
)
_CAPITAL_CLITIC = re.compile(r"(?<=\w) ?[’'] (Ve|Re|Ll|[MSTD])\b(?!['-])")
_GLUED = re.compile(r"(?<=[a-z]{2}[.?!])(?=[A-Z](?:[a-z' ]|$))")


def readable(turn: str, language: str) -> str:
    text = _CLITIC.sub(r"\1", turn)
    text = re.sub(r"\bi\b", "I", text) if language == "en" else _ELISION.sub("", text)
    return _SENTENCE_START.sub(lambda start: start[0].upper(), _joined(text))


def respaced(turn: str) -> str:
    """An English turn that its corpus published half tokenised, spaced as it was typed."""
    text = _CAPITAL_CLITIC.sub(lambda clitic: f"'{clitic[1].lower()}", " ".join(turn.split()))
    text = _CLITIC.sub(r"\1", _LOOSE_APOSTROPHE.sub("'", text))
    return _GLUED.sub(" ", _joined(text))


def _joined(text: str) -> str:
    for pattern, joined in _JOINS:
        text = pattern.sub(joined, text)
    return text
