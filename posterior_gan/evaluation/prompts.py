"""Files of prompts and of replies: lines of text, JSON, or a table with a header."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posterior_gan.common.errors import UserError, located
from posterior_gan.common.files import value_digest
from posterior_gan.corpus import sheets, text
from posterior_gan.text.conversation import Prompt
from posterior_gan.text.messages import END_OF_TURN, as_prompt

# Keys and columns go by `plain_name`. These may hold the text.
# Those of the first tuple win, in their order.
_PROMPT = ("messages", "prompt"), ("query", "question", "input", "text")
_REPLY = ("response",), ("reply", "prediction", "output", "answer", "completion", "text")
_REFERENCE = ("reference", "target", "response"), _REPLY[1]
_IDS = ("id", "promptid", "questionid", "customid", "itemid", "exampleid", "sampleid", "qid", "idx")
_ID = re.compile(r"((?:valid|test)-[0-9a-f]{8})-\d+")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")  # Files that were joined keep their byte-order marks.
_NAMED = 5  # Ids in a message.

Keys = tuple[tuple[str, ...], tuple[str, ...]]
Record = tuple[str, Any]  # Where it is, and a JSON value or a row by its columns' names.


@dataclass(frozen=True)
class Entries[Value]:
    name: str
    values: list[Value]
    ids: list[Any] | None = None  # As they were written.
    plain: bool = False  # Lines of text.

    @property
    def keys(self) -> list[str]:
        return [sheets.cell_text(each) for each in self.ids or ()]

    def in_order(self, ids: Sequence[str]) -> list[Value]:
        """The value for each of `ids`, which must be the file's own, each once."""
        if self.values and not self.ids:
            raise UserError(f'{self.name} has no ids. Write {{"id": ..., "response": "..."}}')
        _check_ids(self.name, self.keys, ids)
        by_id = dict(zip(self.keys, self.values, strict=True))
        return [by_id[key] for key in ids]


def prompt_ids(split: str, prompts: Sequence[Prompt]) -> list[str]:
    """Each id holds a digest of all the prompts, so that it fits no other split."""
    digest = value_digest(prompts)[:8]
    return [f"{split}-{digest}-{number}" for number in range(1, len(prompts) + 1)]


def read_prompts(path: Path | None) -> Entries[Prompt]:
    """With no path, or with `-`, from standard input."""
    name, lines, records = _read(path, _PROMPT)
    if records is None:
        split = (line.replace(END_OF_TURN, "\t").split("\t") for line in lines)
        return Entries(name, [Prompt(list(filter(str.strip, each))) for each in split], plain=True)
    prompts = []
    for where, record in records:
        with located(where):
            chat = _field(record, _PROMPT)
            if isinstance(chat, str) and re.match(r'\[\s*\{\s*"', chat):  # A table's cell.
                chat = next(_json("the cell", chat))[1]
            if not (chat and isinstance(chat, str | list)):
                raise UserError('no messages. Write {"id": 1, "messages": [{"role": "user", ...}]}')
            turns, system = as_prompt(chat)
        if not system and isinstance(record, dict) and isinstance(record.get("system"), str):
            system = record["system"]
        prompts.append(Prompt(list(map(_whole, turns)), _whole(system)))
    return Entries(name, prompts, _ids(name, records))


def read_replies(path: Path, references: bool = False) -> Entries[str]:
    keys = _REFERENCE if references else _REPLY
    name, lines, records = _read(path, keys)
    if records is None:
        return Entries(name, lines, plain=True)
    replies = []
    for where, record in records:
        with located(where):
            if not isinstance(reply := _field(record, keys), str):
                raise UserError(f'the {keys[0][0]} is not text. Write "" where there is none.')
        replies.append(_whole(reply))
    return Entries(name, replies, _ids(name, records))


def side_by_side(prompts: Entries[Prompt] | None, files: Sequence[Entries[str]]) -> list[list[str]]:
    """Each file's texts in one order: by id where it has ids, and otherwise by place."""
    everything: list[Entries[Any]] = [*([prompts] if prompts else []), *files]
    lead = next((each for each in everything if each.ids), None)
    texts = [each.in_order(lead.keys) if lead and each.ids else each.values for each in files]
    for each in everything:
        if len(each.values) != len(texts[0]):
            raise UserError(
                f"{files[0].name} has {len(texts[0])} items and {each.name} has "
                f"{len(each.values)}. Each response needs one there, and an empty line counts."
            )
    if lead and (bare := next((each for each in everything if not each.ids), None)):
        # The prompts' order stands, unless their ids count in another.
        for each in [lead] if lead is prompts else [each for each in files if each.ids]:
            numbers = _numbers(each.keys)
            if (numbers != sorted(numbers)) if numbers else (each is not prompts):
                raise UserError(
                    f"The ids of {each.name} do not count upwards, and {bare.name} has none, so "
                    f"the two cannot be paired. Give {bare.name} the same ids, or sort by id."
                )
    return texts


def _numbers(ids: list[str]) -> list[int]:
    """The number of each id, if they differ in nothing else."""
    parts = [re.fullmatch(r"(.*?)(\d{1,18})", key, re.DOTALL) for key in ids]
    alike = all(parts) and len({each[1] for each in parts if each}) == 1
    return [int(each[2]) for each in parts if each] if alike else []


def _read(path: Path | None, keys: Keys) -> tuple[str, list[str], list[Record] | None]:
    """The file's name, and either its lines or its records."""
    known = {*_IDS, *keys[0], *keys[1]}

    def recognised(cells: list[str]) -> int:
        return len(known.intersection(map(sheets.plain_name, cells)))

    if path is None or str(path) == "-":
        name, suffix, content = "Standard input", "", sys.stdin.buffer.read(text.MAX_FILE_BYTES + 1)
        text.check_size(name, len(content))
        body = text.decode(name, content)
    elif (suffix := text.inner_suffix(path)) in sheets.WORKBOOKS:
        return str(path), [], _rows(str(path), sheets.read_sheets(path, recognised), keys)
    else:
        name, body = str(path), text.read_text(path)

    start = body[:4096].lstrip()
    objects = re.match(r'(\[\s*)?\{\s*"', start) and recognised(start.split('"'))
    strings = re.match(r'\[\s*"', start) and re.search(r'"\s*]\s*$', body[-4096:])
    if suffix in (".json", ".jsonl", ".ndjson") or objects or strings:
        records = list(_json(name, body))
        if len(records) == 1 and isinstance(records[0][1], list):
            records = [(f"{name}, item {at}", each) for at, each in enumerate(records[0][1], 1)]
        return name, [], [(where, _plain_keys(each)) for where, each in records]
    header = re.split("[,;\t|]", start.partition("\n")[0])
    if suffix == ".csv" or recognised(header) > (0 if suffix == ".tsv" else 1):
        return name, [], _rows(name, sheets.delimited_sheets(name, body, recognised), keys)
    return name, text.lines(body), None


def _json(name: str, body: str) -> Iterator[Record]:
    """Each value of the text, whether it is JSON or JSON Lines."""
    decoder, at, line = json.JSONDecoder(strict=False), 0, 1
    while (start := _BETWEEN_VALUES.match(body, at).end()) < len(body):  # type: ignore[union-attr]
        line += body.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(body, start)
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{name}, line {line}: not valid JSON from here on ({str(error)[:80]})."
            ) from error
        yield f"{name}, line {line}", value
        line += body.count("\n", start, at)


def _plain_keys(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {sheets.plain_name(key): each for key, each in value.items()} | value


def _rows(name: str, found: Iterator[sheets.Sheet], keys: Keys) -> list[Record]:
    tables = list(found)
    wanted = {*keys[0], *keys[1]}
    usable = [each for each in tables if wanted.intersection(map(sheets.plain_name, each.header))]
    if len(usable) > 1:
        raise UserError(f"{name} has several sheets that could be meant. Save one by itself.")
    if tables and not usable:
        raise UserError(
            f"{name}: no column holds the text. Found: {_some(tables[0].header)}. Call one "
            f"{keys[0][0]} in a header, or save a text file with an item on each line."
        )
    return [
        (sheet.place(number), _by_name(sheet, number, cells))
        for sheet in usable
        for number, cells in sheet.rows
    ]


def _by_name(sheet: sheets.Sheet, number: int, cells: list[str]) -> dict[str, str]:
    if len(cells) > len(sheet.header):
        raise UserError(
            f"{sheet.place(number)}: more cells than the header has. Put text that has a comma "
            "in quotation marks."
        )
    padded = [*cells, *[""] * (len(sheet.header) - len(cells))]
    return dict(zip(map(sheets.plain_name, sheet.header), padded, strict=True))


def _field(record: Any, keys: Keys) -> Any:
    if not isinstance(record, dict):
        return record
    first, others = ([key for key in each if key in record] for each in keys)
    if not first and len(others) != 1:
        raise UserError(f'no "{keys[0][0]}". Found {_some(list(record))}. Give the text that name.')
    return record[(first or others)[0]]


def _ids(name: str, records: list[Record]) -> list[Any] | None:
    objects = [record if isinstance(record, dict) else {} for _, record in records]
    if not (key := next((key for key in _IDS if any(key in each for each in objects)), None)):
        return None
    ids = [each.get(key) for each in objects]
    for (where, _), each in zip(records, ids, strict=True):
        if each == "" or not isinstance(each, str | int | float):
            raise UserError(f"{where}: no id, though others have one. Give each item its own.")
    keys = list(map(sheets.cell_text, ids))
    _check_ids(name, keys, list(dict.fromkeys(keys)))
    return ids


def _check_ids(name: str, found: list[str], wanted: Sequence[str]) -> None:
    given, known = set(found), set(wanted)
    theirs, ours = ({each[1] for each in map(_ID.fullmatch, ids) if each} for ids in (given, known))
    if theirs and ours and not theirs & ours:
        raise UserError(
            f"{name} answers the prompts of another split ({min(theirs)}, and this one is "
            f"{min(ours)}). The corpus, the preset's triples, split_seed or evaluate.split has "
            "changed. Answer `posterior-gan prompts` again, or move the file away."
        )
    faults = {
        "missing": [key for key in wanted if key not in given],
        "repeated": [key for key, count in Counter(found).items() if count > 1],
        "unknown": [key for key in dict.fromkeys(found) if key not in known],
    }
    if said := [f"{len(ids)} id(s) are {how}: {_some(ids)}." for how, ids in faults.items() if ids]:
        raise UserError(f"{name}: {' '.join(said)} Each prompt's id should be there once.")


def _some(names: list[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:_NAMED])
    return shown + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")


def _whole(turn: str) -> str:
    """A text that was cut inside an emoji holds half a character, which nothing could store."""
    return _SURROGATE.sub("\ufffd", turn)
