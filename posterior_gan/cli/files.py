"""Commands that read a user's files."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from posterior_gan.cli.streams import AsJson, read_lines, show, show_json
from posterior_gan.common import paths
from posterior_gan.common.errors import UserError

if TYPE_CHECKING:
    from posterior_gan.corpus.dialogue import Dialogue
    from posterior_gan.params import Params

File = Annotated[Path | None, typer.Argument(help="Dialogues. Default: text on standard input.")]


def inspect(file: File = None, as_json: AsJson = False) -> None:
    """Show how a file of dialogues is read, and how many triples it gives."""
    from posterior_gan.corpus.tokens import Tokeniser
    from posterior_gan.corpus.triples import harvest
    from posterior_gan.params.schema import Tokens

    params, dialogues, skipped = _read(file)
    tokeniser = Tokeniser(Tokens(language=params.language, mask=params.own.mask))
    found = harvest(dialogues, tokeniser, params.chosen.triples, params.own.responders)
    speakers = Counter(name for each in dialogues for name in each.speakers or () if name)
    counts = {
        "turns": sum(len(each.turns) for each in dialogues),
        "speakers": dict(speakers.most_common()),
        "triples": found.triples,
        "dropped": dict(skipped + found.dropped),
    }
    if as_json:
        return show_json({"dialogues": [each.turns for each in dialogues], **counts})
    show(f"{len(dialogues)} dialogues, {counts['turns']} turns")
    named = ", ".join(f"{name} ({count})" for name, count in speakers.most_common(20))
    show(f"{len(speakers)} speakers: {named}" if speakers else "No speakers are named")
    show(f"{found.triples} triples under preset {params.preset}")
    for what, count in (skipped + found.dropped).items():
        show(f"Dropped {count} {what}")
    for number, dialogue in enumerate(dialogues[:3], 1):
        show(f"\nDialogue {number}")
        for place, turn in enumerate(dialogue.turns[:8]):
            speaker = f"{dialogue.speakers[place]}: " if dialogue.speakers else "- "
            show(f"  {speaker}{' '.join(turn[:200].split())}{'...' * (len(turn) > 200)}")
        if len(dialogue.turns) > 8:
            show(f"  and {len(dialogue.turns) - 8} more turns")
    return None


def score(
    file: File = None,
    models: Annotated[Path, typer.Option(help="Holds forward/ and backward/.")] = paths.PRETRAINED,
    as_json: AsJson = False,
) -> None:
    """Score how well each turn fits what follows it, as CSV. Near 0 is dull or off topic."""
    from posterior_gan.common.progress import say
    from posterior_gan.evaluation.future_scores import Discriminators
    from posterior_gan.evaluation.tables import as_csv

    discriminators = Discriminators.load(models)
    _, dialogues, skipped = _read(file)
    rows = discriminators.score_dialogues(dialogues)
    for what, count in skipped.items():
        say(f"Dropped {count} {what}")
    if as_json:
        show_json(rows)
    else:
        show(as_csv([list(rows[0]), *(list(row.values()) for row in rows)]))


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
    from posterior_gan.corpus.tokens import Tokeniser
    from posterior_gan.corpus.vector_files import read_vector_file
    from posterior_gan.evaluation import tables
    from posterior_gan.evaluation.scores import Scores, against_references
    from posterior_gan.params.schema import Tokens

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


def _read(file: Path | None) -> tuple["Params", list["Dialogue"], Counter[Any]]:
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
