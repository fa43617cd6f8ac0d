"""Cut dialogues into (query, response, future) triples."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from posterior_gan.corpus.dialogue import Dialogue, Triple
from posterior_gan.params.schema import TURNS, Triples

# Two dialogues that share a turn of this many words are likely copies of one another.
_LONG_TURN = 10
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


@dataclass
class Harvest:
    """A corpus's triples, by unit: a film, or else a dialogue. A unit is never split."""

    units: dict[str | int, list[Triple]] = field(default_factory=lambda: defaultdict(list))
    long_turns: dict[str, list[str | int]] = field(default_factory=lambda: defaultdict(list))
    dialogues: int = 0
    triples: int = 0
    dropped: Counter[str] = field(default_factory=Counter)


def harvest(
    dialogues: Iterable[Dialogue],
    tokenise: Callable[[str], str],
    settings: Triples,
    responders: Sequence[str] = (),
    enough: float = float("inf"),
) -> Harvest:
    """Tokenise and cut `dialogues`, reading no further once there are `enough` triples."""
    found, seen = Harvest(), set()
    for number, dialogue in enumerate(dialogues):
        found.dialogues += 1
        turns, may_respond = _tokenised(dialogue, tokenise, responders)
        found.dropped["turns without a token"] += len(dialogue.turns) - len(turns)
        keys = [loosely(turn) for turn in turns]
        digest = hashlib.blake2b("\n".join(keys).encode(), digest_size=16).digest()
        # The paper's split keeps duplicates, and `triple` is there to reproduce it.
        if digest in seen and settings.split_by == "dialogue":
            found.dropped["duplicate dialogues"] += 1
            continue
        seen.add(digest)
        if not (triples := list(_cut(number, turns, may_respond, settings, found.dropped))):
            continue
        unit = dialogue.group or number
        found.units[unit] += triples
        found.triples += len(triples)
        for turn, key in zip(turns, keys, strict=True):
            if _is_long(turn):
                found.long_turns[key].append(unit)
        if found.triples >= enough:
            break
    found.dropped = +found.dropped
    return found


def loosely(turn: str) -> str:
    """What is left of a tokenised turn without its punctuation."""
    return _NOT_ALPHANUMERIC.sub("", turn)


def last_tokens(turns: Sequence[str], limit: int) -> list[str]:
    """The last `limit` tokens of the last three turns."""
    kept: list[str] = []
    for turn in reversed(turns[-TURNS:]):
        if limit > 0:
            kept.insert(0, turn if _length(turn) <= limit else " ".join(turn.split()[-limit:]))
        limit -= _length(turn)
    return kept


def first_tokens(turns: Sequence[str], limit: int) -> list[str]:
    """The first `limit` tokens of the first three turns."""
    kept = []
    for turn in turns[:TURNS]:
        if limit > 0:
            kept.append(turn if _length(turn) <= limit else " ".join(turn.split()[:limit]))
        limit -= _length(turn)
    return kept


def _tokenised(
    dialogue: Dialogue, tokenise: Callable[[str], str], responders: Sequence[str]
) -> tuple[list[str], list[bool]]:
    """The turns that have tokens, and whether each may be a response."""
    wanted = {name.casefold() for name in responders}
    speakers = dialogue.speakers or [""] * len(dialogue.turns)
    turns, may_respond = [], []
    for text, speaker in zip(dialogue.turns, speakers, strict=True):
        if turn := tokenise(text):
            turns.append(turn)
            may_respond.append(not wanted or speaker.casefold() in wanted)
    return turns, may_respond


def _cut(
    number: int, turns: list[str], may_respond: list[bool], settings: Triples, dropped: Counter[str]
) -> Iterator[Triple]:
    for place, response in enumerate(turns):
        if not may_respond[place]:
            dropped["responses of another speaker"] += 1
        elif place < settings.min_turns:
            dropped["responses with too few turns before"] += 1
        elif len(turns) - 1 - place < settings.min_turns:
            dropped["responses with too few turns after"] += 1
        elif _length(response) < settings.min_response:
            dropped[f"responses under {settings.min_response} tokens"] += 1
        else:
            yield Triple(
                number,
                last_tokens(turns[max(place - TURNS, 0) : place], settings.max_query),
                first_tokens([response], settings.max_response)[0],
                first_tokens(turns[place + 1 : place + 1 + TURNS], settings.max_future),
            )


def _length(turn: str) -> int:
    return turn.count(" ") + 1


def _is_long(turn: str) -> bool:
    return _length(turn) >= _LONG_TURN and sum(map(bool, map(loosely, turn.split()))) >= _LONG_TURN
