"""The `posterior-gan` command. Each command imports its libraries itself, so --help is quick."""

import atexit
import io
import sys

import typer

from posterior_gan.cli import evaluate, inspect, project, prompts, ranking, results, score, talk
from posterior_gan.common.ending import skip_last_collection
from posterior_gan.common.errors import plain_errors

app = typer.Typer(
    help="Talk to, score and compare the models that `dvc repro` trains.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    *(talk.chat, talk.generate),
    *(inspect.inspect, score.score, prompts.prompts, evaluate.evaluate),
    *(results.results, results.table),
    *(project.init, project.fetch),
):
    app.command()(command)
app.add_typer(ranking.app, name="ranking")


def main() -> None:
    atexit.register(skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    with plain_errors():
        app()
