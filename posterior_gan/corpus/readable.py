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


def readable(turn: str, language: str) -> str:
    text = _CLITIC.sub(r"\1", turn)
    text = re.sub(r"\bi\b", "I", text) if language == "en" else _ELISION.sub("", text)
    for pattern, joined in _JOINS:
        text = pattern.sub(joined, text)
    return _SENTENCE_START.sub(lambda start: start[0].upper(), text)
