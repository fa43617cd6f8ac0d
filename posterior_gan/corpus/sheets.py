"""Rows of text from CSV files and spreadsheets, however they were saved."""

import csv
import datetime
import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.text import MAX_FILE_BYTES, check_size, read_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", *WORKBOOKS)
MAX_COLUMNS = 1000
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # Rows.
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")  # How xlsx keeps a carriage return.

Row = tuple[int, list[str]]  # Its number in the file, and its cells.


@dataclass(frozen=True)
class Sheet:
    name: str  # For messages: the file, and the sheet within a workbook.
    header: list[str]
    rows: list[Row]  # Below the header.
    rows_above: int
    delimited: bool

    def place(self, number: int) -> str:
        return f"{self.name}, {'line' if self.delimited else 'row'} {number}"


def read_sheets(path: Path, recognised: Callable[[list[str]], int]) -> Iterator[Sheet]:
    """Each sheet that is not empty.

    `recognised` counts the column names that it knows in a row. The header is the row, and the
    separator the character, for which that count is highest.
    """
    if path.suffix.lower() not in WORKBOOKS:
        return delimited_sheets(str(path), read_text(path), recognised)
    return _sheets(_workbook_rows(path), recognised, delimited=False)


def delimited_sheets(
    name: str, text: str, recognised: Callable[[list[str]], int]
) -> Iterator[Sheet]:
    return _sheets([(name, _csv_rows(name, text, recognised))], recognised, delimited=True)


def check_width(name: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise UserError(
            f"{name}: over {MAX_COLUMNS:,} columns or keys, the limit. Remove those not needed."
        )


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def _sheets(
    tables: list[tuple[str, list[Row]]], recognised: Callable[[list[str]], int], delimited: bool
) -> Iterator[Sheet]:
    for name, rows in tables:
        if rows:
            top = [_fit(cells, recognised) for _, cells in rows[:_HEADER_WITHIN]]
            place = top.index(max(top))
            check_width(name, len(rows[place][1]))
            yield Sheet(name, rows[place][1], rows[place + 1 :], place, delimited)


def _fit(cells: list[str], recognised: Callable[[list[str]], int]) -> tuple[int, bool]:
    return recognised(cells[: MAX_COLUMNS + 1]), len(cells) > 1


def _filled(rows: Iterable[tuple[int, Iterable[object]]]) -> Iterator[Row]:
    for number, values in rows:
        cells = [cell_text(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def cell_text(value: object) -> str:
    if isinstance(value, str):
        if "_x00" in value:
            value = _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value)
            value = re.sub(r"\r\n?", "\n", value)
        return value.strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return "" if value is None else str(value)


def _csv_rows(name: str, text: str, recognised: Callable[[list[str]], int]) -> list[Row]:
    csv.field_size_limit(MAX_FILE_BYTES)

    def fit(separator: str) -> tuple[int, bool]:
        rows = _filled(_parse(name, text[: 2**16], separator, strict=False))
        fits = (_fit(cells, recognised) for _, cells in islice(rows, _HEADER_WITHIN))
        return max(fits, default=(0, False))

    # A bar is also part of the marks of chat templates, such as <|user|>.
    separator = max(_SEPARATORS.replace("|", "") if "<|" in text else _SEPARATORS, key=fit)
    try:
        return list(_filled(_parse(name, text, separator)))
    except UserError:
        if separator != "\t":
            raise
        # Most programs write TSV with no quoting, so a quotation mark there is only text.
        return list(_filled(enumerate((line.split("\t") for line in text.split("\n")), 1)))


def _parse(name: str, text: str, separator: str, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if strict and reader.line_num > line and _swallows_rows(cells, separator):
                raise csv.Error
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{name}, line {line}: a quoted cell does not end where it should. Put the whole cell "
            "in quotation marks and double those inside it."
        ) from error


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a stray quotation mark ran on to another, over lines that are whole rows."""
    lines = [line.split(separator) for line in separator.join(cells).split("\n")]
    whole = len(cells) > 1 and all(len(line) == len(cells) for line in lines)
    # Commas are common in speech, so there the next line must also begin as this one does.
    return whole and (separator == "\t" or (len(cells) > 2 and lines[1][0] == cells[0]))


def _workbook_rows(path: Path) -> list[tuple[str, list[Row]]]:
    check_size(path, path.stat().st_size)
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(f"{path}, unpacked,", sum(part.file_size for part in archive.infolist()))
        return [
            (f"{path}, sheet {title}", list(_filled(enumerate(rows, 1))))
            for title, rows in _worksheets(path)
        ]
    except (UserError, PermissionError, FileNotFoundError):
        raise
    except Exception as error:  # The libraries raise many kinds for a damaged file.
        raise UserError(
            f"{path} is not a whole {path.suffix} workbook ({error}). "
            "Open it in a spreadsheet program and save it again, without a password."
        ) from error


def _worksheets(path: Path) -> Iterator[tuple[str, Iterable[Iterable[object]]]]:
    import openpyxl  # Here, so that reading any other format starts sooner.
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        if path.suffix.lower() in (".xls", ".ods"):
            book = CalamineWorkbook.from_filelike(file)
            for title in book.sheet_names:
                yield title, book.get_sheet_by_name(title).to_python(skip_empty_area=False)
            return
        # openpyxl streams, so one stray cell far from the rest costs nothing.
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some programs record a wrong size.
            yield sheet.title, (row[: MAX_COLUMNS + 1] for row in sheet.iter_rows(values_only=True))
