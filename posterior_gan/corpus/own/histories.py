"""Rows that each repeat the conversation so far, as one conversation."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import accumulate, pairwise

from posterior_gan.corpus.own.order import put_in_order
from posterior_gan.corpus.own.table import Chat, Entry, Reading
from posterior_gan.text.conversation import MAX_HISTORY

_COMMON = 10  # An opening that more conversations share is a greeting, and ties none together.


def merged(rows: list[Chat], reading: Reading) -> list[Chat]:
    """Each reply keeps the columns of its own row. Branches of one session share a group."""
    _follow_responses(rows)
    named = [each.row.conversation for each in rows if each.row.conversation]
    sessions = len(set(named)) < len(named)  # A proxy may make up a session for each request.
    for each in rows:
        each.group = _session(each) if sessions else None
    keys = {id(each): _prefixes(each) for each in rows}
    starts = {key for each in keys.values() for key in each[:-1]}
    whole = not any(each.row.logged for each in rows)  # No row keeps its reply apart.
    if whole and 5 * sum(each[-1] in starts for each in keys.values()) < len(rows):
        return [replace(each, group=None) for each in rows]  # Few go on from another: no log.
    for each in (each for each in rows if not each.row.logged):
        last, each.row.logged = each.entries[-1], True
        last.logged, last.columns = whole, last.columns | each.row.columns
    forgetful = all(_history(each) < 2 for each in rows)
    unique = {(each.row.id or id(each), keys[id(each)][-1]): each for each in rows}.values()
    reading.skipped["repeated requests"] += len(rows) - len(unique)
    chats = list(unique) if forgetful else _longest(list(unique), keys, reading.skipped)
    chats = _stitched(_in_order(chats, reading), forgetful)
    logged = {key for each in chats for key, entry in _exchanges(each) if entry.logged}
    shared = Counter(key for each in chats for key in keys[id(each)])
    names: dict[int, str] = {}
    for each in chats:
        for key, entry in _exchanges(each):  # A branch has the turns before it as context.
            entry.learn = entry.learn and (entry.logged or key not in logged)
        opening = next((key for key in keys[id(each)] if shared[key] <= _COMMON), 0)
        if not each.group and shared[opening] > 1:
            each.group = names.setdefault(opening, each.row.where)
        each.group = each.group or _session(each)  # It may go on in another day's file.
    return chats


def _session(chat: Chat) -> str | None:
    return f"session {chat.row.conversation}" if chat.row.conversation else None


def _follow_responses(rows: list[Chat]) -> None:
    """OpenAI's Responses name the one before, in place of a history."""
    by_id = {
        name: (each.entries, each.row.columns.get("previous_response_id"))
        for each in rows
        if (name := each.row.columns.get("response_id"))
    }
    for each in rows if by_id else ():
        name = each.row.columns.get("previous_response_id")
        while name in by_id and len(each.entries) < MAX_HISTORY:
            entries, name = by_id[name]
            each.entries = [replace(e, logged=False, columns={}) for e in entries] + each.entries


def _prefixes(chat: Chat) -> list[int]:
    """For each message, a key of the conversation up to it."""
    texts = (each.text for each in chat.entries)
    return list(accumulate(texts, lambda *pair: hash(pair), initial=hash(chat.group)))[1:]


def _history(chat: Chat) -> int:
    return next((at for at, each in enumerate(chat.entries) if each.logged), len(chat.entries))


def _exchanges(chat: Chat) -> list[tuple[object, Entry]]:
    return [((chat.group, a.text, b.text), b) for a, b in pairwise(chat.entries)]


def _longest(rows: list[Chat], keys: dict[int, list[int]], skipped: Counter[str]) -> list[Chat]:
    """The rows that no other goes on from, with the replies of the rest put in their places."""
    ending = Counter(keys[id(each)][-1] for each in rows if each.entries[-1].logged)
    through: dict[int, list[Chat]] = defaultdict(list)
    placed: Counter[int] = Counter()
    kept = set()
    for row in sorted(rows, key=lambda each: len(each.entries), reverse=True):
        *earlier, last = keys[id(row)]
        # With no session, two people may say the same. Only a retry has no earlier row of its own.
        before = next((key for key in reversed(earlier) if key in ending), None)
        retry = row.group or not row.entries[-1].logged
        retry = retry or (before is not None and len(through[before]) >= ending[before])
        if placed[last] < len(through[last]):
            start = _history(row)
            through[last][placed[last]].entries[start : len(row.entries)] = row.entries[start:]
        elif retry and through[last]:
            skipped["repeated requests"] += 1
            continue
        else:
            kept.add(id(row))
            for key in (*earlier, last):
                through[key].append(row)
        placed[last] += 1
    return [each for each in rows if id(each) in kept]


def _in_order(chats: list[Chat], reading: Reading) -> list[Chat]:
    by_row, sessions = {id(each.row): each for each in chats}, defaultdict(list)
    for each in chats:
        each.row.position = each.row.position if each.group else ""
        sessions[each.group].append(each.row)
    timed = (rows for rows in sessions.values() if len({bool(row.time) for row in rows}) == 1)
    put_in_order([rows for rows in timed if len(rows) > 1], reading.settings)
    return [by_row[id(row)] for rows in sessions.values() for row in rows]


def _stitched(chats: list[Chat], forgetful: bool) -> list[Chat]:
    """Where a history was cut short, or none is sent, a row goes on from the one that it meets."""
    found: list[Chat] = []
    ends: dict[tuple[str | None, ...], Chat] = {}
    for chat in chats:
        texts, least = [each.text for each in chat.entries], 1 if chat.group else 2
        for met in range(_history(chat), least - 1, -1):
            earlier = ends.get((chat.group, *texts[met - least : met]))
            checked = texts[met - 1 if chat.group else 0 : met]
            if earlier and [each.text for each in earlier.entries[-len(checked) :]] == checked:
                break
        else:
            same = forgetful and chat.group and found and found[-1].group == chat.group
            earlier, met = found[-1] if same else None, 0
        if earlier:
            earlier.entries += chat.entries[met:]
        else:
            found.append(chat)
        ends[chat.group, *texts[-least:]] = earlier or chat
    return found
