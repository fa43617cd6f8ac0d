"""Read the raters' sheets back, and sum them up."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl.utils import get_column_letter

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import read_json
from posterior_gan.corpus import sheets
from posterior_gan.ranking.layout import (
    ASPECTS,
    BEST_RATING,
    ITEM,
    KEY,
    RATING,
    RATINGS_VERSION,
    SHEETS,
)
from posterior_gan.ranking.tally import agreement, tally

_RANK = re.compile(r"(\d{1,3})(?:[.,]0*)?")
_FAULTS_SHOWN = 30


def import_ratings(folder: Path, files: list[Path]) -> dict[str, Any]:
    """Mean ranks, or a tally of ratings, from `files`, or else from every sheet in the folder."""
    key = _read_key(folder / KEY)
    files = files or [
        path
        for path in sorted((folder / SHEETS).glob("*"))
        if path.suffix.lower() in sheets.SUFFIXES and not path.name.startswith((".", "~$"))
    ]
    if not files:
        raise UserError(f"{folder / SHEETS} has no sheets. Put the raters' files there.")
    ratings = _Ratings(key)
    faults = [fault for path in files for fault in ratings.read(path)]
    if faults := faults + list(ratings.missing()):
        more = [f"... and {len(faults) - _FAULTS_SHOWN} more"] * (len(faults) > _FAULTS_SHOWN)
        raise UserError("\n".join(["Nothing was imported.", *faults[:_FAULTS_SHOWN], *more]))
    if not ratings.rows:
        names = ", ".join(map(str, files))
        raise UserError(f"{names}: no row has ranks. Give the sheets that the raters filled in.")
    table = pd.DataFrame(ratings.rows)
    summary = tally(table, key["baseline"]) if key["baseline"] else summarise(table)
    return {"format_version": key["format_version"], **summary, "responses": key["responses"]}


def summarise(ratings: pd.DataFrame) -> dict[str, Any]:
    """From columns rater, sample, system and the aspects.

    Tied replies share the mean of the places that they fill, so 1, 1, 2 and 1, 1, 3 say the same.
    """
    table = ratings.set_index(["rater", "sample", "system"]).sort_index()
    ranks = table[list(ASPECTS)].groupby(["rater", "sample"]).rank()
    return {
        "raters": int(ratings["rater"].nunique()),
        "samples": int(ratings["sample"].nunique()),
        "mean_ranks": ranks.groupby("system").mean().round(4).to_dict("index"),
        "agreement": {aspect: agreement(ranks[aspect].unstack("rater")) for aspect in ASPECTS},
    }


class _Ratings:
    def __init__(self, key: dict[str, Any]) -> None:
        self._items, rated = key["items"], bool(key["baseline"])
        self._answers = (RATING,) if rated else ASPECTS
        self._count = BEST_RATING if rated else len(key["responses"])
        self._columns = (ITEM, *self._answers)
        self._seen: dict[str, str] = {}
        self._files: dict[int, Path] = {}
        self.rows: list[dict[str, Any]] = []

    def read(self, path: Path) -> Iterator[str]:
        """Take in a file's ranks, and yield what is wrong with it."""

        def known(header: list[str]) -> int:
            return len(set(map(sheets.plain_name, header)).intersection(self._columns))

        found = [each for each in sheets.read_sheets(path, known) if known(each.header) > 1]
        if not found:
            yield f"{path}: no sheet has the columns {', '.join(self._columns)}."
        for sheet in found:
            names = list(map(sheets.plain_name, sheet.header))
            if wrong := [name for name in self._columns if names.count(name) != 1]:
                yield f"{sheet.name}: exactly one column must be called {wrong[0]}."
                continue
            places = {name: names.index(name) for name in self._columns}
            for number, cells in sheet.rows:
                values = {name: "".join(cells[at : at + 1]) for name, at in places.items()}
                if any(values.values()) and cells != sheet.header:
                    for name, problem in self._read_row(path, values, sheet.place(number)):
                        cell = f"{get_column_letter(places[name] + 1)}{number}"
                        yield f"{sheet.name}, cell {cell}: {problem}"

    def missing(self) -> Iterator[str]:
        for code, item in self._items.items():
            if item["rater"] in self._files and code not in self._seen:
                path = self._files[item["rater"]]
                yield f"{path}: the row of item {code}, in sample {item['sample']}, is missing."

    def _read_row(
        self, path: Path, values: dict[str, str], place: str
    ) -> Iterator[tuple[str, str]]:
        code = values[ITEM].lower()
        if code not in self._items:
            yield ITEM, f"the item {code[:20]!r} is not in the key. Is it from another export?"
            return
        if code in self._seen:
            yield ITEM, f"this item is also in {self._seen[code]}. Keep one copy."
            return
        self._seen[code] = place
        row = dict(self._items[code])
        self._files[row["rater"]] = path
        for aspect in self._answers:
            match = _RANK.fullmatch(values[aspect])
            if match and 1 <= int(match[1]) <= self._count:
                row[aspect] = int(match[1])
            else:
                found = f"is {values[aspect][:20]!r}" if values[aspect] else "is missing"
                yield aspect, f"{aspect} {found}. Give a whole number from 1 to {self._count}."
        self.rows.append(row)


def _read_key(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"No {path}. Give the --folder that `ranking export` wrote.")
    try:
        key = read_json(path)
        if key["format_version"] > RATINGS_VERSION:
            raise UserError(f"{path} is from a newer release. Upgrade posterior-gan.")
        return {"baseline": None} | key | {name: dict(key[name]) for name in ("items", "responses")}
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged. Export again, with the same options.") from error
