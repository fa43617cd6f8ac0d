"""Commands that print what runs measured."""

import os
from enum import StrEnum
from typing import Annotated, Any

import typer

from posterior_gan.cli.streams import AsJson, show, show_json
from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import read_json
from posterior_gan.evaluation.names import CONTROL, METRICS
from posterior_gan.report import tables
from posterior_gan.report.runs import Run, over_seeds


class Format(StrEnum):
    markdown = "markdown"
    latex = "latex"
    csv = "csv"


def results(as_json: AsJson = False) -> None:
    """Print the latest run's table and a few replies."""
    if not paths.SUMMARY.exists():
        raise UserError(f"No {paths.SUMMARY} here. Run `dvc repro` in the project's folder.")
    run = Run.load(".")
    if as_json:
        return show_json(run.summary)
    differences = read_json(paths.SIGNIFICANCE)
    show(f"{tables.signature_line(run.signature)} | seed: {run.seed}\n")
    show(tables.results(run.summary, differences))
    if differences:
        show(f"\n↑ ↓ differ from {CONTROL} at 95%.")
    # Other people read CI logs.
    if paths.REPLIES.exists() and not (os.environ.get("CI") and run.signature["corpus"] == "own"):
        show(f"\n{paths.REPLIES.read_text(encoding='utf-8')}\nThe full report is {paths.REPORT}")
    return None


def table(
    runs: Annotated[
        list[str] | None,
        typer.Argument(help="Experiments, git revisions or folders. Default: here."),
    ] = None,
    layout: Annotated[Format, typer.Option("--format")] = Format.markdown,
    metrics: Annotated[str, typer.Option(help="Only these, with commas between.")] = "",
    as_json: AsJson = False,
) -> None:
    """Print the mean and standard deviation over several runs' seeds."""
    from posterior_gan.common.progress import say

    loaded = [Run.load(name) for name in runs or ["."]]
    spread = over_seeds(loaded)
    present = [metric for metric in METRICS if any(metric in row for row in spread.values())]
    columns = metrics.replace(",", " ").split() or present
    if unknown := [metric for metric in columns if metric not in present]:
        raise UserError(f"No row has {unknown[0]}. There are: {', '.join(present)}.")
    signature = tables.signature_line(loaded[0].signature)
    if as_json:
        rows = {row: {m: each[m] for m in columns if m in each} for row, each in spread.items()}
        return show_json({"signature": loaded[0].signature, "rows": rows})
    if layout == Format.csv:
        say(signature)
        return show(tables.as_csv(_numbers(spread, columns)))
    cells = tables.with_spread(spread, columns)
    if layout == Format.latex:
        return show(f"% {signature}\n{tables.latex(cells)}")
    return show(f"{tables.markdown(cells)}\n\n`{signature}`")


def _numbers(spread: dict[str, Any], columns: list[str]) -> list[list[Any]]:
    """Means and deviations in columns of their own, so that a spreadsheet reads numbers."""
    rows: list[list[Any]] = [
        ["system", "seeds", *(m + end for m in columns for end in ("", "_std"))]
    ]
    for row, each in spread.items():
        values = (each.get(metric, {}).get(key) for metric in columns for key in ("mean", "std"))
        rows.append([row, tables.seeds(each), *(value and round(value, 6) for value in values)])
    return rows
