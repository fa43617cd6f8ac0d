"""Commands that print what runs measured."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from posterior_gan.cli.streams import AsJson, show, show_json
from posterior_gan.common import paths
from posterior_gan.common.errors import UserError

if TYPE_CHECKING:
    from posterior_gan.report.seeds import Repeats


class Format(StrEnum):
    markdown = "markdown"
    latex = "latex"
    csv = "csv"


def results(
    everything: Annotated[bool, typer.Option("--all", help="Print every metric.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print the latest run's verdict, its headline metrics and a few replies."""
    from posterior_gan.report import settings, tables, text
    from posterior_gan.report.replies import read_replies
    from posterior_gan.report.runs import Run

    if not paths.SUMMARY.exists():
        raise UserError(f"No {paths.SUMMARY} here. Run `dvc repro` in the project's folder.")
    run = Run.load(".")
    if reason := settings.changes_since(run.settings):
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


def _paint(text: str, outcome: int) -> str:
    """`typer.echo` takes the colour out again where the output is not a terminal."""
    colour = {1: "green", -1: "red"}.get(outcome)
    return typer.style(text, fg=colour) if colour and not os.environ.get("NO_COLOR") else text


def table(
    runs: Annotated[
        list[str] | None,
        typer.Argument(
            help="Experiments (* is any text), git revisions or folders. Default: here."
        ),
    ] = None,
    layout: Annotated[Format, typer.Option("--format")] = Format.markdown,
    metrics: Annotated[str, typer.Option(help="Only these, with commas between.")] = "",
    against: Annotated[
        str | None,
        typer.Option(help="A row to test all against, or a run to test each system against."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw a sweep into this .png, .svg or .pdf file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Average runs over their seeds, put other settings side by side, and test the differences."""
    from posterior_gan.common.progress import say
    from posterior_gan.report import across, seeds, settings, tables
    from posterior_gan.report.runs import Run, folder_of, matching

    loaded = [Run.load(name) for pattern in runs or ["."] for name in matching(pattern)]
    groups = seeds.group(loaded)
    spread = {label: each.spread() for label, each in groups.items()}
    notes = seeds.why_apart(groups)
    for run in loaded:
        here = (folder := folder_of(run.name)) and folder.resolve() == paths.METRICS.resolve()
        if here and (reason := settings.changes_since(run.settings)):
            say(f"OUT OF DATE: {reason} Run `dvc repro`.")
    measures = {name: each for run in loaded for name, each in run.measures.items()}
    present = [metric for metric in measures if any(metric in row for row in spread.values())]
    columns = metrics.replace(",", " ").split() or present
    if unknown := [metric for metric in columns if metric not in present]:
        raise UserError(f"No row has {unknown[0]}. There are: {', '.join(present)}.")
    if "perplexity" in columns and not seeds.one_vocabulary(groups):
        columns = [metric for metric in columns if metric != "perplexity"]
        notes.append("perplexity is left out, since the runs do not share a vocabulary.")
    if plot:
        _plot(plot, groups, columns if metrics else [m for m in loaded[0].headline if m in columns])

    numbers_only = layout == Format.csv and not as_json
    pairs = {} if numbers_only and not against else across.pair_up(groups, against, loaded[0])
    gaps, caveats = across.differences(groups, pairs)
    gaps = {row: {m: each[m] for m in columns if m in each} for row, each in gaps.items()}
    if any(gaps.values()):
        base = next(iter(pairs.values()))
        if any(against == run.name for run in loaded) and against not in groups:
            base = f"the same system in {against}"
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
    shown = [measures[name] for name in columns]
    cells = tables.with_spread(spread, shown, gaps, bold=layout == Format.latex)
    if layout == Format.latex:
        return show("".join(f"% {note}\n" for note in (line, *notes)) + tables.latex(cells))
    return show("\n\n".join([tables.markdown(cells), *notes, f"`{line}`"]))


def _plot(file: Path, groups: dict[str, "Repeats"], metrics: list[str]) -> None:
    from posterior_gan.report import figures, seeds

    if file.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"--plot: {file} should end in .png, .svg or .pdf.")
    ways = {e.row: [o for o in groups.values() if o.row == e.row] for e in groups.values()}
    swept = {row: found for row in ways if (found := seeds.swept(ways[row]))}
    keys = {seeds.short_key(row, key) for row in swept for key in swept[row]}
    if len(keys) != 1 or not metrics:
        named = ", ".join(sorted(keys)) or "none, or in their code or data too"
        raise UserError(
            f"--plot needs a metric, and runs that differ in one setting. These differ in {named}."
        )
    lines = {
        row: {each.settings.get(key): each.spread() for each in ways[row]}
        for row, (key,) in swept.items()
    }
    figures.sweep(lines, keys.pop(), metrics).savefig(file, dpi=150)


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
