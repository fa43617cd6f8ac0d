"""CSV, TSV and spreadsheets with one message a row."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from posterior_gan.common.errors import UserError, located
from posterior_gan.corpus.dialogue import Dialogue
from posterior_gan.corpus.own.columns import ABSENT, Columns, count_recognised, find_columns
from posterior_gan.corpus.own.messages import refuse_overlooked, to_dialogues, with_repeating_id
from posterior_gan.corpus.sheets import Row, Sheet, plain_name, read_sheets
from posterior_gan.params.schema import Own


def read_table(path: Path, settings: Own, skipped: Counter[str]) -> Iterator[Dialogue]:
    sheets = list(read_sheets(path, lambda header: count_recognised(header, settings)))
    # Beside a sheet of messages, one with hardly a known column is a cover or a summary.
    useful = [sheet for sheet in sheets if count_recognised(sheet.header, settings) > 1] or sheets
    skipped["sheets without messages"] += len(sheets) - len(useful)
    for sheet in useful:
        skipped["rows above the header"] += sheet.rows_above
        rows = list(_messages(sheet, skipped))
        with located(sheet.name):
            columns = with_repeating_id(find_columns(tuple(sheet.header), settings), rows)
            _check(sheet.header, columns, settings)
            refuse_overlooked(sheet.header, rows, columns, settings)
        yield from to_dialogues(rows, columns, settings.day_first, sheet.place, skipped)


def _messages(sheet: Sheet, skipped: Counter[str]) -> Iterator[Row]:
    width = len(sheet.header)
    for number, cells in sheet.rows:
        if cells == sheet.header:
            skipped["repeated headers"] += 1
        elif len(cells) > width and sheet.delimited:
            raise UserError(
                f"{sheet.place(number)}: {len(cells)} cells under {width} column names. "
                "Put quotation marks around a message that holds the separator."
            )
        else:
            yield number, cells + [""] * (width - len(cells))


def _check(header: list[str], columns: Columns, settings: Own) -> None:
    found = "Found: " + ", ".join(name[:40] for name in header[:30] if name)
    for meaning in ("text", "conversation", "speaker", "order"):
        name = getattr(settings, f"{meaning}_column")
        if name and name != ABSENT and plain_name(name) not in map(plain_name, header):
            raise UserError(f"no column is called {name}. {found}. Correct own.{meaning}_column.")
    if columns.text is None:
        raise UserError(f"no column holds the text. {found}. Set own.text_column.")
