"""The review as one page, which needs no server and no network."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from math import isnan
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from posterior_gan.common.files import value_digest
from posterior_gan.report.browse import inline
from posterior_gan.review.groups import Groups
from posterior_gan.review.rates import failure_rates
from posterior_gan.review.turns import MARKS, Verdict
from posterior_gan.text.conversation import Columns
from posterior_gan.text.masking import mask

OPENING = "<!doctype html><!-- posterior-gan score -->"
_HERE = Path(__file__).parent

Hide = Callable[[str], str]


def render_page(
    verdicts: Sequence[Verdict], groups: Groups | None, notes: Sequence[str], masked: bool
) -> Iterator[str]:
    hide: Hide = mask if masked else str
    if groups:
        groups = groups._replace(column=hide(groups.column), names=_distinct(groups.names, hide))
    files = dict.fromkeys(each.turn.dialogue.file for each in verdicts)
    script, policy = inline(_HERE / "page.js")
    environment = Environment(
        loader=FileSystemLoader(_HERE), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    yield OPENING
    yield from environment.get_template("page.html").generate(
        policy=policy,
        script=script,
        files=[hide(Path(name).name) for name in files if name],
        rates=failure_rates(verdicts, groups),
        reasons=Counter(each.reason for each in verdicts if each.failed).most_common(5),
        notes=notes,
        masked=masked,
        about={
            "by": groups and groups.column,
            "groups": groups.names if groups else [],
            # The browser keeps a reader's marks under this name.
            "name": value_digest([each.turn.id for each in verdicts]),
        },
        conversations=_conversations(verdicts, groups, hide),
    )


def _conversations(
    verdicts: Sequence[Verdict], groups: Groups | None, hide: Hide
) -> Iterator[dict[str, Any]]:
    """As page.js reads them. A value that is missing is left out, to keep the page small."""
    for number, run in groupby(range(len(verdicts)), lambda at: verdicts[at].turn.number):
        dialogue = verdicts[(same := list(run))[0]].turn.dialogue
        turns: list[dict[str, Any]] = [
            {"who": hide(each.speaker or each.role or ""), "text": hide(each.content)}
            for each in dialogue.messages
        ]
        columns = [verdicts[at].turn.columns for at in same]
        shared = {k: v for k, v in columns[0].items() if all(each.get(k) == v for each in columns)}
        for at, own in zip(same, columns, strict=True):
            verdict = verdicts[at]
            found = {
                "id": verdict.turn.id,
                "fit": None if isnan(verdict.fit) else round(verdict.fit, 2),
                "reason": verdict.reason or None,
                "mark": MARKS[verdict.right] or None,
                "group": groups.of_turn[at] if groups else None,
                "columns": _hidden({k: own[k] for k in own if k not in shared}, hide) or None,
            }
            turns[verdict.turn.place] |= {k: v for k, v in found.items() if v is not None}
        yield {
            "number": number,
            "name": hide(dialogue.id or ""),
            "columns": _hidden(shared, hide),
            "turns": turns,
        }


def _hidden(columns: Columns, hide: Hide) -> list[tuple[str, str]]:
    return [(hide(name), hide(value)) for name, value in columns.items() if value]


def _distinct(names: list[str], hide: Hide) -> list[str]:
    """Masking may give several groups one name."""
    seen, found = Counter[str](), []
    for name in map(hide, names):
        seen[name] += 1
        found.append(name + f" ({seen[name]})" * (seen[name] > 1))
    return found
