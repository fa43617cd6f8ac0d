"""The evaluated items as prompts for any model, and its answers, both as JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import value_digest

_ANSWER = '{"id": ..., "response": "..."}'
_PROMPT = '{"id": ..., "messages": [{"role": "user", "content": "..."}]}'
_ID = re.compile(r"((?:valid|test)-[0-9a-f]{8})-\d+")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_NAMED = 5  # Ids in a message.


def prompt_ids(split: str, queries: Sequence[Sequence[str]]) -> list[str]:
    """Each id holds a digest of all the queries, so that it fits no other split."""
    digest = value_digest(queries)[:8]
    return [f"{split}-{digest}-{number}" for number in range(1, len(queries) + 1)]


def as_messages(query: Sequence[str]) -> list[dict[str, str]]:
    """The turns, with roles that alternate and end with the user."""
    return [
        {"role": "user" if (len(query) - at) % 2 else "assistant", "content": turn}
        for at, turn in enumerate(query)
    ]


def parse_prompts(name: object, lines: Sequence[str]) -> dict[str, list[str]]:
    """The query of each id. A system message is not a turn."""
    records = list(_records(name, lines, _PROMPT))
    queries = {}
    for where, key, record in records:
        try:
            spoken = [each for each in record["messages"] if each.get("role") != "system"]
            queries[key] = [_text(each["content"]) for each in spoken]
        except (KeyError, TypeError, AttributeError) as error:
            raise UserError(f"{where}: no list of messages with text. Write {_PROMPT}") from error
    if len(queries) < len(records):
        raise UserError(f"{name}: {_repeated([key for _, key, _ in records])}")
    return queries


def parse_answers(name: object, lines: Sequence[str], ids: Sequence[str] | None) -> dict[str, str]:
    """The response to each id, in the order of `ids`, or without them in the file's."""
    answers = []
    for where, key, record in _records(name, lines, _ANSWER):
        if not isinstance(record.get("response"), str):
            raise UserError(
                f'{where}: no text under "response" (found the keys {_some(list(record))}). '
                f'Write {_ANSWER}, with "" where the system gave none.'
            )
        answers.append((key, _text(record["response"])))
    responses = dict(answers)
    ids = list(responses) if ids is None else ids
    _check_ids(name, [key for key, _ in answers], ids)
    return {key: responses[key] for key in ids}


def _records(name: object, lines: Sequence[str], shape: str) -> Iterator[tuple[str, str, Any]]:
    """Where each object is, its id, and the object."""
    for number, line in enumerate(lines, 1):
        # Files that were joined keep their byte-order marks.
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        where = f"{name}, line {number}"
        try:
            record = json.loads(line, parse_int=str, parse_float=str, strict=False)
        except (json.JSONDecodeError, RecursionError) as error:
            raise UserError(f"{where}: not valid JSON. Each line should be one {shape}") from error
        if not isinstance(record, dict) or not isinstance(record.get("id"), str):
            raise UserError(f'{where}: not an object with an "id". Each line should be one {shape}')
        yield where, record["id"].strip(), record


def _check_ids(name: object, found: list[str], wanted: Sequence[str]) -> None:
    given, known = set(found), set(wanted)
    unknown = [key for key in dict.fromkeys(found) if key not in known]
    missing = [key for key in wanted if key not in given]
    theirs, ours = ({each[1] for each in map(_ID.fullmatch, ids) if each} for ids in (given, known))
    if theirs and ours and not theirs & ours:
        raise UserError(
            f"{name} answers the prompts of another split ({min(theirs)}, and this one is "
            f"{min(ours)}). The corpus, the preset's triples, split_seed or evaluate.split has "
            "changed. Answer `posterior-gan prompts` again, or move the file away."
        )
    faults = [
        missing and f"{len(missing)} of {len(wanted)} ids are missing: {_some(missing)}.",
        len(given) < len(found) and _repeated(found),
        unknown and f"{len(unknown)} id(s) are unknown: {_some(unknown)}.",
    ]
    if any(faults):
        listed = " ".join(str(fault) for fault in faults if fault)
        raise UserError(f"{name}: {listed} Answer each prompt once, and copy its id.")


def _repeated(ids: list[str]) -> str:
    repeated = [key for key, count in Counter(ids).items() if count > 1]
    return f"{len(repeated)} id(s) are repeated: {_some(repeated)}."


def _some(names: list[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:_NAMED])
    return shown + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")


def _text(text: str) -> str:
    """A reply that was cut inside an emoji holds half a character, which nothing could store."""
    return _SURROGATE.sub("\ufffd", text)
