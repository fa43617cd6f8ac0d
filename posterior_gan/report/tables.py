"""Lay out rows of text as a table. The first row is the header."""

import csv
import io
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from tabulate import tabulate

from posterior_gan.evaluation.names import Measure
from posterior_gan.params.schema import REFERENCE_ROWS

Rows = Sequence[Sequence[str]]
Summary = Mapping[str, Mapping[str, float]]
Paint = Callable[[str, int], str]  # Shows that a text is good news (1), bad (-1) or neither (0).

# At a cell's start, or after a semicolon, at which the spreadsheets of many countries split a line.
_FORMULA = re.compile(r"^(?=\s*[=+\-@])|(?<=;)(?= *(?:=|[+\-@]\w+[(|]))")
_LATEX = {"±": r"$\pm$", "↑": r"$\uparrow$", "↓": r"$\downarrow$", "†": r"$\dagger$"}


def markdown(rows: Rows) -> str:
    """Padded, so that it also reads well in a terminal."""
    cells = [[cell.replace("|", r"\|").replace("\n", " ") for cell in row] for row in rows]
    return _tabulate(cells, "pipe")


def latex(rows: Rows) -> str:
    """For the booktabs package. A number between ** and ** is bold, as in Markdown."""
    text = re.sub(r"\*\*([-\d.]+)\*\*", r"\\textbf{\1}", _tabulate(rows, "latex_booktabs"))
    return re.sub(" +", " ", text.translate(str.maketrans(_LATEX))).replace("\n ", "\n")


def _tabulate(rows: Rows, layout: str) -> str:
    align = ["left", *["right"] * (len(rows[0]) - 1)] if rows[1:] else None
    return tabulate(rows[1:], rows[0], layout, disable_numparse=True, colalign=align)


def as_csv(rows: Sequence[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_FORMULA.sub("'", cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue().removesuffix("\n")


def mark(difference: Mapping[str, Any] | None) -> str:
    """An arrow where a row is significantly higher or lower than the baseline."""
    if not difference or not difference["significant"]:
        return ""
    return "↑" if difference["difference"] > 0 else "↓"


def outcome(metric: Measure, difference: Mapping[str, Any] | None) -> int:
    """1 where a row is significantly better than the baseline, -1 where worse, or else 0."""
    return {"↑": 1, "↓": -1, "": 0}[mark(difference)] * metric.better


def metric_groups(summary: Summary, measures: Mapping[str, Measure]) -> dict[str, list[Measure]]:
    """The metrics that some row has, by group."""
    groups: dict[str, list[Measure]] = {}
    for name, measure in measures.items():
        if any(name in row for row in summary.values()):
            groups.setdefault(measure.group, []).append(measure)
    return groups


def scores(
    title: str,
    summary: Summary,
    differences: Mapping[str, Any],
    metrics: Sequence[Measure],
    paint: Paint,
    flagged: Collection[str] = (),
) -> str:
    """One run's scores on `metrics`."""

    def cell(row: str, metric: Measure) -> str:
        gap = differences.get(row, {}).get(metric.name)
        text = f"{mark(gap)} {metric.text(summary[row].get(metric.name))}"
        return paint(text.strip(), outcome(metric, gap))

    header = [title, *(metric.name + " †" * (metric.name in flagged) for metric in metrics)]
    return markdown([header, *([row, *(cell(row, m) for m in metrics)] for row in summary)])


def with_spread(
    spread: Mapping[str, Mapping[str, Any]],
    metrics: Sequence[Measure],
    differences: Mapping[str, Any] | None = None,
    bold: bool = False,
) -> Rows:
    """Each row's mean over seeds, with the deviation where it has several."""
    best = {metric: _best(spread, metric) if bold else None for metric in metrics}

    def cell(row: str, metric: Measure) -> str:
        if not (found := spread[row].get(metric.name)):
            return ""
        mean, std = (metric.text(found[key]) for key in ("mean", "std"))
        if mean == best[metric] and row not in REFERENCE_ROWS:
            mean = f"**{mean}**"
        arrow = mark((differences or {}).get(row, {}).get(metric.name))
        return " ".join(filter(None, (arrow, mean, std and f"± {std}")))

    rows = [["system", "seeds", *(metric.name for metric in metrics)]]
    for row, each in spread.items():
        rows.append([row, str(seeds(each)), *(cell(row, metric) for metric in metrics)])
    return rows


def _best(spread: Mapping[str, Mapping[str, Any]], metric: Measure) -> str | None:
    """The best system's mean as it is printed, so that ties are bold together."""
    systems = (each for row, each in spread.items() if row not in REFERENCE_ROWS)
    means = [each[metric.name]["mean"] for each in systems if metric.name in each]
    if len(means) < 2 or not metric.better:
        return None
    return metric.text(max(means) if metric.better > 0 else min(means))


def seeds(row: Mapping[str, Any]) -> int:
    return max(each["runs"] for each in row.values())


def signature_line(signature: Mapping[str, Any]) -> str:
    return " | ".join(f"{key}: {value}" for key, value in signature.items() if value is not None)
