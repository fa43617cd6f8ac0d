"""The command that reviews logs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from posterior_gan.cli.dialogues import File, read_dialogues
from posterior_gan.cli.streams import AsJson, show, show_json
from posterior_gan.common import paths

if TYPE_CHECKING:
    pass


def score(
    file: File = None,
    models: Annotated[Path, typer.Option(help="Holds forward/ and backward/.")] = paths.PRETRAINED,
    as_json: AsJson = False,
) -> None:
    """Score how well each turn fits what follows it, as CSV. Near 0 is dull or off topic."""
    from posterior_gan.common.progress import say
    from posterior_gan.evaluation.future_scores import Discriminators
    from posterior_gan.report.tables import as_csv

    discriminators = Discriminators.load(models)
    _, dialogues, skipped = read_dialogues(file)
    rows = discriminators.score_dialogues(dialogues)
    for what, count in skipped.items():
        say(f"Dropped {count} {what}")
    if as_json:
        show_json(rows)
    else:
        show(as_csv([list(rows[0]), *(list(row.values()) for row in rows)]))
