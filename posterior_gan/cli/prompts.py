"""The command that gives the evaluated items to an outside system."""

import json

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError


def prompts() -> None:
    """Print the evaluated items as JSON Lines, for any model to answer.

    Answers of the form {"id": ..., "response": ...} in data/outside/NAME.jsonl become the row NAME
    at the next `dvc repro`.
    """
    from posterior_gan.evaluation.prompts import as_messages, prompt_ids
    from posterior_gan.params import load_params
    from posterior_gan.text.triples import read_triples

    split = load_params().evaluate.split
    if not paths.triples(split).is_file():
        raise UserError(f"There is no {paths.triples(split)} yet. Run `dvc repro triples`.")
    queries = [triple.query_text for triple in read_triples(paths.triples(split))]
    for key, query in zip(prompt_ids(split, queries), queries, strict=True):
        # In ASCII, which no shell's redirection and no line splitter can damage.
        print(json.dumps({"id": key, "messages": as_messages(query)}))
