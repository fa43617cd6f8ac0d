"""A conversation as the judge's model reads it: `A:` and `B:` lines, in windows."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from posterior_gan.text.readable import readable, respaced

MAX_TURN = 768  # In the model's tokens. A longer turn, or system prompt, loses its middle.
SILENCE = "..."  # A turn in which nothing was said.

_LINK = re.compile(r"\b(?:https?://|www\.)\S*[\w/]|\b[\w-]{1,63}\.(?:com|org|net)/\S*\w|\[email\]")
_WORD = re.compile(r"\w+(?:[-./]\w+)*|\[number\]")
_CODE = re.compile(r"^(?:\D*+\d){5}|^(?=.{6}).*?(?:\d[A-Za-z]++\d|[A-Z]\d++[A-Z])|\[")

Ids = tuple[int, ...]


class Line(NamedTuple):
    """A turn, from the space after its speaker's tag to its line end."""

    text: str
    ids: Ids
    spans: np.ndarray  # Each token's first character and the one after its last: [tokens, 2].
    cut: bool


class Span(NamedTuple):
    """A line, and the next speaker's tag. At the tag's end the model imagines their answer."""

    ids: Ids
    tag: Ids = ()


class Transcriber:
    def __init__(self, tokeniser: Any, positions: int) -> None:
        self._tokeniser = tokeniser
        # A window holds a system prompt, two turns' worth of context, and the turn itself.
        self.limit = min(MAX_TURN, positions // 5)
        self._tags = [self._encode(tag).ids for tag in ("A:", "B:")]
        marked = tokeniser("A")["input_ids"]
        self._start = tuple(marked[:1]) if marked[0] == tokeniser.bos_token_id else ()
        # Without a turn before it, a reply would gain from any query for looking like a reply.
        self.no_query = self.context(self.line(""), [self.line(SILENCE)], 0, 1)

    def line(self, turn: str) -> Line:
        most = 16 * self.limit  # Characters, which bound the time that a huge turn takes.
        huge = len(turn) > 2 * most
        whole = self._encode(f" {typed(turn[:most] + ' ' + turn[-most:] if huge else turn)}\n")
        if len(whole.ids) <= self.limit:
            return whole._replace(cut=huge)
        head, tail = whole.spans[[2 * self.limit // 3, -(self.limit // 3)], 0]
        return self._encode(whole.text[:head] + whole.text[tail:])._replace(cut=True)

    def span(self, line: Line, place: int) -> Span:
        return Span(line.ids, self._tags[(place + 1) % 2])

    def context(self, system: Line, lines: Sequence[Line], first: int, place: int) -> Ids:
        """What is read before the line at `place`, in a window that opens with line `first`."""
        opening = self._encode(f"Context:{system.text}").ids if system.text.strip() else ()
        spans = (chain(*self.span(lines[at], at)) for at in range(first, place))
        return (*self._start, *opening, *self._tags[first % 2], *chain(*spans))

    def windows(self, lines: Sequence[Line]) -> Iterator[tuple[int, range]]:
        """Each window's first line, and the places that it is read for.

        A line's window depends only on the lines before it. The last also serves the next place.
        """
        ends = np.cumsum([0, *(sum(map(len, self.span(line, 0))) for line in lines)])
        first = start = 0
        for place in range(1, len(lines) + 1):
            if ends[place] - ends[first] > 2 * self.limit:
                yield first, range(start, place)
                kept = int(np.searchsorted(ends, ends[place] - self.limit // 2))
                first, start = min(kept, place - 1), place
        yield first, range(start, len(lines))

    def _encode(self, text: str) -> Line:
        found = self._tokeniser(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        return Line(text, tuple(found["input_ids"]), np.array(found["offset_mapping"]), False)


def typed(turn: str) -> str:
    """One spelling for typed and for tokenised text, so that a shared format earns nothing.

    No model can predict a link or a reference number, so each becomes a plain stand-in.
    """
    turn = _LINK.sub("example.com", turn)
    turn = _WORD.sub(lambda word: "123" if _CODE.search(word[0]) else word[0], turn)
    return readable(respaced(turn), "en")
