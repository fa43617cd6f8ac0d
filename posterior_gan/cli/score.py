"""The command that reviews logs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from posterior_gan.cli.dialogues import read_dialogues
from posterior_gan.cli.streams import AsJson, show, show_json
from posterior_gan.common import paths


def score(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Dialogues. Default: text on standard input.")
    ] = None,
    judge: Annotated[
        bool, typer.Option("--judge", help="Use a pretrained language model. Needs no training.")
    ] = False,
    judge_model: Annotated[
        str, typer.Option(help="Another judge: a folder, or a name on Hugging Face.")
    ] = "",
    models: Annotated[
        Path | None, typer.Option(help=f"Holds forward/ and backward/. Default: {paths.PRETRAINED}")
    ] = None,
    speaker: Annotated[
        list[str] | None, typer.Option(help="Only this speaker's turns. Repeat it for several.")
    ] = None,
    worst: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show the N lowest, in their context.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score how well each turn fits its conversation, as CSV. A low `fit` is dull or off topic."""
    from posterior_gan.report.tables import as_csv
    from posterior_gan.review import Reviewer, say_dropped

    reviewer, dialogues = Reviewer(models, judge_model or judge), []
    for file in files or [Path("-")]:
        _, found, skipped = read_dialogues(file)
        say_dropped(skipped)
        dialogues += found
    rows = reviewer.score(dialogues, speaker or (), worst)
    if as_json:
        show_json(rows)
    elif worst:
        show("\n\n".join(map(_in_context, rows)) or "No turn has a score.")
    else:
        show(as_csv([list(rows[0]), *(list(row.values()) for row in rows)]))


def _in_context(row: dict[str, Any]) -> str:
    name = f"conversation {row['conversation']}" if row["conversation"] else None
    where = (row["file"], name or f"dialogue {row['dialogue']}", f"turn {row['turn']}")
    lines = [_one_line(f"fit {row['fit']:.2f}: {', '.join(filter(None, where))}")]
    for turn in (*row["before"], row, *row["after"]):
        said = f"{turn['speaker']}: {turn['text']}" if turn["speaker"] else turn["text"]
        lines.append(f"  {'>' if turn is row else '|'} {_one_line(said)}")
    return "\n".join(lines)


def _one_line(text: str) -> str:
    return " ".join(text.split())
