"""Put an outside system into a test project."""

import json

from projects import run_stage

from posterior_gan.evaluation.prompts import prompt_ids
from posterior_gan.text.triples import read_prompts


def add_outside(project, name, response):
    queries = read_prompts(project / "data/triples/valid.parquet")
    lines = (json.dumps({"id": id_, "response": response}) for id_ in prompt_ids("valid", queries))
    (project / f"data/outside/{name}.jsonl").write_text("\n".join(lines))
    run_stage(project, "outside")
