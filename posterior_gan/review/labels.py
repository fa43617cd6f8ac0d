"""What people said of turns: a column of thumbs in the log, or a file of marks."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from posterior_gan.common.errors import UserError
from posterior_gan.common.progress import say
from posterior_gan.corpus.sheets import SUFFIXES, Sheet, plain_name, read_sheets
from posterior_gan.review.turns import MARKS, Turn, column_names

Marks = dict[str, bool]  # By a turn's id, whether it was right.
Cell = tuple[str, str, str]  # A turn's id, its label as written, and where that stands.

# A yes or a no says what the column's name asks. Other words mean the same under any name.
_YES = frozenset({"1", "true", "yes", "y"})
_NO = frozenset({"0", "false", "no", "n"})
_RIGHT = frozenset(
    {"right", "correct", "good", "ok", "pass", "passed", "up", "upvote", "thumbsup", "thumbup"}
    | {"like", "liked", "positive", "helpful", "satisfied", "👍", "✅", "✓", "✔"}
)
_WRONG = frozenset(
    {"wrong", "incorrect", "bad", "fail", "failed", "down", "downvote", "thumbsdown", "thumbdown"}
    | {"dislike", "disliked", "negative", "unhelpful", "nothelpful", "unsatisfied", "-1"}
    | {"👎", "❌", "✗", "✘"}
)
_NO_LABEL = frozenset({"", "-", "none", "null", "nan", "na", "neutral", "unrated", "skipped"})
_NAMES_FAILURE = re.compile(
    "fail|wrong|incorrect|bad|down|dislike|negative|unhelpful|nothelpful|unsatisf|dissatisf"
    "|error|flag|breakdown|escalat|hallucinat|complain"
)
_SKIN_AND_STYLE = re.compile("[\U0001f3fb-\U0001f3ff\ufe0f]")

# In a file: the first of these that says which turn a row is, and the first that has labels.
_KEYS = (("turnid",), ("conversation", "turn"), ("dialogue", "turn"))
_LABELS = ("mark", "label", "failed")


def read_labels(sources: Sequence[str], turns: Sequence[Turn]) -> Marks:
    """Each source is a file, or else a column. Where two label one turn, the later counts."""
    marks: Marks = {}
    for source in sources:
        marks |= _from_file(Path(source), turns) if _is_file(source) else _from_log(source, turns)
    return marks


def _is_file(source: str) -> bool:
    return Path(source).is_file() and Path(source).suffix != ""


def _from_log(source: str, turns: Sequence[Turn]) -> Marks:
    names = column_names(turns)
    found = [name for name in names if plain_name(name) == plain_name(source)]
    if not found:
        raise UserError(
            f"--labels: {source!r} is no file, and no column of the turns that are scored. "
            f"They have: {', '.join(map(repr, names[:30])) or 'no other columns'}."
        )
    name = source if source in found else found[0]
    cells = [
        (turn.id, turn.columns.get(name, ""), f"--labels: {name!r} in {_where(turn)}")
        for turn in turns
    ]
    return _marks(name, cells, f"the column {name!r}")


def _from_file(path: Path, turns: Sequence[Turn]) -> Marks:
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"--labels: save {path} as CSV or a workbook, with turn_id and mark.")
    known = {*_LABELS, *(name for key in _KEYS for name in key)}
    for sheet in read_sheets(path, lambda cells: len(known & set(map(plain_name, cells)))):
        names = [plain_name(name) for name in sheet.header]
        rows = [(line, dict(zip(names, cells, strict=False))) for line, cells in sheet.rows]
        key = next((each for each in _KEYS if set(each) <= set(names)), None)
        label = next((name for name in _LABELS if any(row.get(name) for _, row in rows)), None)
        if key and label:
            return _marks(label, _matched(sheet, rows, key, label, turns), f"{label!r} of {path}")
    raise UserError(
        f"{path} has no labels. It needs a column mark, label or failed with values in it, "
        "beside turn_id, or beside conversation and turn."
    )


def _matched(
    sheet: Sheet,
    rows: list[tuple[int, dict[str, str]]],
    key: tuple[str, ...],
    label: str,
    turns: Sequence[Turn],
) -> list[Cell]:
    ids = defaultdict(list)
    for turn in turns:
        theirs = (value for name, value in turn.columns.items() if plain_name(name) == "turn")
        if "turn" in key and any(value != str(turn.place + 1) for value in theirs):
            raise UserError(
                f"{sheet.name}: the log and `score` number turns differently. Add turn_id."
            )
        names = {"turnid": turn.id, "conversation": turn.dialogue.id, "dialogue": turn.number}
        ids[tuple(_plain_key(names.get(name, turn.place + 1)) for name in key)].append(turn.id)
    cells, absent = [], []
    for line, row in ((line, row) for line, row in rows if row.get(label)):
        found = ids.get(tuple(_plain_key(row.get(name, "")) for name in key), [])
        absent += [line] * (not found)
        if len(found) > 1:
            raise UserError(f"{sheet.place(line)} fits several turns of the log. Add turn_id.")
        cells += [(each, row[label], sheet.place(line)) for each in found]
    if not cells:
        raise UserError(f"{sheet.name} labels none of the turns that are scored. Is it this log's?")
    if absent:
        say(f"{len(absent):,} label(s) fit no turn that is scored, first {sheet.place(absent[0])}.")
    return cells


def _plain_key(value: object) -> str:
    """Less what spreadsheets add: an apostrophe before a formula, and .0 after a whole number."""
    return re.sub(r"^'|(?<=\d)\.0+$", "", str(value))


def _marks(name: str, cells: list[Cell], source: str) -> Marks:
    words = {value: _word(value) for _, value, _ in cells}
    inverted = bool(_NAMES_FAILURE.search(plain_name(name))) and "up" not in plain_name(name)
    meaning: dict[str, bool | None] = {
        **dict.fromkeys(_YES, not inverted),
        **dict.fromkeys(_NO, inverted),
        **dict.fromkeys(_RIGHT, True),
        **dict.fromkeys(_WRONG, False),
        **dict.fromkeys(_NO_LABEL),
    }
    if "-1" in words.values():  # Then 0 lies between the thumbs.
        meaning |= {"1": True, "0": None}
    marks: Marks = {}
    read = defaultdict(set)
    for turn, value, where in cells:
        if words[value] not in meaning:
            raise UserError(
                f"{where}: {value[:40]!r} is not a label. Write right or wrong, up or down, "
                "or 1 or 0, and leave other turns empty. Turn ratings into those first."
            )
        if (right := meaning[words[value]]) is not None:
            marks[turn] = right
            read[right].add(words[value])
    if not marks:
        raise UserError(f"--labels: {source} labels none of the turns that are scored.")
    counts = Counter(marks.values())
    kinds = (f"{counts[each]:,} {MARKS[each]} ({', '.join(sorted(read[each]))})" for each in read)
    say(f"Labels in {source}: {' and '.join(kinds)}.")
    return marks


def _word(value: str) -> str:
    value = _SKIN_AND_STYLE.sub("", value).strip().removeprefix("'").replace("−", "-")
    if number := re.fullmatch(r"\+?(-?\d+)(?:[.,]0+)?", value):
        return number[1]
    return value if re.search(r"\d", value) else plain_name(value) or value


def _where(turn: Turn) -> str:
    return f"dialogue {turn.dialogue.id or turn.number!r}, turn {turn.place + 1}"
