"""Score responses with no pipeline: what `posterior-gan evaluate` does with its files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from posterior_gan.common.hub import fetch_model
from posterior_gan.common.progress import say
from posterior_gan.evaluation.judge import Judge
from posterior_gan.evaluation.scores import against_queries, against_references, by_themselves
from posterior_gan.text.tokens import ScoringTokeniser
from posterior_gan.vectors import coverage
from posterior_gan.vectors.files import read_vector_file
from posterior_gan.vectors.table import Vectors

Texts = Sequence[str]


@dataclass(frozen=True)
class Tools:
    language: str
    vectors: Path | None
    # The judges read only responses that have queries.
    judge: str | None
    coherence_model: str | None
    device: str


def score_texts(
    responses: Texts, references: Sequence[Texts], queries: Sequence[Texts] | None, tools: Tools
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A row for each response, and what scored them. `references` holds a list for each file."""
    tokenise = ScoringTokeniser(tools.language)
    said, *wanted = (list(map(tokenise, each)) for each in (responses, *references))
    asked = [list(map(tokenise, query)) for query in queries or ()]
    # A system's gibberish should score badly, so people's text decides what can be read.
    human = [turn for turns in (*wanted, *asked) for turn in turns]
    tokenise.check([*said, *human], "--language")
    words = coverage.sample_words(human)
    used: dict[str, str] = {}

    table = by_themselves(said)
    if wanted:
        vectors = _vectors(tools.vectors, [*said, *human], words, used) if tools.vectors else None
        table = against_references(said, wanted[0], vectors, wanted[1:])
    if queries is None:
        return table, used
    table = table.join(against_queries(said, asked, tokenise.stop_words))
    if not (tools.judge or tools.coherence_model):
        return table, used

    # Imported here because torch takes seconds.
    from posterior_gan.evaluation.coherence import Coherence
    from posterior_gan.networks.hardware import choose_hardware

    hardware = choose_hardware(tools.device, "auto")
    if references and tools.judge and _reads(tools.judge, words, "judge_reference", "--judge"):
        judge = Judge(tools.judge, str(hardware.device))
        table["judge_reference"] = judge.closest(responses, references)
        used["judge"] = tools.judge
    if (model := tools.coherence_model) and _reads(model, words, "coherence", "--coherence-model"):
        table["coherence"] = Coherence(model, hardware).score(queries, responses)
        used["coherence"] = model
    return table, used


def _vectors(path: Path, turns: Texts, words: Texts, used: dict[str, str]) -> Vectors | None:
    distinct = {word for turn in turns for word in turn.split()}
    vectors = read_vector_file(path, distinct)
    if fault := coverage.vectors_fault(vectors, words):
        say(f"Withheld: greedy, average, extrema. {fault} Give --vectors of the text's language.")
        return None
    used["vectors"] = f"{path}, for {len(vectors.rows)} of {len(distinct)} words"
    return vectors


def _reads(name: str, words: Texts, metric: str, option: str) -> bool:
    if fault := coverage.judge_fault(name, fetch_model(name), words):
        say(f"Withheld: {metric}. {fault} Set {option} to a model of the text's language.")
    return not fault
