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
from posterior_gan.evaluation.prompts import prompt_ids
from posterior_gan.text.triples import read_prompts
from study.experiments import INSTRUCT_MODEL, INSTRUCT_ROW, MAX_RESPONSE


@contextmanager
def answers(experiment: DVCFileSystem) -> Iterator[None]:
    """Keep its replies to the test split under data/outside/ for a while: they fit no other."""
    file = paths.OUTSIDE / f"{INSTRUCT_ROW}.jsonl"
    if file.exists():
        raise UserError(f"The study would overwrite {file}. Move that file.")
    with tempfile.TemporaryDirectory() as place:
        for path in paths.split_files("test"):
            Path(place, path.name).write_bytes(experiment.read_bytes(path.as_posix()))
        prompts = read_prompts(Path(place, paths.triples("test").name))
    bot = Chatbot(INSTRUCT_MODEL, max_tokens=MAX_RESPONSE)
    said = bot.replies([prompt.messages() for prompt in prompts])
    items = zip(prompt_ids("test", prompts), said, strict=True)
    try:
        write_text(file, "".join(json.dumps({"id": k, "response": r}) + "\n" for k, r in items))
        yield
    finally:
        file.unlink(missing_ok=True)
