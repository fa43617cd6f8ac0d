"""The untrained instruction model, which joins a table as an outside system."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dvc.api import DVCFileSystem

from posterior_gan.chatbot import Chatbot
from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import write_text
from posterior_gan.evaluation.prompts import as_messages, prompt_ids
from posterior_gan.params import load_params
from posterior_gan.text.triples import read_triples
from study.experiments import INSTRUCT_MODEL, INSTRUCT_ROW


@contextmanager
def answers(experiment: DVCFileSystem) -> Iterator[None]:
    """Keep its replies to the test split under data/outside/ for a while: they fit no other."""
    file = paths.OUTSIDE / f"{INSTRUCT_ROW}.jsonl"
    if file.exists():
        raise UserError(f"The study would overwrite {file}. Move that file.")
    with tempfile.TemporaryDirectory() as place:
        split = Path(place, "test.parquet")
        split.write_bytes(experiment.read_bytes(paths.triples("test").as_posix()))
        queries = [triple.query_text for triple in read_triples(split)]
    limit = load_params(overrides={"preset": "lm"}).chosen.triples.max_response
    said = Chatbot(INSTRUCT_MODEL, max_tokens=limit).replies(list(map(as_messages, queries)))
    items = zip(prompt_ids("test", queries), said, strict=True)
    try:
        write_text(file, "".join(json.dumps({"id": k, "response": r}) + "\n" for k, r in items))
        yield
    finally:
        file.unlink(missing_ok=True)
