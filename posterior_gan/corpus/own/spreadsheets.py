"""CSV, TSV and workbooks: a message, an exchange or a whole dialogue a row."""

from collections.abc import Iterable, Iterator
from itertools import islice

from posterior_gan.common.errors import UserError, located
from posterior_gan.common.progress import say
from posterior_gan.corpus.own import records, shapes
from posterior_gan.corpus.own.columns import ABSENT, count_recognised, find_columns
from posterior_gan.corpus.own.rows import HINT, Row, row_messages
from posterior_gan.corpus.own.table import Reading, Table
from posterior_gan.corpus.sheets import Sheet, plain_name
from posterior_gan.params.schema import Own


def sheet_tables(found: Iterable[Sheet], reading: Reading) -> Iterator[Table]:
    sheets = list(found)
    # Beside a sheet of messages, one with hardly a known column is a cover or a summary.
    useful = [count_recognised(sheet.header, reading.settings) > 1 for sheet in sheets]
    for sheet, has_messages in zip(sheets, useful, strict=True):
        if has_messages or not any(useful):
            yield _table(sheet, reading)
        else:
            say(f"Skipping {sheet.name}, which has no known columns for messages")
            reading.skipped["sheets without messages"] += 1


def _table(sheet: Sheet, reading: Reading) -> Table:
    reading.skipped["rows above the header"] += sheet.rows_above
    header, settings = tuple(sheet.header), reading.settings
    rows = list(_rows(sheet, reading))
    found = "Found: " + ", ".join(name[:40] for name in header[:30] if name)
    _check_settings(sheet, found, settings)
    rest = ((where, dict(zip(header, cells, strict=True))) for where, cells in rows)
    first = list(islice(rest, 50))
    if shapes.are_dialogues(first, settings):
        return Table(sheet.name, records.list_messages([*first, *rest], reading), shapes.SHAPES)
    with located(sheet.name):
        text = find_columns(header, settings).text
        if text is None:
            raise UserError(
                f"no column holds the text. {found}. Set own.text_column. If a row holds a prompt "
                "and its reply, call those columns prompt and reply. Add a header if none is there."
            )
    if sheet.delimited and text:
        _refuse_broken_rows(rows, text)
    return Table(sheet.name, row_messages(sheet.name, header, rows, reading), HINT)


def _rows(sheet: Sheet, reading: Reading) -> Iterator[Row]:
    width = len(sheet.header)
    for number, cells in sheet.rows:
        if (
            len(cells) == width
            and cells[0].lstrip("\ufeff") == sheet.header[0]
            and (cells[1:] == sheet.header[1:])
        ):
            reading.skipped["repeated headers"] += 1
        elif len(cells) > width and sheet.delimited:
            raise UserError(
                f"{sheet.place(number)}: {len(cells)} cells under {width} column names. "
                "Put quotation marks around a message that holds the separator."
            )
        else:
            yield sheet.place(number), cells[:width] + [""] * (width - len(cells))


def _check_settings(sheet: Sheet, found: str, settings: Own) -> None:
    for meaning in ("text", "conversation", "speaker", "order"):
        name = getattr(settings, f"{meaning}_column")
        if name and name != ABSENT and plain_name(name) not in map(plain_name, sheet.header):
            raise UserError(
                f"{sheet.name}: no column is called {name}. {found}. Correct own.{meaning}_column."
            )


def _refuse_broken_rows(rows: list[Row], text: int) -> None:
    """A line break outside quotation marks leaves the rest of a message alone on its line."""
    last = max((at for at, (_, cells) in enumerate(rows) if cells[text]), default=0)
    for where, cells in rows[:last]:
        if " " in cells[0] and not any(cells[1:]) and not cells[0].startswith("#"):
            raise UserError(
                f"{where}: {cells[0][:40]!r} would be in no turn. If it goes on from the line "
                "before, put the whole message in quotation marks. If not, remove the line."
            )
