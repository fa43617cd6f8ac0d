"""Cut dialogues into (query, response, future) triples."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from sys import maxsize

from posterior_gan.params.schema import TURNS, Triples
from posterior_gan.text.conversation import USER, Conversation
from posterior_gan.text.limits import first_tokens, last_tokens, length
from posterior_gan.text.triples import Triple

# Two dialogues that share a turn of this many words are likely copies of one another.
_LONG_TURN = 10
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


@dataclass
class CutCorpus:
    """A corpus's triples, by unit: a film, or else a dialogue. A unit is never split."""

    units: dict[str | int, list[Triple]] = field(default_factory=lambda: defaultdict(list))
    conversations: dict[int, Conversation] = field(default_factory=dict)  # By `Triple.dialogue`.
    long_turns: dict[str, list[str | int]] = field(default_factory=lambda: defaultdict(list))
    dialogues: int = 0
    triples: int = 0  # With a future.
    closing_turns: int = 0  # Without one.
    dropped: Counter[str] = field(default_factory=Counter)


def cut_triples(
    dialogues: Iterable[Conversation],
    tokenise: Callable[[str], str],
    settings: Triples,
    masked: bool = False,
    enough: float = float("inf"),
) -> CutCorpus:
    """Mask, tokenise and cut `dialogues`, reading no further once there are `enough` triples."""
    found, seen = CutCorpus(), set()
    for number, dialogue in enumerate(dialogues):
        found.dialogues += 1
        dialogue, tokens = _tokenised(dialogue, tokenise, masked, found.dropped)
        keys = list(map(normalised, tokens))
        whole = "\n".join([dialogue.system, *keys, str([m.learn for m in dialogue.messages])])
        digest = hashlib.blake2b(whole.encode(), digest_size=16).digest()
        # The paper's split keeps duplicates, and `triple` is there to reproduce it.
        if digest in seen and settings.split_by == "dialogue":
            found.dropped["duplicate dialogues"] += 1
            continue
        seen.add(digest)
        if not (triples := list(_cut(number, dialogue, tokens, settings, found.dropped))):
            continue
        unit = dialogue.group or number
        found.units[unit] += triples
        found.conversations[number] = dialogue
        closing = not triples[-1].future
        found.triples += len(triples) - closing
        found.closing_turns += closing
        for turn, key in zip(tokens, keys, strict=True):
            if _is_long(turn):
                found.long_turns[key].append(unit)
        if found.triples >= enough:
            break
    found.dropped = +found.dropped
    return found


def normalised(turn: str) -> str:
    """What is left of a turn without its case, spaces and punctuation."""
    return _NOT_ALPHANUMERIC.sub("", turn.lower())


def _tokenised(
    dialogue: Conversation, tokenise: Callable[[str], str], masked: bool, dropped: Counter[str]
) -> tuple[Conversation, list[str]]:
    """The conversation as training sees it, and each turn's tokens."""
    dialogue = dialogue.masked() if masked else dialogue
    tokens = {each.content: tokenise(each.content) for each in dialogue.messages}
    spoken = [each for each in dialogue.messages if tokens[each.content]]
    dropped["turns without a token"] += len(dialogue.messages) - len(spoken)
    dialogue = replace(dialogue, messages=spoken).in_turns()
    return dialogue, [tokens.get(turn) or tokenise(turn) for turn in dialogue.turns]


def _cut(
    number: int, dialogue: Conversation, tokens: list[str], settings: Triples, dropped: Counter[str]
) -> Iterator[Triple]:
    texts = dialogue.turns
    # With no limit, a pretrained model cuts by its own tokens, and these serve only the metrics.
    max_query, max_response = settings.max_query or maxsize, settings.max_response or maxsize
    for place, message in enumerate(dialogue.messages):
        later = len(texts) - 1 - place
        if message.role == USER:
            dropped["responses of another speaker"] += 1
        elif not message.learn:
            dropped["responses marked as not to be learnt"] += 1
        elif place < settings.min_turns:
            dropped["responses with too few turns before"] += 1
        elif later < settings.min_turns and (later or not settings.closing_turns):
            dropped["responses with too few turns after"] += 1
        elif length(tokens[place]) < settings.min_response:
            dropped[f"responses under {settings.min_response} tokens"] += 1
        else:
            before, after = slice(max(place - TURNS, 0), place), slice(place + 1, place + 1 + TURNS)
            (response,) = first_tokens([tokens[place]], max_response)
            future = first_tokens(tokens[after], settings.max_future)
            yield Triple(
                number,
                last_tokens(tokens[before], max_query),
                response,
                future,
                texts[before],
                message.content,
                texts[after],
                place,
                response_cut=response != tokens[place],
                future_cut=future != tokens[after][: len(future)],
            )


def _is_long(turn: str) -> bool:
    return (
        length(turn) >= _LONG_TURN and sum(map(bool, map(normalised, turn.split()))) >= _LONG_TURN
    )
