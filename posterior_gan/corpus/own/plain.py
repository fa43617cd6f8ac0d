"""Text files: a turn a line with blank lines between dialogues, or a dialogue a line."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from posterior_gan.corpus.dialogue import Dialogue
from posterior_gan.corpus.text import lines, read_text

END_OF_TURN = "__eou__"


def read_plain(path: Path, skipped: Counter[str]) -> Iterator[Dialogue]:
    return plain_dialogues(lines(read_text(path)), skipped)


def plain_dialogues(text: list[str], skipped: Counter[str]) -> Iterator[Dialogue]:
    stripped = [line.strip().replace(END_OF_TURN.upper(), END_OF_TURN) for line in text]
    if not any(END_OF_TURN in line.removesuffix(END_OF_TURN) for line in stripped):
        for filled, block in groupby((line.removesuffix(END_OF_TURN) for line in stripped), bool):
            if filled:
                yield Dialogue([turn.strip() for turn in block])
        return
    for line in filter(None, stripped):
        turns = [turn.strip() for turn in line.removesuffix(END_OF_TURN).split(END_OF_TURN)]
        skipped["messages without text"] += turns.count("")
        if any(turns):
            yield Dialogue([turn for turn in turns if turn])
