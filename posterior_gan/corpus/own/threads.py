"""Messages that point to the one that they answer."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.own.table import Entry

MAX_GROWTH = 100  # Branches repeat what they share, which a long thread does quadratically.
# Reddit prefixes an id with its kind, and pandas writes a column with gaps as fractions.
_DECORATION = re.compile(r"^t\d_|\.0$")
_NO_PARENT = ("", "none", "null", "nan", "na", "0", "-1")


def is_tree(messages: list[Entry]) -> bool:
    """In a chat most messages answer none in particular, and a reply only quotes its parent."""
    if not any(each.parent for each in messages):
        return False
    ids = {plain_id(each.id) for each in messages}
    answered = {plain_id(each.parent) for each in messages} & ids - {""}
    openers = [
        each
        for each in messages
        if each.parent.lower() in _NO_PARENT and plain_id(each.parent) not in answered
    ]
    if not answered or len(openers) < 2:
        return bool(answered)
    mostly_linked = sum(plain_id(each.id) not in answered for each in openers) < len(messages) / 3
    if not messages[0].conversation:
        return mostly_linked or messages[0].threaded
    # Within a named conversation, replies that each follow their parent show no branch.
    pairs = pairwise(map(plain_id, (each.id for each in messages)))
    beside = {pair for a, b in pairs for pair in ((a, b), (b, a))}
    links = {(plain_id(each.id), plain_id(each.parent)) for each in messages}
    return mostly_linked and any(link not in beside for link in links if link[1] in answered)


def paths(messages: list[Entry]) -> Iterator[list[Entry]]:
    """Every path from a first message to a message that nobody answered."""
    by_id: dict[str, int] = {}
    for place, message in enumerate(messages):
        if message.id and by_id.setdefault(plain_id(message.id), place) != place:
            raise UserError(
                f"{message.where}: another message has the id {message.id[:40]}, so a reply could "
                "be to either. Give each its own."
            )
    children = defaultdict(list)
    for place, message in enumerate(messages):
        parent = by_id.get(plain_id(message.parent))
        children[None if parent == place else parent].append(place)

    unreached, room = set(range(len(messages))), MAX_GROWTH * len(messages)
    path: list[Entry] = []
    waiting = [(root, 0) for root in reversed(children[None])]
    while waiting:
        place, depth = waiting.pop()
        path[depth:] = [messages[place]]
        unreached.remove(place)
        waiting += [(child, depth + 1) for child in reversed(children[place])]
        if not children[place]:
            room -= len(path)
            yield path.copy()
        if room < 0:
            raise UserError(
                f"{path[0].where}: this thread's branches would repeat each message over "
                f"{MAX_GROWTH} times, the limit. Remove the parent column to read it as one chat."
            )
    if unreached:
        raise UserError(
            f"{messages[min(unreached)].where}: its parents lead round in a circle. "
            "Leave the parent of a thread's first message empty."
        )


def plain_id(name: str) -> str:
    return _DECORATION.sub("", name)
