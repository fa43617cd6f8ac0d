"""The command that scores a file of responses."""

from dataclasses import replace
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from posterior_gan.cli.streams import AsJson, show, show_json
from posterior_gan.common.errors import UserError

if TYPE_CHECKING:
    from posterior_gan.evaluation.metric import Setup
    from posterior_gan.params.schema import Rating

_JUDGE = "sentence-transformers/all-MiniLM-L6-v2"
_COHERENCE_MODEL = "HuggingFaceTB/SmolLM2-360M"
_OPTIONS = {"vectors": "--vectors to a file", "encoder": "--judge", "judge": "--coherence-model"}


class Device(StrEnum):
    auto, cpu, cuda = "auto", "cpu", "cuda"


def evaluate(
    responses: Annotated[Path, typer.Argument(help="Lines, JSON or a table; - is standard input.")],
    references: Annotated[
        list[Path] | None, typer.Argument(help="The references, in one file or several.")
    ] = None,
    prompts: Annotated[
        Path | None,
        typer.Option(help="The queries, as for `generate`. They add copying and the judges."),
    ] = None,
    vectors: Annotated[Path | None, typer.Option(help="GloVe or word2vec vectors.")] = None,
    language: Annotated[str, typer.Option(help="The tokeniser's language.")] = "en",
    judge: Annotated[
        str, typer.Option(help="With --prompts: a sentence encoder, or none.")
    ] = _JUDGE,
    coherence_model: Annotated[
        str, typer.Option(help="With --prompts: a causal language model, or none.")
    ] = _COHERENCE_MODEL,
    device: Annotated[Device, typer.Option(help="Where the judges run.")] = Device.auto,
    rating_url: Annotated[
        str | None,
        typer.Option(help="With --prompts: send the text to this OpenAI-compatible server."),
    ] = None,
    rating_model: Annotated[str | None, typer.Option(help="The model there that rates.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score any system's responses against references, prompts or both, with no pipeline."""
    references = references or []
    if not references and (vectors or not prompts):
        raise UserError(
            f"Give a file of references{' for --vectors' if vectors else ', or --prompts'}."
        )
    chosen = {judge, coherence_model} - {_JUDGE, _COHERENCE_MODEL, "none"}
    if not prompts and (chosen or rating_url):
        raise UserError("The judges need --prompts.")
    if bool(rating_url) != bool(rating_model):
        raise UserError("--rating-url and --rating-model go together.")

    from posterior_gan.common.progress import say
    from posterior_gan.evaluation.metrics.judge import CUT
    from posterior_gan.evaluation.scores import Scorer, Scores, measures
    from posterior_gan.report import tables

    said, setup = _read(responses, references, prompts, vectors, language)
    if prompts:
        encoder, model = (None if name == "none" else name for name in (judge, coherence_model))
        rating = _rating(rating_url, rating_model, len(said)) if rating_url else None
        setup = replace(setup, encoder=encoder, judge=model, rating=rating, device=device.value)
    if setup.encoder or setup.judge:
        from posterior_gan.networks.hardware import tune_process

        tune_process()
    scorer = Scorer(setup)
    for reason in dict.fromkeys(scorer.withheld.values()):
        names = (name for name in scorer.withheld if scorer.withheld[name] == reason)
        say(f"Withheld: {', '.join(names)}. {reason}")
    table = scorer.score({"": said})[""]
    if CUT in table and table[CUT].any():
        say(f"{table[CUT].sum():.0f} item(s) were too long for the judge to read whole.")
    metrics = Scores(table).metrics()
    signature = {"size": len(said), "references": len(references), "language": language}
    say(tables.signature_line(signature | scorer.signature))
    if as_json:
        show_json(metrics)
    else:
        rows = [[name, measures()[name].text(value)] for name, value in metrics.items()]
        show(tables.markdown([["metric", "value"], *rows]))


def _read(
    responses: Path,
    references: list[Path],
    prompts: Path | None,
    vectors: Path | None,
    language: str,
) -> tuple[list[str], "Setup"]:
    from posterior_gan.evaluation.metric import Item, Setup
    from posterior_gan.evaluation.prompts import read_prompts, read_replies, side_by_side
    from posterior_gan.params.schema import TURNS
    from posterior_gan.text.conversation import Prompt
    from posterior_gan.text.tokens import ScoringTokeniser
    from posterior_gan.vectors.files import read_vector_file

    asked = read_prompts(prompts) if prompts else None
    files = [read_replies(responses), *(read_replies(path, references=True) for path in references)]
    said, *wanted = side_by_side(asked, files)
    if not said:
        raise UserError(f"{responses} has no responses.")

    tokeniser = ScoringTokeniser(language)
    tokenise, items = cache(tokeniser), []
    for at, prompt in enumerate(asked.values if asked else [Prompt([])] * len(said)):
        true = [each[at] for each in wanted]
        query, tokens = (list(map(tokenise, turns)) for turns in (prompt.turns[-TURNS:], true))
        items.append(Item(at, at, prompt, true, [], query, tokens, []))
    turns = [turn for item in items for turn in (*item.query_tokens, *item.reference_tokens)]
    turns += map(tokenise, said)
    tokeniser.check(turns, "--language")
    table = None
    if vectors:
        words = {word for turn in turns for word in turn.split()}
        table = read_vector_file(vectors, words)
        table.name += f", for {len(table.rows)} of {len(words)} words"
    return said, Setup(items, tokenise, tokeniser.stop_words, table, options=_OPTIONS)


def _rating(url: str | None, model: str | None, items: int) -> "Rating":
    """The rest is as in params.yaml."""
    from pydantic import ValidationError

    from posterior_gan.params.schema import Rating
    from posterior_gan.project.template import project_params

    try:
        chosen = {"url": url, "model": model, "items": items}
        return Rating.model_validate(project_params().rating.model_dump() | chosen)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise UserError(f"--rating-url: {cause}.") from error
