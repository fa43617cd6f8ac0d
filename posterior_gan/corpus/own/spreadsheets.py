"""CSV, TSV and workbooks: a message, an exchange or a whole dialogue a row."""

from collections.abc import Iterable, Iterator

from posterior_gan.common.errors import UserError, located
from posterior_gan.common.progress import say
from posterior_gan.corpus.own import formats, records
from posterior_gan.corpus.own.columns import ABSENT, count_recognised, find_columns
from posterior_gan.corpus.own.rows import Row, row_chats
from posterior_gan.corpus.own.table import Chat, Reading
from posterior_gan.corpus.sheets import Sheet, plain_name


def sheet_tables(found: Iterable[Sheet], reading: Reading) -> Iterator[list[Chat]]:
    sheets = list(found)
    # Beside a sheet of messages, one with hardly a known column is a cover or a summary.
    useful = [count_recognised(sheet.header, reading.settings) > 1 for sheet in sheets]
    for sheet, has_messages in zip(sheets, useful, strict=True):
        if has_messages or not any(useful):
            yield _table(sheet, reading)
        else:
            say(f"Skipping {sheet.name}, which has no known columns for messages")
            reading.skipped["sheets without messages"] += 1


def _table(sheet: Sheet, reading: Reading) -> list[Chat]:
    reading.skipped["rows above the header"] += sheet.rows_above
    header, rows = tuple(filter(None, sheet.header)), list(_rows(sheet, reading))
    found = "Found: " + ", ".join(name[:40] for name in header[:30])
    with located(sheet.name):
        for meaning in ("text", "conversation", "speaker", "order"):
            name = getattr(reading.settings, f"{meaning}_column")
            if name and name != ABSENT and plain_name(name) not in map(plain_name, header):
                raise UserError(
                    f"no column is called {name}. {found}. Correct own.{meaning}_column."
                )
    if records.holds_dialogues(rows[:50], reading):
        return records.read_values(rows, reading)
    with located(sheet.name):
        columns = find_columns(header, reading.settings)
        if not columns.text:
            raise UserError(
                f"no column holds the text. {found}. Set own.text_column. If a row holds a prompt "
                "and its reply, call those columns prompt and reply. Add a header if none is there."
            )
    if sheet.delimited and columns.text != header[0]:
        _refuse_broken_rows(rows, header[0], columns.text)
    reading.formats.add(formats.EXCHANGES if columns.reply else formats.MESSAGES)
    return row_chats(sheet.name, header, rows, reading)


def _rows(sheet: Sheet, reading: Reading) -> Iterator[Row]:
    width = len(sheet.header)
    for number, cells in sheet.rows:
        if cells[0].lstrip("\ufeff") == sheet.header[0] and cells[1:] == sheet.header[1:]:
            reading.skipped["repeated headers"] += 1
        elif len(cells) > width and sheet.delimited:
            raise UserError(
                f"{sheet.place(number)}: {len(cells)} cells under {width} column names. "
                "Put quotation marks around a message that holds the separator."
            )
        else:
            row = dict(zip(sheet.header, cells + [""] * (width - len(cells)), strict=False))
            row.pop("", None)
            yield sheet.place(number), row


def _refuse_broken_rows(rows: list[Row], first: str, text: str) -> None:
    """A line break outside quotation marks leaves the rest of a message alone on its line."""
    last = max((at for at, (_, cells) in enumerate(rows) if cells[text]), default=0)
    for where, cells in rows[:last]:
        if " " in cells[first] and cells[first][0] != "#" and sum(map(bool, cells.values())) == 1:
            raise UserError(
                f"{where}: {cells[first][:40]!r} would be in no turn. If it goes on from the line "
                "before, put the whole message in quotation marks. If not, remove the line."
            )
