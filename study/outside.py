"""The rows that join the pretrained model's table from outside its run."""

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
from study.experiments import LSTM_ROWS, UNTRAINED_ROWS


@contextmanager
def answers(lstms: DVCFileSystem) -> Iterator[None]:
    """Keep their replies under data/outside/ for a while only: they fit no other split."""
    files = {row: paths.OUTSIDE / f"{row}.jsonl" for row in LSTM_ROWS | UNTRAINED_ROWS}
    if taken := [file for file in files.values() if file.exists()]:
        raise UserError(f"The study would overwrite {taken[0]}. Move that file.")
    with tempfile.TemporaryDirectory() as place:
        split = Path(place, "valid.parquet")
        split.write_bytes(lstms.read_bytes(paths.triples("valid").as_posix()))
        queries = [triple.query_text for triple in read_triples(split)]
    try:
        for row, file in files.items():
            with _chatbot(lstms, row) as bot:
                said = bot.replies(list(map(as_messages, queries)))
            items = zip(prompt_ids("valid", queries), said, strict=True)
            write_text(file, "".join(json.dumps({"id": k, "response": r}) + "\n" for k, r in items))
        yield
    finally:
        for file in files.values():
            file.unlink(missing_ok=True)


@contextmanager
def trained(experiment: DVCFileSystem, system: str) -> Iterator[Chatbot]:
    with tempfile.TemporaryDirectory() as place:
        model = Path(place, system)
        experiment.get((paths.MODELS / system).as_posix(), str(model), recursive=True)
        yield Chatbot(model)


@contextmanager
def _chatbot(lstms: DVCFileSystem, row: str) -> Iterator[Chatbot]:
    if row in UNTRAINED_ROWS:
        limit = load_params(overrides={"preset": "lm"}).chosen.triples.max_response
        yield Chatbot(UNTRAINED_ROWS[row], max_tokens=limit)
    else:
        with trained(lstms, LSTM_ROWS[row]) as bot:
            yield bot
