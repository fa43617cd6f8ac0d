"""Lay out rows of text as a table. The first row is the header."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from posterior_gan.evaluation.names import GROUPS, decimals

Rows = Sequence[Sequence[str]]
Summary = Mapping[str, Mapping[str, float]]


def markdown(rows: Rows) -> str:
    """Padded, so that it also reads well in a terminal."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = (
        [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        for row in (rows[0], rule, *rows[1:])
    )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def latex(rows: Rows) -> str:
    """For the booktabs package."""
    head, *body = (
        " & ".join(row).replace("_", r"\_").replace("±", r"$\pm$") + r" \\" for row in rows
    )
    begin = r"\begin{tabular}{l" + "r" * (len(rows[0]) - 1) + "}"
    return "\n".join(
        [begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    )


def as_csv(rows: Sequence[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [
            f"'{cell}"
            if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@"))
            else cell
            for cell in row
        ]
        for row in rows
    )
    return text.getvalue().removesuffix("\n")


def number(metric: str, value: float | None) -> str:
    return "" if value is None else f"{value:.{decimals(metric)}f}"


def mark(difference: Mapping[str, Any] | None) -> str:
    """An arrow where a system differs significantly from the control."""
    if not difference or not difference["significant"]:
        return ""
    return "↑" if difference["difference"] > 0 else "↓"


def metric_groups(summary: Summary) -> dict[str, list[str]]:
    """The groups of metrics that some row has."""
    present = {metric for row in summary.values() for metric in row}
    groups = {title: [name for name in names if name in present] for title, names in GROUPS.items()}
    return {title: names for title, names in groups.items() if names}


def results(summary: Summary, differences: Mapping[str, Any]) -> str:
    """One run's table, a group of metrics at a time."""
    tables = []
    for title, metrics in metric_groups(summary).items():
        rows = [[title, *metrics]]
        for row, values in summary.items():
            marks = (mark(differences.get(row, {}).get(metric)) or " " for metric in metrics)
            numbers = (number(metric, values.get(metric)) for metric in metrics)
            rows.append([row, *map(str.__add__, numbers, marks)])
        tables.append(markdown(rows))
    return "\n\n".join(tables)


def with_spread(spread: Mapping[str, Mapping[str, Any]], metrics: Sequence[str]) -> Rows:
    """Each row's mean over seeds, with the deviation where it has several."""

    def cell(metric: str, found: Mapping[str, Any] | None) -> str:
        values = (found["mean"], found["std"]) if found else ()
        return " ± ".join(number(metric, value) for value in values if value is not None)

    rows = [["system", "seeds", *metrics]]
    for row, each in spread.items():
        rows.append([row, str(seeds(each)), *(cell(name, each.get(name)) for name in metrics)])
    return rows


def seeds(row: Mapping[str, Any]) -> int:
    return max(each["runs"] for each in row.values())


def signature_line(signature: Mapping[str, Any]) -> str:
    return " | ".join(f"{key}: {value}" for key, value in signature.items() if value is not None)
