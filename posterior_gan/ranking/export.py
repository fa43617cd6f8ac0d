"""Write a spreadsheet for each rater, and the key that says whose reply is whose."""

import random
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.worksheet.datavalidation import DataValidation

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import value_digest, write_json, write_text
from posterior_gan.ranking.layout import (
    ASPECTS,
    BEST_RATING,
    ITEM,
    KEY,
    RANKS_VERSION,
    RATING,
    RATINGS_VERSION,
    SHEETS,
)
from posterior_gan.text.conversation import Prompt
from posterior_gan.text.triples import Triple

_WIDTHS = {"sample": 8, "before": 48, "reply": 48, "after": 48, ITEM: 12}
_HOW_TO_RANK = (
    "Rank the replies of each sample from 1 (best) to {most}. Ties are allowed.",
    "Coherence: how well the reply fits both what came before and what came after.",
    "Informativeness: how much the reply says that bears on this conversation.",
)
_HOW_TO_RATE = (
    "Rate each reply as B's next turn, from 1 to {most} (best). Length earns nothing by itself.",
    "5: natural, apt and specific. 4: fine. 3: it fits, but is dull or a little off.",
    "2: it misreads, contradicts or repeats the conversation. 1: it makes no sense here.",
)
# No digits or vowels, so that no spreadsheet takes a code for a number, a date or a word.
_CODE_LETTERS = "bcdfghjkmnpqrstvwxz"

Responses = Mapping[str, Sequence[str]]  # By system, its reply to each item.
Line = tuple[dict[str, str], dict[str, Any]]  # What a rater sees, and what the key keeps.


class _Form(NamedTuple):
    instructions: Sequence[str]
    answers: Sequence[str]  # The columns to fill in, with whole numbers from 1 to `most`.
    most: int
    lines: Callable[[int], list[Line]]  # Of an item.
    key: dict[str, Any]


def export_sheets(
    folder: Path,
    triples: Sequence[Triple],
    responses: Responses,
    raters: int,
    samples: int,
    seed: int,
) -> list[Path]:
    """Sheets for ranking each sample's replies, between what came before and after."""

    def lines(row: int) -> list[Line]:
        before, after = map("\n".join, (triples[row].query_text, triples[row].future_text))
        return [
            ({"before": before, "reply": _shown(each[row]), "after": after}, {"system": name})
            for name, each in responses.items()
        ]

    form = _Form(_HOW_TO_RANK, ASPECTS, len(responses), lines, {"format_version": RANKS_VERSION})
    return _export(folder, form, responses, raters, samples, seed)


def export_rating_sheets(
    folder: Path,
    prompts: Sequence[Prompt],
    responses: Responses,
    baseline: str,
    raters: int,
    samples: int,
    seed: int,
) -> list[Path]:
    """Sheets for rating each reply after its whole conversation.

    The future followed the true reply and would favour it, so it is not shown. Systems that said
    the same share a line, so that a rater's noise cannot make a winner of one.
    """
    if baseline not in responses:
        raise UserError(f"evaluate.baseline is {baseline}, which is not among the systems.")

    def lines(row: int) -> list[Line]:
        turns, system = prompts[row]
        said = [f"{'BA'[(len(turns) - at) % 2]}: {turn}" for at, turn in enumerate(turns)]
        before = "\n".join([f"Instructions to B: {system}"] * bool(system) + said)
        systems: dict[str, list[str]] = {}
        for name, each in responses.items():
            systems.setdefault(_shown(each[row]), []).append(name)
        return [
            ({"before": before, "reply": reply}, {"systems": names, "words": len(reply.split())})
            for reply, names in systems.items()
        ]

    key = {"format_version": RATINGS_VERSION, "baseline": baseline}
    form = _Form(_HOW_TO_RATE, [RATING], BEST_RATING, lines, key)
    return _export(folder, form, responses, raters, samples, seed)


def _shown(reply: str) -> str:
    return reply.strip() or "(nothing)"


def _export(
    folder: Path, form: _Form, responses: Responses, raters: int, samples: int, seed: int
) -> list[Path]:
    if len(responses) < 2:
        raise UserError("Ranking needs at least two systems. Add one to `run` in params.yaml.")
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty, and may hold ratings. Choose another --folder.")
    write_text(folder / ".gitignore", "*\n")  # The sheets quote the corpus.
    (folder / SHEETS).mkdir()
    digests = {name: value_digest(list(each)) for name, each in responses.items()}
    count = len(next(iter(responses.values())))
    rows = random.Random(seed).sample(range(count), min(samples, count))
    shuffler = random.Random(value_digest([seed, samples, digests]))

    items, files = {}, []
    for rater in range(1, raters + 1):
        table: list[dict[str, Any]] = []
        for sample, lines in enumerate(map(form.lines, rows), 1):
            for shown, kept in shuffler.sample(lines, len(lines)):
                code = "".join(shuffler.choices(_CODE_LETTERS, k=10))
                items[code] = {"rater": rater, "sample": sample, **kept}
                table.append({"sample": sample, **shown, **dict.fromkeys(form.answers), ITEM: code})
        files.append(folder / SHEETS / f"rater_{rater}.xlsx")
        _write_sheet(files[-1], table, form)
    write_json(folder / KEY, {**form.key, "responses": digests, "rows": rows, "items": items})
    return files


def _write_sheet(path: Path, table: list[dict[str, Any]], form: _Form) -> None:
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title = "ranking"
    for instruction in form.instructions:
        sheet.append([instruction.format(most=form.most)])
    sheet.append(list(table[0]))
    top = sheet.max_row
    numbers = DataValidation(
        "whole", "1", str(form.most), operator="between", showErrorMessage=True
    )
    numbers.error = f"Give a whole number from 1 to {form.most}."
    for cell, name in zip(sheet[top], table[0], strict=True):
        cell.font, letter = Font(bold=True), cell.column_letter
        sheet.column_dimensions[letter].width = _WIDTHS.get(name, 16)
        if name in form.answers:
            numbers.add(f"{letter}{top + 1}:{letter}{top + len(table)}")
    for number, line in enumerate(table, top + 1):
        for column, value in enumerate(line.values(), 1):
            cell = sheet.cell(number, column)
            cell.value = ILLEGAL_CHARACTERS_RE.sub("", value) if isinstance(value, str) else value
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            if isinstance(value, str):  # Even if it starts with =, and even once edited.
                cell.data_type, cell.quotePrefix = "s", True
            if line["sample"] % 2:
                cell.fill = PatternFill("solid", fgColor="EEF2F6")
    sheet.add_data_validation(numbers)
    sheet.freeze_panes = f"A{top + 1}"
    book.save(path)
