"""Read the file of dialogues that a command is given."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from posterior_gan.cli.streams import read_standard_input
from posterior_gan.common.errors import UserError

if TYPE_CHECKING:
    from posterior_gan.corpus.own.table import Reading
    from posterior_gan.params import Params
    from posterior_gan.text.conversation import Conversation

File = Annotated[Path | None, typer.Argument(help="Dialogues. Default: text on standard input.")]


def read_dialogues(file: Path | None) -> tuple["Params", list["Conversation"], Counter[Any]]:
    """The settings, the dialogues, and counts of what was left out."""
    params, dialogues, reading = read_in_detail(file)
    return params, dialogues, +reading.skipped


def read_in_detail(
    file: Path | None, responders: Sequence[str] = ()
) -> tuple["Params", list["Conversation"], "Reading"]:
    """Read as the pipeline would, with this project's settings or else the default ones."""
    from posterior_gan.corpus import opensubtitles, own
    from posterior_gan.corpus.own.table import Reading
    from posterior_gan.project.template import project_params

    params = project_params()
    settings = params.own.model_copy(update={"responder": tuple(responders)} if responders else {})
    reading, pause = Reading(settings, Counter()), params.opensubtitles.pause
    if file is None or str(file) == "-":
        dialogues = own.read_typed(read_standard_input(), reading, pause)
    elif not file.is_file():
        raise UserError(f"{file} is not a file.")
    elif file.name.lower().endswith(opensubtitles.SUFFIXES):
        dialogues = list(opensubtitles.read_opensubtitles([file], pause, 0, reading.skipped))
    else:
        dialogues = own.read_file(file, reading, pause)
    return params, dialogues, reading
