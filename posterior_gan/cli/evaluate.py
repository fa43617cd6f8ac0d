"""The command that scores a file of responses."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from posterior_gan.cli.streams import AsJson, read_lines, show, show_json
from posterior_gan.common.errors import UserError
from posterior_gan.evaluation.prompts import parse_answers, parse_prompts

_JUDGE = "sentence-transformers/all-MiniLM-L6-v2"
_COHERENCE_MODEL = "HuggingFaceTB/SmolLM2-360M"


class Device(StrEnum):
    auto, cpu, cuda = "auto", "cpu", "cuda"


def evaluate(
    responses: Annotated[Path, typer.Argument(help="One response a line; - is standard input.")],
    references: Annotated[
        list[Path] | None, typer.Argument(help="One reference a line, in one file or several.")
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
    as_json: AsJson = False,
) -> None:
    """Score any system's responses against references, prompts or both, with no pipeline."""
    references = references or []
    if not references and (vectors or not prompts):
        raise UserError(
            f"Give a file of references{' for --vectors' if vectors else ', or --prompts'}."
        )
    if not prompts and {judge, coherence_model} - {_JUDGE, _COHERENCE_MODEL, "none"}:
        raise UserError("The judges need --prompts.")
    ids, queries = _read_prompts(prompts) if prompts else (None, None)
    said, *wanted = _read_responses([responses, *references], ids)
    sizes = dict(zip(references, map(len, wanted), strict=True))
    if prompts and queries is not None:
        sizes[prompts] = len(queries)
    for path, size in sizes.items():
        if size != len(said):
            raise UserError(
                f"{responses} has {len(said)} lines and {path} has {size}. "
                "Each response needs one line there, and an empty line counts."
            )
    if not said:
        raise UserError(f"{responses} and {next(iter(sizes))} are empty.")

    from posterior_gan.common.progress import say
    from posterior_gan.evaluation.scores import Scores
    from posterior_gan.evaluation.standalone import Tools, score_texts
    from posterior_gan.report import tables

    models = (None if name == "none" else name for name in (judge, coherence_model))
    tools = Tools(language, vectors, next(models), next(models), device.value)
    table, used = score_texts(said, wanted, queries, tools)
    metrics = Scores(table).metrics()
    signature = {"size": len(said), "references": len(wanted), "language": language}
    say(tables.signature_line(signature | used))
    if as_json:
        show_json(metrics)
    else:
        rows = [[metric, tables.number(metric, value)] for metric, value in metrics.items()]
        show(tables.markdown([["metric", "value"], *rows]))


def _read_prompts(path: Path) -> tuple[list[str] | None, list[list[str]]]:
    """The ids, if the file has any, and the queries."""
    from posterior_gan.text.messages import END_OF_TURN

    lines = read_lines(path)
    if _is_json_lines(path, lines):
        queries = parse_prompts(path, lines)
        return list(queries), list(queries.values())
    split = (line.replace(END_OF_TURN, "\t").split("\t") for line in lines)
    return None, [list(filter(str.strip, turns)) for turns in split]


def _read_responses(files: list[Path], ids: list[str] | None) -> list[list[str]]:
    """Each file's texts. Those with ids are put in the order of `ids`, or else of the first."""
    texts = []
    for path in files:
        lines = read_lines(path)
        if _is_json_lines(path, lines):
            answers = parse_answers(path, lines, ids)
            ids, lines = list(answers), list(answers.values())
        texts.append(lines)
    return texts


def _is_json_lines(path: Path, lines: list[str]) -> bool:
    first = next(filter(str.strip, lines), "").lstrip()
    return path.suffix.lower() == ".jsonl" or (first.startswith('{"') and '"id"' in first)
