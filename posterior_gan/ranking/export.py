"""Write a spreadsheet for each rater, and the key that says whose reply is whose."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.worksheet.datavalidation import DataValidation

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import value_digest, write_json, write_text
from posterior_gan.ranking.layout import ASPECTS, FORMAT_VERSION, ITEM, KEY, SHEETS
from posterior_gan.text.triples import Triple

_WIDTHS = {
    "sample": 8,
    "before": 48,
    "reply": 48,
    "after": 48,
    **dict.fromkeys(ASPECTS, 16),
    ITEM: 12,
}
_INSTRUCTIONS = (
    "Rank the replies of each sample from 1 (best) to {count}. Ties are allowed.",
    "Coherence: how well the reply fits both what came before and what came after.",
    "Informativeness: how much the reply says that bears on this conversation.",
)
# No digits or vowels, so that no spreadsheet takes a code for a number, a date or a word.
_CODE_LETTERS = "bcdfghjkmnpqrstvwxz"


def export_sheets(
    folder: Path,
    triples: Sequence[Triple],
    responses: Mapping[str, Sequence[str]],
    raters: int,
    samples: int,
    seed: int,
) -> list[Path]:
    if len(responses) < 2:
        raise UserError("Ranking needs at least two systems. Add one to `run` in params.yaml.")
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty, and may hold ratings. Choose another --folder.")
    write_text(folder / ".gitignore", "*\n")  # The sheets quote the corpus.
    (folder / SHEETS).mkdir()
    digests = {name: value_digest(list(each)) for name, each in responses.items()}
    rows = random.Random(seed).sample(range(len(triples)), min(samples, len(triples)))
    shuffler = random.Random(value_digest([seed, samples, digests]))

    items, files = {}, []
    for rater in range(1, raters + 1):
        lines = []
        for sample, row in enumerate(rows, 1):
            before, after = map("\n".join, (triples[row].query_text, triples[row].future_text))
            for system in shuffler.sample(list(responses), len(responses)):
                code = "".join(shuffler.choices(_CODE_LETTERS, k=10))
                items[code] = {"rater": rater, "sample": sample, "system": system}
                reply = responses[system][row].strip() or "(nothing)"
                lines.append([sample, before, reply, after, None, None, code])
        files.append(folder / SHEETS / f"rater_{rater}.xlsx")
        _write_sheet(files[-1], lines, len(responses))
    key = {"format_version": FORMAT_VERSION, "responses": digests, "rows": rows, "items": items}
    write_json(folder / KEY, key)
    return files


def _write_sheet(path: Path, lines: list[list], count: int) -> None:
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title = "ranking"
    for instruction in _INSTRUCTIONS:
        sheet.append([instruction.format(count=count)])
    sheet.append(list(_WIDTHS))
    top = sheet.max_row
    for cell, width in zip(sheet[top], _WIDTHS.values(), strict=True):
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = width
    for number, line in enumerate(lines, top + 1):
        for column, value in enumerate(line, 1):
            cell = sheet.cell(number, column)
            cell.value = ILLEGAL_CHARACTERS_RE.sub("", value) if isinstance(value, str) else value
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            if isinstance(value, str):  # Even if it starts with =, and even once edited.
                cell.data_type, cell.quotePrefix = "s", True
            if line[0] % 2:
                cell.fill = PatternFill("solid", fgColor="EEF2F6")
    ranks = DataValidation("whole", "1", str(count), operator="between", showErrorMessage=True)
    ranks.error = f"A rank is a whole number from 1 to {count}."
    ranks.add(f"E{top + 1}:F{sheet.max_row}")
    sheet.add_data_validation(ranks)
    sheet.freeze_panes = f"A{top + 1}"
    book.save(path)
