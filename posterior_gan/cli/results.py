"""Commands that print what runs measured."""

import os
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from posterior_gan.cli.streams import AsJson, show, show_json
from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.evaluation.names import METRICS

if TYPE_CHECKING:
    from posterior_gan.report.runs import Run


class Format(StrEnum):
    markdown = "markdown"
    latex = "latex"
    csv = "csv"


def results(
    everything: Annotated[bool, typer.Option("--all", help="Print every metric.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print the latest run's verdict, its headline metrics and a few replies."""
    from posterior_gan.report import tables, text
    from posterior_gan.report.replies import read_replies
    from posterior_gan.report.runs import Run

    if not paths.SUMMARY.exists():
        raise UserError(f"No {paths.SUMMARY} here. Run `dvc repro` in the project's folder.")
    run = Run.load(".")
    if reason := _out_of_date(run):
        notice = f"OUT OF DATE: {reason} Run `dvc repro`. These are an earlier run's scores.\n"
        typer.echo(_paint(notice, -1), err=as_json)
    if as_json:
        return show_json(run.summary)
    typer.echo(text.opening(run, _paint).replace("`", ""))
    typer.echo(
        f"\n{text.every_metric(run, _paint)}" if everything else "--all prints every metric."
    )
    show(f"\n{tables.signature_line(run.signature)} | seed: {run.seeds}")
    if replies := read_replies(run):
        show(f"\n{replies}\nThe full report is {paths.REPORT}")
    return None


def _out_of_date(run: "Run") -> str:
    from posterior_gan.params import PARAMS, load_params
    from posterior_gan.report import settings

    if not PARAMS.exists():
        return ""
    if "code" not in (run.settings or {}):
        return "An earlier release made this run, and kept no record of its settings."
    try:
        changes = settings.differences(settings.of_project(load_params()), run.settings or {})
    except UserError:
        return f"{PARAMS} is no longer valid."
    return changes and f"Since this run, {changes}."


def _paint(text: str, outcome: int) -> str:
    """`typer.echo` takes the colour out again where the output is not a terminal."""
    colour = {1: "green", -1: "red"}.get(outcome)
    return typer.style(text, fg=colour) if colour and not os.environ.get("NO_COLOR") else text


def table(
    runs: Annotated[
        list[str] | None,
        typer.Argument(help="Experiments, git revisions or folders. Default: here."),
    ] = None,
    layout: Annotated[Format, typer.Option("--format")] = Format.markdown,
    metrics: Annotated[str, typer.Option(help="Only these, with commas between.")] = "",
    against: Annotated[
        str | None,
        typer.Option(help="A row to test all against, or a run to test each system against."),
    ] = None,
    as_seeds: Annotated[
        bool, typer.Option("--as-seeds", help="Average despite other code or unrecorded settings.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Average runs over their seeds, put other settings side by side, and test the differences."""
    from posterior_gan.common.progress import say
    from posterior_gan.report import across, seeds, tables
    from posterior_gan.report.runs import Run

    loaded = [Run.load(name) for name in runs or ["."]]
    if not runs and (reason := _out_of_date(loaded[0])):
        say(f"OUT OF DATE: {reason} Run `dvc repro`.")
    groups = seeds.group(loaded, as_seeds)
    spread = {label: each.spread() for label, each in groups.items()}
    notes = seeds.why_apart(groups)
    present = [metric for metric in METRICS if any(metric in row for row in spread.values())]
    columns = metrics.replace(",", " ").split() or present
    if unknown := [metric for metric in columns if metric not in present]:
        raise UserError(f"No row has {unknown[0]}. There are: {', '.join(present)}.")
    if "perplexity" in columns and not seeds.one_vocabulary(groups, as_seeds):
        columns = [metric for metric in columns if metric != "perplexity"]
        notes.append("perplexity is left out, since the runs are not known to share a vocabulary.")

    numbers_only = layout == Format.csv and not as_json
    pairs = {} if numbers_only and not against else across.pair_up(groups, against)
    gaps, caveats = across.differences(groups, pairs)
    gaps = {row: {m: each[m] for m in columns if m in each} for row, each in gaps.items()}
    if any(gaps.values()):
        base = against or next(iter(pairs.values()))
        base = base if base in groups else f"the same system in {base}"
        notes.append(f"Arrows mark a difference from {base} at 95%.")
    notes += caveats
    signature = seeds.signature(loaded)
    line = tables.signature_line(signature)

    if as_json:
        rows = {row: {m: each[m] for m in columns if m in each} for row, each in spread.items()}
        found = {"signature": signature, "rows": rows, "against": pairs, "differences": gaps}
        return show_json(found | {"notes": notes})
    if layout == Format.csv:
        say("\n".join([line, *(note for note in notes if not note.startswith("Arrows"))]))
        return show(tables.as_csv(_numbers(spread, columns, gaps)))
    cells = tables.with_spread(spread, columns, gaps, bold=layout == Format.latex)
    if layout == Format.latex:
        return show("".join(f"% {note}\n" for note in (line, *notes)) + tables.latex(cells))
    return show("\n\n".join([tables.markdown(cells), *notes, f"`{line}`"]))


def _numbers(spread: dict[str, Any], columns: list[str], gaps: dict[str, Any]) -> list[list[Any]]:
    """Every number in a column of its own, so that a spreadsheet reads it as one."""
    from posterior_gan.report.tables import seeds

    keys = ("mean", "std", *(("difference", "low", "high") if gaps else ()))
    header = (f"{metric}_{key}".removesuffix("_mean") for metric in columns for key in keys)
    rows: list[list[Any]] = [["system", "seeds", *header]]
    for row, each in spread.items():
        cells = (each.get(m, {}) | gaps.get(row, {}).get(m, {}) for m in columns)
        values = (cell.get(key) for cell in cells for key in keys)
        rows.append([row, seeds(each), *(value and round(value, 6) for value in values)])
    return rows
