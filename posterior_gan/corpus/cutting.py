"""Cut dialogues into (query, response, future) triples."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from posterior_gan.corpus.dialogue import Dialogue
from posterior_gan.params.schema import TURNS, Triples
from posterior_gan.text.limits import first_tokens, last_tokens, length
from posterior_gan.text.masking import mask
from posterior_gan.text.triples import Triple

# Two dialogues that share a turn of this many words are likely copies of one another.
_LONG_TURN = 10
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


@dataclass
class CutCorpus:
    """A corpus's triples, by unit: a film, or else a dialogue. A unit is never split."""

    units: dict[str | int, list[Triple]] = field(default_factory=lambda: defaultdict(list))
    long_turns: dict[str, list[str | int]] = field(default_factory=lambda: defaultdict(list))
    dialogues: int = 0
    triples: int = 0  # With a future.
    closing_turns: int = 0  # Without one.
    dropped: Counter[str] = field(default_factory=Counter)


class _Turn(NamedTuple):
    text: str
    tokens: str
    may_respond: bool


def cut_triples(
    dialogues: Iterable[Dialogue],
    tokenise: Callable[[str], str],
    settings: Triples,
    responders: Sequence[str] = (),
    masked: bool = False,
    enough: float = float("inf"),
) -> CutCorpus:
    """Mask, tokenise and cut `dialogues`, reading no further once there are `enough` triples."""
    found, seen = CutCorpus(), set()
    for number, dialogue in enumerate(dialogues):
        found.dialogues += 1
        turns = list(_turns(dialogue, tokenise, responders, masked))
        found.dropped["turns without a token"] += len(dialogue.turns) - len(turns)
        keys = [normalised(turn.tokens) for turn in turns]
        digest = hashlib.blake2b("\n".join(keys).encode(), digest_size=16).digest()
        # The paper's split keeps duplicates, and `triple` is there to reproduce it.
        if digest in seen and settings.split_by == "dialogue":
            found.dropped["duplicate dialogues"] += 1
            continue
        seen.add(digest)
        if not (triples := list(_cut(number, turns, settings, found.dropped))):
            continue
        unit = dialogue.group or number
        found.units[unit] += triples
        closing = not triples[-1].future
        found.triples += len(triples) - closing
        found.closing_turns += closing
        for turn, key in zip(turns, keys, strict=True):
            if _is_long(turn.tokens):
                found.long_turns[key].append(unit)
        if found.triples >= enough:
            break
    found.dropped = +found.dropped
    return found


def normalised(turn: str) -> str:
    """What is left of a turn without its case, spaces and punctuation."""
    return _NOT_ALPHANUMERIC.sub("", turn.lower())


def _turns(
    dialogue: Dialogue, tokenise: Callable[[str], str], responders: Sequence[str], masked: bool
) -> Iterator[_Turn]:
    """The turns that have tokens."""
    wanted = {name.casefold() for name in responders}
    speakers = dialogue.speakers or [""] * len(dialogue.turns)
    texts = map(mask, dialogue.turns) if masked else dialogue.turns
    for text, speaker in zip(texts, speakers, strict=True):
        if tokens := tokenise(text):
            yield _Turn(text, tokens, not wanted or speaker.casefold() in wanted)


def _cut(
    number: int, turns: list[_Turn], settings: Triples, dropped: Counter[str]
) -> Iterator[Triple]:
    texts, tokens = [turn.text for turn in turns], [turn.tokens for turn in turns]
    for place, turn in enumerate(turns):
        later = len(turns) - 1 - place
        if not turn.may_respond:
            dropped["responses of another speaker"] += 1
        elif place < settings.min_turns:
            dropped["responses with too few turns before"] += 1
        elif later < settings.min_turns and (later or not settings.closing_turns):
            dropped["responses with too few turns after"] += 1
        elif length(turn.tokens) < settings.min_response:
            dropped[f"responses under {settings.min_response} tokens"] += 1
        else:
            before, after = slice(max(place - TURNS, 0), place), slice(place + 1, place + 1 + TURNS)
            (response,) = first_tokens([turn.tokens], settings.max_response)
            future = first_tokens(tokens[after], settings.max_future)
            yield Triple(
                number,
                last_tokens(tokens[before], settings.max_query),
                response,
                future,
                texts[before],
                turn.text,
                texts[after],
                place,
                response_cut=response != turn.tokens,
                future_cut=future != tokens[after][: len(future)],
            )


def _is_long(turn: str) -> bool:
    return (
        length(turn) >= _LONG_TURN and sum(map(bool, map(normalised, turn.split()))) >= _LONG_TURN
    )
