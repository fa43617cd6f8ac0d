"""The command that gives the evaluated items to an outside system."""

import json

from posterior_gan.common import paths


def prompts() -> None:
    """Print the evaluated items as JSON Lines, for any model to answer.

    Answers of the form {"id": ..., "response": ...} in data/outside/NAME.jsonl become the row NAME
    at the next `dvc repro`.
    """
    from posterior_gan.evaluation.prompts import prompt_ids
    from posterior_gan.params import load_params
    from posterior_gan.params.origin import check_triples
    from posterior_gan.text.triples import read_prompts

    params = load_params()
    check_triples(params)
    asked = read_prompts(paths.triples(params.evaluate.split))
    for key, prompt in zip(prompt_ids(params.evaluate.split, asked), asked, strict=True):
        # In ASCII, which no shell's redirection and no line splitter can damage.
        print(json.dumps({"id": key, "messages": prompt.messages()}))
