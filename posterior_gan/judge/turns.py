"""What the model makes of each reply: in its conversation, alone, and in the answer to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_gan.judge.reader import Passage, Reader, Reading
from posterior_gan.judge.transcript import SILENCE, Line, Span
from posterior_gan.text.conversation import Conversation, Prompt

_RECALLED = 12  # Earlier lines, in which a reply is searched for repeats.


class Turn(NamedTuple):
    before: list[Line]  # The nearest last. Sides alternate, so the last is the other side's.
    line: Line
    in_context: Reading
    alone: np.ndarray | None  # Its log-probabilities after a turn in which nothing was said.
    cut: bool
    answer: Reading | None = None  # The other side's next message.


def read_replies(
    reader: Reader, prompts: Sequence[Prompt], replies: Sequence[Sequence[str]]
) -> list[Turn]:
    """Each of `replies[i]` as the answer to `prompts[i]`, one prompt after another."""
    write, asked = reader.transcriber, []
    for prompt, texts in zip(prompts, replies, strict=True):
        system, lines = write.line(prompt.system), [*map(write.line, prompt.turns or [SILENCE])]
        *_, (first, _) = write.windows(lines)
        context = write.context(system, lines, first, len(lines))
        for line in map(write.line, texts):
            passage = (context, (write.span(line, len(lines)),))
            asked.append((lines[-_RECALLED:], line, passage, system.cut or lines[-1].cut))
    found = reader.read([passage for _, _, passage, _ in asked])
    alone = _alone(reader, [line for _, line, _, _ in asked])
    return [
        Turn(before, line, found[passage][0], alone[line.text], cut or line.cut)
        for before, line, passage, cut in asked
    ]


def read_turns(
    reader: Reader,
    conversations: Sequence[Conversation],
    places: Sequence[Sequence[int]],
    quick: bool = False,
) -> list[Turn | None]:
    """Each place of each conversation. None is an empty message, or one with nothing before it."""
    scripts = [_Script(reader, *each) for each in zip(conversations, places, strict=True)]
    passages = {passage: None for each in scripts for passage, _ in each.passages.values()}
    found = reader.read(list(passages), quick)
    lines = [each.lines[at] for each in scripts for at in each.wanted if at]
    alone = {} if quick else _alone(reader, lines)
    return [each.turn(at, found, alone) if at else None for each in scripts for at in each.wanted]


class _Script:
    """A conversation's lines, and the passages that the wanted places need."""

    def __init__(self, reader: Reader, conversation: Conversation, places: Sequence[int]) -> None:
        write, messages = reader.transcriber, conversation.messages
        spoken = [at for at, each in enumerate(messages) if each.content.strip()]
        self.system, self.lines = write.line(conversation.system), list[Line]()
        line_of: dict[int, int] = {}
        self._answers: dict[int, int] = {}
        waiting: list[int] = []
        for previous, at in zip([None, *spoken], spoken, strict=False):
            if previous is not None and conversation.same_side(previous, at):
                self.lines.append(write.line(SILENCE))
            else:
                self._answers |= dict.fromkeys(waiting, len(self.lines))
                waiting = []
            line_of[at] = len(self.lines)
            waiting.append(len(self.lines))
            self.lines.append(write.line(messages[at].content))
        self.wanted = [line_of.get(at, 0) for at in places]

        needed = {each for at in self.wanted if at for each in (at, self._answers.get(at, at))}
        self.passages: dict[int, tuple[Passage, int]] = {}  # And the line's place in it.
        for first, window in write.windows(self.lines):
            if inside := [at for at in window if at in needed]:
                spans = (write.span(self.lines[at], at) for at in range(window[0], inside[-1] + 1))
                passage = (write.context(self.system, self.lines, first, window[0]), tuple(spans))
                self.passages |= {at: (passage, at - window[0]) for at in inside}

    def turn(
        self, at: int, found: dict[Passage, list[Reading]], alone: dict[str, np.ndarray]
    ) -> Turn:
        def read(place: int) -> Reading:
            passage, number = self.passages[place]
            return found[passage][number]

        before, line = self.lines[max(at - _RECALLED, 0) : at], self.lines[at]
        answer = read(self._answers[at]) if at in self._answers else None
        cut = self.system.cut or before[-1].cut or line.cut
        return Turn(before, line, read(at), alone.get(line.text), cut, answer)


def _alone(reader: Reader, lines: Sequence[Line]) -> dict[str, np.ndarray]:
    passages = {line.text: (reader.transcriber.no_query, (Span(line.ids),)) for line in lines}
    found = reader.read(list(passages.values()))
    return {text: found[passage][0].log_probs for text, passage in passages.items()}
