"""The command that scores a file of responses."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from posterior_gan.cli.streams import AsJson, read_lines, show, show_json
from posterior_gan.common.errors import UserError

if TYPE_CHECKING:
    pass


def evaluate(
    responses: Annotated[Path, typer.Argument(help="One response a line; - is standard input.")],
    references: Annotated[Path, typer.Argument(help="One reference a line.")],
    vectors: Annotated[Path | None, typer.Option(help="GloVe or word2vec vectors.")] = None,
    language: Annotated[str, typer.Option(help="The tokeniser's language.")] = "en",
    as_json: AsJson = False,
) -> None:
    """Score any system's responses against references, with no pipeline."""
    said, wanted = read_lines(responses), read_lines(references)
    if len(said) != len(wanted):
        raise UserError(
            f"{responses} has {len(said)} lines and {references} has {len(wanted)}. "
            "Each response needs one reference, and an empty line counts."
        )
    if not said:
        raise UserError(f"{responses} and {references} are empty.")

    from posterior_gan.common.progress import say
    from posterior_gan.evaluation.scores import Scores, against_references
    from posterior_gan.params.schema import Tokens
    from posterior_gan.report import tables
    from posterior_gan.text.tokens import Tokeniser
    from posterior_gan.vectors.files import read_vector_file

    tokenise = Tokeniser(Tokens(language=language, mask=False))
    said, wanted = list(map(tokenise, said)), list(map(tokenise, wanted))
    words = {word for turn in (*said, *wanted) for word in turn.split()}
    found = read_vector_file(vectors, words) if vectors else None
    metrics = Scores(against_references(said, wanted, found)).metrics()
    cover = found and f"{vectors}, for {len(found.rows)} of {len(words)} words"
    say(tables.signature_line({"size": len(said), "language": language, "vectors": cover}))
    if as_json:
        show_json(metrics)
    else:
        rows = [[metric, tables.number(metric, value)] for metric, value in metrics.items()]
        show(tables.markdown([["metric", "value"], *rows]))
