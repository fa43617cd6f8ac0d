"""The command that reviews logs."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from posterior_gan.cli.dialogues import read_dialogues
from posterior_gan.cli.streams import AsJson, show, show_json, show_json_list
from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.progress import say
from posterior_gan.common.terminal import printable

if TYPE_CHECKING:
    from posterior_gan.review.rates import Rates
    from posterior_gan.review.turns import Row, Verdict
    from posterior_gan.text.conversation import Conversation

_NEGATIVE = re.compile(r"-(?:0|[1-9]\d*)(?:\.\d{1,6})?", re.ASCII)


def score(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Logs. Default: text on standard input.")
    ] = None,
    speaker: Annotated[
        list[str] | None,
        typer.Option(help="Whose turns. Repeat it for several. Default: the assistant's."),
    ] = None,
    worst: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show the N lowest, in their context.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Compare failure rates, as by version.")
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN_OR_FILE", help="Adapt the judge to your thumbs or marks."),
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a page to read and mark.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write good and bad turns to train on.")
    ] = None,
    unmasked: Annotated[
        bool, typer.Option("--unmasked", help="Keep addresses and numbers in those two files.")
    ] = False,
    thorough: Annotated[
        bool,
        typer.Option("--thorough", "--judge", help="Add `coherence`, in four times the time."),
    ] = False,
    judge_model: Annotated[
        str, typer.Option(help="Another judge: a folder, or a name on Hugging Face.")
    ] = "",
    trained: Annotated[
        bool, typer.Option("--trained", help=f"Use the discriminators in {paths.PRETRAINED}.")
    ] = False,
    models: Annotated[
        Path | None, typer.Option(help="Use the forward/ and backward/ in this folder.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find the turns of a log that failed. Prints a CSV row for each turn: sort by `fit`."""
    from posterior_gan.networks.hardware import tune_process
    from posterior_gan.project.template import project_params
    from posterior_gan.review import Reviewer, output, page, worst_rows
    from posterior_gan.review.export import OPENING, export_lines
    from posterior_gan.review.groups import group_turns
    from posterior_gan.review.labels import read_labels
    from posterior_gan.review.rates import failure_rates
    from posterior_gan.review.settings import Settings
    from posterior_gan.review.turns import choose_turns, column_name, column_names

    # All that can be refused is, before the long job.
    settings = Settings.of(project_params())
    models = models or (paths.PRETRAINED if trained else None)
    reviewer = Reviewer(models, judge_model or thorough or not models, settings, not thorough)
    inputs = [*(files or ()), *map(Path, labels or ())]
    for path, opening, other in ((html, page.OPENING, export), (export, OPENING, html)):
        if path:
            output.check_output(path, opening, [*inputs, *filter(None, [other])])
    turns = choose_turns(_read(files or [Path("-")]), speaker or ())
    groups = group_turns(turns, by, settings.own.day_first) if by and turns else None
    marks = read_labels(labels or (), turns)

    tune_process()
    verdicts: list[Verdict] = []
    try:
        review = reviewer.review(turns, marks)
        rows = _rows(review.verdicts, verdicts)
        if worst or by or ((html or export) and sys.stdout.isatty() and not as_json):
            verdicts += review.verdicts
        elif as_json:
            show_json_list(rows)
        else:
            _show_csv(rows, list(map(column_name, column_names(turns))))
    except KeyboardInterrupt:
        say("Stopped. The scores so far are kept, and the same command goes on from there.")
        raise

    rates = failure_rates(verdicts, groups)
    for note in (*review.notes, rates.summary()):
        say(note)
    if rates.overall and not marks:
        say("That rate is a model's opinion, and may be far off. --labels corrects it.")
    if html:
        output.write_output(html, page.render_page(verdicts, groups, review.notes, not unmasked))
        say(f"Wrote {html}")
    if export:
        output.write_output(export, export_lines(verdicts, not unmasked))
        say(f"Wrote {export}")
    if worst or by:
        _show_findings(
            worst_rows(verdicts, worst) if worst else None, rates if by else None, as_json
        )


def _read(files: Sequence[Path]) -> list["Conversation"]:
    from posterior_gan.review import say_dropped

    dialogues = []
    for file in dict.fromkeys(files):
        _, found, skipped = read_dialogues(file)
        say_dropped(skipped)
        if not found:
            say(f"{file} has no dialogue")
        dialogues += found
    if not dialogues:
        raise UserError("There is no dialogue to score.")
    return dialogues


def _rows(verdicts: Iterable["Verdict"], kept: list["Verdict"]) -> Iterator["Row"]:
    for verdict in verdicts:
        kept.append(verdict)
        yield verdict.row()


def _show_csv(rows: Iterable["Row"], theirs: list[str]) -> None:
    """Each row as soon as it is scored. Not every turn has all of the user's columns."""
    from tqdm import tqdm

    from posterior_gan.report.tables import as_csv

    header: list[str] = []
    for row in rows:
        lines: list[Sequence[object]] = []
        if not header:
            lines.append(header := [name for name in row if name not in theirs] + theirs)
        lines.append([_cell(row.get(name)) for name in header])
        # In a terminal, the progress bar has to make way.
        with tqdm.external_write_mode() if sys.stdout.isatty() else nullcontext():
            show(as_csv(lines))


def _cell(value: Any) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    # As text, a thumb of -1 would be taken for a formula.
    return Decimal(value) if isinstance(value, str) and _NEGATIVE.fullmatch(value) else value


def _show_findings(worst: list["Row"] | None, rates: "Rates | None", as_json: bool) -> None:
    if as_json:
        show_json({**rates.as_json(), **({"worst": worst} if worst else {})} if rates else worst)
        return
    parts = [*map(_in_context, worst or ())]
    if rates and rates.groups:
        parts += [_table(rates), "\n".join(map(_one_line, rates.sentences()))]
    show("\n\n".join(filter(None, parts)) or "No turn has a score.")


def _table(rates: "Rates") -> str:
    from posterior_gan.report.tables import markdown

    header = [_one_line(rates.by or ""), "conversations", "turns", "failed", "rate (95% interval)"]
    rows = [
        [
            _one_line(name),
            f"{each.conversations:,}",
            f"{each.turns:,}",
            f"{each.failed:,}",
            str(each),
        ]
        for name, each in rates.groups
    ]
    return markdown([header, *rows])


def _in_context(row: "Row") -> str:
    name = f"conversation {row['conversation']}" if row["conversation"] else None
    where = (row["file"], name or f"dialogue {row['dialogue']}", f"turn {row['turn']}")
    why = f" (failed: {row['reason']})" if row["failed"] else ""
    lines = [_one_line(f"fit {row['fit']:.2f}{why}: {', '.join(filter(None, where))}")]
    for turn in (*row["before"], row, *row["after"]):
        said = f"{turn['speaker']}: {turn['text']}" if turn["speaker"] else turn["text"]
        lines.append(f"  {'>' if turn is row else '|'} {_one_line(said)}")
    return "\n".join(lines)


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())
