"""Read the file of dialogues that a command is given."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from posterior_gan.cli.streams import read_lines
from posterior_gan.common.errors import UserError

if TYPE_CHECKING:
    from posterior_gan.corpus.dialogue import Dialogue
    from posterior_gan.params import Params

File = Annotated[Path | None, typer.Argument(help="Dialogues. Default: text on standard input.")]


def read_dialogues(file: Path | None) -> tuple["Params", list["Dialogue"], Counter[Any]]:
    """Read as the pipeline would, with this project's settings or else the default ones."""
    from posterior_gan.corpus import opensubtitles, own
    from posterior_gan.corpus.own.plain import plain_dialogues
    from posterior_gan.params import PARAMS, load_params
    from posterior_gan.project.template import template_root

    params = load_params(PARAMS if Path("stages").is_dir() else template_root() / PARAMS)
    skipped: Counter[str] = Counter()
    pause = params.opensubtitles.pause
    if file is None or str(file) == "-":
        dialogues = list(plain_dialogues(read_lines(None), skipped))
    elif not file.is_file():
        raise UserError(f"{file} is not a file.")
    elif file.name.lower().endswith(opensubtitles.SUFFIXES):
        dialogues = list(opensubtitles.read_opensubtitles([file], pause, 0, skipped))
    else:
        dialogues = own.read_file(file, params.own, pause, skipped)
    if not dialogues:
        dropped = "".join(f" Dropped {count} {what}." for what, count in (+skipped).items())
        raise UserError(f"{file or 'Standard input'} has no dialogue.{dropped}")
    return params, dialogues, +skipped
